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
    return in_place_ ? &at<double>(x_, i) : copied(i, buffers_ + lane * x_.shape[1]);
  }

  /// From one row to the next, or zero if rows have to be converted.
  [[nodiscard]] std::ptrdiff_t pitch_in_place() const { return in_place_ ? x_.strides[0] : 0; }

  /// The rows from `first`. Lanes beyond `end` repeat the last.
  [[nodiscard]] HWY_INLINE PerLane<const double*> from(std::int64_t first, std::int64_t end) const {
    PerLane<const double*> rows;
    if (HWY_LIKELY(in_place_ && first + lanes <= end)) {
      const double* const start = &at<double>(x_, first);
      unrolled_for (int lane = 0; lane < lanes; ++lane) rows[lane] = start + lane * x_.strides[0];
    } else {
      unrolled_for (int lane = 0; lane < lanes; ++lane) rows[lane] = row(std::min(first + lane, end - 1), lane);
    }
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

  /// Empty unless the rows lie together.
  [[nodiscard]] HWY_INLINE std::span<const std::byte> bytes_of(Range rows) const {
    if (rows.empty() || x_.strides[0] != x_.shape[1]) return {};
    const std::size_t row_bytes = x_.shape[1] * size_of(x_.element);
    return {static_cast<const std::byte*>(x_.data) + rows.begin * row_bytes, rows.size() * row_bytes};
  }

 private:
  HWY_NOINLINE const double* copied(std::int64_t i, double* buffer) const { return converted(x_, i, buffer); }

  const Array x_;
  const bool in_place_;
  double* const buffers_;
};

/// Lane i gets `x[i]` times `w_of(i)`. The products run along the rows, so only their sums need transposing.
template <class Coefficients>
HWY_INLINE Vec row_products(const PerLane<const double*>& x, const Coefficients& w_of, int features) {
  PerLane<const double*> arrays;
  Vec total = zero();
  if (features < lanes) {
    unrolled_for (int lane = 0; lane < lanes; ++lane) arrays[lane] = w_of(lane);
    for (int j = 0; j < features; ++j) total = MulAdd(gather(x, j), gather(arrays, j), total);
    return total;
  }

  // The first vector drops the entries that the whole ones after it cover.
  const int ragged = (features - 1) % lanes + 1;
  const Mask own = hn::FirstN(Tag(), ragged);
  Vec sums[lanes];
  unrolled_for (int lane = 0; lane < lanes; ++lane) sums[lane] = load(x[lane]) * select(own, load(w_of(lane)), zero());
  for (std::ptrdiff_t j = ragged; j < features; j += lanes) {
    unrolled_for (int lane = 0; lane < lanes; ++lane)
      sums[lane] = MulAdd(load(x[lane] + j), load(w_of(lane) + j), sums[lane]);
  }
  PerLane<PerLane<double>> parts;
  unrolled_for (int lane = 0; lane < lanes; ++lane) {
    parts[lane] = lanes_of(sums[lane]);
    arrays[lane] = parts[lane].data();
  }
  if constexpr (lanes == 1) return sums[0];
  unrolled_for (int i = 0; i < lanes; i += 2) {
    const auto [first, second] = gather_pair(arrays, i);
    total = i == 0 ? first + second : total + (first + second);
  }
  return total;
}

/// v'z + multiple |v|, from a row that `substitute_tile` has solved.
HWY_INLINE Vec beyond_mean(const Vec* row, int features, Vec multiple) {
  return multiple * Sqrt(leverage_of(row, features)) - row[features];
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
