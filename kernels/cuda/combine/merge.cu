// Absorbs triangles instead of rows: the chunks of long models, a shared design's factor, a prior, or other models.
#include "kernels/cuda/absorb/absorb.hpp"
#include "kernels/cuda/algebra/householder.cuh"
#include "kernels/cuda/algebra/intake.cuh"
#include "kernels/cuda/algebra/solve.cuh"
#include "kernels/cuda/algebra/working_record.cuh"
#include "kernels/cuda/combine/merge.hpp"
#include "kernels/math/upkeep.hpp"

namespace manybayes::kernels::cuda {
namespace {

enum class MergePurpose : std::uint8_t {
  subtrees,
  chunks_into_models,
  partials_into_models,
  priors,
  forgetting,
  sources_into_models,
  sources_into_partials
};

struct MergeArguments {
  MergePurpose purpose = MergePurpose::subtrees;
  Jobs jobs = {};
  /// Where the absorbing records come from, where they go, and what they absorb.
  Records origins = {};
  Records results = {};
  Records others = {};
  Destination models = {};
  /// The distance between the chunks that one level of the tree merges.
  std::int64_t step = 1;
  int fan_in = 0;
  /// Whether the records that are absorbed stand for other models, and not for rows.
  bool of_summaries = false;
  /// The others are counted in this order.
  RowOrder order = {};
  /// As in `Combination`.
  Combining how = {};
  const unsigned* spoiled = nullptr;
  const std::uint32_t* keys = nullptr;
  JobList retries = {};
  Spares spares = {};
  Layout layout = {};
};

// One record absorbs `count` others, which lie `step` apart.
struct Merge {
  Job job;
  std::int64_t origin = 0;
  std::int64_t first_other = 0;
  std::int64_t step = 1;
  int count = 1;
};

// The model absorbs a share of its prior, unless it is to become that prior, or the prior is all zeros.
__device__ __forceinline__ Merge plan_forgetting(const MergeArguments& arguments, std::int64_t i) {
  const double factor = factor_at(arguments.how, i);
  if (factor == 1 || (arguments.spoiled != nullptr && *arguments.spoiled != 0)) return {};
  const Records& records = arguments.results;
  Job job = arguments.jobs[i];
  if (arguments.keys != nullptr) {
    if (i > 0 && arguments.keys[i] == arguments.keys[i - 1]) return {};
    job.target = std::int64_t{arguments.keys[i]} - 1;
  }
  const Tally& tally = records.tally(job.target);
  const bool flat = arguments.models.priors.terms[tally.prior].flat_directions == records.features();
  const int shares = !flat && keeps_rows(tally, factor, records.state) ? 1 : 0;
  return {job, arguments.models.origin(job.target), tally.prior, 1, shares};
}

// Chunk 0 of a model absorbs chunks 1 to fan_in - 1, and so on; at the next level, each of those survivors stands for
// its subtree. The model itself absorbs the last `fan_in` survivors or fewer.
//
// A level's merges are numbered without a scan: each model's start at its first chunk over the chunks that one merge
// spans, plus its place in the list, as it may have one that is not full.
constexpr std::int64_t subtree_slots(std::int64_t chunks, std::int64_t models, std::int64_t span) {
  return chunks / span + models;
}

__device__ __forceinline__ Merge plan_subtree(const MergeArguments& arguments, std::int64_t slot) {
  const LongModels& list = arguments.jobs.long_models;
  const std::int64_t step = arguments.step;
  const std::int64_t span = step * arguments.fan_in;
  const auto first_slot = [&](std::int64_t i) { return subtree_slots(list.models[i].first_chunk, i, span); };
  const std::int64_t model = list.last_to_start_by(slot, first_slot);
  const LongModel owner = list.models[model];
  const std::int64_t place = (slot - first_slot(model)) * span;
  const std::int64_t chunks = divide_up(owner.whole.rows, arguments.jobs.length);
  if (owner.whole.target < 0 || span >= chunks || place >= chunks) return {};
  const std::int64_t survivors = std::min<std::int64_t>(arguments.fan_in, divide_up(chunks - place, step));
  const std::int64_t first = owner.first_chunk + place;
  return {{0, owner.whole.rows, first}, first, first + step, step, static_cast<int>(survivors - 1)};
}

__device__ __forceinline__ Merge plan_root(const MergeArguments& arguments, std::int64_t model) {
  const LongModel owner = arguments.jobs.long_models.models[model];
  if (owner.whole.target < 0) return {};
  const std::int64_t chunks = divide_up(owner.whole.rows, arguments.jobs.length);
  std::int64_t step = 1;
  while (step * arguments.fan_in < chunks) step *= arguments.fan_in;
  return {owner.whole, arguments.models.origin(owner.whole), owner.first_chunk, step,
          static_cast<int>(divide_up(chunks, step))};
}

__device__ std::int64_t count_merges(const MergeArguments& arguments) {
  if (arguments.purpose != MergePurpose::subtrees) return arguments.jobs.size();
  const LongModels& list = arguments.jobs.long_models;
  return subtree_slots(list.chunks(), list.size(), arguments.step * arguments.fan_in);
}

__device__ __forceinline__ Merge plan_merge(const MergeArguments& arguments, std::int64_t i) {
  const Jobs& jobs = arguments.jobs;
  if (arguments.purpose == MergePurpose::priors) return {jobs[i], i, arguments.results.tally(i).prior};
  if (arguments.purpose == MergePurpose::partials_into_models)
    return {jobs[i], arguments.models.origin(jobs[i].target), i};
  if (arguments.purpose == MergePurpose::forgetting) return plan_forgetting(arguments, i);
  if (arguments.purpose == MergePurpose::subtrees) return plan_subtree(arguments, i);
  if (arguments.purpose == MergePurpose::chunks_into_models) return plan_root(arguments, i);
  const Job run = jobs[i];
  if (run.target < 0) return {};
  const auto count = static_cast<int>(run.rows);
  if (arguments.purpose == MergePurpose::sources_into_models) return {run, run.target, run.first_row, 1, count};
  return {{run.first_row, run.rows, i}, PriorRecords::blank, run.first_row, 1, count};
}

// Scales the working record, and returns the multiple of its prior that it must then absorb.
template <class Team, class Record>
__device__ __forceinline__ double fade(const MergeArguments& arguments, const Merge& merge, Team& team,
                                       const Record& record) {
  const Element state = arguments.results.state;
  const double smallest = smallest_normal(state);
  const double factor = factor_at(arguments.how, merge.job.first_row);
  Tally& tally = record.tally();
  if (team.rank() == 0) forget_rows(tally, factor, state);
  if (team.any(team.rank() == 0 && tally.rows == 0)) {
    record.restore_triangle(arguments.others, merge.first_other);
    return 0;
  }
  const Triangle<double> r = record.triangle();
  const double root = std::sqrt(factor);
#pragma unroll 1
  for (int j = team.rank(); j < r.order; j += Team::size) {  // The columns that this thread also reflects.
    for (int i = 0; i <= j; ++i) r(i, j) = faded(r(i, j), root, smallest);
    clear_if_vanishing(r.values, r.order, j, state);
  }
  return std::sqrt(1 - factor);
}

// An overflow stays in a partial sum, and so reaches its model.
template <class Team, class Record>
__device__ __forceinline__ void conclude_summaries(const MergeArguments& arguments, const Merge& merge, Team& team,
                                                   const Record& record, bool triangle_fits) {
  bool overflowed = false;
  if (team.rank() == 0) {
    Tally sum;
#pragma unroll 1
    for (int i = 0; i < merge.count; ++i) {
      add_source(sum, arguments.others.tally(arguments.order[merge.first_other + i * merge.step]));
    }
    if (arguments.purpose == MergePurpose::subtrees || arguments.purpose == MergePurpose::sources_into_partials) {
      add_source(record.tally(), sum);
    } else {
      overflowed = !settle_merge(record.tally(), sum, triangle_fits, false);
    }
    if (overflowed && arguments.retries.jobs != nullptr) append(arguments.retries, merge.job);
  }
  if (team.any(overflowed)) record.restore_triangle(arguments.origins, merge.origin);
}

// Settles the working record's tally, and returns whether the record should be written.
template <class Team, class Record>
__device__ __forceinline__ bool conclude(const MergeArguments& arguments, const Merge& merge, Team& team,
                                         const Record& record, bool triangle_fits) {
  if (arguments.of_summaries) {
    conclude_summaries(arguments, merge, team, record, triangle_fits);
    return true;
  }
  Tally& tally = record.tally();
  if (arguments.purpose == MergePurpose::priors) {
    if (team.rank() == 0) {
      if (!triangle_fits) tally = {.rejected_rows = tally.rejected_rows, .latest_rejected = rejected_call};
      tally.prior = static_cast<std::int32_t>(merge.first_other);
    }
    // Without rows it is the prior to the bit, which reflections would round.
    if (!triangle_fits || tally.rows == 0) record.restore_triangle(arguments.others, merge.first_other);
    return true;
  }

  Intake intake;
  if (team.rank() == 0) {
    if (arguments.purpose == MergePurpose::subtrees) {  // Its own rows are in the same call as the others'.
      intake.invalid = intake_of(tally).invalid;
      intake.dropped = intake_of(tally).dropped;
    }
    for (int i = 0; i < merge.count; ++i) {
      intake.add(intake_of(arguments.others.tally(merge.first_other + i * merge.step)));
    }
  }
  if (settle_as(team, tally, intake, merge.job.rows, triangle_fits)) return true;
  if (arguments.purpose == MergePurpose::partials_into_models) {
    if (team.rank() == 0) append(arguments.retries, merge.job);
    return false;
  }
  record.restore_triangle(arguments.origins, merge.origin);
  return true;
}

template <int B>
__global__ void __launch_bounds__(Shape<B>::Crew::block_threads, 1)
    merge_kernel(const __grid_constant__ MergeArguments arguments) {
  using Own = Shape<B>;
  const typename Own::Crew crew(arguments.layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, arguments.layout, arguments.results, arguments.spares);
  const Triangle<double> r = record.triangle();

  const std::int64_t count = count_merges(arguments);
  crew.for_each_index(count, [&](std::int64_t i) {
    const Merge merge = i < count ? plan_merge(arguments, i) : Merge{};
    if (!crew.any_team(!merge.job.idle())) return;
    record.start_load(arguments.origins, crew.own_or_borrowed(merge.origin, !merge.job.idle()));
    record.finish_load();

    bool write = false;
    if (!merge.job.idle()) {
      const bool forgets = arguments.purpose == MergePurpose::forgetting;
      const double multiple = forgets ? fade(arguments, merge, team, record) : 1;
      for (int other = 0; other < merge.count; ++other) {
        const std::int64_t index = arguments.order[merge.first_other + other * merge.step];
        reflect_triangle<buckets[B].merge.tile_rows, Own::slots>(
            team, r, words_of(arguments.others, index) + tally_words, arguments.others.state, multiple);
      }
      write = forgets || conclude(arguments, merge, team, record, fits<Own::slots>(team, r, arguments.results.state));
    }
    record.store(arguments.results, merge.job.target, write);
  });
}

void merge(const Device& device, MergeArguments arguments) {
  const Records& records = arguments.results;
  with_bucket(records.features(), [&]<int B>() {
    arguments.layout = Shape<B>::layout(records.order, reflector_size(buckets[B].merge.tile_rows));
    launch(device, merge_kernel<B>, Shape<B>::grid(arguments.jobs.most, arguments.layout, arguments.spares), arguments);
  });
}

MergeArguments into_models(MergePurpose purpose, const Jobs& jobs, const Records& others, const Destination& models,
                           const Spares& spares) {
  return {.purpose = purpose,
          .jobs = jobs,
          .origins = models.origins(),
          .results = models.records,
          .others = others,
          .models = models,
          .spares = spares};
}

// `last` is the merge of the chunks into their models, none of which has more than `longest`.
void merge_tree(const Device& device, MergeArguments last, std::int64_t longest) {
  const Jobs chunks = last.jobs;
  if (chunks.most == 0) return;
  last.jobs = chunks.owners();
  last.fan_in = last.others.features() <= most_fused_features ? device.tuning().fan_in : 2;
  MergeArguments level = last;
  level.purpose = MergePurpose::subtrees;
  level.origins = level.results = last.others;
  for (; level.step * level.fan_in < longest; level.step *= level.fan_in) {
    level.jobs.most = subtree_slots(chunks.most, last.jobs.most, level.step * level.fan_in);
    merge(device, level);
  }
  merge(device, last);
}

}  // namespace

void merge_chunks(const Device& device, const Jobs& chunks, std::int64_t longest, const Records& partials,
                  const Destination& destination, const Spares& spares) {
  merge_tree(device, into_models(MergePurpose::chunks_into_models, chunks, partials, destination, spares), longest);
}

void merge_partials(const Device& device, const Jobs& jobs, const Records& partials, const Destination& destination,
                    const JobList& retries, const Spares& spares) {
  MergeArguments arguments = into_models(MergePurpose::partials_into_models, jobs, partials, destination, spares);
  arguments.retries = retries;
  merge(device, arguments);
}

void combine_models(const Device& device, const Combination& work) {
  MergeArguments direct =
      into_models(MergePurpose::forgetting, work.runs, work.destination.priors.records, work.destination, work.spares);
  direct.how = work.how;
  direct.spoiled = work.spoiled;
  direct.keys = work.keys;
  if (work.how.sources == nullptr) return merge(device, direct);
  if (work.how.restart) {  // Here it is the source that absorbs the prior.
    direct.purpose = MergePurpose::priors;
    direct.origins = work.sources;
    return merge(device, direct);
  }

  direct.purpose = MergePurpose::sources_into_models;
  direct.others = work.sources;
  direct.of_summaries = true;
  direct.order = work.order;
  direct.retries = work.overflowed;
  merge(device, direct);

  if (work.chunks.most == 0) return;
  MergeArguments chunks = direct;
  chunks.purpose = MergePurpose::sources_into_partials;
  chunks.jobs = work.chunks;
  chunks.origins = work.destination.priors.records;
  chunks.results = work.partials;
  merge(device, chunks);

  MergeArguments last = direct;
  last.purpose = MergePurpose::chunks_into_models;
  last.jobs = work.chunks;
  last.others = work.partials;
  last.order = {};
  merge_tree(device, last, work.chunks.most);
}

}  // namespace manybayes::kernels::cuda
