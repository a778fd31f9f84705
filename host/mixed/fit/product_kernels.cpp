// Multiplies packed panels, a tile of registers at a time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/mixed/fit/product_kernels.cpp"
#include <hwy/foreach_target.h>
// After that one.
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "host/mixed/fit/product.hpp"

HWY_BEFORE_NAMESPACE();
namespace manybayes::mixed::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Size = std::ptrdiff_t;

constexpr hn::ScalableTag<double> tag;
constexpr Size lanes = hn::MaxLanes(tag);
constexpr Size tile_rows = 3 * lanes;
constexpr Size tile_columns = lanes == 8 ? 8 : 4;
constexpr Size block_rows = 192;
constexpr Size block_depth = 256;

// In strips of `Width` rows, each column by column, and filled up with zeros.
template <Size Width>
void pack(Strided from, Size rows, Size depth, double* HWY_RESTRICT to) {
  for (Size k = 0; k < depth; ++k) {
    for (Size first = 0; first < rows; first += Width) {
      const double* const in = from.data + first * from.row + k * from.column;
      double* const out = to + first * depth + k * Width;
      if (from.row == 1 && first + Width <= rows) {
        std::memcpy(out, in, Width * sizeof(double));
      } else {
        for (Size i = 0; i < Width; ++i) out[i] = first + i < rows ? in[i * from.row] : 0;
      }
    }
  }
}

void subtract_tile(const double* a, const double* b, Size depth, double* c, Size stride) {
  hn::Vec<decltype(tag)> sums[tile_columns][3];
#pragma GCC unroll 8
  for (Size j = 0; j < tile_columns; ++j) {
    sums[j][0] = sums[j][1] = sums[j][2] = hn::Zero(tag);
    for (Size i = 0; i < 3; ++i) __builtin_prefetch(c + j * stride + i * lanes);
  }
  for (Size k = 0; k < depth; ++k, a += tile_rows, b += tile_columns) {
#pragma GCC unroll 8
    for (Size j = 0; j < tile_columns; ++j) {
#pragma GCC unroll 3
      for (Size i = 0; i < 3; ++i)
        sums[j][i] = hn::MulAdd(hn::Load(tag, a + i * lanes), hn::Set(tag, b[j]), sums[j][i]);
    }
  }
#pragma GCC unroll 8
  for (Size j = 0; j < tile_columns; ++j) {
#pragma GCC unroll 3
    for (Size i = 0; i < 3; ++i) {
      double* const at = c + j * stride + i * lanes;
      hn::StoreU(hn::Sub(hn::LoadU(tag, at), sums[j][i]), tag, at);
    }
  }
}

void subtract_edge(const double* a, const double* b, Size depth, double* c, Size stride, Size rows, Size columns) {
  std::array<double, tile_rows* tile_columns> tile = {};
  subtract_tile(a, b, depth, tile.data(), tile_rows);
  for (Size j = 0; j < std::min(columns, tile_columns); ++j) {
    for (Size i = 0; i < std::min(rows, tile_rows); ++i) c[j * stride + i] += tile[j * tile_rows + i];
  }
}

void subtract_blocks(const Product& p) {
  const Size most_depth = std::min(p.depth, block_depth);
  const auto a = hwy::AllocateAligned<double>(block_rows * most_depth);
  const auto b = hwy::AllocateAligned<double>((p.columns + tile_columns) * most_depth);
  if (!a || !b) throw std::bad_alloc();
  for (Size k = 0; k < p.depth; k += block_depth) {
    const Size depth = std::min(block_depth, p.depth - k);
    pack<tile_columns>({p.b.data + k * p.b.column, p.b.row, p.b.column}, p.columns, depth, b.get());
    for (Size top = 0; top < p.rows; top += block_rows) {
      const Size rows = std::min(block_rows, p.rows - top);
      pack<tile_rows>({p.a.data + top * p.a.row + k * p.a.column, p.a.row, p.a.column}, rows, depth, a.get());
      for (Size j = 0; j < (p.lower ? top + rows : p.columns); j += tile_columns) {
        for (Size i = 0; i < rows; i += tile_rows) {
          double* const c = p.c + j * p.stride + top + i;
          if (i + tile_rows <= rows && j + tile_columns <= p.columns) {
            subtract_tile(&a[i * depth], &b[j * depth], depth, c, p.stride);
          } else {
            subtract_edge(&a[i * depth], &b[j * depth], depth, c, p.stride, rows - i, p.columns - j);
          }
        }
      }
    }
  }
}

}  // namespace manybayes::mixed::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace manybayes::mixed {

HWY_EXPORT(subtract_blocks);

void subtract(const Product& product) {
  if (product.rows > 0 && product.columns > 0 && product.depth > 0) HWY_DYNAMIC_DISPATCH(subtract_blocks)(product);
}

}  // namespace manybayes::mixed
#endif
