// The one matrix product that a wide factorisation spends its time in.
#pragma once

#include <cstddef>

namespace manybayes::mixed {

struct Strided {
  const double* data = nullptr;
  std::ptrdiff_t row = 0;
  std::ptrdiff_t column = 0;
};

/// C -= A B', where C is `rows` x `columns` and lies column by column.
struct Product {
  double* c = nullptr;
  std::ptrdiff_t stride = 0;
  std::ptrdiff_t rows = 0;
  std::ptrdiff_t columns = 0;
  std::ptrdiff_t depth = 0;
  Strided a;
  Strided b;
  /// What lies above the diagonal may be left out.
  bool lower = false;
};

/// Eigen's own is bound to the instructions that it was compiled for. This takes the best that the processor has.
void subtract(const Product& product);

}  // namespace manybayes::mixed
