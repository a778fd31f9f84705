// Absorbing rows with a model in each lane. Long enough segments try the Gram path. Short ones, and those that fail
// the gate, are regrouped for the Householder path, so that both keep their lanes full.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class NarrowAbsorber {
 public:
  NarrowAbsorber(const RowSource& source, const Destination& destination, Arena& scratch)
      : destination_(destination),
        order_(destination.records.order),
        size_(triangle_size(order_)),
        loader_(source, scratch),
        tile_(scratch.take<Vec>(std::int64_t{order_} * std::max(order_, tile_height(order_)))),
        triangle_(scratch.take<Vec>(size_)),
        inverse_pivots_(scratch.take<Vec>(order_)),
        squares_(scratch.take<Vec>(order_)),
        work_(scratch.take<Vec>(std::int64_t{2} * order_)),
        prior_gram_(scratch.take<Vec>(size_)),
        buffers_(scratch.take<double>(std::int64_t{lanes} * size_)) {}

  void run(Segments& segments) {
    Segments::Reader reader(segments);
    for (Segment segment{}; reader.next(segment);) {
      if (segment.count == 0) {
        destination_.pass_over(segment.record);
      } else if (is_short(segment.count, order_)) {
        enqueue_for_householder(segment);
      } else if (const Group* const group = gram_queue_.push(segment)) {
        advance_gram(group);
      }
    }
    while (const Group* const group = gram_queue_.drain()) advance_gram(group);
    advance_gram(nullptr);
    while (const Group* const group = householder_queue_.drain()) advance_householder(group);
    advance_householder(nullptr);
  }

 private:
  void advance_gram(const Group* next) {
    gram_ahead_.push(next, [this](const Group& group, const Group* after) HWY_ATTR { by_gram(group, after); });
  }

  void advance_householder(const Group* next) {
    householder_ahead_.push(next,
                            [this](const Group& group, const Group* after) HWY_ATTR { by_householder(group, after); });
  }

  void enqueue_for_householder(const Segment& segment) {
    if (const Group* const group = householder_queue_.push(segment)) advance_householder(group);
  }

  HWY_NOINLINE void by_gram(const Group& group, const Group* next) {
    start_gram(starts(group));
    PerLane<Intake> intakes;
    for (std::int64_t offset = 0; offset < group.longest;) {
      const int height = next_tile(group, next, offset, intakes);
      add_gram(tile_, height, false, triangle_, order_, prefetcher_);
    }
    for (int j = 0; j < order_; ++j) squares_[j] = triangle_[packed_index(order_, j, j)];
    cholesky(triangle_, order_, inverse_pivots_, prefetcher_);
    const Pivoted<LaneFactors> factor{{triangle_, order_}, order_, inverse_pivots_, squares_};
    const PerLane<double> passed = lanes_of(passes_gate(factor, destination_.records.state, work_));

    PerLane<bool> kept = {};
    for (int lane = 0; lane < group.size; ++lane) {
      const Segment& segment = group.segments[lane];
      kept[lane] = passed[lane] != 0 && destination_.accept(segment.record, intakes[lane], segment.count, true);
    }
    commit(group, kept);
    for (int lane = 0; lane < group.size; ++lane) {
      if (passed[lane] == 0) enqueue_for_householder(group.segments[lane]);
    }
  }

  HWY_NOINLINE void by_householder(const Group& group, const Group* next) {
    transpose_in(starts(group), 0, size_, triangle_);
    PerLane<Intake> intakes;
    for (std::int64_t offset = 0; offset < group.longest;) {
      const int height = next_tile(group, next, offset, intakes);
      reflect_tile(tile_, height, false, triangle_, order_, work_, prefetcher_);
    }
    column_squares(LaneFactors{triangle_, order_}, order_, squares_);
    const PerLane<double> largest = lanes_of(largest_of(squares_, order_));

    PerLane<bool> kept = {};
    for (int lane = 0; lane < group.size; ++lane) {
      const Segment& segment = group.segments[lane];
      kept[lane] = destination_.accept(segment.record, intakes[lane], segment.count, destination_.fits(largest[lane]));
    }
    commit(group, kept);
  }

  PerLane<const double*> starts(const Group& group) const {
    PerLane<const double*> triangles;
    for (int lane = 0; lane < lanes; ++lane) {
      triangles[lane] = destination_.start(group.segments[lane].record, buffers_ + lane * size_);
    }
    return triangles;
  }

  /// R'R of the starting triangles. In a fit they are mostly one prior's, so the last result is kept.
  void start_gram(const PerLane<const double*>& triangles) {
    const bool restarting = destination_.restart_from != nullptr;
    Vec* const gram = restarting ? prior_gram_ : triangle_;
    if (!restarting || triangles != priors_in_gram_) {
      for (int i = 0; i < size_; ++i) gram[i] = zero();
      triangle_as_tile(triangles, order_, tile_);
      add_gram(tile_, order_, true, gram, order_, prefetcher_);
      priors_in_gram_ = triangles;
    }
    if (restarting) std::copy_n(prior_gram_, size_, triangle_);
  }

  /// Loads the tile at `offset`, moves that on, and asks for whatever will be needed next.
  int next_tile(const Group& group, const Group* next, std::int64_t& offset, PerLane<Intake>& intakes) {
    prefetcher_.flush();
    const int height = loader_.load_rows(group, offset, tile_, intakes);
    if (!loader_.prefetch_after(group, offset, prefetcher_) && next != nullptr) {
      loader_.prefetch(*next, 0, prefetcher_);
      for (int lane = 0; lane < next->size; ++lane) {
        prefetch_record(destination_.records, next->segments[lane].record, prefetcher_);
      }
    }
    offset += height;
    return height;
  }

  void commit(const Group& group, const PerLane<bool>& kept) {
    if (kept == PerLane<bool>{}) return;
    PerLane<double*> places;
    for (int lane = 0; lane < lanes; ++lane) {
      double* const buffer = buffers_ + lane * size_;
      places[lane] =
          kept[lane] ? place_for_triangle(destination_.records, group.segments[lane].record, buffer) : buffer;
    }
    transpose_out(triangle_, size_, places);
    for (int lane = 0; lane < group.size; ++lane) {
      if (kept[lane]) write_triangle(destination_.records, group.segments[lane].record, places[lane]);
    }
  }

  const Destination destination_;
  const int order_;
  const int size_;
  const TileLoader loader_;
  Vec* const tile_;
  Vec* const triangle_;
  Vec* const inverse_pivots_;
  Vec* const squares_;
  Vec* const work_;
  Vec* const prior_gram_;
  double* const buffers_;  // A triangle for each lane: for float32 state, and for results that are dropped.
  PerLane<const double*> priors_in_gram_ = {};
  Prefetcher prefetcher_;
  LaneQueue<lanes> gram_queue_;
  LaneQueue<lanes> householder_queue_;
  Lookahead gram_ahead_;
  Lookahead householder_ahead_;
};

inline void merge_narrow(std::span<Merge> merges, int order, Arena scratch) {
  const int size = triangle_size(order);
  Vec* const tile = scratch.take<Vec>(std::int64_t{order} * order);
  Vec* const triangle = scratch.take<Vec>(size);
  Vec* const work = scratch.take<Vec>(order);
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
    reflect_tile(tile, order, true, triangle, order, work, nothing);
    transpose_out(triangle, size, results);
    column_squares(LaneFactors{triangle, order}, order, work);
    const PerLane<double> largest = lanes_of(largest_of(work, order));
    for (int lane = 0; lane < lanes; ++lane) merge_in(lane).largest_square = largest[lane];
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
