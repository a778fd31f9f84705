// The SIMD kernels, as the drivers see them. Each function is one worker's part of a call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cpu/absorb/model_sums.hpp"
#include "kernels/cpu/runtime/record_access.hpp"
#include "kernels/cpu/runtime/row_source.hpp"
#include "kernels/cpu/segments.hpp"
#include "kernels/interface/absorption.hpp"
#include "kernels/interface/priors.hpp"
#include "kernels/interface/record.hpp"
#include "kernels/math/request.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels::cpu {

/// Up to this order, each SIMD lane holds a model of its own. Above it, the lanes' triangles and rows would no longer
/// fit the first-level cache, so the lanes span the columns of one model.
inline constexpr int widest_narrow_order = 33;

/// Up to this order, products come straight from the rows. Above it, too few of them fit the first-level cache.
inline constexpr int widest_unpacked_order = 65;

/// Two packed triangles to absorb into one. `result` may be either of them, and is written whether or not it fits.
struct Merge {
  const double* base = nullptr;
  const double* rows = nullptr;
  double* result = nullptr;
  /// Set by the kernel: the greatest diagonal entry of R'R, or NaN.
  double largest_square = 0;
};

/// How many merges to give the kernel at once.
inline constexpr int most_merged_together = 8;
constexpr int merged_together(int order) { return order <= widest_narrow_order ? most_merged_together : 1; }

/// The orthonormal factor Q of some of a shared design's weighted rows.
struct Basis {
  std::vector<std::int64_t> rows;
  std::vector<double> factors;  ///< What each row is multiplied by.
  /// The lesser of the rows and the features. Q is orthonormal whatever the design's true rank.
  int rank = 0;
  std::vector<double> q;  ///< Row-major.
};

/// A whole number of register tiles of responses, for every instruction set.
inline constexpr int projected_together = 24;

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
  const Request& request;
};

struct AbsorbKernels {
  const char* name;
  /// Enough for any one kernel, of either kind.
  std::size_t (*scratch_bytes)(int order);

  /// Up to `widest_unpacked_order`, it can describe each segment that it absorbs. `description` has no ids, or is null.
  void (*absorb)(const RowSource& source, const Destination& destination, Segments& segments,
                 const DescribeCall* description, Arena scratch);
  /// The same from their sums. Returns the rows of the models that it left unsettled.
  std::int64_t (*factor_sums)(const RowSource& source, const WholeSums& sums, const Destination& destination,
                              const DescribeCall* description, Arena scratch);
  void (*merge)(std::span<Merge> merges, int order, Arena scratch);
  /// Writes a column of `rank + 1` numbers for each model: Q'y, and then the length of what is left of y. The rows of
  /// `out` are `pitch` apart, which is a multiple of `projected_together`.
  void (*project)(const Basis& basis, const Array& y, Range models, double* out, std::int64_t pitch, Arena scratch);
};

struct QueryKernels {
  void (*describe)(const DescribeCall& call, Tasks& entries, Arena scratch);
  void (*predict)(const PredictCall& call, Segments& segments, Arena scratch);
  /// Row by row, for ids or for one row to each model. The state and x must be float64, and x's rows contiguous.
  void (*predict_singly)(const PredictCall& call, Tasks& rows, Arena scratch);
};

// For the best instruction set that this processor has.
AbsorbKernels best_absorb_kernels();
QueryKernels best_query_kernels();

struct Simd : AbsorbKernels, QueryKernels, RangeKernels {};

}  // namespace manybayes::kernels::cpu
