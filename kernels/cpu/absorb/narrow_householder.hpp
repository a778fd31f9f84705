// The Householder path with a model in each lane. Segments are grouped by length, so that the lanes stay full.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class NarrowHouseholder final : public SegmentSink {
 public:
  NarrowHouseholder(const RowSource& source, const Destination& destination, Arena& scratch,
                    FreshDescriber* describer = nullptr)
      : source_(source),
        destination_(destination),
        order_(destination.records.order),
        consecutive_(is_unrolled(order_) && source.plain() && source.sorted.words == nullptr &&
                     source.x.strides[0] == order_ - 1 && source.y.strides[0] == 1),
        loader_(source_, scratch),
        triangles_(destination, scratch, describer),
        tile_(scratch.take<Vec>(std::int64_t{order_} * tile_height(order_))),
        work_(scratch.take<Vec>(std::int64_t{2} * order_)) {}

  HWY_INLINE void push(const Segment& segment) override {
    if (const Group* const group = queue_.push(segment)) advance(group);
  }

  void finish() override {
    while (const Group* const group = queue_.drain()) advance(group);
    advance(nullptr);
  }

 private:
  HWY_NOINLINE void advance(const Group* next) {
    ahead_.push(next, [this](const Group& group, const Group* after) MANYBAYES_INLINED {
      with_order(order_, [&](auto order) MANYBAYES_INLINED { absorb(order, group, after); });
    });
  }

  template <class Order>
  HWY_NOINLINE void absorb(Order order, const Group& group, const Group* next) {
    Vec* const r = triangles_.data();
    PerLane<Intake> intakes;
    const std::uintptr_t together = address_if_together(group);
    if (together != 0) prefetch_after(group);
    for (std::int64_t offset = 0; offset < group.longest;) {
      prefetcher_.flush();
      const int height = loader_.load_rows(group, offset, tile_, intakes);
      if (offset == 0) transpose_in(triangles_.starts(group), 0, triangle_size(order), r);
      if (together == 0 && !loader_.prefetch_after(group, offset, prefetcher_) && next != nullptr) {
        prefetch_start(*next, loader_, destination_.records, prefetcher_);
      }
      if constexpr (std::is_same_v<Order, int>) {
        TileReflector(tile_, r, order, work_).absorb(height, false, prefetcher_);
      } else {
        SmallReflector<Order::value>::absorb(tile_, height, r, together, prefetcher_);
      }
      offset += height;
    }

    column_squares(LaneFactors{r, order}, order, work_);
    const Vec squares = largest_of(work_, order);
    if (HWY_UNLIKELY(!all(squares <= splat(limits_of(destination_.range).largest_square))) && source_.could_screen()) {
      source_.screens = true;  // The lanes without a bad row get the same bits again.
      absorb(order, group, nullptr);
      source_.screens = false;
      return;
    }
    const PerLane<double> largest = lanes_of(squares);
    unsigned kept = 0;
    for (int lane = 0; lane < group.size; ++lane) {
      const Segment& segment = group.segments[lane];
      if (destination_.accept(segment.record, intakes[lane], segment.count, destination_.fits(largest[lane])))
        kept |= 1U << lane;
    }
    triangles_.commit(order, group, kept, ~0U);
  }

  /// Where x starts, if the group is one tile of consecutive rows for `SmallReflector`; else zero. The next groups then
  /// most likely follow it, and can be fetched at a steadier pace than a `Prefetcher` keeps.
  [[nodiscard]] std::uintptr_t address_if_together(const Group& group) const {
    const std::int64_t first = group.segments[0].first;
    const bool together = consecutive_ && group.longest == group.shortest && group.longest <= tile_height(order_) &&
                          group.segments[lanes - 1].first == first + (lanes - 1) * group.longest;
    return together ? address_of(&at<double>(source_.x, first)) : 0;
  }

  /// The responses and the records of the group after next, for a group that lies together.
  HWY_INLINE void prefetch_after(const Group& group) const {
    const Records& records = destination_.records;
    const std::size_t y_bytes = group.longest * sizeof(Vec);
    prefetch_bytes(address_of(&at<double>(source_.y, group.segments[0].first)) + 2 * y_bytes, y_bytes);
    prefetch_bytes(address_of(records.zeroth) + (group.segments[0].record + 2 * lanes) * records.pitch(),
                   lanes * records.pitch());
  }

  RowSource source_;
  const Destination& destination_;
  const int order_;
  const bool consecutive_;
  const TileLoader loader_;
  const LaneTriangles triangles_;
  Vec* const tile_;
  Vec* const work_;
  Prefetcher prefetcher_;
  LaneQueue<lanes> queue_;
  Lookahead ahead_;
};

inline void merge_narrow(std::span<Merge> merges, int order, Arena scratch) {
  const int size = triangle_size(order);
  Vec* const tile = scratch.take<Vec>(std::int64_t{order} * order);
  Vec* const triangle = scratch.take<Vec>(size);
  Vec* const work = scratch.take<Vec>(std::int64_t{2} * order);
  Prefetcher nothing;
  for (std::size_t first = 0; first < merges.size(); first += lanes) {
    // Spare lanes repeat the last merge, and write the same result again.
    const auto merge_in = [&](int lane) -> Merge& { return merges[std::min(first + lane, merges.size() - 1)]; };
    PerLane<const double*> bases;
    PerLane<const double*> rows;
    PerLane<double*> results;
    for (int lane = 0; lane < lanes; ++lane) {
      bases[lane] = merge_in(lane).base;
      rows[lane] = merge_in(lane).rows;
      results[lane] = merge_in(lane).result;
    }
    transpose_in(bases, 0, size, triangle);
    triangle_as_tile(rows, order, tile);
    TileReflector(tile, triangle, order, work).absorb(order, true, nothing);
    transpose_out(triangle, size, results);
    column_squares(LaneFactors{triangle, order}, order, work);
    const PerLane<double> largest = lanes_of(largest_of(work, order));
    for (int lane = 0; lane < lanes; ++lane) merge_in(lane).largest_square = largest[lane];
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
