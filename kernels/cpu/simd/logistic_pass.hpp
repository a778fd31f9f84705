// One pass over some logistic rows: their loss and gradient, and the rows scaled by the roots of their curvatures.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class LogisticPass {
 public:
  /// The most rows that `take` takes. It depends on the features alone, and so do the sums' roundings.
  static constexpr int depth(int features) { return features <= 16 ? 32 : 16; }

  LogisticPass(const LogisticFit& fit, Arena& scratch)
      : features_(fit.source.features()),
        counted_(fit.counts.given()),
        logits_(scratch.take<Vec>(depth(features_))),
        roots_(scratch.take<Vec>(depth(features_))),
        residuals_(scratch.take<Vec>(depth(features_))),
        scaled_(scratch.take<Vec>(std::int64_t{depth(features_)} * features_)) {}

  /// `row_terms` at the point `w`. Adds to `gradient`, which points downhill, and returns the loss.
  HWY_NOINLINE Vec take(LogisticTile tile, int height, const Vec* w, unsigned cautious_lanes, Vec* gradient) const {
    find_logits(tile, height, w);
    const Vec loss = counted_ ? weigh<true>(tile, height) : weigh<false>(tile, height);
    if (cautious_lanes != 0) raise_roots(tile, height, cautious_lanes);
    for (int j = 0; j < features_; j += 4) {
      with_constant<4>(features_ - j, [&](auto width) MANYBAYES_INLINED { scale<width>(tile, height, j, gradient); });
    }
    return loss;
  }

  [[nodiscard]] const Vec* roots() const { return roots_; }
  /// Row-major, without y.
  [[nodiscard]] Vec* scaled_rows() const { return scaled_; }

  /// Adds the products of the scaled rows to a packed matrix, by the same strips as its factorisation.
  HWY_NOINLINE void add_products(int height, Vec* gram) const {
    for (int i = 0; i < features_; i += strip_height) {
      with_constant<5>(features_ - i, [&](auto width) MANYBAYES_INLINED {
        add_block<std::min<int>(width, strip_height), width, true>(height, i, i, gram);
      });
      for (int j = i + 5; j < features_; j += 4) {
        with_constant<4>(features_ - j, [&](auto width) MANYBAYES_INLINED {
          add_block<strip_height, width, false>(height, i, j, gram);
        });
      }
    }
  }

 private:
  HWY_INLINE void find_logits(LogisticTile tile, int height, const Vec* w) const {
    const std::ptrdiff_t pitch = tile.order;
    Vec* const logits = logits_;
    for (int first = 0; first < height; first += rows_in_step) {
      const Vec* const rows = tile.rows + first * pitch;
      Vec sums[rows_in_step];
      unrolled_for (int i = 0; i < rows_in_step; ++i) sums[i] = tile.offsets[first + i];
      for (std::ptrdiff_t j = 0; j < pitch - 1; ++j) {
        const Vec coefficient = held(w[j]);
        unrolled_for (int i = 0; i < rows_in_step; ++i) sums[i] = MulAdd(rows[i * pitch + j], coefficient, sums[i]);
      }
      unrolled_for (int i = 0; i < rows_in_step; ++i) logits[first + i] = sums[i];
    }
  }

  /// Without counts, the sum of log(1 + odds) is the logarithm of a product, which is kept less one for its digits.
  template <bool Counted>
  HWY_INLINE Vec weigh(LogisticTile tile, int height) const {
    const Vec* const logits = logits_;
    Vec* const roots = roots_;
    Vec* const residuals = residuals_;
    // A loop to itself, so that the processor has several of these long chains under way.
    for (int i = 0; i < height; ++i) roots[i] = hn::Exp(Tag(), splat(-0.5) * Abs(logits[i]));

    const Vec one = splat(1);
    const Vec* y = tile.rows + tile.order - 1;
    Vec loss = zero();
    Vec product = zero();
    for (int i = 0; i < height; ++i, y += tile.order) {
      const Vec logit = logits[i];
      const Vec odds = roots[i] * roots[i];
      const Vec total = one + odds;
      const Vec likelier = one / total;
      const Mask positive = logit > zero();
      const Vec missed = select(positive, one - *y, *y);
      const Vec surprise = NegMulAdd(odds, likelier, missed);
      const Vec residual = select(positive, hn::Neg(surprise), surprise);
      if constexpr (Counted) {
        loss = MulAdd(tile.counts[i], MulAdd(Abs(logit), missed, hn::Log1p(Tag(), odds)), loss);
        residuals[i] = tile.counts[i] * residual;
        roots[i] = roots[i] * likelier * tile.root_counts[i];
      } else {
        loss = MulAdd(Abs(logit), missed, loss);
        product = MulAdd(product, total, odds);
        residuals[i] = residual;
        roots[i] = roots[i] * likelier;
      }
    }
    return Counted ? loss : loss + hn::Log1p(Tag(), product);
  }

  HWY_NOINLINE void raise_roots(LogisticTile tile, int height, unsigned cautious_lanes) const {
    const Mask cautious = mask_of(cautious_lanes);
    for (int i = 0; i < height; ++i) {
      const Vec least = MulAdd(tile.counts[i], splat(least_cautious_residual), Abs(residuals_[i])) /
                        (Abs(logits_[i]) + splat(cautious_reach));
      roots_[i] = select(cautious, hn::Max(roots_[i], Sqrt(least)), roots_[i]);
    }
  }

  template <int Width>
  HWY_INLINE void scale(LogisticTile tile, int height, int j, Vec* gradient) const {
    const Vec* const roots = roots_;
    const Vec* const residuals = residuals_;
    const std::ptrdiff_t pitch = tile.order;
    const Vec* from = tile.rows + j;
    Vec* to = scaled_ + j;
    Vec sums[Width];
    unrolled_for (int b = 0; b < Width; ++b) sums[b] = zero();
    for (int i = 0; i < height; ++i, from += pitch, to += pitch - 1) {
      const Vec root = held(roots[i]);
      const Vec residual = held(residuals[i]);
      unrolled_for (int b = 0; b < Width; ++b) {
        const Vec x = held(from[b]);
        sums[b] = MulAdd(x, residual, sums[b]);
        to[b] = x * root;
      }
    }
    unrolled_for (int b = 0; b < Width; ++b) gradient[j + b] = gradient[j + b] + sums[b];
  }

  template <int Height, int Width, bool Diagonal>
  HWY_INLINE void add_block(int height, int i, int j, Vec* gram) const {
    const std::ptrdiff_t pitch = features_;
    const std::ptrdiff_t apart = Diagonal ? 0 : j - i;
    Vec sums[Height][Width];
    unrolled_for (int a = 0; a < Height; ++a) {
      unrolled_for (int b = 0; b < Width; ++b) sums[a][b] = zero();
    }
    const Vec* row = scaled_ + i;
    for (int left = height; left > 0; --left, row += pitch) {
      Vec above[Height];
      unrolled_for (int a = 0; a < Height; ++a) above[a] = held(row[a]);
      unrolled_for (int b = 0; b < Width; ++b) {
        const Vec beside = Diagonal && b < Height ? above[b % Height] : held(row[apart + b]);
        unrolled_for (int a = 0; a < Height; ++a) {
          if (!Diagonal || a <= b) sums[a][b] = MulAdd(above[a], beside, sums[a][b]);
        }
      }
    }
    unrolled_for (int a = 0; a < Height; ++a) {
      Vec* const entries = gram + packed_index(static_cast<int>(pitch), i + a, j);
      unrolled_for (int b = Diagonal ? a : 0; b < Width; ++b) entries[b] = entries[b] + sums[a][b];
    }
  }

  int features_;
  bool counted_;
  Vec* logits_;
  Vec* roots_;
  Vec* residuals_;
  Vec* scaled_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
