// Fits with a model in each lane. A group's rows are read from memory once, and stay in the cache for all its steps.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// One thread. A sum that is a plain number takes all the lanes of its parts.
struct ThreadTeam : LoneThread {
  static constexpr int most_features = 0;

  template <class Number>
  HWY_INLINE static Number sum(Number value) {
    return value;
  }
  static bool any(bool condition) { return condition; }
  static bool any_in_step(bool condition) { return condition; }

  HWY_INLINE static void add(Vec& sum, Vec part) { sum = sum + part; }
  HWY_INLINE static void add(double& sum, Vec part) { sum += hn::GetLane(hn::SumOfLanes(Tag(), part)); }
  HWY_INLINE static void add(double& sum, double part) { sum += part; }
  template <template <int> class Parts, int Count, class Put>
  HWY_INLINE static void share_out(const Parts<Count>& parts, Put put) {
    MANYBAYES_UNROLLED
    for (int i = 0; i < Count; ++i) put(i, parts.at[i]);
  }

  HWY_INLINE static void raise(Vec& most, Vec part) { most = at_least(most, part); }
  HWY_INLINE static void raise(double& most, Vec part) { raise(most, hn::GetLane(hn::MaxOfLanes(Tag(), part))); }
  HWY_INLINE static void raise(double& most, double part) { most = single::at_least(most, part); }
};

/// Fills a sheet with the rows of a run in each lane. `buffers` has room for an x in each.
HWY_NOINLINE inline void load_sheet(const FitCall& call, const PerLane<Range>& runs, const Sheet<ThreadTeam>& sheet,
                                    double* buffers) {
  const Fitting& fit = call.fit;
  const int features = fit.features();
  const bool in_place = RowSource{fit.x}.x_in_place();
  PerLane<double> lengths;
  for (int lane = 0; lane < lanes; ++lane) lengths[lane] = static_cast<double>(runs[lane].size());
  for (std::int64_t i = 0; i < sheet.rows(); ++i) {
    PerLane<std::int64_t> rows;
    for (int lane = 0; lane < lanes; ++lane)
      rows[lane] = i < runs[lane].size() ? call.sorted.row(runs[lane].begin + i) : 0;
    PerLane<const double*> from;
    const auto column = [&](const Array& array, double otherwise) MANYBAYES_INLINED {
      if (!array.given()) return splat(otherwise);
      for (int lane = 0; lane < lanes; ++lane) {
        from[lane] = array.element == Element::float64 ? &at<double>(array, rows[lane])
                                                       : &(buffers[lane] = at<float>(array, rows[lane]));
      }
      return gather(from, 0);
    };
    sheet.side(Side::y, i) = column(fit.y, 0);
    sheet.side(Side::offset, i) = column(fit.offsets, 0);
    sheet.side(Side::count, i) =
        select(splat(static_cast<double>(i)) < load(lengths.data()), column(fit.counts, 1), zero());
    if (fit.weights.given()) {
      sheet.side(Side::weight, i) =
          select(splat(static_cast<double>(i)) < load(lengths.data()), column(fit.weights, 1), zero());
    }
    for (int lane = 0; lane < lanes; ++lane) {
      from[lane] = in_place ? &at<double>(fit.x, rows[lane]) : converted(fit.x, rows[lane], buffers + lane * features);
    }
    transpose_in(from, 0, features, &sheet.x(i, 0));
  }
}

inline std::size_t lane_bytes(const Fitting& fit, std::int64_t longest) {
  return (frame_values(fit) + sheet_values(fit.features(), longest) + fit.features()) * sizeof(Vec) + 3 * cache_line;
}

inline void fit_in_lanes(const FitCall& call, Segments& segments, Arena scratch) {
  const Fitting& fit = call.fit;
  auto* const buffers = scratch.take<double>(std::int64_t{lanes} * fit.features());
  Vec* const frame = scratch.take<Vec>(frame_values(fit));
  const auto run = [&](const Group& group) HWY_ATTR {
    ThreadTeam team;
    const Sheet<ThreadTeam> sheet(team, Arena(scratch).take<Vec>(sheet_values(fit.features(), group.longest)),
                                  fit.features(), group.longest);
    PerLane<Range> runs;
    PerLane<Fitted> models;
    for (int lane = 0; lane < lanes; ++lane) {
      const Segment& segment = group.segments[lane];
      runs[lane] = {segment.first, segment.first + segment.count};
      models[lane] = {segment.model, segment.record, segment.count};
      call.destination.verdicts[segment.model] = Verdict::unknown;
    }
    load_sheet(call, runs, sheet, buffers);
    Ascent<ThreadTeam, Sheet<ThreadTeam>>(team, fit, models.data(), sheet, frame).run(group.size);
  };

  LaneQueue<lanes> queue;
  Segments::Reader reader(segments);
  for (Segment segment{}; reader.next(segment);) {
    if (segment.count == 0 && !fit.sources.given()) {
      call.destination.pass_over(segment.model);
    } else if (const Group* const group = queue.push(segment)) {
      run(*group);
    }
  }
  while (const Group* const group = queue.drain()) run(*group);
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
