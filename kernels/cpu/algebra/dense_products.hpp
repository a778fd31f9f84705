// One model's X'X, X'y and y'y, straight from its rows, with the lanes across the columns.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Where the sums are. X'X has `padded` rows of `padded` numbers, of which only the upper triangle means anything.
struct ProductLayout {
  int padded;

  constexpr explicit ProductLayout(int features) : padded(round_up(features, std::max(band_height, lanes))) {}

  [[nodiscard]] constexpr int xy() const { return padded * padded; }
  [[nodiscard]] constexpr int yy() const { return xy() + padded; }
  [[nodiscard]] constexpr int size() const { return yy() + lanes; }
};

class DenseProducts {
 public:
  explicit DenseProducts(int features) {
    int blocks = 0;
    for_each_block(features + 1, [&](int, int, int) MANYBAYES_INLINED { ++blocks; });
    share_in_256ths_ = (256 + blocks - 1) / blocks;
  }

  /// Sets `sums`, or adds to them. Reads `padded` numbers from each row, and ignores those past the features.
  /// `InOrder`, each sum takes the rows one after another.
  template <bool InOrder = false, class Order>
  HWY_INLINE void take(Order order, const DenseRows& rows, bool add, double* sums) const {
    const int features = order - 1;
    const ProductLayout layout(features);
    // Each block asks for its share of the rows to come, a little on every step, so memory works all the while.
    Block block{
        rows.x,     rows.y,        features,
        rows.count, layout.padded, add,
        sums,       rows.origin,   static_cast<std::uintptr_t>(rows.origin_pitch * share_in_256ths_ + 255) / 256};
    for_each_block(order, [&](int i, int j, int vectors) MANYBAYES_INLINED {
      const auto run = [&](auto with_y, auto count) MANYBAYES_INLINED {
        constexpr int ways =
            count == 1 && !InOrder ? 2 : 1;  // So few sums would each wait for their last multiply-add.
        if constexpr (std::is_same_v<Order, int>) {
          take_block_apart<with_y, count, ways>(block, i, j);
        } else {
          take_block<with_y, count, ways, true>(block, i, j, std::min(band_height, features - i));
        }
      };
      if (i == 0) {
        with_constant<block_vectors - 1>(vectors, [&](auto count) MANYBAYES_INLINED { run(std::true_type(), count); });
      } else {
        with_constant<block_vectors>(vectors, [&](auto count) MANYBAYES_INLINED { run(std::false_type(), count); });
      }
    });
    const double squares = InOrder ? squares_in_order(rows.y, rows.count) : sum_of_squares(rows.y, rows.count);
    sums[layout.yy()] = (add ? sums[layout.yy()] : 0) + squares;
  }

 private:
  struct Block {
    const double* x;
    const double* y;
    std::ptrdiff_t pitch;
    std::ptrdiff_t count;
    std::ptrdiff_t padded;
    bool add;
    double* out;
    std::uintptr_t ahead;
    std::uintptr_t ahead_step;
  };

  /// The first band has y as a fifth row, and so room for one vector fewer. A lone vector at the end is avoided.
  template <class Order, class Visit>
  static HWY_INLINE void for_each_block(Order order, const Visit& visit) {
    const int features = order - 1;
    for_steps<band_height>(order, [&](int i) MANYBAYES_INLINED {
      for (int j = round_down(i, lanes); i < features && j < features;) {
        const int left = static_cast<int>(static_cast<unsigned>(features - j + lanes - 1) / lanes);
        const int vectors = std::min(left, i == 0 || left == block_vectors + 1 ? block_vectors - 1 : block_vectors);
        visit(i, j, vectors);
        j += vectors * lanes;
      }
    });
  }

  /// A full block needs every register, which it is sure of only in a function of its own.
  template <bool WithY, int Vectors, int Ways>
  static HWY_NOINLINE void take_block_apart(Block& block, int i, int j) {
    take_block<WithY, Vectors, Ways, false>(block, i, j, band_height);
  }

  /// The band's rows from `used` on are past the features, and are left as they are.
  template <bool WithY, int Vectors, int Ways, bool Small>
  static HWY_INLINE void take_block(Block& block, int i, int j, int used) {
    constexpr int height = band_height + (WithY ? 1 : 0);
    Vec sums[Ways][height][Vectors];
    unrolled_for (int way = 0; way < Ways; ++way) {
      unrolled_for (int a = 0; a < height; ++a) {
        unrolled_for (int b = 0; b < Vectors; ++b) sums[way][a][b] = zero();
      }
    }
    const auto [x, y, pitch, count, padded, add, out, ahead, ahead_step] = block;
    const double* band = x + i;
    const std::ptrdiff_t apart = j - i;
    const auto add_row = [&, y = y, pitch = pitch](int way, std::ptrdiff_t k) MANYBAYES_INLINED {
      Vec right[Vectors];
      unrolled_for (int b = 0; b < Vectors; ++b) right[b] = held(load(band + apart + b * lanes));
      unrolled_for (int a = 0; a < height; ++a) {
        if (a >= used && a < band_height) continue;
        const Vec left = splat(a < band_height ? band[a] : y[k]);
        unrolled_for (int b = 0; b < Vectors; ++b) sums[way][a][b] = MulAdd(left, right[b], sums[way][a][b]);
      }
      band += pitch;
    };
    std::uintptr_t wanted = ahead;
    const std::uintptr_t step_bytes = ahead_step;
    std::ptrdiff_t k = 0;
    for (; k + onward_streams <= count; k += onward_streams, wanted += onward_streams * ahead_step) {
      const std::uintptr_t onward = onward_of(wanted);
      const auto step = [&](int row) MANYBAYES_INLINED {
        Small ? prefetch_line(wanted + small_model_lead + row * step_bytes) : prefetch_stream(onward, row);
        add_row(row % Ways, k + row);
      };
      if constexpr (Vectors < block_vectors) {
        unrolled_for (int row = 0; row < onward_streams; ++row) step(row);
      } else {
#pragma GCC unroll 1  // Unrolled, a full block spills its sums.
        for (int row = 0; row < onward_streams; ++row) step(row);
      }
    }
    for (; k < count; ++k, wanted += ahead_step) {
      Small ? prefetch_line(wanted + small_model_lead) : prefetch_onward(wanted);
      add_row(0, k);
    }
    block.ahead = wanted;

    unrolled_for (int a = 0; a < height; ++a) {
      if (a >= used && a < band_height) continue;
      double* const row = out + (a < band_height ? i + a : padded) * padded + j;
      unrolled_for (int b = 0; b < Vectors; ++b) {
        Vec sum = Ways == 1 ? sums[0][a][b] : sums[0][a][b] + sums[Ways - 1][a][b];
        if (add) sum = sum + load(row + b * lanes);
        store(sum, row + b * lanes);
      }
    }
  }

  static HWY_INLINE double squares_in_order(const double* y, int count) {
    Vec sum = zero();
    for (int k = 0; k < count; ++k) sum = MulAdd(splat(y[k]), splat(y[k]), sum);
    return hn::GetLane(sum);
  }

  static HWY_INLINE double sum_of_squares(const double* y, int count) {
    constexpr std::uintptr_t bytes_ahead = 1024;
    Vec even = zero();
    Vec odd = zero();
    int k = 0;
    for (; k + 2 * lanes <= count; k += 2 * lanes) {
      prefetch_line(address_of(y + k) + bytes_ahead);
      even = MulAdd(load(y + k), load(y + k), even);
      odd = MulAdd(load(y + k + lanes), load(y + k + lanes), odd);
    }
    double sum = hn::GetLane(hn::SumOfLanes(Tag(), even + odd));
    for (; k < count; ++k) sum += y[k] * y[k];
    return sum;
  }

  int share_in_256ths_ = 0;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
