// The kernels that read models.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/cuda/jobs.hpp"
#include "kernels/cuda/runtime/call.hpp"
#include "kernels/cuda/runtime/device.hpp"
#include "kernels/cuda/runtime/storage.hpp"
#include "kernels/interface/backend.hpp"
#include "kernels/math/request.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels::cuda {

bool is_on_device(const Description& out);

/// Each job has one row, which is its entry in `out`. The entry of a long model is its own number.
void describe_models(const Device& device, const Jobs& jobs, const ModelSource& models, const Description& out,
                     const Spares& spares);

/// Does `what` for these jobs, of which job i writes entry i. Its outputs are on the device.
void describe_entries(Call& call, const Jobs& jobs, ModelSource models, const Describing& what, const Spares& spares);

constexpr std::array<Array*, 10> outputs_of(Predictions& out) {
  return {&out.mean,        &out.variance, &out.epistemic_variance, &out.aleatoric_variance, &out.lower, &out.upper,
          &out.log_density, &out.status,   &out.quantile,           &out.exceedance};
}

struct Prediction {
  Jobs jobs = {};
  ModelSource models = {};
  Queries queries = {};
  RowOrder order = {};
  Predictions out = {};
  Request request = {};
};

/// v'z and v'v, where U'v is a query's x.
struct Moments {
  double mean = 0;
  double leverage = 0;
};

// All these do the same arithmetic in the same order, so a query's bits do not depend on which answers it.

/// A team shares each solve.
void predict_by_teams(const Device& device, const Prediction& prediction);

/// Each thread solves for a query of its own. It has a model of its own too, unless the jobs have `many_queries`.
void predict_by_threads(const Device& device, const Prediction& prediction, bool many_queries);

}  // namespace manybayes::kernels::cuda
