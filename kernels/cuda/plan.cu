// A counting sort of segments by length: one kernel counts each bin, and a second places each job.
#include <algorithm>
#include <array>

#include "kernels/cuda/plan.hpp"
#include "kernels/cuda/runtime/launch.cuh"

namespace manybayes::kernels::cuda {

// The short jobs' bins come first, then as many for the medium ones.
constexpr int bins_per_list = 32;
constexpr int bins = 2 * bins_per_list;

struct PlanCounters {
  unsigned long long long_totals;  // NOLINT(google-runtime-int): see `LongModels`.
  std::array<unsigned, 2> list_sizes;
  unsigned spoiled;
  std::array<unsigned, bins> bin_sizes;
  std::array<unsigned, bins> bin_cursors;
};

namespace {

struct PlanArguments {
  Segments segments;
  Cuts cuts;
  PlanCounters* counters;
  std::array<Job*, 2> lists;
  LongModel* long_models;
  unsigned* faults;

  // With ids, each row is asked whether it starts a segment, unless each model looks for its own.
  [[nodiscard]] constexpr std::int64_t candidates() const {
    return segments.kind == Groups::Kind::ids && !segments.covers_all_models ? segments.rows : segments.count;
  }
};

constexpr int no_bin = -1;

// The first key from `first` up to `end` that is above `key`.
__device__ std::int64_t first_above(const std::uint32_t* keys, std::int64_t first, std::int64_t end,
                                    std::uint32_t key) {
  return 1 + last_where(first - 1, end, [&](std::int64_t i) { return keys[i] <= key; });
}

// The same up to the last row. It gallops, since most runs are short.
__device__ std::int64_t end_of_run(const Segments& segments, std::int64_t first, std::uint32_t key) {
  std::int64_t step = 1;
  for (; first + step <= segments.rows && segments.keys[first + step - 1] <= key; step *= 2) first += step;
  return first_above(segments.keys, first, std::min(first + step - 1, segments.rows), key);
}

__device__ bool has_bad_key(const Segments& segments) {
  return segments.kind == Groups::Kind::ids && segments.rows > 0 &&
         segments.keys[segments.rows - 1] == SortedIds::bad_key;
}

// The job for the whole of candidate i, which is idle if it is no segment or is `bad`.
__device__ __forceinline__ Job segment_at(const Segments& segments, std::int64_t i, bool& bad) {
  if (segments.kind == Groups::Kind::ids && segments.covers_all_models) {
    if (has_bad_key(segments)) return {0, 0, i};
    const auto key = static_cast<std::uint32_t>(i + 1);
    const std::int64_t first = first_above(segments.keys, 0, segments.rows, key - 1);
    return {first, end_of_run(segments, first, key) - first, i};
  }
  if (segments.kind == Groups::Kind::ids) {
    const std::uint32_t key = segments.keys[i];
    bad = key == SortedIds::bad_key;
    if (bad || (i > 0 && segments.keys[i - 1] == key)) return {};
    return {i, end_of_run(segments, i + 1, key) - i, std::int64_t{key} - 1};
  }
  const std::int64_t model = segments.models.given() ? index_at(segments.models, i) : segments.first_model + i;
  if (segments.kind == Groups::Kind::uniform) {
    const std::int64_t length = segments.rows / segments.count;
    return {i * length, length, model};
  }
  const std::int64_t first = index_at(segments.offsets, i) - segments.first_offset;
  const std::int64_t end = index_at(segments.offsets, i + 1) - segments.first_offset;
  bad = end < first || (i == 0 && first != 0) || (i + 1 == segments.count && end != segments.rows);
  if (bad || first < 0) return {};
  return {first, end - first, model};
}

// Two bins to an octave, so that jobs in a bin differ by at most half, with the longest first.
__device__ int bin_of(const Job& job, const Cuts& cuts) {
  if (job.rows < cuts.fewest_rows || job.rows > cuts.chunk_rows) return no_bin;
  const auto rows = static_cast<int>(job.rows);
  const int octave = 31 - __clz(rows);
  const int size_class = rows < 2 ? rows : 2 * octave + (rows >> (octave - 1)) % 2;
  return (rows < cuts.fewest_medium_rows ? bins_per_list : bins) - 1 - size_class;
}
static_assert(2 * buckets.back().chunk_rows < 1 << (bins_per_list / 2));

__global__ void __launch_bounds__(plain_threads, 1) count_kernel(const __grid_constant__ PlanArguments arguments) {
  auto* const sizes = words_as<unsigned>(manybayes_shared_memory);
  if (threadIdx.x < bins) sizes[threadIdx.x] = 0;
  __syncthreads();

  bool any_bad = false;
  for_each_item(arguments.candidates(), [&](std::int64_t i) {
    bool bad = false;
    const int bin = bin_of(segment_at(arguments.segments, i, bad), arguments.cuts);
    if (bin != no_bin) atomicAdd(&sizes[bin], 1U);
    any_bad = any_bad || bad;
  });
  if (__syncthreads_or(any_bad ? 1 : 0) != 0 && threadIdx.x == 0) atomicOr(&arguments.counters->spoiled, 1U);
  if (threadIdx.x < bins && sizes[threadIdx.x] > 0) {
    atomicAdd(&arguments.counters->bin_sizes[threadIdx.x], sizes[threadIdx.x]);
  }
}

__device__ void add_long_model(const PlanArguments& arguments, const Job& job) {
  const auto chunks = static_cast<std::uint64_t>(divide_up(job.rows, arguments.cuts.chunk_rows));
  const auto before = atomicAdd(&arguments.counters->long_totals, (1ULL << LongModels::half) + chunks);
  arguments.long_models[before >> LongModels::half] = {job, static_cast<std::uint32_t>(before)};
}

// A block claims room for its jobs a bin at a time, which also keeps neighbours in memory close in the lists.
__global__ void __launch_bounds__(plain_threads, 1) place_kernel(const __grid_constant__ PlanArguments arguments) {
  PlanCounters& counters = *arguments.counters;
  const auto thread = static_cast<int>(threadIdx.x);
  if (blockIdx.x == 0 && thread == 0 && (counters.spoiled != 0 || has_bad_key(arguments.segments))) {
    raise_fault(arguments.faults, arguments.segments.kind == Groups::Kind::ids ? Fault::ids : Fault::offsets);
  }
  if (counters.spoiled != 0) return;

  const bool owns_bin = thread < bins;
  unsigned bin_start = 0;
  if (owns_bin) {
    for (int bin = thread - thread % bins_per_list; bin < thread; ++bin) bin_start += counters.bin_sizes[bin];
    if (blockIdx.x == 0 && (thread + 1) % bins_per_list == 0) {
      counters.list_sizes[thread / bins_per_list] = bin_start + counters.bin_sizes[thread];
    }
  }

  auto* const sizes = words_as<unsigned>(manybayes_shared_memory);
  unsigned* const starts = sizes + bins;
  const std::int64_t candidates = arguments.candidates();
  for_each_item(divide_up(candidates, plain_threads) * plain_threads, [&](std::int64_t i) {
    if (owns_bin) sizes[thread] = 0;
    __syncthreads();
    bool bad = false;
    const Job job = i < candidates ? segment_at(arguments.segments, i, bad) : Job{};
    const int bin = bin_of(job, arguments.cuts);
    const unsigned place = bin != no_bin ? atomicAdd(&sizes[bin], 1U) : 0;
    __syncthreads();
    if (owns_bin && sizes[thread] > 0) {
      starts[thread] = bin_start + atomicAdd(&counters.bin_cursors[thread], sizes[thread]);
    }
    __syncthreads();
    if (bin != no_bin) arguments.lists[bin / bins_per_list][starts[bin] + place] = job;
    if (job.rows > arguments.cuts.chunk_rows) add_long_model(arguments, job);
  });
}

}  // namespace

Planner::Planner(Call& call, const Cuts& cuts, const Extent& extent, Groups::Kind kind)
    : device_(call.device()), cuts_(cuts) {
  const bool ragged = kind != Groups::Kind::uniform;
  if (!ragged && extent.longest <= cuts.chunk_rows) return;
  counters_ = call.take<PlanCounters>(1);
  short_jobs_ = call.take<Job>(ragged ? most_short_jobs(extent) : 0);
  medium_jobs_ = call.take<Job>(ragged ? most_medium_jobs(extent) : 0);
  long_models_ = call.take<LongModel>(most_long_models(extent));
}

std::int64_t Planner::most_short_jobs(const Extent& extent) const {
  return cuts_.fewest_rows == 0 ? extent.segments : std::min(extent.segments, extent.rows);
}

std::int64_t Planner::most_medium_jobs(const Extent& extent) const {
  return std::min(extent.segments, extent.rows / cuts_.fewest_medium_rows);
}

std::int64_t Planner::most_long_models(const Extent& extent) const {
  return extent.longest <= cuts_.chunk_rows ? 0 : std::min(extent.segments, extent.rows / (cuts_.chunk_rows + 1));
}

std::int64_t Planner::most_chunks(const Extent& extent) const {
  const std::int64_t long_models = most_long_models(extent);
  return long_models == 0 ? 0 : extent.rows / cuts_.chunk_rows + long_models;
}

Plan Planner::plan(const Segments& segments) const {
  const Extent extent = segments.extent();
  const bool uniform = segments.kind == Groups::Kind::uniform;
  Plan plan;
  if (uniform && extent.longest <= cuts_.chunk_rows) {
    if (extent.longest < cuts_.fewest_rows) return plan;
    (extent.longest < cuts_.fewest_medium_rows ? plan.short_jobs : plan.medium_jobs) =
        Jobs::even(segments.count, extent.longest, segments.first_model);
    return plan;
  }

  const PlanArguments arguments{segments,     cuts_,           counters_, {short_jobs_, medium_jobs_},
                                long_models_, device_.faults()};
  Grid grid = plain_grid(std::max<std::int64_t>(arguments.candidates(), 1));  // Even with no models, ids can be bad.
  grid.shared_words = bins;
  device_.clear(counters_, sizeof(PlanCounters));
  if (!uniform) launch(device_, count_kernel, grid, arguments);
  launch(device_, place_kernel, grid, arguments);

  plan.chunks = {.kind = Jobs::Kind::chunks,
                 .most = most_chunks(extent),
                 .length = cuts_.chunk_rows,
                 .long_models = {long_models_, &counters_->long_totals}};
  if (uniform) return plan;
  plan.short_jobs = Jobs::listed({short_jobs_, counters_->list_sizes.data()}, most_short_jobs(extent));
  plan.medium_jobs = Jobs::listed({medium_jobs_, counters_->list_sizes.data() + 1}, most_medium_jobs(extent));
  return plan;
}

}  // namespace manybayes::kernels::cuda
