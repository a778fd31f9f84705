// One wide model in the course of an update, on either path.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Its triangle, and the next of its rows, in panels.
class WideModel {
 public:
  WideModel(const RowSource& source, const Destination& destination, Arena& scratch)
      : order(destination.records.order),
        rows(panel_depth, order, scratch),
        triangle(padded_order(order), order, scratch),
        packed(scratch.take<double>(triangle_size(order))),
        squares(scratch.take<Vec>(order)),
        source_(source),
        destination_(destination),
        row_buffer_(scratch.take<double>(order)) {}

  /// The packed triangle that the model starts from.
  const double* begin(const Segment& segment) {
    intake_ = {};
    return destination_.start(segment.record, packed);
  }

  /// Fills `rows` from the segment's row `offset` on, and returns how many there are.
  int load_rows(const Segment& segment, std::int64_t offset) {
    prefetcher.flush();
    const auto depth = static_cast<int>(std::min<std::int64_t>(panel_depth, segment.count - offset));
    for (int i = 0; i < depth; ++i) {
      const Row row = source_.read(segment.first + offset + i, segment.model, intake_, row_buffer_);
      rows.set_row(i, row.x, 0, order - 1, row.factor);
      *rows.at(i, order - 1) = row.y * row.factor;
    }
    // The rows after a segment's last are most likely this worker's next.
    const Segment onward{segment.model, segment.first, source_.x.shape[0] - segment.first, segment.record};
    source_.prefetch(onward, offset + depth, std::min(panel_depth, most_numbers_ahead / order), prefetcher);
    return depth;
  }

  /// Once `packed` holds the new triangle, and `squares` the diagonal of R'R.
  void commit(const Segment& segment, Verdict verdict) const {
    if (destination_.accept(segment.record, intake_, segment.count, fits(), verdict))
      store_triangle(destination_.records, segment.record, packed);
  }

  /// Runs `absorb`, which leaves the model ready to commit, and again without the bad rows if it may have met some.
  template <class Absorb>
  void absorb_good_rows(const Absorb& absorb) {
    absorb();
    if (fits() || !source_.could_screen()) return;
    source_.screens = true;
    absorb();
    source_.screens = false;
  }

  [[nodiscard]] Element state() const { return destination_.range; }

  const int order;
  const Panels rows;
  const Panels triangle;
  double* const packed;
  Vec* const squares;
  Prefetcher prefetcher;

 private:
  [[nodiscard]] bool fits() const { return destination_.fits(hn::GetLane(largest_of(squares, order))); }

  // More would push the work in hand out of the second-level cache.
  static constexpr int most_numbers_ahead = 16 * 1024;

  RowSource source_;
  const Destination& destination_;
  double* const row_buffer_;
  Intake intake_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
