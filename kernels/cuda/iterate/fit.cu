// A model's whole iteration in one kernel, on a warp or a block. It computes in float64 whatever the state.
#include <algorithm>

#include "kernels/cuda/iterate/fit.hpp"
#include "kernels/cuda/runtime/scratch.hpp"
#include "kernels/cuda/runtime/team.cuh"
#include "kernels/math/one_lane.hpp"

namespace manybayes::kernels::cuda {
namespace {
namespace fitted {

using namespace one_lane;
#include "kernels/likelihoods/all.hpp"

constexpr int wide_threads = 256;
/// Beyond these, a warp's frame would leave too few of them resident.
constexpr int most_features_for_a_warp = 16;
/// The 48 KiB that any block may have.
constexpr std::int64_t most_shared_words = 6 << 10;
constexpr std::int64_t most_shared_rows = 64;

template <int Size>
struct FitTeam : Team<Size> {
  using Team<Size>::Team;

  __device__ __forceinline__ void add(double& sum, double part) { sum += this->sum(part); }
  /// For a sum in the team's memory.
  __device__ __forceinline__ void add_once(double& sum, double part) {
    const double all = this->sum(part);
    if (this->rank() == 0) sum += all;
  }
  __device__ __forceinline__ void raise(double& most, double part) {
    most = at_least(most, this->reduce(part, [](double a, double b) { return std::fmax(a, b); }));
  }
};

/// With room to spare for the padding of any number of segments, each of which has more rows than this.
constexpr std::int64_t sheet_words_per_row(int features, std::int64_t fewest_rows) {
  return sheet_columns(features) + divide_up(sheet_columns(features) * rows_in_block, fewest_rows + 1);
}

template <class OwnTeam>
__device__ __forceinline__ void load_sheet(const FitJobs& what, const Job& job, const Sheet<OwnTeam>& sheet) {
  const Fitting& fit = what.fit;
  const auto row_at = [&](std::int64_t i) -> std::int64_t {
    return what.order != nullptr ? what.order[job.first_row + i] : job.first_row + i;
  };
  // Neighbouring threads read neighbouring features.
  for (std::int64_t place = OwnTeam::rank(); place < job.rows * fit.features(); place += OwnTeam::size) {
    const std::int64_t i = place / fit.features();
    const auto j = static_cast<int>(place - i * fit.features());
    sheet.x(i, j) = real_at(fit.x, row_at(i), j);
  }
  sheet.each_row([&](std::int64_t i) {
    const std::int64_t row = row_at(i);
    sheet.side(Side::y)[i] = real_at(fit.y, row);
    sheet.side(Side::count)[i] = real_or_one(fit.counts, row);
    sheet.side(Side::weight)[i] = real_or_one(fit.weights, row);
    sheet.side(Side::offset)[i] = fit.offsets.given() ? real_at(fit.offsets, row) : 0;
  });
  OwnTeam::sync();
}

/// A block is one team. Its shared memory has the exchange, then any frame, and then any sheet.
template <int Size>
__global__ void __launch_bounds__(Size, 1) fit_kernel(const __grid_constant__ FitJobs what) {
  const Fitting& fit = what.fit;
  const FitSpace& space = what.space;
  FitTeam<Size> team(manybayes_shared_memory);
  double* const shared = manybayes_shared_memory + Team<Size>::exchange_words();
  // A warp's always fits, and its addresses are far cheaper for being known to be shared.
  const bool frame_is_shared = Size == warp_threads || space.frames.memory == nullptr;
  const std::int64_t count = what.jobs.size();
  for (std::int64_t i = blockIdx.x; i < count; i += gridDim.x) {
    Job job = what.jobs[i];
    const bool merges = what.jobs.kind == Jobs::Kind::by_id;
    if (merges) job.rows = 0;
    double* const rows = job.rows <= space.shared_rows
                             ? shared + (frame_is_shared ? frame_values(fit) : 0)
                             : space.sheets + job.first_row * sheet_words_per_row(fit.features(), space.shared_rows);
    const Sheet<FitTeam<Size>> sheet(team, rows, fit.features(), job.rows);
    load_sheet(what, job, sheet);
    const Fitted model{job.target, merges ? i : job.target, job.rows};
    double* const frame = frame_is_shared ? shared : space.frames.of_block(blockIdx.x);
    Ascent<FitTeam<Size>, Sheet<FitTeam<Size>>>(team, fit, &model, sheet, frame).run(1);
    team.sync();
  }
}

template <int Size>
void launch_with(const Device& device, const FitJobs& what) {
  const FitSpace& space = what.space;
  const bool frame_is_shared = space.frames.memory == nullptr;
  const std::int64_t words = Team<Size>::exchange_words() + (frame_is_shared ? frame_values(what.fit) : 0) +
                             (space.shared_rows > 0 ? sheet_values(what.fit.features(), space.shared_rows) : 0);
  const std::int64_t blocks = frame_is_shared ? what.jobs.most : std::min(what.jobs.most, space.frames.count);
  launch(device, fit_kernel<Size>, {Size, blocks, static_cast<int>(words)}, what);
}

}  // namespace fitted
}  // namespace

FitSpace take_fit_space(Call& call, const Fitting& fit, const Extent& extent) {
  const int features = fit.features();
  FitSpace space;
  std::int64_t room = fitted::most_shared_words - Team<fitted::wide_threads>::exchange_words();
  if (frame_values(fit) <= room) {
    room -= frame_values(fit);
  } else {
    space.frames = take_spares(call, static_cast<int>(frame_values(fit)), extent.segments);
  }
  space.shared_rows = std::min(extent.longest, fitted::most_shared_rows);
  if (sheet_values(features, space.shared_rows) > room) space.shared_rows = 0;
  if (extent.longest > space.shared_rows) {
    space.sheets = call.take<double>(extent.rows * fitted::sheet_words_per_row(features, space.shared_rows));
  }
  return space;
}

void fit_models(const Device& device, const FitJobs& what) {
  const bool by_warps =
      what.jobs.kind != Jobs::Kind::long_models && what.fit.features() <= fitted::most_features_for_a_warp;
  by_warps ? fitted::launch_with<warp_threads>(device, what) : fitted::launch_with<fitted::wide_threads>(device, what);
}

}  // namespace manybayes::kernels::cuda
