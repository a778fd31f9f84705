#pragma once

#include <cstdint>

#include "kernels/reference/model.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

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

/// With h = |U^-T x|^2, a new observation is Student-t about x'mean, with the squared scale s^2 (h + 1 / weight).
class Predictor {
 public:
  /// `model` must outlive this. `id` matters only if it is -1.
  Predictor(const Model& model, std::int64_t id, Element state, const Predictions& out = {},
            const PredictOptions& options = {});

  [[nodiscard]] Prediction at(const Queries& queries, std::int64_t row) const;
  /// Writes it to the outputs that the constructor was given.
  void put(const Queries& queries, std::int64_t row) const;

 private:
  const Model& model_;
  bool identified_;
  Status status_;
  Predictions out_;
  bool plug_in_;
  Vector mean_;
  Wide unit_half_width_ = undefined;
  Wide unit_quantile_ = undefined;
};

}  // namespace manybayes::kernels::reference
