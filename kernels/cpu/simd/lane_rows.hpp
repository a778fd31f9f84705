// Query rows of any layout, with one in each lane.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class LaneRows {
 public:
  LaneRows(const Array& x, Arena& scratch)
      : x_(x),
        in_place_(x.element == Element::float64 && (x.strides[1] == 1 || x.shape[1] == 1)),
        buffers_(scratch.take<double>(lanes * x.shape[1])) {}

  /// In float64, until the lane gets another row.
  [[nodiscard]] HWY_INLINE const double* row(std::int64_t i, int lane) const {
    return in_place_ ? &at<double>(x_, i) : converted(i, buffers_ + lane * x_.shape[1]);
  }

  /// The rows from `first`. Lanes beyond `end` repeat the last.
  [[nodiscard]] HWY_INLINE PerLane<const double*> from(std::int64_t first, std::int64_t end) const {
    PerLane<const double*> rows;
    unrolled_for (int lane = 0; lane < lanes; ++lane) rows[lane] = row(std::min(first + lane, end - 1), lane);
    return rows;
  }

  /// Fills a tile with the rows [x 0], and returns its height.
  HWY_NOINLINE int load_tile(Range rows, Vec* tile) const {
    const auto features = static_cast<int>(x_.shape[1]);
    int height = 0;
    for (std::int64_t first = rows.begin; first < rows.end; first += lanes, ++height, tile += features + 1) {
      transpose_in(from(first, rows.end), 0, features, tile);
      tile[features] = zero();
    }
    return height;
  }

  /// Enough of the rows to start a stream, if they lie together.
  HWY_INLINE void prefetch(Range rows, Prefetcher& prefetcher) const {
    constexpr std::int64_t most_bytes = 8192;
    if (rows.empty() || x_.strides[0] != x_.shape[1]) return;
    const auto row_bytes = static_cast<std::int64_t>(x_.shape[1] * size_of(x_.element));
    prefetcher.want(static_cast<const std::byte*>(x_.data) + rows.begin * row_bytes,
                    std::min(rows.size() * row_bytes, most_bytes));
  }

 private:
  HWY_NOINLINE const double* converted(std::int64_t i, double* buffer) const {
    if (x_.element == Element::float32 && x_.strides[1] == 1) {
      std::copy_n(&at<float>(x_, i), x_.shape[1], buffer);
    } else {
      for (std::int64_t j = 0; j < x_.shape[1]; ++j) buffer[j] = real_at(x_, i, j);
    }
    return buffer;
  }

  const Array x_;
  const bool in_place_;
  double* const buffers_;
};

// So that `row_products` can take one w for all the lanes.
HWY_INLINE Vec gather(const double* from, std::int64_t at) { return splat(from[at]); }
HWY_INLINE VecPair gather_pair(const double* from, std::int64_t at) { return {splat(from[at]), splat(from[at + 1])}; }

/// x'w in each lane.
template <class Coefficients>
HWY_INLINE Vec row_products(const PerLane<const double*>& x, const Coefficients& w, int features) {
  Vec even = zero();
  Vec odd = zero();
  int j = 0;
  for (; j + 2 <= features; j += 2) {
    const VecPair entries = gather_pair(x, j);
    const VecPair factors = gather_pair(w, j);
    even = MulAdd(entries.first, factors.first, even);
    odd = MulAdd(entries.second, factors.second, odd);
  }
  return (j < features ? MulAdd(gather(x, j), gather(w, j), even) : even) + odd;
}

/// v'z + multiple |v|, from a row that `substitute_tile` has solved.
HWY_INLINE Vec beyond_mean(const Vec* row, int features, Vec multiple) {
  return multiple * Sqrt(leverage_of(row, features)) - row[features];
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
