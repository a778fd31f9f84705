#pragma once

#include <cstdint>
#include <vector>

#include "kernels/small/row_weight.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels::cpu {

/// The thin QR factorisation of a shared design's weighted rows. It takes as much memory as the design.
struct SharedDesign {
  SharedDesign(const SharedRows& given, bool skip_nan_rows);

  std::vector<std::int64_t> rows;  ///< Those that are absorbed.
  std::vector<double> factors;
  Intake intake;
  /// The lesser of the rows and the features. Q is orthonormal whatever the design's true rank.
  int rank = 0;
  std::vector<double> basis;     ///< Q, row-major.
  std::vector<double> triangle;  ///< Packed as a model's is, with zeros in the response's column.
};

}  // namespace manybayes::kernels::cpu
