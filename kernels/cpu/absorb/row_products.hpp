// Adds the products of one row [x y] to a model's sums, which are packed so as to fill few cache lines.
//
// The row is cut into vectors. Each whole one is multiplied by its own rotations, and by every later entry. What is
// left at the end is shuffled into both factors of each of its products.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

inline constexpr int rotations = lanes / 2 + 1;

/// The two entries that each product of the last vector takes, by its lane.
struct TailFactors {
  static constexpr int most_vectors = triangle_size(lanes) / lanes + 1;

  std::int64_t left[most_vectors * lanes] = {};
  std::int64_t right[most_vectors * lanes] = {};

  constexpr TailFactors() {
    for (int j = 0, product = 0; j < lanes; ++j) {
      for (int i = 0; i <= j; ++i, ++product) left[product] = i, right[product] = j;
    }
  }
};

inline constexpr TailFactors tail_factors;

/// Where the last vector starts. It is never empty.
constexpr int tail_of(int order) { return round_down(order - 1, lanes); }
/// They leave a lane to count the rows in.
constexpr int tail_vectors(int order) { return triangle_size(order - tail_of(order)) / lanes + 1; }

constexpr int sum_vectors(int order) {
  int vectors = tail_vectors(order);
  for (int first = 0; first < tail_of(order); first += lanes) vectors += rotations + order - first - lanes;
  return vectors;
}

static_assert(sum_vectors(widest_summed_order) * lanes <= static_cast<int>(SumLayout().places.size()));

inline SumLayout sum_layout(int order) {
  SumLayout layout;
  const auto put = [&](int i, int j, bool needed) {
    layout.places[layout.size++] =
        needed ? static_cast<std::int16_t>(packed_index(order, std::min(i, j), std::max(i, j))) : SumLayout::spare;
  };
  const int tail = tail_of(order);
  for (int first = 0; first < tail; first += lanes) {
    for (int turn = 0; turn < rotations; ++turn) {
      // Half a turn gives each product twice.
      for (int i = 0; i < lanes; ++i) put(first + i, first + (i + turn) % lanes, 2 * turn < lanes || i < turn);
    }
    for (int j = first + lanes; j < order; ++j) {
      for (int i = 0; i < lanes; ++i) put(first + i, j, true);
    }
  }
  for (int i = 0; i < tail_vectors(order) * lanes; ++i) {
    put(tail + static_cast<int>(tail_factors.left[i]), tail + static_cast<int>(tail_factors.right[i]),
        i < triangle_size(order - tail));
  }
  return layout;
}

class RowProducts {
 public:
  HWY_INLINE RowProducts() {
    unrolled_for (int turn = 0; turn < rotations; ++turn) {
      PerLane<std::int64_t> from;
      for (int i = 0; i < lanes; ++i) from[i] = (i + turn) % lanes;
      turns_[turn] = hn::SetTableIndices(Tag(), from.data());
    }
    unrolled_for (int i = 0; i < TailFactors::most_vectors; ++i) {
      left_[i] = hn::SetTableIndices(Tag(), tail_factors.left + i * lanes);
      right_[i] = hn::SetTableIndices(Tag(), tail_factors.right + i * lanes);
    }
  }

  /// `last` is the row's last vector, which ends with `y`. No more is read of `x` than its features.
  HWY_INLINE void add(int order, const double* HWY_RESTRICT x, Vec last, Vec y, double* HWY_RESTRICT sums) const {
    const double* const end = sums + sum_vectors(order) * lanes;
    const auto add_product = [&](Vec left, Vec right) MANYBAYES_INLINED {
      const Vec before = load(sums);
      const Vec after = MulAdd(left, right, before);
      store(sums + lanes == end ? select(hn::FirstN(Tag(), lanes - 1), after, before + splat(1)) : after, sums);
      sums += lanes;
    };
    const int tail = tail_of(order);
    unrolled_for (int first = 0; first < tail; first += lanes) {
      const Vec own = load(x + first);
      add_product(own, own);
      unrolled_for (int turn = 1; turn < rotations; ++turn) add_product(own, hn::TableLookupLanes(own, turns_[turn]));
      unrolled_for (int j = first + lanes; j < order; ++j) add_product(own, j + 1 < order ? splat(x[j]) : y);
    }
    const int vectors = tail_vectors(order);
    unrolled_for (int i = 0; i < vectors; ++i) {
      if (tail + 1 == order) {
        add_product(y, y);
      } else {
        add_product(hn::TableLookupLanes(last, left_[i]), hn::TableLookupLanes(last, right_[i]));
      }
    }
  }

 private:
  using Shuffle = decltype(hn::SetTableIndices(Tag(), tail_factors.left));

  Shuffle turns_[rotations];
  Shuffle left_[TailFactors::most_vectors];
  Shuffle right_[TailFactors::most_vectors];
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
