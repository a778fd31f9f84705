// Presents some of a segment's rows as plain float64 arrays: where they lie if it can, and else as a weighted copy.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

struct DenseRows {
  const double* x;  ///< With no gaps between the rows.
  const double* y;
  int count;
  /// Where they lie in the caller's array, and the bytes that each takes there, for prefetching what follows.
  std::uintptr_t origin;
  int origin_pitch;
};

class DenseReader {
 public:
  /// Each row can be read up to `padded` numbers.
  DenseReader(const RowSource& source, int padded, Arena& scratch)
      : source_(source),
        features_(source.features()),
        padded_(padded),
        // All blocks pass over the same rows, which should stay in the first-level cache.
        depth_(source.summing == Summing::in_order ? rows_in_a_block
                                                   : std::clamp(round_down(2560 / padded, 8), 32, 256)),
        consecutive_(source.sorted.words == nullptr && source.x.strides[0] == features_ &&
                     (source.x.strides[1] == 1 || features_ == 1)),
        in_place_(consecutive_ && source.plain() && source.y.strides[0] == 1),
        // Reading past a row's end is harmless, except at the end of the array.
        rows_safe_in_place_(source.x.shape[0] - (padded - 1) / features_),
        x_(scratch.take<double>(std::int64_t{depth_ + 1} * padded)),
        y_(scratch.take<double>(depth_)) {}

  [[nodiscard]] int depth() const { return depth_; }

  HWY_INLINE DenseRows read(const Segment& segment, std::int64_t offset, Intake& intake) const {
    const auto count = static_cast<int>(std::min<std::int64_t>(depth_, segment.count - offset));
    const std::int64_t first = segment.first + offset;
    if (!in_place_ || first + count > rows_safe_in_place_) return copy(segment.model, first, count, intake);
    intake.rows += count;
    const double* const x = &at<double>(source_.x, first);
    const int pitch = features_ * static_cast<int>(sizeof(double));
    return {x, &at<double>(source_.y, first, segment.model), count, address_of(x), pitch};
  }

 private:
  static constexpr int scattered_rows_ahead = 24;

  HWY_NOINLINE DenseRows copy(std::int64_t model, std::int64_t first, int count, Intake& intake) const {
    const int features = features_;
    const Array& x = source_.x;
    if (consecutive_ && x.element == Element::float32 && !source_.weighted() && !source_.screens) {
      std::copy_n(&at<float>(x, first), count * features, x_);
      for (int i = 0; i < count; ++i) y_[i] = real_at(source_.y, first + i, model);
      intake.rows += count;
    } else if (source_.sorted.words != nullptr && source_.plain()) {
      gather_rows(first, count);
      intake.rows += count;
    } else {
      for (int i = 0; i < count; ++i) {
        if (source_.sorted.words != nullptr) source_.prefetch_row(first + i + scattered_rows_ahead);
        double* const to = x_ + i * features;
        const Row row = source_.read(first + i, model, intake, to);
        const Vec factor = splat(row.factor);
        int j = 0;
        for (; j + lanes <= features; j += lanes) store(load(row.x + j) * factor, to + j);
        for (; j < features; ++j) to[j] = row.x[j] * row.factor;
        y_[i] = row.y * row.factor;
      }
    }
    std::fill_n(x_ + count * features, padded_ - features, 0.0);
    if (!consecutive_) return {x_, y_, count, address_of(x_), 0};
    const int pitch = features * static_cast<int>(size_of(x.element));
    return {x_, y_, count, address_of(x.data) + first * pitch, pitch};
  }

  /// Rows by id lie all over. The fewer instructions each takes, the more of their cache misses overlap.
  HWY_INLINE void gather_rows(std::int64_t first, int count) const {
    const SortedRows sorted = source_.sorted;
    const int features = features_;
    const auto* const x = static_cast<const double*>(source_.x.data);
    const auto* const y = static_cast<const double*>(source_.y.data);
    const std::int64_t x_pitch = source_.x.strides[0];
    const std::int64_t y_pitch = source_.y.strides[0];
    const std::int64_t last = source_.x.shape[0] - 1;
    double* to = x_;
    for (int i = 0; i < count; ++i, to += features) {
      const std::int64_t later = sorted.row(std::min(first + i + scattered_rows_ahead, last));
      prefetch_bytes(address_of(x + later * x_pitch), features * sizeof(double));
      prefetch_line(address_of(x + later * x_pitch + features - 1));
      prefetch_line(address_of(y + later * y_pitch));
      const std::int64_t row = sorted.row(first + i);
      int j = 0;
      for (; j + lanes <= features; j += lanes) store(load(x + row * x_pitch + j), to + j);
      for (; j < features; ++j) to[j] = x[row * x_pitch + j];
      y_[i] = y[row * y_pitch];
    }
  }

  const RowSource& source_;
  int features_;
  int padded_;
  int depth_;
  bool consecutive_;
  bool in_place_;
  std::int64_t rows_safe_in_place_;
  double* x_;
  double* y_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
