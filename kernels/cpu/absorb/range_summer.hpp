// Adds picked rows straight to their models' open blocks. The bits are those of `NarrowGram` summing in order.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

inline constexpr int tile_rows = PickPrefetcher::picks_at_once;

class RangeSummer {
 public:
  HWY_INLINE explicit RangeSummer(OpenBlocks& to)
      : to_(to),
        sums_(to.sums),
        pitch_(to.pitch),
        beyond_cache_(to.slots * to.pitch * sizeof(double) > most_bytes_in_cache) {}

  /// `last` is the row's last vector, which ends with `y`. Returns the block.
  HWY_INLINE double* add(int order, const Pick* pick, const double* x, Vec last, Vec y) const {
    const int size = sum_vectors(order) * lanes;
    if (beyond_cache_) {
      constexpr int lines_ahead = 96;
      constexpr int in_a_line = cache_line / sizeof(double);
      const double* const later = sums_ + slot_of(pick[lines_ahead * in_a_line / std::max(size, 16)]) * pitch_;
      unrolled_for (int done = 0; done < size; done += in_a_line) prefetch_line(address_of(later + done));
      if (pitch_ > size || size % in_a_line != 0) prefetch_line(address_of(later + pitch_ - 1));
    }
    double* const block = sums_ + slot_of(*pick) * pitch_;
    if (HWY_UNLIKELY(std::bit_cast<std::uint64_t>(block[size - 1]) == full)) to_.close(slot_of(*pick));
    products_.add(order, x, last, y, block);
    return block;
  }

 private:
  static constexpr std::size_t most_bytes_in_cache = 768 << 10;
  static constexpr auto full = std::bit_cast<std::uint64_t>(double{rows_in_a_block});

  OpenBlocks& to_;
  double* const sums_;
  const std::int64_t pitch_;
  const bool beyond_cache_;
  const RowProducts products_;
};

/// Calls `take` with a tile of picks at a time, and asks for later ones.
template <class Take>
HWY_INLINE void for_each_tile(const RowSource& source, std::span<const Pick> picks, const Take& take) {
  const PickPrefetcher prefetcher(source);
  for (std::size_t first = 0; first < picks.size(); first += tile_rows) {
    prefetcher.fetch(&picks[first] + picks_ahead - tile_rows);
    take(picks.subspan(first, std::min<std::size_t>(tile_rows, picks.size() - first)));
  }
}

/// For plain rows, where a masked load touches nothing past a row's end.
template <class Order>
HWY_NOINLINE void add_in_place(Order order, const RowSource& source, std::span<const Pick> picks, OpenBlocks& to) {
  const RangeSummer summer(to);
  const auto* const x = static_cast<const double*>(source.x.data);
  const auto* const y = static_cast<const double*>(source.y.data);
  const std::int64_t x_pitch = source.x.strides[0];
  const std::int64_t y_pitch = source.y.strides[0];
  const int tail = tail_of(order);
  const Mask in_x = hn::FirstN(Tag(), order - 1 - tail);
  for_each_tile(source, picks, [&](std::span<const Pick> some) MANYBAYES_INLINED {
    for (const Pick& pick : some) {
      const double* const row = x + row_of(pick) * x_pitch;
      const Vec response = splat(y[row_of(pick) * y_pitch]);
      summer.add(order, &pick, row, select(in_x, hn::MaskedLoad(in_x, Tag(), row + tail), response), response);
    }
  });
}

/// Judges a tile's rows [x y], says what each adds to its model's intake, and multiplies it by its factor.
HWY_NOINLINE inline void weigh_tile(const RowSource& source, std::span<const Pick> picks, double* tile, int pitch,
                                    IntakeSums* intakes) {
  const int count = static_cast<int>(picks.size());
  Mask usual = zero() == zero();
  for (int i = 0; source.screens && i < count * pitch; i += lanes) {
    usual = both(usual, Abs(load(tile + i)) <= splat(RowSource::safe_value));
  }
  if (all(usual) && !source.weighted()) {
    std::fill_n(intakes, count, sums_of({.rows = 1}));
    return;
  }

  std::array<double, tile_rows> weights;
  std::array<double, tile_rows> counts;
  std::array<double, tile_rows> factors;
  for (int i = 0; i < tile_rows; i += lanes) store(splat(1), &weights[i]), store(splat(1), &counts[i]);
  fetch_column(source.weights, picks, [&](std::size_t i) MANYBAYES_INLINED { return &weights[i]; });
  fetch_column(source.counts, picks, [&](std::size_t i) MANYBAYES_INLINED { return &counts[i]; });
  for (int i = 0; i < tile_rows; i += lanes) {
    const Vec multiple = load(&weights[i]) * load(&counts[i]);
    usual = both(usual, both(load(&counts[i]) > zero(), load(&counts[i]) <= splat(most_count)));
    usual = both(usual, both(multiple > zero(), multiple <= splat(RowSource::safe_multiple)));
    store(Sqrt(multiple), &factors[i]);
  }
  const auto weigh = [&](int i, Fate fate) MANYBAYES_INLINED {
    Intake intake;
    static_cast<void>(intake.take(fate, weights[i], counts[i]));
    intakes[i] = sums_of(intake);
    double* const row = tile + i * pitch;
    const Vec factor = splat(factors[i]);
    for (int j = 0; j < pitch; j += lanes) store(fate == Fate::absorbed ? load(row + j) * factor : zero(), row + j);
  };
  if (all(usual)) {
    for (int i = 0; i < count; ++i) weigh(i, Fate::absorbed);
    return;
  }
  for (int i = 0; i < count; ++i) {
    const double* const row = tile + i * pitch;
    weigh(i, source.fate_of({row, row[source.features()], 1, true}, weights[i], counts[i]));
  }
}

/// For any rows. A tile is added while the next is fetched, once its own stores are out of the way.
template <class Order>
HWY_NOINLINE void add_by_tiles(Order order, const RowSource& source, std::span<const Pick> picks, OpenBlocks& to) {
  struct Tile {
    alignas(cache_line) double rows[tile_rows * round_up(widest_summed_order, lanes)];
    IntakeSums intakes[tile_rows];
    std::span<const Pick> picks;
  };
  const int pitch = round_up(order, lanes);
  const bool judged = to.has_intakes();
  const RangeSummer summer(to);
  Tile tiles[2];
  for (Tile& tile : tiles) std::fill_n(tile.rows, tile_rows * pitch, 0.0);
  Tile* next = &tiles[0];
  Tile* ready = &tiles[1];
  const auto add_ready = [&]() MANYBAYES_INLINED {
    const double* row = ready->rows;
    const double* intake = ready->intakes[0].data();
    for (const Pick& pick : ready->picks) {
      double* const block = summer.add(order, &pick, row, load(row + tail_of(order)), splat(row[order - 1]));
      row += pitch;
      if (!judged) continue;
      double* const sums = block + sum_vectors(order) * lanes;
      constexpr int size = IntakeSums().size();
      unrolled_for (int i = 0; i < size; i += lanes) store(load(sums + i) + load(intake + i), sums + i);
      intake += size;
    }
  };
  for_each_tile(source, picks, [&](std::span<const Pick> some) MANYBAYES_INLINED {
    double* const rows = next->rows;
    next->picks = some;
    fetch_x(order, source.x, some, [&](std::size_t i) MANYBAYES_INLINED { return rows + i * pitch; });
    fetch_column(source.y, some, [&](std::size_t i) MANYBAYES_INLINED { return rows + i * pitch + order - 1; });
    add_ready();
    if (judged) weigh_tile(source, some, rows, pitch, next->intakes);
    std::swap(next, ready);
  });
  add_ready();
}

inline void add_rows(const RowSource& source, std::span<const Pick> picks, OpenBlocks& to) {
  with_order<widest_summed_order>(source.features() + 1, [&](auto order) MANYBAYES_INLINED {
    if constexpr (HWY_ARCH_X86 && lanes >= 4) {
      if (source.plain()) return add_in_place(order, source, picks, to);
    }
    add_by_tiles(order, source, picks, to);
  });
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
