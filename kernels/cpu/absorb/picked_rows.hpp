// Picks the rows of one range of models, and fetches them from the caller's arrays.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// For each mask, the lanes that it has, a byte each. Highway 1.0's `Compress` copies such a table for every vector.
inline constexpr auto lanes_in_mask = [] {
  std::array<std::uint64_t, 1 << lanes> table = {};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (int lane = lanes - 1; lane >= 0; --lane) {
      if ((mask >> lane & 1) != 0) table[mask] = table[mask] << 8 | lane;
    }
  }
  return table;
}();

inline std::int64_t pick_rows(const Array& ids, Range rows, const ModelRanges& all, std::int64_t range, Pick* picks) {
  const ModelRanges ranges = all;
  constexpr std::uintptr_t bytes_ahead = 2048;
  Pick* next = picks;
  std::int64_t row = rows.begin;
  const hn::RebindToSigned<Tag> words;
  const auto range_mask = hn::Set(words, (ranges.count() - 1) << ranges.stripe_bits);
  const auto own_range = hn::Set(words, range << ranges.stripe_bits);
  const auto in_stripe = hn::Set(words, ranges.stripe() - 1);
  const auto byte_shifts = hn::ShiftLeft<3>(hn::Iota(words, 0));
  auto numbers = hn::ShiftLeft<slot_bits>(hn::Iota(words, row));
  const auto pick_vectors = [&]<class Id>(const Id* first) MANYBAYES_INLINED {
    for (; row + lanes <= rows.end; row += lanes) {
      prefetch_line(address_of(first + row) + bytes_ahead);
      auto models = numbers;
      if constexpr (std::is_same_v<Id, std::int64_t>) {
        models = hn::LoadU(words, first + row);
      } else {
        models = hn::PromoteTo(words, hn::LoadU(hn::Rebind<Id, Tag>(), first + row));
      }
      const unsigned own = bits_of(hn::RebindMask(Tag(), (models & range_mask) == own_range));
      const auto slots = hn::AndNot(in_stripe, hn::ShiftRightSame(models, ranges.range_bits)) | (models & in_stripe);
      const auto from = hn::Set(words, lanes_in_mask[own]) >> byte_shifts & hn::Set(words, lanes - 1);
      hn::StoreU(hn::TableLookupLanes(numbers | slots, hn::IndicesFromVec(words, from)), words,
                 reinterpret_cast<std::int64_t*>(next));
      next += std::popcount(own);
      numbers = numbers + hn::Set(words, std::int64_t{lanes} << slot_bits);
    }
  };
  if (ids.strides[0] == 1 && ids.element == Element::int64) pick_vectors(static_cast<const std::int64_t*>(ids.data));
  if (ids.strides[0] == 1 && ids.element == Element::int32) pick_vectors(static_cast<const std::int32_t*>(ids.data));
  for (; row < rows.end; ++row) {
    const std::int64_t model = index_at(ids, row);
    *next = pick_of(row, ranges.slot_of(model));
    next += ranges.range_of(model) == range ? 1 : 0;
  }
  return next - picks;
}

/// Where the ids are that will be picked from next, for each row of these picks.
struct LaterIds {
  std::uintptr_t start;
  std::uintptr_t pitch;

  LaterIds(const Array& ids, std::span<const Pick> picks) : pitch(ids.strides[0] * size_of(ids.element)) {
    start = address_of(ids.data) + (row_of(picks.back()) - row_of(picks.front())) * pitch;
  }
};

/// Asks for later picks' rows, in any layout. It does so a little for each pick, as a burst would hold up the
/// arithmetic. Columns in which several picks share a line take turns.
class PickPrefetcher {
 public:
  HWY_NOINLINE PickPrefetcher(const RowSource& source, const Array& ids, std::span<const Pick> picks)
      : rows_for_a_pick_((row_of(picks.back()) - row_of(picks.front()) + picks.size() / 2) / picks.size()) {
    const auto add_column = [this](const Array& array, int column) {
      const auto bytes = static_cast<std::int64_t>(size_of(array.element));
      if (array.given()) add(address_of(array.data) + column * array.strides[1] * bytes, array.strides[0] * bytes);
    };
    const int features = source.features();
    const int in_a_line = source.x.strides[1] == 1 ? static_cast<int>(cache_line / size_of(source.x.element)) : 1;
    for (int j = 0; j + 1 < features; j += in_a_line) add_column(source.x, j);
    add_column(source.x, features - 1);
    for (const Array* const column : {&source.y, &source.weights, &source.counts}) add_column(*column, 0);
    const LaterIds later(ids, picks);
    add(later.start, later.pitch);
  }

  HWY_INLINE void fetch(const Pick* pick) const {
    const std::uintptr_t row = row_of(pick[picks_ahead]);
    const Turn& turn = turns_[address_of(pick) / sizeof(Pick) % turn_count];
    for (std::size_t i = 0; i < turn.count; ++i) prefetch_line(turn.columns[i].start + row * turn.columns[i].pitch);
  }

 private:
  static constexpr std::size_t turn_count = 4;

  struct Column {
    std::uintptr_t start;
    std::uintptr_t pitch;
  };

  struct Turn {
    std::size_t count = 0;
    std::array<Column, widest_summed_order + 3> columns;
  };

  void add(std::uintptr_t start, std::uintptr_t pitch) {
    std::size_t period = turn_count;
    while (period > 1 && period * rows_for_a_pick_ * pitch > cache_line / 2) period /= 2;
    for (std::size_t turn = added_++ % period; turn < turn_count; turn += period) {
      turns_[turn].columns[turns_[turn].count++] = {start, pitch};
    }
  }

  std::uintptr_t rows_for_a_pick_;
  std::size_t added_ = 0;
  std::array<Turn, turn_count> turns_;
};

/// Copies the x of each pick to `place(i)`, in float64.
template <class Order, class Place>
HWY_INLINE void fetch_x(Order order, const Array& x, std::span<const Pick> picks, const Place& place) {
  const int features = order - 1;
  const std::int64_t row_pitch = x.strides[0];
  const auto fetch = [&](const auto* first, std::int64_t column_pitch) MANYBAYES_INLINED {
    for (std::size_t i = 0; i < picks.size(); ++i) {
      const auto* const from = first + row_of(picks[i]) * row_pitch;
      double* const to = place(i);
      unrolled_for (int j = 0; j < features; ++j) to[j] = from[j * column_pitch];
    }
  };
  if (x.element == Element::float32) return fetch(static_cast<const float*>(x.data), x.strides[1]);
  const auto* const first = static_cast<const double*>(x.data);
  if (x.strides[1] != 1) return fetch(first, x.strides[1]);
  for (std::size_t i = 0; i < picks.size(); ++i) {
    std::memcpy(place(i), first + row_of(picks[i]) * row_pitch, features * sizeof(double));
  }
}

/// The same for an array with one number a row.
template <class Place>
HWY_INLINE void fetch_column(const Array& column, std::span<const Pick> picks, const Place& place) {
  const std::int64_t pitch = column.strides[0];
  const auto fetch = [&](const auto* first) MANYBAYES_INLINED {
    for (std::size_t i = 0; i < picks.size(); ++i) *place(i) = first[row_of(picks[i]) * pitch];
  };
  if (column.element == Element::float64) fetch(static_cast<const double*>(column.data));
  if (column.element == Element::float32) fetch(static_cast<const float*>(column.data));
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
