// The Gram matrix and its Cholesky factor, with a model in each lane. Both are built from strips of three rows.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

inline constexpr int strip_height = 3;

/// Rows to take products of: a tile's, or a packed triangle's, each of which is one shorter than the last.
struct LaneRows {
  const Vec* first;
  int count;
  int pitch;
  int shrink;
};

/// g(i + a, j + b) += sign * (column i + a)'(column j + b), for a block that fills the registers. A block on the
/// diagonal has i == j, and leaves out what is below it.
template <int Height, int Width, bool Diagonal>
HWY_INLINE void add_block(LaneRows rows, int i, int j, Vec sign, Vec* g, int order) {
  Vec sums[Height][Width];
  for (int a = 0; a < Height; ++a) {
    for (int b = 0; b < Width; ++b) sums[a][b] = zero();
  }
  const Vec* left = rows.first + i;
  const std::ptrdiff_t apart = Diagonal ? 0 : j - i;
  std::ptrdiff_t pitch = rows.pitch;
  for (int k = 0; k < rows.count; ++k, left += pitch, pitch -= rows.shrink) {
    Vec held[Height];
    for (int a = 0; a < Height; ++a) held[a] = left[a];
    for (int b = 0; b < Width; ++b) {
      const Vec right = left[apart + b];
      for (int a = 0; a < Height; ++a) {
        if (!Diagonal || a <= b) sums[a][b] = MulAdd(held[a], right, sums[a][b]);
      }
    }
  }
  Vec* row = g + packed_index(order, i, j);
  for (int a = 0; a < Height; row += order - i - a - 1, ++a) {
    for (int b = Diagonal ? a : 0; b < Width; ++b) row[b] = MulAdd(sign, sums[a][b], row[b]);
  }
}

/// Does the same for the whole strip of `g` that starts at row i.
HWY_INLINE void add_strip(LaneRows rows, int i, Vec sign, Vec* g, int order, Prefetcher& prefetcher) {
  constexpr int first_width = 5;  // With its corner left out, it has twelve sums, as the others do.
  constexpr int later_width = 4;
  with_constant<first_width>(order - i, [&](auto width) HWY_ATTR {
    prefetcher.during(rows.count * 12);
    add_block<std::min<int>(width, strip_height), width, true>(rows, i, i, sign, g, order);
  });
  for (int j = i + first_width; j < order; j += later_width) {
    with_constant<later_width>(order - j, [&](auto width) HWY_ATTR {
      prefetcher.during(rows.count * 12);
      add_block<strip_height, width, false>(rows, i, j, sign, g, order);
    });
  }
}

/// g += T'T. If the tile is a triangle, its zeros are passed over.
HWY_NOINLINE inline void add_gram(const Vec* tile, int height, bool triangular, Vec* g, int order,
                                  Prefetcher& prefetcher) {
  for (int i = 0; i < order; i += strip_height) {
    const int count = triangular ? std::min(height, i + strip_height) : height;
    add_strip({tile, count, order, 0}, i, splat(1), g, order, prefetcher);
  }
}

/// Finishes the rows of the factor from row i, once all the rows above have been taken from them.
template <int Height>
HWY_INLINE void factor_strip(int i, Vec* g, int order, Vec* inverse_pivots) {
  Vec* rows[Height];
  Vec corner[Height][Height];
  Vec inverse[Height];
  for (int a = 0; a < Height; ++a) rows[a] = g + packed_index(order, i + a, i);
  for (int b = 0; b < Height; ++b) {
    for (int a = 0; a <= b; ++a) {
      Vec rest = rows[a][b];
      for (int k = 0; k < a; ++k) rest = NegMulAdd(corner[k][a], corner[k][b], rest);
      corner[a][b] = a < b ? rest * inverse[a] : Sqrt(rest);
      // The division does not wait for the root this way.
      if (a == b) inverse[a] = inverse_pivots[i + a] = corner[a][a] * (splat(1) / rest);
      rows[a][b] = corner[a][b];
    }
  }
  for (int b = Height; b < order - i; ++b) {
    Vec column[Height];
    for (int a = 0; a < Height; ++a) {
      Vec rest = rows[a][b];
      for (int k = 0; k < a; ++k) rest = NegMulAdd(corner[k][a], column[k], rest);
      rows[a][b] = column[a] = rest * inverse[a];
    }
  }
}

/// Overwrites `g` with R, where R'R = g. A lane that fails fills with NaN, which the gate then refuses.
HWY_NOINLINE inline void cholesky(Vec* g, int order, Vec* inverse_pivots, Prefetcher& prefetcher) {
  for (int i = 0; i < order; i += strip_height) {
    if (i > 0) add_strip({g, i, order - 1, 1}, i, splat(-1), g, order, prefetcher);
    prefetcher.during(200);
    with_constant<strip_height>(order - i,
                                [&](auto height) HWY_ATTR { factor_strip<height>(i, g, order, inverse_pivots); });
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
