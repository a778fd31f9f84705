// Moves a group's triangles between their records and the lanes.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class LaneTriangles {
 public:
  LaneTriangles(const Destination& destination, Arena& scratch, FreshDescriber* describer = nullptr)
      : destination_(destination),
        describer_(describer),
        size_(triangle_size(destination.records.order)),
        data_(scratch.take<Vec>(size_)),
        buffers_(scratch.take<double>(std::int64_t{lanes} * size_)) {}

  [[nodiscard]] Vec* data() const { return data_; }

  [[nodiscard]] HWY_INLINE PerLane<const double*> starts(const Group& group) const {
    PerLane<const double*> triangles;
    for (int lane = 0; lane < lanes; ++lane)
      triangles[lane] = destination_.start(group.segments[lane].record, buffers_ + lane * size_);
    return triangles;
  }

  /// Writes back the lanes whose bits are set in `kept`, and describes the models if that was asked for. `settled` has
  /// the lanes that no other path will take.
  template <class Order>
  HWY_INLINE void commit(Order order, const Group& group, unsigned kept, unsigned settled) const {
    if (kept != (1U << lanes) - 1 || destination_.records.state != Element::float64)
      return commit_some(group, kept, settled);
    const Records records{destination_.records.zeroth, order, Element::float64};
    PerLane<double*> places;
    unrolled_for (int lane = 0; lane < lanes; ++lane)
      places[lane] = records.triangle<double>(group.segments[lane].record);
    transpose_out(data_, triangle_size(order), places);
    if (describer_ != nullptr) describer_->take(order, group, data_);
  }

  /// Only writes them back, where `write(places)` makes the triangles.
  template <class Write>
  HWY_INLINE void commit(const Group& group, unsigned kept, const Write& write) const {
    if (kept == 0) return;
    const Records records = destination_.records;
    PerLane<double*> places;
    for (int lane = 0; lane < lanes; ++lane) {
      const bool in_place = (kept >> lane & 1) != 0 && records.state == Element::float64;
      places[lane] = in_place ? records.triangle<double>(group.segments[lane].record) : buffers_ + lane * size_;
    }
    write(places);
    for (int lane = 0; records.state != Element::float64 && lane < group.size; ++lane) {
      if ((kept >> lane & 1) != 0) store_triangle(records, group.segments[lane].record, places[lane]);
    }
  }

  /// Describes these lanes' models from their records, if that was asked for.
  HWY_INLINE void describe(const Group& group, unsigned settled) const {
    for (int lane = 0; describer_ != nullptr && lane < group.size; ++lane) {
      if ((settled >> lane & 1) != 0) describer_->take(group.segments[lane]);
    }
  }

 private:
  HWY_NOINLINE void commit_some(const Group& group, unsigned kept, unsigned settled) const {
    commit(group, kept,
           [this](const PerLane<double*>& places) MANYBAYES_INLINED { transpose_out(data_, size_, places); });
    describe(group, settled);
  }

  const Destination& destination_;
  FreshDescriber* describer_;
  int size_;
  Vec* data_;
  double* buffers_;  // A triangle for each lane: for float32 state, and for results that are dropped.
};

/// Asks for a group's first rows and its records.
HWY_INLINE void prefetch_start(const Group& group, const TileLoader& loader, const Records& records,
                               Prefetcher& prefetcher) {
  loader.prefetch(group, 0, prefetcher);
  for (int lane = 0; lane < group.size; ++lane) prefetch_record(records, group.segments[lane].record, prefetcher);
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
