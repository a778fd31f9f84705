// Absorbs a tile into a triangle by Householder reflections, with a model in each lane.
//
// One pass over the tile both applies a reflection and gathers the dot products for the next, so each entry is loaded
// and stored once for its two multiply-adds.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

inline constexpr int reflected_width = 6;

/// dots[k + b] = (column 0)'(column k + b)
template <int Width>
HWY_INLINE void first_dots(const Vec* tile, int height, int order, int k, Vec* dots) {
  Vec sums[Width];
  unrolled_for (int b = 0; b < Width; ++b) sums[b] = zero();
  for (int row = 0; row < height; ++row, tile += order) {
    unrolled_for (int b = 0; b < Width; ++b) sums[b] = MulAdd(tile[0], tile[k + b], sums[b]);
  }
  unrolled_for (int b = 0; b < Width; ++b) dots[k + b] = sums[b];
}

/// Reflects `Width` columns in column j, and replaces their dots by those with column j + 1. All pointers are to
/// column j, and the block starts `apart` columns on. The block that starts at column j + 1 must go first.
template <int Width, bool Leads>
HWY_INLINE void reflect_block(const Reflection& reflection, Vec* tile, int height, int order, int apart, Vec* r,
                              Vec* dots) {
  Vec multiples[Width];
  Vec sums[Width];
  unrolled_for (int b = 0; b < Width; ++b) {
    multiples[b] = reflection.apply(r[apart + b], dots[apart + b]);
    sums[b] = zero();
  }
  for (int row = 0; row < height; ++row, tile += order) {
    const Vec x = held(tile[0]);
    Vec next;
    unrolled_for (int b = 0; b < Width; ++b) {
      const Vec y = NegMulAdd(x, multiples[b], tile[apart + b]);
      tile[apart + b] = y;
      if (b == 0) next = Leads ? y : held(tile[1]);
      sums[b] = MulAdd(next, y, sums[b]);
    }
  }
  unrolled_for (int b = 0; b < Width; ++b) dots[apart + b] = sums[b];
}

/// Destroys the tile. If that is a triangle, its zeros are passed over. `dots` has room for a row.
HWY_NOINLINE inline void reflect_tile(Vec* tile, int height, bool triangular, Vec* r, int order, Vec* dots,
                                      Prefetcher& prefetcher) {
  for (int k = 0; k < order; k += reflected_width) {
    with_constant<reflected_width>(order - k, [&](auto width) MANYBAYES_INLINED {
      first_dots<width>(tile, triangular ? 1 : height, order, k, dots);
    });
  }
  for (int j = 0; j < order; r += order - j, ++j) {
    const Reflection reflection(r[0], dots[j]);
    r[0] = reflection.pivot;
    const int rows = triangular ? std::min(height, j + 2) : height;
    for (int apart = 1; j + apart < order;) {
      // Two middling blocks beat a full one and a sliver, whose few sums would wait for one another.
      const int left = order - j - apart;
      const int count = left > 2 * reflected_width ? reflected_width : left > reflected_width ? (left + 1) / 2 : left;
      prefetcher.during(std::min(12 * (rows + 8), 200));
      with_constant<reflected_width>(count, [&](auto width) MANYBAYES_INLINED {
        if (apart == 1) {
          reflect_block<width, true>(reflection, tile + j, rows, order, 1, r, dots + j);
        } else {
          reflect_block<width, false>(reflection, tile + j, rows, order, apart, r, dots + j);
        }
      });
      apart += count;
    }
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
