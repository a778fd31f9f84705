// The Gram path for models of moderate width. Each model's products are summed by themselves, so lengths may differ at
// no cost; then a model goes in each lane to be factored and gated.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class NarrowGram {
 public:
  /// `fallback` takes the segments that fail the gate.
  NarrowGram(const RowSource& source, const Destination& destination, SegmentSink& fallback, Arena& scratch,
             FreshDescriber* describer = nullptr)
      : destination_(destination),
        fallback_(fallback),
        order_(destination.records.order),
        zeroth_(destination.records.zeroth),
        pitch_(destination.records.pitch()),
        in_order_(source.summing == Summing::in_order),
        products_(order_ - 1),
        reader_(source, ProductLayout(order_ - 1).padded, scratch),
        sums_(scratch.take<double>(std::int64_t{lanes + 2} * ProductLayout(order_ - 1).size())),
        triangles_(destination, scratch, describer),
        prior_gram_(scratch.take<Vec>(triangle_size(order_))),
        inverse_pivots_(scratch.take<Vec>(order_)),
        squares_(scratch.take<Vec>(order_)),
        work_(scratch.take<Vec>(std::int64_t{2} * order_)) {
    group_.size = 0;
  }

  template <class Order>
  HWY_INLINE void push(Order order, const Segment& segment) {
    const int lane = group_.size++;
    group_.segments[lane] = segment;
    const std::int64_t pitch = Records{.order = order}.pitch();  // No less than that of a float32 state.
    const std::int64_t bytes = std::is_same_v<Order, int> ? pitch_ : pitch;
    order <= widest_fetched_nearest ? fetch_record(segment.record, bytes)
                                    : prefetch_bytes(address_of(zeroth_) + segment.record * pitch_, bytes);
    Intake& intake = intakes_[lane] = {};
    double* const sums = sums_ + lane * ProductLayout(order - 1).size();
    if (in_order_) {
      sum_in_order(segment, intake, sums);
    } else {
      for (std::int64_t offset = 0; offset < segment.count; offset += reader_.depth()) {
        products_.take(order, reader_.read(segment, offset, intake), offset > 0, sums);
      }
    }
    if (lane + 1 == lanes) factor_group(order);
  }

  /// In place of `push`, for all the segments or for none: their products are in `sums` already.
  HWY_INLINE void push_summed(const Segment& segment, const Intake& intake, const double* sums,
                              const SumLayout& layout) {
    const int lane = group_.size++;
    group_.segments[lane] = segment;
    fetch_record(segment.record + lanes, pitch_);
    intakes_[lane] = intake;
    summed_[lane] = sums;
    summed_layout_ = &layout;
    if (lane + 1 == lanes) finish();
  }

  void finish() {
    if (group_.size == 0) return;
    group_.seal();
    with_order(order_, [&](auto order) MANYBAYES_INLINED { factor_group(order); });
  }

 private:
  /// A group of wider records would crowd the first-level cache.
  static constexpr int widest_fetched_nearest = 17;

  HWY_INLINE void fetch_record(std::int64_t record, std::size_t bytes) const {
    for (std::size_t done = 0; done < bytes; done += cache_line)
      prefetch_nearest(address_of(zeroth_) + record * pitch_ + done);
  }

  HWY_NOINLINE void sum_in_order(const Segment& segment, Intake& intake, double* sums) const {
    const int size = ProductLayout(order_ - 1).size();
    double* const block = sums_ + lanes * size;
    double* const lost = block + size;
    products_.take<true>(order_, reader_.read(segment, 0, intake), false, sums);
    if (segment.count <= rows_in_a_block) return;
    std::fill_n(lost, size, 0.0);
    IntakeSums total = {};
    IntakeSums of_block = {};
    IntakeSums lost_of_total = {};
    put_intake(intake, total);
    for (std::int64_t offset = rows_in_a_block; offset < segment.count; offset += rows_in_a_block) {
      Intake own;
      products_.take<true>(order_, reader_.read(segment, offset, own), false, block);
      add_compensated(block, sums, lost, size);
      put_intake(own, of_block);
      add_compensated(of_block.data(), total.data(), lost_of_total.data(), total.size());
    }
    intake = intake_from(total.data());
  }

  template <class Order>
  HWY_NOINLINE void factor_group(Order order) {
    Vec* const g = triangles_.data();
    const Vec* const start = start_gram();
    summed_layout_ != nullptr ? add_summed(start, g) : add_sums(start, order, g);
    cholesky(g, order, inverse_pivots_);
    const Mask passed =
        passes_gate(Pivoted<LaneFactors>{{g, order}, order, inverse_pivots_, squares_}, destination_.range, work_);

    const unsigned passing = bits_of(passed);
    const Destination destination = destination_;
    unsigned kept = 0;
    for (int lane = 0; lane < group_.size; ++lane) {
      const Segment& segment = group_.segments[lane];
      if ((passing >> lane & 1) == 0) {
        fallback_.push(segment);
      } else if (destination.accept(segment.record, intakes_[lane], segment.count, true, Verdict::regular)) {
        kept |= 1U << lane;
      }
    }
    triangles_.commit(order, group_, kept, passing);
    group_.size = 0;
  }

  /// R'R of the starting triangles. In a fit they are mostly one prior's, so the last result is kept.
  HWY_INLINE const Vec* start_gram() {
    const bool restarting = destination_.restart_from != nullptr;
    if (restarting && priors_in_gram_[0] != nullptr && destination_.restart_from->terms.size() == 1) return prior_gram_;
    return square_starts(restarting);
  }

  HWY_NOINLINE const Vec* square_starts(bool restarting) {
    const PerLane<const double*> starts = triangles_.starts(group_);
    bool known = restarting;
    for (int lane = 0; lane < lanes; ++lane) known = known && starts[lane] == priors_in_gram_[lane];
    Vec* const gram = restarting ? prior_gram_ : triangles_.data();
    if (known) return gram;
    transpose_in(starts, 0, triangle_size(order_), gram);
    square_factor(gram, order_);
    priors_in_gram_ = starts;
    return gram;
  }

  /// g = start + each lane's sums. Also keeps g's diagonal.
  template <class Order>
  HWY_INLINE void add_sums(const Vec* start, Order order, Vec* g) const {
    const int features = order - 1;
    const ProductLayout layout(features);
    Vec* const squares = squares_;
    PerLane<const double*> sums;
    for (int lane = 0; lane < lanes; ++lane) sums[lane] = sums_ + (lane < group_.size ? lane : 0) * layout.size();
    for_each_across(sums, layout.xy(), features, [&](int i, Vec sum) MANYBAYES_INLINED {
      g[packed_index(order, i, features)] = start[packed_index(order, i, features)] + sum;
    });
    for_steps<1>(order, [&](int i) MANYBAYES_INLINED {
      const int diagonal = packed_index(order, i, i);
      for_each_across(sums, i < features ? i * layout.padded + i : layout.yy(), std::max(features - i, 1),
                      [&](int k, Vec sum) MANYBAYES_INLINED { g[diagonal + k] = start[diagonal + k] + sum; });
      squares[i] = g[diagonal];
    });
  }

  /// The same after `push_summed`.
  HWY_NOINLINE void add_summed(const Vec* start, Vec* g) {
    for (int lane = group_.size; lane < lanes; ++lane) summed_[lane] = summed_[0];
    const std::int16_t* const places = summed_layout_->places.data();
    for_each_across(summed_, 0, summed_layout_->size, [=](int i, Vec sum) MANYBAYES_INLINED {
      const int place = places[i];
      if (place != SumLayout::spare) g[place] = start[place] + sum;
    });
    for (int i = 0; i < order_; ++i) squares_[i] = g[packed_index(order_, i, i)];
  }

  const Destination& destination_;
  SegmentSink& fallback_;
  const int order_;
  const std::byte* const zeroth_;
  const std::int64_t pitch_;
  const bool in_order_;
  const DenseProducts products_;
  const DenseReader reader_;
  double* const sums_;  // For each lane; and then a block, and what the rounding of blocks lost.
  const LaneTriangles triangles_;
  Vec* const prior_gram_;
  Vec* const inverse_pivots_;
  Vec* const squares_;
  Vec* const work_;
  PerLane<const double*> priors_in_gram_ = {};
  Group group_;
  PerLane<Intake> intakes_;
  PerLane<const double*> summed_;
  const SumLayout* summed_layout_ = nullptr;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
