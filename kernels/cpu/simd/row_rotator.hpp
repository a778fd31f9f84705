// Single rows, with a model in each lane. Givens rotations touch each entry of a triangle once, so they go straight
// from the record and back to it.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class RowRotator final : public SegmentSink {
 public:
  /// `fallback` takes the rows that are not finite, or might overflow their model.
  RowRotator(const RowSource& source, const Destination& destination, SegmentSink& fallback, Arena& scratch,
             FreshDescriber* describer = nullptr)
      : destination_(destination),
        fallback_(fallback),
        order_(destination.records.order),
        loader_(source, scratch),
        triangles_(destination, scratch, describer),
        row_(scratch.take<Vec>(order_)) {
    group_.size = 0;
  }

  HWY_INLINE void push(const Segment& segment) override {
    group_.segments[group_.size++] = segment;
    if (group_.size == lanes) advance();
  }

  void finish() override {
    if (group_.size > 0) advance();
    advance();
  }

 private:
  HWY_NOINLINE void advance() {
    if (group_.size > 0) group_.seal();
    ahead_.push(group_.size > 0 ? &group_ : nullptr,
                [this](const Group& group, const Group* next) MANYBAYES_INLINED { absorb(group, next); });
    group_.size = 0;
  }

  HWY_INLINE void absorb(const Group& group, const Group* next) {
    prefetcher_.flush();
    PerLane<Intake> intakes;
    loader_.load_rows(group, 0, row_, intakes);
    if (next != nullptr) prefetch_start(*next, loader_, destination_.records, prefetcher_);

    // A model's squares are in range, and a row this small cannot change that. So the outcome is known beforehand.
    constexpr double lost_in_rounding = 1e-17;
    Vec square = zero();
    for (int j = 0; j < order_; ++j) square = MulAdd(row_[j], row_[j], square);
    const unsigned safe =
        bits_of(square < splat(limits_of(destination_.records.state).largest_square * lost_in_rounding));

    const PerLane<const double*> starts = triangles_.starts(group);
    unsigned kept = 0;
    for (int lane = 0; lane < group.size; ++lane) {
      const Segment& segment = group.segments[lane];
      if ((safe >> lane & 1) == 0) {
        fallback_.push(segment);
      } else if (destination_.accept(segment.record, intakes[lane], 1, true)) {
        kept |= 1U << lane;
      }
    }
    triangles_.commit(group, kept, [&](const PerLane<double*>& places) MANYBAYES_INLINED { rotate(starts, places); });
    triangles_.describe(group, safe);
  }

  HWY_INLINE void rotate(const PerLane<const double*> from, const PerLane<double*> to) {
    const int order = order_;
    Vec* const x = row_;
    for (int j = 0, at = 0; j < order; at += order - j, ++j) {
      prefetcher_.during(8 * (order - j) + 40);
      const Vec old = gather(from, at);
      const Vec entering = x[j];
      const Vec square = MulAdd(entering, entering, old * old);
      const Mask idle = is_idle(entering * entering, square);
      const Vec pivot = select(idle, old, Sqrt(square));
      const Vec inverse = splat(1) / pivot;
      const Vec cosine = select(idle, splat(1), old * inverse);
      const Vec sine = select(idle, zero(), entering * inverse);
      scatter(pivot, to, at);
      transform_across(from, to, at + 1, order - j - 1, [&](int k, Vec r) MANYBAYES_INLINED {
        const Vec y = x[j + 1 + k];
        x[j + 1 + k] = NegMulAdd(sine, r, cosine * y);
        return MulAdd(sine, y, cosine * r);
      });
    }
  }

  const Destination& destination_;
  SegmentSink& fallback_;
  const int order_;
  const TileLoader loader_;
  const LaneTriangles triangles_;
  Vec* const row_;
  Group group_;
  Lookahead ahead_;
  Prefetcher prefetcher_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
