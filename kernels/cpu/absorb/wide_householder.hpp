// The Householder path for one wide model at a time, with the lanes across its columns.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class WideHouseholder final : public SegmentSink {
 public:
  WideHouseholder(const RowSource& source, const Destination& destination, Arena& scratch, FreshDescriber* describer)
      : model_(source, destination, scratch), describer_(describer) {}

  /// The Gram path never has a model in hand when this one does, so it can use the same memory.
  [[nodiscard]] WideModel& model() { return model_; }

  void push(const Segment& segment) override {
    model_.absorb_good_rows([&]() HWY_ATTR {
      model_.triangle.set_rows(model_.begin(segment), 0, padded_order(model_.order));
      for (std::int64_t offset = 0; offset < segment.count; offset += panel_depth) {
        reflect_rows(model_.rows, model_.load_rows(segment, offset), 0, model_.triangle, model_.prefetcher);
      }
      model_.triangle.pack(model_.packed);
      column_squares(OneFactor{model_.packed, model_.order}, model_.order, model_.squares);
    });
    model_.commit(segment, Verdict::unknown);
    if (describer_ != nullptr) describer_->take(segment);
  }

 private:
  WideModel model_;
  FreshDescriber* describer_;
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
