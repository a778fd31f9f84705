// What describing and predicting share: models made ready for triangular solves.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Holds a model in each lane, or one wide model in all of them.
template <class Factor>
class Solver {
 public:
  Solver(const Records& records, const Priors& priors, Arena& scratch)
      : records_(records),
        priors_(priors),
        size_(triangle_size(records.order)),
        buffers_(scratch.take<double>(std::int64_t{Factor::models} * size_)),
        transposed_(scratch.take<Vec>(narrow ? size_ : 0)),
        work_(scratch.take<Vec>(std::int64_t{2} * records.order)),
        u_{{nullptr, records.order},
           records.features(),
           scratch.take<Vec>(records.order),
           scratch.take<Vec>(records.order)} {}

  /// Reads the first `Factor::models` of the models. An unidentified one gets reciprocal pivots of zero.
  void prepare(const PerLane<std::int64_t>& models, Prefetcher& prefetcher) {
    const int order = records_.order;
    PerLane<const double*> triangles;
    for (int lane = 0; lane < Factor::models; ++lane)
      triangles[lane] = read_triangle(records_, models[lane], buffers_ + lane * size_);
    prefetcher.during(3 * size_);
    if constexpr (narrow) {
      transpose_in(triangles, 0, size_, transposed_);
      u_.r.packed = transposed_;
    } else {
      u_.r.packed = triangles[0];
    }
    prefetcher.during(2 * size_);
    for (int j = 0; j < u_.size; ++j) u_.inverse_pivots[j] = splat(1) / u_.r[packed_index(order, j, j)];
    u_.inverse_pivots[u_.size] = splat(1);
    column_squares(u_.r, u_.size, u_.squares);

    const Mask regular = u_.conditioned_within(identification_limit(records_.state), work_);
    if (!all(regular)) {
      for (int j = 0; j < u_.size; ++j) u_.inverse_pivots[j] = select(regular, u_.inverse_pivots[j], zero());
    }
    const PerLane<double> is_regular = lanes_of(regular);
    for (int lane = 0; lane < Factor::models; ++lane) {
      const Tally& tally = records_.tally(models[lane]);
      residuals_[lane] = triangles[lane][size_ - 1];
      noises_[lane] = noise_of(tally, priors_.terms[tally.prior], residuals_[lane], is_regular[lane] == 0);
    }
  }

  [[nodiscard]] const Pivoted<Factor>& u() const { return u_; }
  [[nodiscard]] const Noise& noise(int lane) const { return noises_[lane]; }
  /// The triangle's last entry.
  [[nodiscard]] double residual(int lane) const { return residuals_[lane]; }

  /// Turns each row [x 0] of a tile into [v -v'z], where U'v = x. All of x before column `first` must be zero.
  /// A row's bits do not depend on the rows beside it.
  void solve_rows(Vec* tile, int height, int first, Prefetcher& prefetcher) const {
    const int order = records_.order;
    int row = 0;
    for (; row + 4 <= height; row += 4) solve_together<4, 3>(tile + row * order, first, prefetcher);
    for (; row < height; ++row) solve_together<1, narrow ? 4 : 8>(tile + row * order, first, prefetcher);
  }

  /// v'v, for a row that `solve_rows` has solved.
  [[nodiscard]] HWY_INLINE Vec leverage(const Vec* row) const {
    Vec even = zero();
    Vec odd = zero();
    int j = 0;
    for (; j + 2 <= u_.size; j += 2) {
      even = MulAdd(row[j], row[j], even);
      odd = MulAdd(row[j + 1], row[j + 1], odd);
    }
    return (j < u_.size ? MulAdd(row[j], row[j], even) : even) + odd;
  }

 private:
  static constexpr bool narrow = std::is_same_v<Factor, LaneFactors>;

  template <int Height, int MostWidth>
  HWY_NOINLINE void solve_together(Vec* rows, int first, Prefetcher& prefetcher) const {
    const Factor r = u_.r;
    const Vec* const inverse_pivots = u_.inverse_pivots;
    prefetcher.during(std::min(Height * size_, 300));
    for (int j = first; j < r.order; j += MostWidth) {
      if (j > 8) prefetcher.during(Height * MostWidth * j);
      with_constant<MostWidth>(
          r.order - j, [&](auto width) HWY_ATTR { solve_block<Height, width>(r, inverse_pivots, rows, first, j); });
    }
  }

  template <int Height, int Width>
  static HWY_INLINE void solve_block(Factor r, const Vec* inverse_pivots, Vec* rows, int first, int j) {
    const std::ptrdiff_t order = r.order;
    Vec rest[Height][Width];
    for (int a = 0; a < Height; ++a) {
      for (int b = 0; b < Width; ++b) rest[a][b] = rows[a * order + j + b];
    }
    r.packed += packed_index(r.order, first, j);
    for (std::ptrdiff_t k = first; k < j; r.packed += order - k - 1, ++k) {
      Vec entries[Width];
      for (int b = 0; b < Width; ++b) entries[b] = r[b];
      for (int a = 0; a < Height; ++a) {
        const Vec solved = rows[a * order + k];
        for (int b = 0; b < Width; ++b) rest[a][b] = NegMulAdd(solved, entries[b], rest[a][b]);
      }
    }
    for (int k = 0; k < Width; r.packed += order - j - k - 1, ++k) {
      for (int a = 0; a < Height; ++a) {
        const Vec solved = rest[a][k] * inverse_pivots[j + k];
        rows[a * order + j + k] = solved;
        for (int b = k + 1; b < Width; ++b) rest[a][b] = NegMulAdd(solved, r[b], rest[a][b]);
      }
    }
  }

  const Records records_;
  const Priors& priors_;
  const int size_;
  double* const buffers_;
  Vec* const transposed_;
  Vec* const work_;
  Pivoted<Factor> u_;
  PerLane<Noise> noises_;
  PerLane<double> residuals_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
