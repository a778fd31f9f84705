// The SIMD kernels, as the drivers see them. Each function is one worker's part of a call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/backend.hpp"
#include "kernels/cpu/record_access.hpp"
#include "kernels/cpu/row_source.hpp"
#include "kernels/cpu/segments.hpp"
#include "kernels/small/student_t.hpp"

namespace manybayes::kernels::cpu {

/// Up to this order, each SIMD lane holds a model of its own. Above it, the lanes' triangles and rows would no longer
/// fit the first-level cache, so the lanes span the columns of one model.
inline constexpr int widest_narrow_order = 33;

/// Two packed triangles to absorb into one. `result` may be either of them, and is written whether or not it fits.
struct Merge {
  const double* base = nullptr;
  const double* rows = nullptr;
  double* result = nullptr;
  /// Set by the kernel: the greatest diagonal entry of R'R, or NaN.
  double largest_square = 0;
};

/// The orthonormal factor Q of a shared design's weighted rows, for projecting the responses.
struct Projection {
  const double* basis = nullptr;  ///< Row-major, `rows.size()` x `rank`.
  int rank = 0;
  std::span<const std::int64_t> rows;  ///< Those of y that take part.
  const double* factors = nullptr;     ///< What each is multiplied by.
  Array y;
};

struct DescribeCall {
  const Store& batch;
  const Array& ids;
  const Description& out;
};

struct PredictCall {
  const Store& batch;
  const RowSource& source;
  const Queries& queries;
  const Predictions& out;
  Interval interval;
  bool plug_in = false;
};

struct AbsorbKernels {
  const char* name;
  /// Enough for any one kernel, of either kind.
  std::size_t (*scratch_bytes)(int order);

  void (*absorb)(const RowSource& source, const Destination& destination, Segments& segments, Arena scratch);
  void (*merge)(std::span<Merge> merges, int order, Arena scratch);
  /// For each of the models, writes `rank + 1` numbers: Q'y, and then the length of what is left of y.
  void (*project)(const Projection& projection, Range models, double* out, Arena scratch);
};

struct QueryKernels {
  void (*describe)(const DescribeCall& call, Tasks& entries, Arena scratch);
  void (*predict)(const PredictCall& call, Segments& segments, Arena scratch);
};

// For the best instruction set that this processor has.
AbsorbKernels best_absorb_kernels();
QueryKernels best_query_kernels();

struct Simd : AbsorbKernels, QueryKernels {};

}  // namespace manybayes::kernels::cpu
