// Adds picked rows straight to their models' open blocks. The bits are those of `NarrowGram` summing in order.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

inline constexpr int tile_rows = 16;
inline constexpr int in_a_line = cache_line / sizeof(double);

class RangeSummer {
 public:
  HWY_INLINE explicit RangeSummer(OpenBlocks& to) : to_(to), sums_(to.sums) {}

  /// How many rows before its turn a block is asked for.
  static constexpr int lead(int order) { return 96 * in_a_line / std::max(sum_vectors(order) * lanes, 2 * in_a_line); }

  /// `last` is the row's last vector, which ends with `y`. The block has `extra` numbers after the products.
  HWY_INLINE double* add(int order, int extra, std::int64_t slot, std::int64_t later_slot, const double* x, Vec last,
                         Vec y) const {
    const int size = sum_vectors(order) * lanes;
    const double* const later = sums_ + later_slot * (size + extra);
    unrolled_for (int done = 0; done < size; done += in_a_line) prefetch_nearest(address_of(later + done));
    if (extra > 0 || size % in_a_line != 0) prefetch_nearest(address_of(later + size + extra - 1));
    double* const block = sums_ + slot * (size + extra);
    if (HWY_UNLIKELY(std::bit_cast<std::uint64_t>(block[size - 1]) == full)) to_.close(slot);
    products_.add(order, x, last, y, block);
    return block;
  }

 private:
  static constexpr auto full = std::bit_cast<std::uint64_t>(double{rows_in_a_block});

  OpenBlocks& to_;
  double* const sums_;
  const RowProducts products_;
};

/// For plain rows, where a masked load touches nothing past a row's end.
template <class Order>
HWY_NOINLINE void add_in_place(Order order, const RowSource& source, const Array& ids, std::span<const Pick> picks,
                               OpenBlocks& to) {
  const RangeSummer summer(to);
  const auto* const x = static_cast<const double*>(source.x.data);
  const auto* const y = static_cast<const double*>(source.y.data);
  const std::int64_t x_pitch = source.x.strides[0];
  const std::int64_t y_pitch = source.y.strides[0];
  const int tail = tail_of(order);
  const Mask in_x = hn::FirstN(Tag(), order - 1 - tail);
  const LaterIds later_ids(ids, picks);
  for (const Pick& pick : picks) {
    const std::int64_t later = row_of((&pick)[picks_ahead]);
    const double* const later_x = x + later * x_pitch;
    unrolled_for (int j = 0; j + 2 < order; j += in_a_line) prefetch_line(address_of(later_x + j));
    prefetch_line(address_of(later_x + order - 2));
    prefetch_line(address_of(y + later * y_pitch));
    prefetch_line(later_ids.start + later * later_ids.pitch);
    const double* const row = x + row_of(pick) * x_pitch;
    const Vec response = splat(y[row_of(pick) * y_pitch]);
    summer.add(order, 0, slot_of(pick), slot_of((&pick)[RangeSummer::lead(order)]), row,
               select(in_x, hn::MaskedLoad(in_x, Tag(), row + tail), response), response);
  }
}

/// The same for consecutive rows, with no picks. At these orders, those would be half of the work.
template <class Order>
HWY_NOINLINE void add_run_in_place(Order order, const RowSource& source, const Array& ids, Range rows, OpenBlocks& to) {
  constexpr std::int64_t rows_ahead = 128;
  const RangeSummer summer(to);
  const std::int64_t x_pitch = source.x.strides[0];
  const std::int64_t y_pitch = source.y.strides[0];
  const std::int64_t id_pitch = ids.strides[0] * static_cast<std::int64_t>(size_of(ids.element));
  const double* x = &at<double>(source.x, rows.begin);
  const double* y = &at<double>(source.y, rows.begin);
  const auto* id = static_cast<const std::byte*>(ids.data) + rows.begin * id_pitch;
  const int tail = tail_of(order);
  const Mask in_x = hn::FirstN(Tag(), order - 1 - tail);
  // On x86 an id of either width starts with its low half.
  const auto slot_at = [](const std::byte* place) MANYBAYES_INLINED {
    std::uint32_t slot = 0;
    std::memcpy(&slot, place, sizeof slot);
    return slot;
  };
  for (std::int64_t left = rows.size(); left > 0; left -= in_a_line) {
    prefetch_line(address_of(y) + 2 * rows_ahead * y_pitch * sizeof(double));
    prefetch_line(address_of(id) + 2 * rows_ahead * id_pitch);
#pragma GCC unroll 1
    for (int i = 0; i < in_a_line; ++i, x += x_pitch, y += y_pitch, id += id_pitch) {
      prefetch_line(address_of(x) + rows_ahead * x_pitch * sizeof(double));
      const Vec response = splat(*y);
      summer.add(order, 0, slot_at(id), slot_at(id + RangeSummer::lead(order) * id_pitch), x,
                 select(in_x, hn::MaskedLoad(in_x, Tag(), x + tail), response), response);
    }
  }
}

inline std::int64_t add_run(const RowSource& source, const Array& ids, Range rows, OpenBlocks& to) {
  rows.end = std::min(rows.end, ids.shape[0] - picks_ahead);
  if (rows.empty() || !source.plain() || !source.x_is_compact()) return 0;
  rows.end -= rows.size() % in_a_line;
  std::int64_t added = 0;
  with_order(source.features() + 1, [&](auto order) MANYBAYES_INLINED {
    if constexpr (HWY_ARCH_X86 && !std::is_same_v<decltype(order), int>) {
      add_run_in_place(order, source, ids, rows, to);
      added = rows.size();
    }
  });
  return added;
}

/// Judges a tile's rows [x y], says what each adds to its model's intake, and multiplies it by its factor.
HWY_NOINLINE inline void weigh_tile(const RowSource& source, std::span<const Pick> picks, double* tile, int pitch,
                                    IntakeSums* intakes) {
  const int count = static_cast<int>(picks.size());
  Mask usual = hn::FirstN(Tag(), lanes);
  for (int i = 0; source.screens && i < count * pitch; i += lanes) {
    usual = both(usual, Abs(load(tile + i)) <= splat(RowSource::safe_value));
  }
  if (all(usual) && !source.weighted()) {
    for (int i = 0; i < count; ++i) put_intake({.rows = 1}, intakes[i]);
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
    double* const row = tile + i * pitch;
    Intake intake;
    static_cast<void>(intake.take(fate, weights[i], counts[i]));
    put_intake(intake, intakes[i]);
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
HWY_NOINLINE void add_by_tiles(Order order, const RowSource& source, const Array& ids, std::span<const Pick> picks,
                               OpenBlocks& to) {
  struct Tile {
    alignas(cache_line) double rows[tile_rows * round_up(widest_summed_order, lanes)];
    IntakeSums intakes[tile_rows] = {};
    std::span<const Pick> picks;
  };
  const int pitch = round_up(order, lanes);
  constexpr int intake_size = IntakeSums().size();
  const bool judged = to.has_intakes();
  const PickPrefetcher prefetcher(source, ids, picks);
  const RangeSummer summer(to);
  Tile tiles[2];
  for (Tile& tile : tiles) std::fill_n(tile.rows, tile_rows * pitch, 0.0);
  Tile* next = &tiles[0];
  Tile* ready = &tiles[1];
  const auto add_ready = [&]() MANYBAYES_INLINED {
    const double* row = ready->rows;
    const double* intake = ready->intakes[0].data();
    for (const Pick& pick : ready->picks) {
      prefetcher.fetch(&pick);
      double* const block =
          summer.add(order, judged ? intake_size : 0, slot_of(pick), slot_of((&pick)[RangeSummer::lead(order)]), row,
                     load(row + tail_of(order)), splat(row[order - 1]));
      row += pitch;
      if (!judged) continue;
      double* const sums = block + sum_vectors(order) * lanes;
      unrolled_for (int i = 0; i < intake_size; i += lanes) store(load(sums + i) + load(intake + i), sums + i);
      intake += intake_size;
    }
  };
  for (std::size_t first = 0; first < picks.size(); first += tile_rows) {
    const std::span<const Pick> some = picks.subspan(first, std::min<std::size_t>(tile_rows, picks.size() - first));
    double* const rows = next->rows;
    next->picks = some;
    fetch_x(order, source.x, some, [&](std::size_t i) MANYBAYES_INLINED { return rows + i * pitch; });
    fetch_column(source.y, some, [&](std::size_t i) MANYBAYES_INLINED { return rows + i * pitch + order - 1; });
    add_ready();
    if (judged) weigh_tile(source, some, rows, pitch, next->intakes);
    std::swap(next, ready);
  }
  add_ready();
}

inline void add_rows(const RowSource& source, const Array& ids, std::span<const Pick> picks, OpenBlocks& to) {
  if (picks.empty()) return;
  with_order<widest_summed_order>(source.features() + 1, [&](auto order) MANYBAYES_INLINED {
    if constexpr (HWY_ARCH_X86 && lanes >= 4) {
      if (source.plain()) return add_in_place(order, source, ids, picks, to);
    }
    add_by_tiles(order, source, ids, picks, to);
  });
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
