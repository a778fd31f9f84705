// The SIMD kernels of the families that iterate, as their drivers see them.
#pragma once

#include <span>

#include "kernels/cpu/operations.hpp"
#include "kernels/likelihoods/fit/prelude.hpp"
#include "kernels/math/forecasts/linking.hpp"

namespace manybayes::kernels::cpu {

/// Up to here a model has a lane to itself. A longer or wider one deals its rows out to all the lanes.
constexpr std::int64_t longest_in_a_lane(int features) { return features <= 64 ? std::max(256, 16 * features) : -1; }

/// From here a model's rows are shared among the threads too.
inline constexpr std::int64_t fewest_rows_for_threads = 1 << 15;

struct FitCall {
  Fitting fit;
  SortedRows sorted;
  Destination destination;
};

/// A segment's `record` is its place among the sources.
struct FitKernels {
  /// For segments of up to `longest` rows.
  std::size_t (*lane_bytes)(const Fitting& fit, std::int64_t longest);
  std::size_t (*spread_bytes)(const Fitting& fit, std::int64_t longest);
  /// One worker's part of the segments that fit in lanes.
  void (*fit_in_lanes)(const FitCall& call, Segments& segments, Arena scratch);
  /// One model. Its bits are the same with and without `threads`.
  void (*fit_spread)(const FitCall& call, const Segment& segment, Threads* threads, Arena scratch);
  void (*link_chances)(const Linking& linking, Range rows);
};

/// For the instruction set of `Machine::simd`.
FitKernels best_fit_kernels();

}  // namespace manybayes::kernels::cpu
