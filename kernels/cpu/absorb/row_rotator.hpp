// Single rows, with a model in each lane. Givens rotations touch each entry of a triangle once, so they go straight
// from the record and back to it.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// The rotation that folds one new entry into a pivot.
struct Rotation {
  Vec pivot;
  Vec cosine;
  Vec sine;

  HWY_INLINE Rotation(Vec old, Vec entering) {
    const Vec square = MulAdd(entering, entering, old * old);
    const Mask idle = is_idle(entering * entering, square);
    // The next rotation waits for this one, so the division goes beside the root, not after it.
    const Vec divisor = hn::Max(square, splat(std::numeric_limits<double>::min()));
    const Vec norm = Sqrt(divisor);
    const Vec inverse_square = select(idle, zero(), splat(1) / divisor);
    pivot = select(idle, old, norm);
    cosine = MulAdd(old * inverse_square, norm, select(idle, splat(1), zero()));
    sine = entering * inverse_square * norm;
  }

  /// Turns an entry r of the pivot's row with the new row's y below it, and returns the new r.
  HWY_INLINE Vec apply(Vec r, Vec& y) const {
    const Vec old = y;
    y = NegMulAdd(sine, r, cosine * old);
    return MulAdd(sine, old, cosine * r);
  }
};

class RowRotator final : public SegmentSink {
 public:
  /// `fallback` takes the rows that are not finite, or might overflow their model.
  RowRotator(const RowSource& source, const Destination& destination, SegmentSink& fallback, Arena& scratch,
             FreshDescriber* describer = nullptr)
      : source_(source),
        destination_(destination),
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
    prefetcher_.finish();
    PerLane<Intake> intakes;
    loader_.load_rows(group, 0, row_, intakes);
    for (int lane = 0; next != nullptr && lane < lanes; ++lane) {
      source_.prefetch_row(next->segments[lane].first);
      prefetcher_.want_record(lane, destination_.records, next->segments[lane].record);
    }

    // A model's squares are in range, and a row this small cannot change that. So the outcome is known beforehand.
    constexpr double lost_in_rounding = 1e-17;
    Vec square = zero();
    for (int j = 0; j < order_; ++j) square = MulAdd(row_[j], row_[j], square);
    const unsigned safe = bits_of(square < splat(limits_of(destination_.range).largest_square * lost_in_rounding));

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

  /// Each rotation is begun a row early, so that its root and its division overlap the row before.
  HWY_INLINE void rotate(const PerLane<const double*> from, const PerLane<double*> to) {
    const int order = order_;
    Vec* const x = row_;
    Rotation next(gather(from, 0), x[0]);
    int at = 0;
    for (int j = 0; j + 1 < order; at += order - j, ++j) {
      prefetcher_.fetch((order - j) / 16 + 1);
      const Rotation rotation = next;
      Vec entering = x[j + 1];
      const Vec beside = rotation.apply(gather(from, at + 1), entering);
      next = Rotation(gather(from, at + order - j), entering);
      scatter_pair(rotation.pivot, beside, to, at);
      transform_across(from, to, at + 2, order - j - 2,
                       [&](int k, Vec r) MANYBAYES_INLINED { return rotation.apply(r, x[j + 2 + k]); });
    }
    scatter(next.pivot, to, at);
  }

  const RowSource& source_;
  const Destination& destination_;
  SegmentSink& fallback_;
  const int order_;
  const TileLoader loader_;
  const LaneTriangles triangles_;
  Vec* const row_;
  Group group_;
  Lookahead ahead_;
  LanePrefetcher prefetcher_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
