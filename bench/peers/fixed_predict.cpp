// Predictions at a size fixed at compile time. With L L' the precision, the variance at x is 1 + |L^-1 x|^2.
#include <Eigen/Core>

#include "bench/peers/common.hpp"
#include "bench/peers/fixed_size.hpp"

namespace bench::peers {
namespace {

// Up to these sizes, unrolled substitution beats Eigen's blocked solve.
constexpr int largest_unrolled_solve = 32;
constexpr int largest_unrolled_inverse = 4;

/// Forward substitution from column J on, unrolled, and straight from the packed factor. It hands each entry of
/// L^-1 v to `take`, and spoils v.
template <int D, int J = 0, class Take>
EIGEN_ALWAYS_INLINE void solve_packed(const double* column, Vector<D>& v, Take take) {
  // The reciprocal does not wait for v, which keeps the division off the critical path.
  const double solved = v[J] * (1 / column[0]);
  take(J, solved);
  if constexpr (J + 1 < D) {
    // Whole packets of v stay in registers. The entries above J that they overwrite have been used.
    constexpr int first = (J + 1) / 4 * 4;
    v.template tail<D - first>() -= solved * Vector<D - first>::Map(column + first - J);
    solve_packed<D, J + 1>(column + D - J, v, take);
  }
}

template <int D>
void invert(const double* factor, Square<D>& lower, Square<D>& inverse) {
  if constexpr (D <= largest_unrolled_inverse) {
    for (int j = 0; j < D; ++j) {
      Vector<D> unit = Vector<D>::Unit(j);
      solve_packed<D>(factor, unit, [&](int i, double solved) { inverse(i, j) = solved; });
    }
  } else {
    unpack(factor, D, lower.data());
    inverse.setIdentity();
    lower.template triangularView<Eigen::Lower>().solveInPlace(inverse);
  }
}

template <int D>
void predict_one_by_one(const Batch& queries, const Fits& fits, const Predictions& out) {
  for_each_model(queries.models, [&] {
    return [&](std::int64_t model) {
      for (std::int64_t row = model * queries.rows; row < (model + 1) * queries.rows; ++row) {
        Vector<D> v = Vector<D>::Map(queries.x + row * D);
        out.mean[row] = v.dot(Vector<D>::Map(fits.mean + model * D));
        double variance = 1;
        solve_packed<D>(fits.factor + model * packed_size(D), v,
                        [&](int, double solved) { variance += solved * solved; });
        out.variance[row] = variance;
      }
    };
  });
}

/// `whiten(factor, lower, x, v)` sets v to L^-1 x, for all of a model's queries at once. `lower` is its scratch.
template <int D, class Whiten>
void predict_together(const Batch& queries, const Fits& fits, const Predictions& out, Whiten whiten) {
  for_each_model(queries.models, [&] {
    return [&, lower = Square<D>::Zero().eval(), v = Columns<D>(D, queries.rows)](std::int64_t model) mutable {
      const std::int64_t first = model * queries.rows;
      const auto x = Columns<D>::Map(queries.x + first * D, D, queries.rows);
      const Vector<D> mean = Vector<D>::Map(fits.mean + model * D);
      whiten(fits.factor + model * packed_size(D), lower, x, v);
      for (int i = 0; i < queries.rows; ++i) {
        out.mean[first + i] = x.col(i).dot(mean);
        out.variance[first + i] = 1 + v.col(i).squaredNorm();
      }
    };
  });
}

template <class Work>
void with_predict_size(int features, Work work) {
  with_fixed_size<4, 8, 16, 32, 64>(features, work);
}

}  // namespace

void predict_eigen(const Batch& queries, const Fits& fits, const Predictions& out) {
  with_predict_size(queries.features, [&]<int D>(std::integral_constant<int, D>) {
    if (D <= largest_unrolled_solve || queries.rows == 1) {
      predict_one_by_one<D>(queries, fits, out);
    } else {
      predict_together<D>(queries, fits, out, [](const double* factor, Square<D>& lower, const auto& x, Columns<D>& v) {
        unpack(factor, D, lower.data());
        v = lower.template triangularView<Eigen::Lower>().solve(x);
      });
    }
  });
}

void predict_libxsmm(const Batch& queries, const Fits& fits, const Predictions& out) {
  const auto multiply = jit_product(queries.features, queries.rows, queries.features, LIBXSMM_GEMM_FLAG_NONE, 0);
  with_predict_size(queries.features, [&]<int D>(std::integral_constant<int, D>) {
    predict_together<D>(queries, fits, out,
                        [multiply](const double* factor, Square<D>& lower, const auto& x, Columns<D>& v) {
                          Square<D> inverse;
                          invert<D>(factor, lower, inverse);
                          multiply(inverse.data(), x.data(), v.data());
                        });
  });
}

}  // namespace bench::peers
