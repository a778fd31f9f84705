// Sends each segment down the Gram path or the Householder path. The choice depends on its own rows alone.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Up to this order, products come straight from the rows. Above it, too few of them fit the first-level cache.
inline constexpr int widest_unpacked_order = 65;

/// Below this many rows, reflections are cheaper than a Gram matrix and its factor, as well as safer.
constexpr bool is_short(std::int64_t rows, int order) { return rows < std::max(order - 1, 4); }

/// Spots the commonest reason for failing the gate without paying for the Gram matrix first: a column such as a year,
/// which hardly moves, beside one such as an intercept. It looks at three rows. A wrong guess costs only time.
HWY_INLINE bool looks_collinear(const RowSource& source, const Segment& segment) {
  constexpr double hardly = 0.01;
  const int features = source.features();
  const std::int64_t first = source.sorted.row(segment.first);
  const std::int64_t middle = source.sorted.row(segment.first + segment.count / 2);
  if (source.x_in_place()) {  // Two rows, in vectors, clear most models.
    const double* const a = &at<double>(source.x, first);
    const double* const b = &at<double>(source.x, middle);
    std::size_t near = 0;
    int j = 0;
    for (; j + lanes <= features; j += lanes) {
      near += hn::CountTrue(Tag(), Abs(load(b + j) - load(a + j)) < splat(hardly) * Abs(load(a + j)));
    }
    for (; j < features; ++j) near += std::abs(b[j] - a[j]) < hardly * std::abs(a[j]) ? 1 : 0;
    if (near < 2) return false;
  }
  const std::int64_t last = source.sorted.row(segment.first + segment.count - 1);
  int still = 0;
  int drifting = 0;
  for (int j = 0; j < features; ++j) {
    const double value = real_at(source.x, first, j);
    const double move = std::abs(real_at(source.x, middle, j) - value) + std::abs(real_at(source.x, last, j) - value);
    const int steady = move < hardly * std::abs(value) ? 1 : 0;
    still += steady;
    drifting += move > 0 ? steady : 0;
  }
  if (still < 2 || drifting == 0) return false;
  // The Gram path's prefetching will not run now, so the rows for the next group's look are asked for here.
  for (const std::int64_t place : {std::int64_t{0}, segment.count / 2, segment.count - 1}) {
    source.prefetch_row(segment.first + lanes * segment.count + place);
  }
  return true;
}

template <class Gram>
HWY_NOINLINE void route(const RowSource& source, const Destination& destination, Segments& segments, Gram&& gram,
                        SegmentSink& householder, SegmentSink& single_rows) {
  const int order = destination.records.order;
  Segments::Reader reader(segments);
  for (Segment segment{}; reader.next(segment);) {
    if (segment.count == 0) {
      destination.pass_over(segment.record);
    } else if (segment.count == 1) {
      single_rows.push(segment);
    } else if (is_short(segment.count, order) || looks_collinear(source, segment)) {
      householder.push(segment);
    } else {
      gram.push(segment);
    }
  }
  gram.finish();
  single_rows.finish();
  householder.finish();
}

inline void absorb(const RowSource& source, const Destination& destination, Segments& segments, Arena scratch) {
  const int order = destination.records.order;
  if (order <= widest_narrow_order) {
    NarrowHouseholder householder(source, destination, scratch);
    RowRotator rotator(source, destination, householder, scratch);
    return route(source, destination, segments, NarrowGram(source, destination, householder, scratch), householder,
                 rotator);
  }
  WideHouseholder householder(source, destination, scratch);
  if (order <= widest_unpacked_order) {
    return route(source, destination, segments, NarrowGram(source, destination, householder, scratch), householder,
                 householder);
  }
  route(source, destination, segments, WideGram(householder, scratch), householder, householder);
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
