// Projects many responses onto one design's orthonormal basis Q, with a response in each lane.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class Projector {
 public:
  static constexpr int vectors = 3;
  static constexpr int models = vectors * lanes;

  Projector(const Projection& projection, Arena& scratch)
      : projection_(projection),
        y_(scratch.take<Responses>(depth)),
        coordinates_(scratch.take<Responses>(projection.rank + 1)) {}

  /// For at most `models` models.
  void run(Range range, double* out) {
    const int rank = projection_.rank;
    for (int j = 0; j <= rank; ++j) coordinates_[j].fill(zero());
    const Responses whole =
        sweep(range, [this](const double* basis, int count) MANYBAYES_INLINED { add_coordinates(basis, count); });

    // |y|^2 - |Q'y|^2 cancels when the fit is close. Then the residual is worked out in full.
    Responses left = whole;
    std::array<Mask, vectors> close;
    bool any_close = false;
    unrolled_for (int v = 0; v < vectors; ++v) {
      for (int j = 0; j < rank; ++j) left[v] = NegMulAdd(coordinates_[j][v], coordinates_[j][v], left[v]);
      close[v] = left[v] * splat(gate_limit) < whole[v];
      any_close = any_close || any(close[v]);
    }
    if (any_close) {
      const Responses residual =
          sweep(range, [this](const double* basis, int count) MANYBAYES_INLINED { take_fit_away(basis, count); });
      unrolled_for (int v = 0; v < vectors; ++v) left[v] = select(close[v], residual[v], left[v]);
    }
    unrolled_for (int v = 0; v < vectors; ++v) coordinates_[rank][v] = Sqrt(left[v]);

    for (int j = 0; j <= rank; ++j) {
      std::array<double, models> each;
      unrolled_for (int v = 0; v < vectors; ++v) store(coordinates_[j][v], &each[v * lanes]);
      for (std::int64_t m = 0; m < range.size(); ++m) out[m * (rank + 1) + j] = each[m];
    }
  }

 private:
  using Responses = std::array<Vec, vectors>;
  static constexpr int depth = 128;

  /// Loads the responses some rows at a time, lets `step` work on them, and returns their sum of squares afterwards.
  template <class Step>
  Responses sweep(Range range, const Step& step) {
    Responses total;
    total.fill(zero());
    const auto rows = static_cast<std::int64_t>(projection_.rows.size());
    for (std::int64_t first = 0; first < rows; first += depth) {
      const auto count = static_cast<int>(std::min<std::int64_t>(depth, rows - first));
      for (int i = 0; i < count; ++i) load_row(range, first + i, y_[i]);
      step(projection_.basis + first * projection_.rank, count);
      Responses sums;
      sums.fill(zero());
      for (int i = 0; i < count; ++i) {
        unrolled_for (int v = 0; v < vectors; ++v) sums[v] = MulAdd(y_[i][v], y_[i][v], sums[v]);
      }
      unrolled_for (int v = 0; v < vectors; ++v) total[v] = total[v] + sums[v];
    }
    return total;
  }

  HWY_INLINE void load_row(Range range, std::int64_t place, Responses& to) const {
    const Array& y = projection_.y;
    const std::int64_t row = projection_.rows[place];
    std::array<double, models> buffer;
    const double* from = buffer.data();
    if (y.element == Element::float64 && y.strides[1] == 1 && range.size() == models) {
      from = &at<double>(y, row, range.begin);
      // Each row of y is a stream of its own, and there are too many for the hardware to follow.
      const std::int64_t ahead = std::min<std::int64_t>(2 * models, y.shape[1] - range.end);
      for (int m = 0; m < models; m += 8) __builtin_prefetch(from + ahead + m, 0, 2);
    } else {
      for (int m = 0; m < models; ++m) buffer[m] = range.begin + m < range.end ? real_at(y, row, range.begin + m) : 0;
    }
    unrolled_for (int v = 0; v < vectors; ++v) to[v] = load(from + v * lanes) * splat(projection_.factors[place]);
  }

  void add_coordinates(const double* basis, int count) {
    constexpr int most_width = 4;
    const int rank = projection_.rank;
    for (int j = 0; j < rank; j += most_width) {
      with_constant<most_width>(rank - j, [&](auto width) MANYBAYES_INLINED {
        Vec sums[width][vectors];
        unrolled_for (int a = 0; a < decltype(width)::value; ++a) {
          unrolled_for (int v = 0; v < vectors; ++v) sums[a][v] = zero();
        }
        for (int i = 0; i < count; ++i) {
          unrolled_for (int a = 0; a < decltype(width)::value; ++a) {
            const Vec q = splat(basis[i * rank + j + a]);
            unrolled_for (int v = 0; v < vectors; ++v) sums[a][v] = MulAdd(q, y_[i][v], sums[a][v]);
          }
        }
        unrolled_for (int a = 0; a < decltype(width)::value; ++a) {
          unrolled_for (int v = 0; v < vectors; ++v) coordinates_[j + a][v] = coordinates_[j + a][v] + sums[a][v];
        }
      });
    }
  }

  void take_fit_away(const double* basis, int count) {
    const int rank = projection_.rank;
    for (int i = 0; i < count; ++i) {
      Responses rest = y_[i];
      for (int j = 0; j < rank; ++j) {
        unrolled_for (int v = 0; v < vectors; ++v)
          rest[v] = NegMulAdd(splat(basis[i * rank + j]), coordinates_[j][v], rest[v]);
      }
      y_[i] = rest;
    }
  }

  const Projection& projection_;
  Responses* const y_;
  Responses* const coordinates_;
};

inline void project(const Projection& projection, Range models, double* out, Arena scratch) {
  Projector projector(projection, scratch);
  for (std::int64_t first = models.begin; first < models.end; first += Projector::models) {
    projector.run({first, std::min(first + Projector::models, models.end)},
                  out + (first - models.begin) * (projection.rank + 1));
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
