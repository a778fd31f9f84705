// Completes maximum likelihood from a description.
#include "kernels/cuda/predict/queries.hpp"
#include "kernels/cuda/runtime/team.cuh"
#include "kernels/math/upkeep.hpp"

namespace manybayes::kernels::cuda {
namespace {

struct Likelihoods {
  Jobs jobs;
  ModelSource models;
  /// From `describe_models`, in float64 whatever the caller asked for.
  const double* coefficients;
  const Status* statuses;
  Describing what;
};

// Enough lanes to share a large model's columns, and few enough that most are busy with a small one's.
using FitTeam = Team<8>;

__global__ void __launch_bounds__(plain_threads, 1) likelihood_kernel(const __grid_constant__ Likelihoods work) {
  for_each_item<FitTeam::size>(work.jobs.most, [&](std::int64_t entry) {
    const std::int64_t model = work.jobs[entry].target;
    if (model < -1 || model >= work.models.models) return;  // `describe` has raised the fault.
    const Records& records = work.models.records;
    put_likelihood(FitTeam(), work.what, entry, records, model, work.coefficients + entry * records.features(),
                   work.statuses[entry]);
  });
}

}  // namespace

void describe_entries(Call& call, const Jobs& jobs, ModelSource models, const Describing& what, const Spares& spares) {
  if (!what.by_likelihood) return describe_models(call.device(), jobs, models, what.out, spares);
  ++models.terms;  // Those of least squares follow a summary's only prior.
  const int features = models.records.features();
  auto* const coefficients = call.take<double>(jobs.most * features);
  auto* const statuses = call.take<Status>(jobs.most);
  const Description solved{.mean = {coefficients, {jobs.most, features}, Memory::device},
                           .status = {statuses, {jobs.most}, Memory::device}};
  describe_models(call.device(), jobs, models, solved, spares);
  launch(call.device(), likelihood_kernel, plain_grid(jobs.most, FitTeam::size),
         {jobs, models, coefficients, statuses, what});
}

}  // namespace manybayes::kernels::cuda
