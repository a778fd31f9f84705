// Rows and queries, and which model each belongs to.
#pragma once

#include <cstdint>
#include <optional>

#include "manybayes/view.hpp"

namespace manybayes {

/// Says which model each row belongs to.
///
/// Offsets and ids in host memory are checked before anything changes. In device memory they cannot be checked
/// without waiting: bad ones touch nothing out of bounds, and the next call that waits reports them.
class Groups {
 public:
  enum class Kind : std::uint8_t { uniform, offsets, ids };

  /// Deals the rows out in equal runs, one for each model. A lone model gets them all.
  constexpr Groups() = default;

  /// Model m has the `rows_per_model` rows from `m * rows_per_model`.
  static constexpr Groups uniform(std::int64_t rows_per_model) { return {Kind::uniform, rows_per_model, {}}; }

  /// Model m has the rows from `offsets[m]` up to `offsets[m + 1]`. They rise from 0 to the number of rows.
  static constexpr Groups offsets(View<const Index, 1> offsets) { return {Kind::offsets, std::nullopt, offsets}; }

  /// Row i belongs to model `ids[i]`, in any order. In a query, -1 means a model that has seen no rows.
  static constexpr Groups ids(View<const Index, 1> ids) { return {Kind::ids, std::nullopt, ids}; }

  [[nodiscard]] constexpr Kind kind() const { return kind_; }
  [[nodiscard]] constexpr std::optional<std::int64_t> rows_per_model() const { return rows_per_model_; }
  /// The offsets or the ids.
  [[nodiscard]] constexpr const View<const Index, 1>& indices() const { return indices_; }

 private:
  constexpr Groups(Kind kind, std::optional<std::int64_t> rows_per_model, View<const Index, 1> indices)
      : kind_(kind), rows_per_model_(rows_per_model), indices_(indices) {}

  Kind kind_ = Kind::uniform;
  std::optional<std::int64_t> rows_per_model_;
  View<const Index, 1> indices_;
};

/// Observations of `y = x'w + noise`. No intercept is added: give `x` a column of ones for that.
///
/// `Family` says what y is for the other families. For logistic models, a y between 0 and 1 is the share of ones among
/// the row's `counts` trials. Only the families of numbers take weights.
struct Rows {
  View<const Real, 2> x = {};  ///< rows x features
  View<const Real, 1> y = {};
  /// Precisions: weight 2 halves a row's noise variance. Zero omits the row, whatever it holds.
  View<const Real, 1> weights = {};
  /// Repeats: count 2 is the same row twice. Need not be whole. Zero omits the row, whatever it holds.
  View<const Real, 1> counts = {};
  Groups groups = {};
  /// When each row was observed, in any order. Required with a half-life, and refused without one.
  View<const Real, 1> times = {};
  /// For any family but the Gaussian: a known term that is added to each row's `x'w`, be that a logit or not.
  View<const Real, 1> logit_offsets = {};
  /// For counts: what multiplies each row's mean, such as days open. Zero omits the row, whatever it holds.
  View<const Real, 1> exposures = {};
};

/// One design that every model shares, with a response for each: genes, voxels, pixels.
struct SharedRows {
  View<const Real, 2> x = {};        ///< rows x features
  View<const Real, 2> y = {};        ///< rows x models
  View<const Real, 1> weights = {};  ///< As in `Rows`, and the same for all models.
  View<const Real, 1> counts = {};   ///< As in `Rows`, and the same for all models.
  View<const Real, 1> times = {};    ///< As in `Rows`, and the same for all models.
};

/// A row is bad if it holds a NaN or an infinity, if its weight or count is negative, if its weighted square overflows
/// the state, or if its y is not one of the family's `Outcome`s. It is left out and added to `rejected_rows`, and its
/// model takes its other rows and reports `Status::invalid_data`.
struct UpdateOptions {
  /// A NaN means a missing value: its row is left out and counted all the same, but the status stays `ok`.
  bool skip_nan_rows = false;
  /// A model that iterates, and needs more steps, keeps its last point and reports `Status::not_converged`.
  int max_steps = 200;
  /// A model with a bad row rejects all the rows that it got in the call, and stays as it was.
  bool all_or_nothing = false;
  /// For the families that iterate: gives the mode and its curvature, in place of the nearest Normal to the posterior.
  bool laplace = false;
};

/// The points to predict at.
struct Queries {
  View<const Real, 2> x = {};  ///< rows x features
  /// Needed only for `Predictions::log_density`. A NaN here spoils nothing else.
  View<const Real, 1> y = {};
  /// The precision of each future observation, as in `Rows`. Zero means infinite noise.
  View<const Real, 1> weights = {};
  Groups groups = {};
  /// Needed only for `Predictions::exceedance`.
  View<const Real, 1> thresholds = {};
  /// As `PredictOptions::as_of`, but one for each row. Give at most one of the two.
  View<const Real, 1> times = {};
  /// These two are as in `Rows`.
  View<const Real, 1> logit_offsets = {};
  View<const Real, 1> exposures = {};
};

}  // namespace manybayes
