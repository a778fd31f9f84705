// Selecting, combining and restoring models. Ids and factors are small beside the models that they name, so those on
// the host are uploaded whole.
#include <vector>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/combine/merge.hpp"
#include "kernels/cuda/combine/records.hpp"
#include "kernels/cuda/plan.hpp"
#include "kernels/cuda/runtime/host_arrays.hpp"
#include "kernels/cuda/runtime/scratch.hpp"
#include "kernels/cuda/runtime/staging.hpp"

namespace manybayes::kernels::cuda {
namespace {

using Indices = View<const Index, 1>;

void append_targets(const Device& device, const JobList& list, std::vector<std::int64_t>& targets) {
  unsigned size = 0;
  device.download(&size, list.size, sizeof(size));
  std::vector<Job> jobs(size);
  device.download(jobs.data(), list.jobs, size * sizeof(Job));
  for (const Job& job : jobs) targets.push_back(job.target);
}

// Sources are grouped by their models as rows are by id, and long runs of them are cut into chunks too.
void group_sources(Call& call, std::int64_t models, Combination& work) {
  constexpr Cuts cuts{.fewest_medium_rows = sources_per_chunk + 1, .chunk_rows = sources_per_chunk};
  const SortedIds sorted = sort_ids(call, work.how.ids, -1, models);
  const Plan plan = Planner(call, cuts, sorted.segments.extent(), Groups::Kind::ids).plan(sorted.segments);
  work.runs = plan.short_jobs;
  work.chunks = plan.chunks;
  work.order = sorted.order;
  work.partials = take_records(call, work.sources, plan.chunks.most);
}

}  // namespace

std::unique_ptr<Batch> DeviceBatch::select(const Indices& ids) const {
  Call call(*gpu_, "manybayes::select");
  begin_waiting_call(call);
  auto copies = std::make_unique<DeviceBatch>(*this, ids.shape[0]);
  copy_records(call.device(),
               {.to = copies->records_, .count = ids.shape[0], .from = records_, .sources = on_device(call, ids)});
  call.device().synchronize();
  return copies;
}

void DeviceBatch::combine(const Combining& how, Commit& commit) {
  Call call(*gpu_, "manybayes::combine");
  const bool waits = on_host(how.ids) || on_host(how.factors) || how.overflowed != nullptr;
  if (waits) begin_waiting_call(call);
  const std::int64_t count = how.ids.given() ? how.ids.shape[0] : models_;
  if (count == 0) return;

  Combination work{.how = how, .destination = destination(how.restart), .spares = take_spares(call, records_, count)};
  work.how.ids = Indices(on_device(call, how.ids));
  work.how.factors = View<const Real, 1>(on_device(call, how.factors));
  work.runs =
      how.ids.given() ? Jobs{.kind = Jobs::Kind::by_id, .most = count, .ids = work.how.ids} : Jobs::even(count, 1);
  if (how.sources != nullptr) {
    work.sources = dynamic_cast<const DeviceBatch&>(*how.sources).records_;
    if (how.ids.given()) group_sources(call, models_, work);
  } else if (!waits && (how.ids.given() || how.factors.given())) {
    screen_on_device(call, models_, work);
  }
  if (how.overflowed != nullptr) {
    work.overflowed = take_job_list(call, count);
    call.device().clear(work.overflowed.size, sizeof(unsigned));
  }
  commit.began = true;
  combine_models(call.device(), work);
  if (how.overflowed != nullptr) append_targets(call.device(), work.overflowed, *how.overflowed);
  if (waits) call.device().synchronize();
}

void DeviceBatch::restore(std::span<const std::int64_t> ids, const Batch& copies,
                          std::span<const std::int64_t> places) {
  Call call(*gpu_, "manybayes::restore");
  begin_waiting_call(call);
  copy_records(call.device(), {.to = records_,
                               .count = std::ssize(ids),
                               .from = dynamic_cast<const DeviceBatch&>(copies).records_,
                               .sources = on_device(call, Indices(places)),
                               .restored = on_device(call, Indices(ids))});
  call.device().synchronize();
}

}  // namespace manybayes::kernels::cuda
