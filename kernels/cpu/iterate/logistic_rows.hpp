// A group's logistic rows, judged and transposed once, so that every Newton step can pass over them at full speed.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Passes take this many rows at a time, so rows are padded to a multiple of it.
inline constexpr int rows_in_step = 4;

/// As `with_order`, but with the number of features.
template <class Body>
HWY_INLINE void with_features(int features, const Body& body) {
  if constexpr (lanes >= 4) {
    if (features < most_unrolled_order) return with_constant<most_unrolled_order - 1>(features, body);
  }
  body(features);
}

/// The inverse of `bits_of`.
HWY_INLINE Mask mask_of(unsigned bits) {
  const std::array<std::uint8_t, 8> bytes = {static_cast<std::uint8_t>(bits)};
  return hn::LoadMaskBits(Tag(), bytes.data());
}

/// Rows with a segment in each lane. One that is left out has zeros, and an offset at which a y of 0 is certain.
struct LogisticTile {
  Vec* rows;  ///< Each is [x y].
  Vec* offsets;
  Vec* counts;
  Vec* root_counts;
  int order;

  static LogisticTile take(std::int64_t height, int order, Arena& scratch) {
    return {scratch.take<Vec>(height * order), scratch.take<Vec>(height), scratch.take<Vec>(height),
            scratch.take<Vec>(height), order};
  }

  [[nodiscard]] LogisticTile from(std::int64_t row) const {
    return {rows + row * order, offsets + row, counts + row, root_counts + row, order};
  }
};

class LogisticLoader {
 public:
  LogisticLoader(const LogisticFit& fit, Arena& scratch) : fit_(fit), loader_(fit.source, scratch) {}

  void prefetch(const Group& group, Prefetcher& prefetcher) const { loader_.prefetch(group, 0, prefetcher); }

  /// Loads up to `tile_height` of the group's rows from `offset` on, and returns how many, padding included.
  /// The rules are those of `logistic_fate`.
  HWY_NOINLINE int load_rows(const Group& group, std::int64_t offset, LogisticTile tile,
                             PerLane<Intake>& intakes) const {
    PerLane<Intake> unused;
    const int height = round_up(loader_.load_rows(group, offset, tile.rows, unused), rows_in_step);
    PerLane<double> lengths;
    for (int lane = 0; lane < lanes; ++lane) lengths[lane] = static_cast<double>(group.segments[lane].count - offset);
    read_column(fit_.counts, 1, group, offset, height, tile.counts);
    read_column(fit_.offsets, 0, group, offset, height, tile.offsets);

    const Vec one = splat(1);
    Vec rows = zero();
    Vec skipped = zero();
    Mask any_bad = one < zero();
    const Vec limit = splat(limits_of(fit_.destination.range).largest_square);
    for (int i = 0; i < height; ++i) {
      Vec* const row = tile.rows + i * tile.order;
      const Vec y = row[tile.order - 1];
      const Vec count = select(splat(i) < load(lengths.data()), tile.counts[i], zero());
      const Mask positive = both(count > zero(), count < splat(infinity));
      Mask absorbed =
          both(both(positive, count * tile.offsets[i] * tile.offsets[i] <= limit), both(y >= zero(), y <= one));
      for (int j = 0; j + 1 < tile.order; ++j) absorbed = both(absorbed, count * row[j] * row[j] <= limit);
      if (!all(absorbed)) {
        const Mask left_out = hn::Not(either(absorbed, count == zero()));
        Mask holds_nan = hn::IsNaN(tile.offsets[i]);
        for (int j = 0; j < tile.order; ++j) holds_nan = either(holds_nan, hn::IsNaN(row[j]));
        const Mask missing = either(hn::IsNaN(count), both(positive, holds_nan));
        any_bad = either(any_bad, fit_.how.rules.skip_nan_rows ? hn::AndNot(missing, left_out) : left_out);
        skipped = skipped + select(left_out, one, zero());
        for (int j = 0; j < tile.order; ++j) row[j] = select(absorbed, row[j], zero());
        tile.offsets[i] = select(absorbed, tile.offsets[i], splat(certain_of_zero));
      }
      const Vec kept = tile.counts[i] = select(absorbed, count, zero());
      if (fit_.counts.given()) tile.root_counts[i] = Sqrt(kept);
      rows = rows + kept;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      const bool bad = (bits_of(any_bad) >> lane & 1) != 0;
      intakes[lane].add({.rows = lanes_of(rows)[lane],
                         .skipped_rows = static_cast<std::int64_t>(lanes_of(skipped)[lane]),
                         .invalid = bad && fit_.how.rules.all_or_nothing,
                         .dropped = bad});
    }
    return height;
  }

 private:
  static constexpr double certain_of_zero = -1e4;

  HWY_INLINE void read_column(const Array& column, double otherwise, const Group& group, std::int64_t offset,
                              int height, Vec* to) const {
    for (int i = 0; i < height; ++i) to[i] = splat(otherwise);
    for (int lane = 0; column.given() && lane < lanes; ++lane) {
      const Segment& segment = group.segments[lane];
      for (std::int64_t i = 0; i < std::min<std::int64_t>(height, segment.count - offset); ++i) {
        reinterpret_cast<double*>(to + i)[lane] = real_at(column, fit_.source.sorted.row(segment.first + offset + i));
      }
    }
  }

  const LogisticFit& fit_;
  const TileLoader loader_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
