// A model's whole iteration in one kernel, on a few threads or a block. It computes in float64 whatever the state.
#include <algorithm>
#include <array>

#include "kernels/cuda/iterate/fit.hpp"
#include "kernels/cuda/runtime/crew.cuh"
#include "kernels/cuda/runtime/scratch.hpp"
#include "kernels/math/one_lane.hpp"

namespace manybayes::kernels::cuda {
namespace {
namespace fitted {

using namespace one_lane;
#include "kernels/likelihoods/all.hpp"

constexpr int wide_threads = 256;
/// The 99 KiB that a block may have on every card.
constexpr std::int64_t most_block_words = 99 << 7;
/// With more for each thread, fewer warps would be resident than their registers allow.
constexpr std::int64_t most_thread_words = 110;

template <int Size, int MostFeatures>
struct FitTeam : Team<Size, Pace::warp> {
  using Team<Size, Pace::warp>::Team;

  static constexpr int most_features = MostFeatures;

  __device__ __forceinline__ void add(double& sum, double part) { sum += this->sum(part); }
  /// Calls `put(i, sum)` for each sum over the team, on one of its threads. Each exchange within a warp leaves a thread
  /// half as many parts, so they all cost about as much as one would for each part.
  template <int Count, int Distance = Size / 2, class Put>
  __device__ __forceinline__ void share_out(const Values<Count>& parts, Put put, int first = 0, int end = Count) {
    if constexpr (Size > warp_threads) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const double all = this->sum(parts.at[i]);
        if (this->rank() == i) put(i, all);
      }
    } else if constexpr (Distance == 0) {
      up_to<Count>(end - first, [&](int i) { put(first + i, parts.at[i]); });
    } else {
      constexpr int half = share_of(Count, 2);
      const bool upper = (this->rank() & Distance) != 0;
      Values<half> kept;
#pragma unroll
      for (int i = 0; i < half; ++i) {
        const double high = half + i < Count ? parts.at[half + i] : 0;
        kept.at[i] = (upper ? high : parts.at[i]) + __shfl_xor_sync(~0U, upper ? parts.at[i] : high, Distance);
      }
      share_out<half, Distance / 2>(kept, put, upper ? first + half : first, upper ? end : std::min(end, first + half));
    }
  }
  __device__ __forceinline__ void raise(double& most, double part) {
    most = at_least(most, this->reduce(part, [](double a, double b) { return std::fmax(a, b); }));
  }
};

template <class OwnTeam>
__device__ __forceinline__ void load_sheet(const FitJobs& what, const Job& job, const Sheet<OwnTeam>& sheet) {
  const Fitting& fit = what.fit;
  const auto row_at = [&](std::int64_t i) { return what.order[job.first_row + i]; };
  if constexpr (OwnTeam::most_features == 0) {  // Neighbouring threads read neighbouring features.
    for (std::int64_t place = OwnTeam::rank(); place < job.rows * fit.features(); place += OwnTeam::size) {
      const std::int64_t i = place / fit.features();
      const auto j = static_cast<int>(place - i * fit.features());
      sheet.x(i, j) = real_at(fit.x, row_at(i), j);
    }
  }
  sheet.each_row([&](auto i) {
    const std::int64_t row = row_at(i);
    if constexpr (constexpr int most = OwnTeam::most_features; most > 0) {
      std::array<double, most> x{};  // All are read before any is written, so that the thread waits once.
      with_real_type(fit.x.element, [&]<class Input>(Input) {
        up_to<most>(fit.features(), [&](int j) { x[j] = at<Input>(fit.x, row, j); });
      });
      up_to<most>(fit.features(), [&](int j) { sheet.x(i, j) = x[j]; });
    }
    sheet.side(Side::y, i) = real_at(fit.y, row);
    sheet.side(Side::count, i) = real_or_one(fit.counts, row);
    sheet.side(Side::weight, i) = real_or_one(fit.weights, row);
    sheet.side(Side::offset, i) = fit.offsets.given() ? real_at(fit.offsets, row) : 0;
  });
  OwnTeam::sync();
}

struct FitArguments {
  FitJobs what;
  /// A team's shared memory has the exchange, then any frame, and then any sheet, as its `tile`.
  Layout layout;
};

template <int Size, int MostFeatures>
__global__ void __launch_bounds__(Crew<Size>::block_threads, 1)
    fit_kernel(const __grid_constant__ FitArguments arguments) {
  using OwnTeam = FitTeam<Size, MostFeatures>;
  const FitJobs& what = arguments.what;
  const Fitting& fit = what.fit;
  const FitSpace& space = what.space;
  const Crew<Size> crew(arguments.layout);
  OwnTeam team(crew.memory());
  // A small team's always fits, and its addresses are far cheaper for being known to be shared.
  double* const frame = MostFeatures > 0 || space.frames.memory == nullptr ? crew.memory() + OwnTeam::exchange_words()
                                                                           : space.frames.of_block(blockIdx.x);
  for (int i = team.rank(); MostFeatures > 0 && i < arguments.layout.tile; i += Size) frame[i] = 0;

  // `for_each_job` would wrap this in a lambda that nvcc finds too long to inline.
  const std::int64_t count = what.jobs.size();
  crew.for_each_index(count, [&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
    const Job given = i < count ? what.jobs[i] : Job{};
    const bool merges = what.jobs.kind == Jobs::Kind::by_id;
    const Job job{given.first_row, given.idle() || merges ? 0 : given.rows, given.target};
    const bool is_shared = job.rows <= space.shared_rows;
    const auto sheet =
        Sheet<OwnTeam>(team, is_shared ? crew.memory() + arguments.layout.tile : space.sheets, fit.features(), 0)
            .part(is_shared ? 0 : job.first_row, job.rows);
    load_sheet(what, job, sheet);
    // A team without a job keeps in step by reading the models of another.
    const Fitted model{crew.own_or_borrowed(job.target, !given.idle()),
                       crew.own_or_borrowed(merges ? job.first_row : job.target, !given.idle()), job.rows};
    Ascent<OwnTeam, Sheet<OwnTeam>>(team, fit, &model, sheet, frame).run(given.idle() ? 0 : 1);
  });
}

template <int Size, int MostFeatures>
void launch_with(const Device& device, const FitJobs& what) {
  const FitSpace& space = what.space;
  const bool frame_is_shared = space.frames.memory == nullptr;
  const std::int64_t rows = what.jobs.kind == Jobs::Kind::long_models ? 0 : space.shared_rows;
  Layout layout;
  layout.tile =
      static_cast<int>(Team<Size>::exchange_words() + (frame_is_shared ? frame_values(what.fit, MostFeatures) : 0));
  const auto words = static_cast<int>(layout.tile + (rows > 0 ? sheet_values(what.fit.features(), rows) : 0));
  layout.pitch = Size < 16 ? Layout::conflict_free(words, Size) : words;
  const std::int64_t teams = frame_is_shared ? what.jobs.most : std::min(what.jobs.most, space.frames.count);
  launch(device, fit_kernel<Size, MostFeatures>, Crew<Size>::grid(teams, layout), {what, layout});
}

}  // namespace fitted
}  // namespace

FitSpace take_fit_space(Call& call, const Fitting& fit, const Extent& extent) {
  const int features = fit.features();
  const Bucket bucket = bucket_of(features);
  FitSpace space;
  std::int64_t room = fitted::most_block_words - Team<fitted::wide_threads>::exchange_words();
  if (bucket.iterate > 0) {
    room = bucket.iterate * fitted::most_thread_words - frame_values(fit, bucket.features);
  } else if (frame_values(fit) <= room) {
    room -= frame_values(fit);
  } else {
    space.frames = take_spares(call, static_cast<int>(frame_values(fit)), extent.segments);
  }
  const std::int64_t fitting_rows = (room / sheet_columns(features) - 1) / rows_in_block * rows_in_block;
  space.shared_rows = std::clamp<std::int64_t>(fitting_rows, 0, extent.longest);
  if (extent.longest > space.shared_rows) space.sheets = call.take<double>(sheet_values(features, extent.rows));
  return space;
}

void fit_models(const Device& device, const FitJobs& what) {
  with_bucket(what.fit.features(), [&]<int B>() {
    if constexpr (buckets[B].iterate > 0) {
      if (what.jobs.kind != Jobs::Kind::long_models) {
        return fitted::launch_with<buckets[B].iterate, buckets[B].features>(device, what);
      }
    }
    fitted::launch_with<fitted::wide_threads, 0>(device, what);
  });
}

}  // namespace manybayes::kernels::cuda
