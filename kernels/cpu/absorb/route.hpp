// Sends each segment down the Gram path or the Householder path. The choice depends on its own rows alone.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Spots the commonest reason for failing the gate from three rows, without paying for the Gram matrix: see `hardly`.
HWY_INLINE bool looks_collinear(const RowSource& source, bool x_in_place, int features, const Segment& segment) {
  const auto row = [&](int which) MANYBAYES_INLINED {
    return source.sorted.row(segment.first + (which == 2 ? segment.count - 1 : which * (segment.count >> 1)));
  };
  if (!x_in_place) return two_hardly_move(features, [&](int which, int j) { return real_at(source.x, row(which), j); });
  const double* const a = &at<double>(source.x, row(0));
  const double* const b = &at<double>(source.x, row(1));
  std::size_t near = 0;  // Two rows, in vectors, clear most models.
  int j = 0;
  for (; j + lanes <= features; j += lanes) {
    near += hn::CountTrue(Tag(), Abs(load(b + j) - load(a + j)) < splat(hardly) * Abs(load(a + j)));
  }
  for (; j < features; ++j) near += hardly_moves(a[j], std::abs(b[j] - a[j])) ? 1 : 0;
  if (near < 2) return false;
  const std::array rows = {a, b, static_cast<const double*>(&at<double>(source.x, row(2)))};
  return two_hardly_move(features, [&](int which, int k) { return rows[which][k]; });
}

/// The Gram path asks for the rows at a fixed distance from its own. Short segments between would leave gaps in that.
HWY_INLINE void prefetch_onward_of(const RowSource& source, int features, const Segment& segment) {
  const std::uintptr_t first = address_of(&at<double>(source.x, segment.first));
  const std::uintptr_t end = first + segment.count * features * sizeof(double);
  for (std::uintptr_t line = first; line < end; line += cache_line) {
    is_unrolled(features + 1) ? prefetch_line(line + small_model_lead) : prefetch_onward(line);
  }
}

/// Takes the segments that fail the gate. Rows that are summed in order try it first, however many they are.
class GateFailures final : public SegmentSink {
 public:
  GateFailures(Segments& segments, SegmentSink& householder) : segments_(segments), householder_(householder) {}

  void push(const Segment& segment) override {
    if (!segments_.sets_aside(segment)) householder_.push(segment);
  }

 private:
  Segments& segments_;
  SegmentSink& householder_;
};

template <class Order, class Gram, class Householder, class SingleRows>
HWY_NOINLINE void route(Order order, const RowSource& source, const Destination& destination, Segments& segments,
                        Gram&& gram, Householder& householder, SingleRows& single_rows, FreshDescriber* describer) {
  const bool x_in_place = source.x_in_place();
  const bool consecutive = segments.is_ragged_in_order() && x_in_place && source.x.strides[0] == order - 1;
  const Summing summing = source.summing;
  Segments::Reader reader(segments);
  for (Segment segment{}; reader.next_of_any_length(segment);) {
    if (summing != Summing::in_order && segments.sets_aside(segment)) continue;
    if (segment.count == 0) {
      destination.pass_over(segment.record);
      if (describer != nullptr) describer->take(Segment(segment));
    } else if (is_short(segment.count, order) || summing == Summing::tried) {
      if (consecutive) prefetch_onward_of(source, order - 1, segment);
      if (segment.count == 1) {
        single_rows.push(segment);
      } else {
        householder.push(segment);
      }
    } else if (summing == Summing::freely && looks_collinear(source, x_in_place, order - 1, segment)) {
      // The Gram path's prefetching will not run now, so the rows for the next group's look are asked for here.
      if (!is_unrolled(order) || segment.count > tile_height(order)) {
        for (const std::int64_t place : {std::int64_t{0}, segment.count / 2, segment.count - 1}) {
          source.prefetch_row(segment.first + lanes * segment.count + place);
        }
      }
      householder.push(segment);
    } else {
      gram.push(order, segment);
    }
  }
  gram.finish();
  single_rows.finish();
  householder.finish();
}

inline void absorb_with(const RowSource& source, const Destination& destination, Segments& segments, Arena& scratch,
                        FreshDescriber* describer) {
  const int order = destination.records.order;
  if (order <= widest_narrow_order) {
    NarrowHouseholder householder(source, destination, scratch, describer);
    RowRotator rotator(source, destination, householder, scratch, describer);
    GateFailures failures(segments, householder);
    NarrowGram gram(source, destination, failures, scratch, describer);
    return with_order(order, [&](auto its_order) MANYBAYES_INLINED {
      route(its_order, source, destination, segments, gram, householder, rotator, describer);
    });
  }
  WideHouseholder wide(source, destination, scratch, describer);
  if (order > widest_unpacked_order)
    return route(order, source, destination, segments, WideGram(wide, scratch), wide, wide, describer);
  route(order, source, destination, segments, NarrowGram(source, destination, wide, scratch, describer), wide, wide,
        describer);
}

inline void absorb(const RowSource& source, const Destination& destination, Segments& segments,
                   const DescribeCall* description, Arena scratch) {
  if (description == nullptr) return absorb_with(source, destination, segments, scratch, nullptr);
  FreshDescriber describer(*description, scratch);
  absorb_with(source, destination, segments, scratch, &describer);
  describer.finish();
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
