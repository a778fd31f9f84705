// The models that `backtest` and `leave_one_out` predict from, and the evidence that `tune_ridge` maximises.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "kernels/interface/evidence.hpp"
#include "kernels/interface/priors.hpp"
#include "kernels/reference/predictor.hpp"

namespace manybayes::kernels::reference {

/// Gives `visit(row, model)` the model as it is just before each of its rows, and returns it as it is after the last.
/// Nothing, if it rejects them all. It works in float64, but decay ends where it does for `state`.
std::optional<Model> walk_in_order(Model model, const Priors& priors, Element state, const Walking& what,
                                   std::span<const std::int64_t> own_rows,
                                   const std::function<void(std::int64_t row, const Model& before)>& visit);

struct LeftOut {
  /// Nothing if the row takes too much with it, and the other rows are not all there.
  std::optional<Model> model;
  /// The share of the determinant that is left without the row.
  Wide kept = 1;
};

LeftOut leave_out(const Model& whole, const Priors& priors, Element state, const Rows& rows,
                  std::span<const std::int64_t> own_rows, std::int64_t row);

struct HeldOut {
  Prediction prediction;
  Finished finished;
};

/// What a walk says of a row, from the model without it. `rejected` is whether the model rejected its rows.
HeldOut held_out(const std::optional<Model>& model, Element state, const Walking& what, std::int64_t row,
                 bool rejected);

/// A summary's log evidence against the ridge strength t, up to a constant and with the noise at its best. With the
/// unpenalised columns projected out, let s be the singular values of the rest, and c the parts of y along them. Then
/// it is `-(dof log S + sum log(1 + s^2 / t)) / 2`, where `S = r^2 + sum c^2 / (1 + s^2 / t)`, plus the terms
/// that `RidgeTuning` adds.
class RidgeEvidence {
 public:
  RidgeEvidence(const Model& summary, const RidgeTuning& tuning, Element state);

  /// The others mean nothing unless this holds.
  [[nodiscard]] bool has_maximum() const { return has_maximum_; }
  [[nodiscard]] Wide dof() const { return dof_; }
  [[nodiscard]] Wide strongest() const { return ridge::strongest * unit_; }
  [[nodiscard]] Wide weakest() const { return weakest_; }

  [[nodiscard]] Wide noise_variance(Wide strength) const;
  [[nodiscard]] Wide height(Wide strength) const;
  /// What a weaker prior gains over what it costs, at the margin. That is 1 at a maximum.
  [[nodiscard]] Wide gain_over_price(Wide strength) const;
  /// The relative error that float64 may leave in S.
  [[nodiscard]] Wide rounding(Wide strength) const;

 private:
  Vector squares_;
  Vector parts_;
  Wide residual_square_ = 0;
  Wide dof_;
  Wide response_length_ = 0;
  Wide unit_ = 0;
  Wide weakest_ = 0;
  /// u times the strength, or zero under `plug_in`.
  Wide signal_ = 0;
  bool has_maximum_ = false;
};

}  // namespace manybayes::kernels::reference
