// Ids and factors are small beside the models that they name, so those on the host are uploaded whole.
#include <array>
#include <vector>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/host_arrays.hpp"
#include "kernels/cuda/merge.hpp"
#include "kernels/cuda/queries.hpp"
#include "kernels/cuda/records.hpp"
#include "kernels/cuda/scratch.hpp"
#include "kernels/cuda/slabs.hpp"
#include "kernels/cuda/upkeep.hpp"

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

void DeviceBatch::reset(const Indices& ids, Commit& commit) {
  Call call(*gpu_, "manybayes::reset");
  if (on_host(ids)) begin_waiting_call(call);
  const Array sent = on_device(call, ids);
  const std::uint32_t* const keys = on_host(ids) ? nullptr : sort_ids(call, ids, 0, models_).segments.keys;
  commit.began = true;
  reset_records(call.device(), destination(true), sent, keys);
  if (on_host(ids)) call.device().synchronize();
}

void DeviceBatch::forget(const Forgetting& what, Commit& commit) {
  Call call(*gpu_, "manybayes::forget");
  const bool waits = on_host(what.ids) || on_host(what.factors);
  if (waits) begin_waiting_call(call);
  const std::int64_t count = what.ids.given() ? what.ids.shape[0] : models_;
  const Spares spares = take_spares(call, records_, count);
  const Forgetting sent{Indices(on_device(call, what.ids)), View<const Real, 1>(on_device(call, what.factors)),
                        what.factor};
  unsigned* spoiled = nullptr;
  if (!waits && (what.ids.given() || what.factors.given())) {
    const std::uint32_t* const keys = what.ids.given() ? sort_ids(call, what.ids, 0, models_).segments.keys : nullptr;
    spoiled = call.take<unsigned>(1);
    call.device().clear(spoiled, sizeof(unsigned));
    screen_forgetting(call.device(), {count, keys, what.factors}, spoiled);
  }
  commit.began = true;
  forget_models(call.device(), count, sent, spoiled, destination(false), spares);
  if (waits) call.device().synchronize();
}

// The other's models are grouped by their targets as rows are by id, and long runs of them are cut into chunks too.
void DeviceBatch::merge(const Batch& other, const Merging& how, Commit& commit) {
  const auto& theirs = dynamic_cast<const DeviceBatch&>(other);
  Call call(*gpu_, "manybayes::merge");
  const bool waits = on_host(how.into) || how.overflowed != nullptr;
  if (waits) begin_waiting_call(call);
  const std::int64_t count = theirs.models_;
  if (count == 0) return;

  SummaryMerge work{.sources = theirs.records_, .destination = destination(false)};
  work.spares = take_spares(call, records_, count);
  work.runs = Jobs::even(count, 1);
  if (how.into.given()) {
    constexpr Cuts cuts{.fewest_medium_rows = sources_per_chunk + 1, .chunk_rows = sources_per_chunk};
    const SortedIds sorted = sort_ids(call, on_device(call, how.into), -1, models_);
    const Plan plan = Planner(call, cuts, sorted.segments.extent(), Groups::Kind::ids).plan(sorted.segments);
    work.runs = plan.short_jobs;
    work.chunks = plan.chunks;
    work.order = sorted.order;
    work.partials = take_records(call, records_, plan.chunks.most);
  }
  if (how.overflowed != nullptr) {
    work.overflowed = take_job_list(call, count);
    call.device().clear(work.overflowed.size, sizeof(unsigned));
  }
  commit.began = true;
  merge_summaries(call.device(), work);
  if (how.overflowed != nullptr) append_targets(call.device(), work.overflowed, *how.overflowed);
  if (waits) call.device().synchronize();
}

std::vector<std::int64_t> DeviceBatch::rejected_among(std::span<const std::int64_t> ids) const {
  Call call(*gpu_, "manybayes::rejected_among");
  begin_waiting_call(call);
  std::vector<std::uint8_t> flags(ids.size());
  auto* const found = call.take<std::uint8_t>(std::ssize(ids));
  flag_rejected(call.device(), records_, on_device(call, Indices(ids)), found);
  call.device().download(flags.data(), found, flags.size());
  std::vector<std::int64_t> rejected;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (flags[i] != 0) rejected.push_back(ids[i]);
  }
  return rejected;
}

void DeviceBatch::restore(std::span<const std::int64_t> ids, const Batch& copies,
                          std::span<const std::int64_t> places) {
  Call call(*gpu_, "manybayes::restore");
  begin_waiting_call(call);
  restore_records(call.device(), records_, on_device(call, Indices(ids)),
                  dynamic_cast<const DeviceBatch&>(copies).records_, on_device(call, Indices(places)));
  call.device().synchronize();
}

void DeviceBatch::maximum_likelihood(const Indices& ids, const MaximumLikelihood& out) const {
  Call call(*gpu_, "manybayes::maximum_likelihood");
  const std::int64_t entries = ids.given() ? ids.shape[0] : models_;
  const std::int64_t bytes =
      host_row_bytes({ids, out.coefficients, out.noise_variance, out.log_likelihood, out.status});
  if (bytes > 0) begin_waiting_query(call, ids, models_);
  const Spares spares = take_spares(call, records_, entries);
  auto* const terms = call.take<PriorTerms>(1);
  write_least_squares_terms(call.device(), terms);
  ModelSource models = source();
  models.terms = terms;

  in_slabs(call, entries, bytes, [&](Staging& staging, std::int64_t first, std::int64_t count) {
    Likelihoods work{.models = models,
                     .count = count,
                     .ids = staging.send(slice(ids, first, count)),
                     .first_model = first,
                     .out = out};
    for (Array* output : std::array<Array*, 4>{&work.out.coefficients, &work.out.noise_variance,
                                               &work.out.log_likelihood, &work.out.status}) {
      *output = staging.expect(slice(*output, first, count));
    }
    staging.run([&] {
      auto* const coefficients = call.take<double>(count * records_.features());
      auto* const statuses = call.take<Status>(count);
      const Jobs jobs =
          ids.given() ? Jobs{.kind = Jobs::Kind::by_id, .most = count, .ids = work.ids} : Jobs::even(count, 1, first);
      describe_models(call.device(), jobs, models,
                      {.mean = {coefficients, {count, records_.features()}, Memory::device},
                       .status = {statuses, {count}, Memory::device}},
                      spares);
      work.coefficients = coefficients;
      work.statuses = statuses;
      put_likelihoods(call.device(), work);
    });
  });
}

}  // namespace manybayes::kernels::cuda
