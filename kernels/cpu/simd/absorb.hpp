// Sends each segment down the Gram path or the Householder path. The choice depends on its own rows alone.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Up to this order, products come straight from the rows. Above it, too few of them fit the first-level cache.
inline constexpr int widest_unpacked_order = 65;

/// Below this many rows, reflections are cheaper than a Gram matrix and its factor, as well as safer.
constexpr bool is_short(std::int64_t rows, int order) { return rows < std::max(order - 1, 4); }

inline constexpr double hardly = 0.01;

/// Whether two columns hardly move over three rows, and one of them moves a little. `entry(row, j)` reads them.
template <class Entry>
HWY_INLINE bool hardly_moves(int features, const Entry& entry) {
  int still = 0;
  int drifting = 0;
  for (int j = 0; j < features; ++j) {
    const double value = entry(0, j);
    const double move = std::abs(entry(1, j) - value) + std::abs(entry(2, j) - value);
    const int steady = move < hardly * std::abs(value) ? 1 : 0;
    still += steady;
    drifting |= move > 0 ? steady : 0;
  }
  return still >= 2 && drifting != 0;
}

/// Spots the commonest reason for failing the gate without paying for the Gram matrix first: a column such as a year,
/// which hardly moves, beside one such as an intercept. It looks at three rows. A wrong guess costs only time.
HWY_INLINE bool looks_collinear(const RowSource& source, bool x_in_place, int features, const Segment& segment) {
  const auto row = [&](int which) MANYBAYES_INLINED {
    return source.sorted.row(segment.first + (which == 2 ? segment.count - 1 : which * (segment.count >> 1)));
  };
  if (!x_in_place) return hardly_moves(features, [&](int which, int j) { return real_at(source.x, row(which), j); });
  const double* const a = &at<double>(source.x, row(0));
  const double* const b = &at<double>(source.x, row(1));
  std::size_t near = 0;  // Two rows, in vectors, clear most models.
  int j = 0;
  for (; j + lanes <= features; j += lanes) {
    near += hn::CountTrue(Tag(), Abs(load(b + j) - load(a + j)) < splat(hardly) * Abs(load(a + j)));
  }
  for (; j < features; ++j) near += std::abs(b[j] - a[j]) < hardly * std::abs(a[j]) ? 1 : 0;
  if (near < 2) return false;
  const std::array rows = {a, b, static_cast<const double*>(&at<double>(source.x, row(2)))};
  return hardly_moves(features, [&](int which, int k) { return rows[which][k]; });
}

template <class Order, class Gram>
HWY_NOINLINE void route(Order order, const RowSource& source, const Destination& destination, Segments& segments,
                        Gram&& gram, SegmentSink& householder, SegmentSink& single_rows,
                        FreshDescriber* describer = nullptr) {
  const bool x_in_place = source.x_in_place();
  Segments::Reader reader(segments);
  for (Segment segment{}; reader.next(segment);) {
    // The sinks get a copy, which lets the segment itself stay in the registers.
    if (segment.count == 0) {
      destination.pass_over(segment.record);
      if (describer != nullptr) describer->take(Segment(segment));
    } else if (segment.count == 1) {
      single_rows.push(Segment(segment));
    } else if (is_short(segment.count, order)) {
      householder.push(Segment(segment));
    } else if (looks_collinear(source, x_in_place, order - 1, segment)) {
      // The Gram path's prefetching will not run now, so the rows for the next group's look are asked for here.
      if (!is_unrolled(order) || segment.count > tile_height(order)) {
        for (const std::int64_t place : {std::int64_t{0}, segment.count / 2, segment.count - 1}) {
          source.prefetch_row(segment.first + lanes * segment.count + place);
        }
      }
      householder.push(Segment(segment));
    } else {
      gram.push(order, segment);
    }
  }
  gram.finish();
  single_rows.finish();
  householder.finish();
}

inline void absorb_narrow(const RowSource& source, const Destination& destination, Segments& segments, Arena& scratch,
                          FreshDescriber* describer) {
  NarrowHouseholder householder(source, destination, scratch, describer);
  RowRotator rotator(source, destination, householder, scratch, describer);
  NarrowGram gram(source, destination, householder, scratch, describer);
  with_order(destination.records.order, [&](auto order) MANYBAYES_INLINED {
    route(order, source, destination, segments, gram, householder, rotator, describer);
  });
}

inline void absorb_and_describe(const RowSource& source, const Destination& destination, Segments& segments,
                                const DescribeCall& call, Arena scratch) {
  FreshDescriber describer(call, scratch);
  absorb_narrow(source, destination, segments, scratch, &describer);
  describer.finish();
}

inline void absorb(const RowSource& source, const Destination& destination, Segments& segments, Arena scratch) {
  const int order = destination.records.order;
  if (order <= widest_narrow_order) return absorb_narrow(source, destination, segments, scratch, nullptr);
  WideHouseholder householder(source, destination, scratch);
  if (order <= widest_unpacked_order) {
    return route(order, source, destination, segments, NarrowGram(source, destination, householder, scratch),
                 householder, householder);
  }
  route(order, source, destination, segments, WideGram(householder, scratch), householder, householder);
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
