// How a walk's rows reach the lanes, and its predictions leave them. Include it inside the instruction set's namespace.

class Port : public PredictionWriter {
 public:
  Port(const PredictCall& call, Arena& scratch)
      : PredictionWriter(call, scratch), out(call.out), sorted(call.source.sorted) {}

  [[nodiscard]] std::int64_t row_at(std::int64_t position) const { return sorted.row(position); }
  void reject(std::int64_t row) { put(row, 0, {}, not_a_number, not_a_number); }

  const Predictions& out;
  const SortedRows sorted;
};

/// Moves float64 in whole vectors, and asks for what is ahead: so many short streams defeat the hardware's prefetcher.
class LaneCursor {
 public:
  LaneCursor(const Walk& walk, Port& port)
      : walk_(walk), port_(port), plain_(walk, port), dense_(port.only_dense_moments()) {
    for (const Array* const column : std::initializer_list<const Array*>{
             &walk.y, &walk.weights, &walk.counts, &walk.factors, &port.out.mean, &port.out.variance}) {
      if (column->given()) columns_[column_count_++] = stream_of(*column);
    }
  }

  /// Says what is about to be walked, and what after that, if it is known.
  void expect(const Group& group, const Group* next) {
    longest_ = group.longest;
    for (int lane = 0; lane < lanes; ++lane) {
      firsts_[0][lane] = group.segments[lane].first;
      firsts_[1][lane] = (next != nullptr ? *next : group).segments[lane].first;
      if (next != nullptr) prefetch_head(walk_.records, next->segments[lane].model);
    }
  }

  HWY_INLINE void move(const Stretches& stretches, std::int64_t step) {
    plain_.move(stretches, step);
    constexpr std::int64_t steps_ahead = 16;
    const std::int64_t later = step + std::min(steps_ahead, longest_);
    if (later < longest_) return prefetch(firsts_[0], later);
    prefetch(firsts_[1], later - longest_);
  }

  [[nodiscard]] HWY_INLINE std::int64_t row(int lane) const { return plain_.row(lane); }
  void reject(const Stretch& stretch) { plain_.reject(stretch); }

  [[nodiscard]] HWY_INLINE Vec read(const Array& column) const {
    if (!column.given()) return splat(1);
    return column.element == Element::float64 ? gather(places_in(column), 0) : plain_.read(column);
  }

  HWY_INLINE void copy_to(Vec* row) const {
    const Array& x = walk_.x;
    if (x.element != Element::float64) return plain_.copy_to(row);
    const int features = walk_.records.features();
    const PerLane<const double*> places = places_in(x);
    if (x.strides[1] == 1) {
      transpose_in(places, 0, features, row);
    } else {
      for (int j = 0; j < features; ++j) row[j] = gather(places, j * x.strides[1]);
    }
    row[features] = read(walk_.y);
  }

  /// It gives the bits of `PredictionWriter::put`.
  HWY_INLINE void put(const Stretches& stretches, std::int64_t step, const Projections& found) {
    const auto [squared_scale, dof] = found.noises;
    const bool usual = dense_ && all(both(dof > splat(2), Abs(found.mean + found.leverage) < splat(infinity)));
    if (!usual) return put_apart(stretches, step, found);
    const Vec squared = squared_scale * found.leverage + squared_scale;
    const PerLane<double> means = lanes_of(found.mean);
    const PerLane<double> variances =
        lanes_of(select(dof == splat(infinity), squared, squared * (dof / (dof - splat(2)))));
    auto* const mean = static_cast<double*>(port_.out.mean.data);
    auto* const variance = static_cast<double*>(port_.out.variance.data);
    const Array status = port_.out.status;
    unrolled_for (int lane = 0; lane < lanes; ++lane) {
      if (step >= stretches[lane].count) continue;
      const std::int64_t row = plain_.row(lane);
      if (mean != nullptr) mean[row] = means[lane];
      if (variance != nullptr) variance[row] = variances[lane];
      put_status(status, Status::ok, row);
    }
  }

 private:
  struct Stream {
    std::uintptr_t start;
    std::uintptr_t pitch;
  };

  static Stream stream_of(const Array& array) {
    return {address_of(array.data), array.strides[0] * size_of(array.element)};
  }

  [[nodiscard]] HWY_INLINE PerLane<const double*> places_in(const Array& array) const {
    PerLane<const double*> places;
    unrolled_for (int lane = 0; lane < lanes; ++lane) places[lane] = &at<double>(array, plain_.row(lane));
    return places;
  }

  HWY_INLINE void prefetch(const PerLane<std::int64_t>& firsts, std::int64_t step) const {
    const bool in_order = port_.sorted.words == nullptr;
    PerLane<std::int64_t> rows;
    unrolled_for (int lane = 0; lane < lanes; ++lane) {
      rows[lane] = in_order ? firsts[lane] + step : port_.row_at(std::min(firsts[lane] + step, walk_.x.shape[0] - 1));
    }
    const auto ask = [&rows](std::uintptr_t start, std::uintptr_t pitch) MANYBAYES_INLINED {
      unrolled_for (int lane = 0; lane < lanes; ++lane) prefetch_line(start + rows[lane] * pitch);
    };
    const Array& x = walk_.x;
    const bool new_lines = !in_order || step % (cache_line / sizeof(double)) == 0;
    if (x.strides[1] == 1) {
      for (std::uintptr_t at = 0; at < row_bytes_; at += cache_line) ask(x_.start + at, x_.pitch);
      if (!in_order) ask(x_.start + row_bytes_ - 1, x_.pitch);
    } else {
      for (int j = 0; new_lines && j < x.shape[1]; ++j) ask(x_.start + j * x.strides[1] * size_of(x.element), x_.pitch);
    }
    for (int i = 0; new_lines && i < column_count_; ++i) ask(columns_[i].start, columns_[i].pitch);
  }

  HWY_NOINLINE void put_apart(const Stretches& stretches, std::int64_t step, const Projections& found) {
    plain_.put(stretches, step, found);
  }

  const Walk& walk_;
  const Port& port_;
  RowCursor<LoneThread, Port> plain_;
  const bool dense_;
  const Stream x_ = stream_of(walk_.x);
  const std::uintptr_t row_bytes_ = walk_.x.shape[1] * size_of(walk_.x.element);
  std::array<Stream, 6> columns_{};
  int column_count_ = 0;
  /// The first positions of this group and of the next.
  std::array<PerLane<std::int64_t>, 2> firsts_{};
  std::int64_t longest_ = 0;
};
