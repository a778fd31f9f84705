// Absorbing rows into one wide model at a time, with the lanes across its columns.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class WideAbsorber {
 public:
  WideAbsorber(const RowSource& source, const Destination& destination, Arena& scratch)
      : source_(source),
        destination_(destination),
        order_(destination.records.order),
        rows_(panel_depth, order_, scratch),
        triangle_(padded_order(order_), order_, scratch),
        packed_(scratch.take<double>(triangle_size(order_))),
        row_buffer_(scratch.take<double>(order_)),
        inverse_pivots_(scratch.take<Vec>(order_)),
        squares_(scratch.take<Vec>(order_)),
        work_(scratch.take<Vec>(std::int64_t{2} * order_)) {}

  void run(Segments& segments) {
    Segments::Reader reader(segments);
    for (Segment segment{}; reader.next(segment);) {
      if (segment.count == 0) {
        destination_.pass_over(segment.record);
      } else if (is_short(segment.count, order_) || !by_gram(segment)) {
        by_householder(segment);
      }
    }
  }

 private:
  bool by_gram(const Segment& segment) {
    start_gram(destination_.start(segment.record, packed_));
    Intake intake;
    for (std::int64_t offset = 0; offset < segment.count; offset += panel_depth) {
      add_products(rows_, load_rows(segment, offset, intake), 1, 0, order_, triangle_, prefetcher_);
    }
    for (int j = 0; j < order_; ++j) squares_[j] = splat(*triangle_.at(j, j));
    cholesky(triangle_, inverse_pivots_, prefetcher_);
    triangle_.pack(packed_);
    const Pivoted<OneFactor> factor{{packed_, order_}, order_, inverse_pivots_, squares_};
    if (!all(passes_gate(factor, destination_.records.state, work_))) return false;
    commit(segment, intake);
    return true;
  }

  void by_householder(const Segment& segment) {
    triangle_.set_rows(destination_.start(segment.record, packed_), 0, padded_order(order_));
    Intake intake;
    for (std::int64_t offset = 0; offset < segment.count; offset += panel_depth) {
      reflect_rows(rows_, load_rows(segment, offset, intake), 0, triangle_, prefetcher_);
    }
    triangle_.pack(packed_);
    column_squares(OneFactor{packed_, order_}, order_, squares_);
    commit(segment, intake);
  }

  /// R'R of the starting triangle. Most priors are diagonal, and need no products.
  void start_gram(const double* start) {
    for (int i = 0; i < padded_order(order_); ++i) triangle_.set_row(i, start, 0, 0, 0);
    if (is_diagonal(start)) {
      const int last = order_ - 1;
      for (int i = 0; i < order_; ++i) {
        const double* const row = start + packed_index(order_, i, 0);
        *triangle_.at(last, last) += row[last] * row[last];
        if (i == last) break;
        *triangle_.at(i, i) = row[i] * row[i];
        *triangle_.at(i, last) = row[i] * row[last];
      }
      return;
    }
    for (int first = 0; first < order_; first += panel_depth) {
      const int depth = std::min(panel_depth, order_ - first);
      rows_.set_rows(start, first, depth);
      add_products(rows_, depth, 1, first, order_, triangle_, prefetcher_);
    }
  }

  /// Of U. The last column may hold anything.
  [[nodiscard]] bool is_diagonal(const double* triangle) const {
    for (int i = 0; i < order_; ++i) {
      const double* const row = triangle + packed_index(order_, i, 0);
      int filled = 0;
      for (int j = i + 1; j < order_ - 1; ++j) filled |= row[j] != 0 ? 1 : 0;
      if (filled != 0) return false;
    }
    return true;
  }

  int load_rows(const Segment& segment, std::int64_t offset, Intake& intake) {
    prefetcher_.flush();
    const auto depth = static_cast<int>(std::min<std::int64_t>(panel_depth, segment.count - offset));
    for (int i = 0; i < depth; ++i) {
      const Row row = source_.read(segment.first + offset + i, segment.model, intake, row_buffer_);
      rows_.set_row(i, row.x, 0, order_ - 1, row.factor);
      *rows_.at(i, order_ - 1) = row.y * row.factor;
    }
    // The rows after a segment's last are most likely this worker's next.
    const Segment onward{segment.model, segment.first, source_.x.shape[0] - segment.first, segment.record};
    if (order_ * panel_depth * sizeof(double) <= most_bytes_ahead)
      source_.prefetch(onward, offset + depth, panel_depth, prefetcher_);
    return depth;
  }

  void commit(const Segment& segment, const Intake& intake) const {
    destination_.commit(segment.record, intake, segment.count, packed_, hn::GetLane(largest_of(squares_, order_)));
  }

  // More would push the work in hand out of the second-level cache, and such models are bound by arithmetic anyway.
  static constexpr std::size_t most_bytes_ahead = 160 * 1024;

  const RowSource& source_;
  const Destination destination_;
  const int order_;
  const Panels rows_;
  const Panels triangle_;
  double* const packed_;
  double* const row_buffer_;
  Vec* const inverse_pivots_;
  Vec* const squares_;
  Vec* const work_;
  Prefetcher prefetcher_;
};

inline void merge_wide(std::span<Merge> merges, int order, Arena scratch) {
  constexpr int depth = panel_depth / 4;  // Shallower slices of a triangle carry fewer of its zeros.
  const Panels rows(depth, order, scratch);
  const Panels triangle(padded_order(order), order, scratch);
  Vec* const squares = scratch.take<Vec>(order);
  Prefetcher nothing;
  for (Merge& merge : merges) {
    triangle.set_rows(merge.base, 0, padded_order(order));
    for (int first = 0; first < order; first += depth) {
      const int count = std::min(depth, order - first);
      rows.set_rows(merge.rows, first, count);
      reflect_rows(rows, count, first, triangle, nothing);
    }
    triangle.pack(merge.result);
    column_squares(OneFactor{merge.result, order}, order, squares);
    merge.largest_square = hn::GetLane(largest_of(squares, order));
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
