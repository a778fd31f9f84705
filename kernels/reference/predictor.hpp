// The two stages of a prediction: projecting a query onto a model, and finishing that into outputs.
#pragma once

#include <cstdint>

#include "kernels/interface/prediction.hpp"
#include "kernels/reference/iterate/mixtures.hpp"
#include "kernels/reference/model.hpp"

namespace manybayes::kernels::reference {

/// The distribution of one new observation: Student-t, or Normal for an infinite dof.
struct Prediction {
  Wide mean = undefined;
  Wide scale = undefined;
  Wide dof = undefined;
  Wide epistemic_variance = undefined;
  Wide aleatoric_variance = undefined;
  Status status = Status::ok;

  /// The value that lies `t` scales above the mean.
  [[nodiscard]] Wide at(Wide t) const;
  [[nodiscard]] Wide log_density(Wide y) const;
  [[nodiscard]] Wide exceedance(Wide threshold) const;
};

/// All that can be asked of one query. By default there is no answer.
struct Finished {
  Status status = Status::ok;
  Wide mean = undefined;
  Wide epistemic_variance = undefined;
  Wide aleatoric_variance = undefined;
  Wide lower = undefined;
  Wide upper = undefined;
  Wide quantile = undefined;
  Wide log_density = undefined;
  Wide exceedance = undefined;
  Wide expected_cost = undefined;
  std::int64_t action = -1;

  [[nodiscard]] Wide variance() const { return epistemic_variance + aleatoric_variance; }
  void put(const Predicting& what, std::int64_t row) const;
};

/// With h = |U^-T x|^2, a new observation is Student-t about x'mean, with the squared scale s^2 (h + 1 / weight).
class Predictor {
 public:
  /// `model` and `what` must outlive this. `id` matters only if it is -1.
  Predictor(const Model& model, std::int64_t id, Element state, const Predicting& what);

  [[nodiscard]] Prediction project(std::int64_t row) const;
  /// For a linear model.
  [[nodiscard]] Finished finish(const Prediction& prediction, std::int64_t row) const;

 private:
  [[nodiscard]] Wide expected_cost(const QuantileLoss& loss, const Prediction& prediction) const;

  const Model& model_;
  const Predicting& what_;
  bool identified_;
  Status status_;
  Vector mean_;
  Wide unit_half_width_ = undefined;
  Wide unit_quantile_ = undefined;
};

/// Finishes the projections of the families that iterate. `what` must outlive this.
class Link {
 public:
  explicit Link(const Predicting& what);

  [[nodiscard]] Finished finish(const Prediction& logit, std::int64_t row) const;

  /// Of a row, with NaN for `m` if it has no answer.
  [[nodiscard]] Mixture mixture(const Prediction& projected, std::int64_t row) const;

 private:
  [[nodiscard]] Finished finish_mixture(const Mixture& mixture, Status status, std::int64_t row) const;

  const Predicting& what_;
  Vector draws_;
  Wide half_width_;
  Wide quantile_;
};

}  // namespace manybayes::kernels::reference
