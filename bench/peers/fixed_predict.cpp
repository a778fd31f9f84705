// Predictions at a size fixed at compile time. With L L' the precision, the variance at x is 1 + |L^-1 x|^2.
#include <Eigen/Core>

#include "bench/peers/common.hpp"
#include "bench/peers/jit_product.hpp"

namespace bench::peers {
namespace {

template <int D>
using Square = Eigen::Matrix<double, D, D>;
template <int D>
using Vector = Eigen::Matrix<double, D, 1>;
template <int D>
using Columns = Eigen::Matrix<double, D, Eigen::Dynamic>;

/// Forward substitution from column J on, unrolled, and straight from the packed factor.
template <int D, int J = 0>
EIGEN_ALWAYS_INLINE void solve_packed(const double* column, Vector<D>& v) {
  // The reciprocal does not wait for v, which keeps the division off the critical path.
  const double solved = v[J] * (1 / column[0]);
  v[J] = solved;
  if constexpr (J + 1 < D) {
    v.template tail<D - J - 1>() -= solved * Vector<D - J - 1>::Map(column + 1);
    solve_packed<D, J + 1>(column + D - J, v);
  }
}

template <int D>
void predict_one_by_one(const Batch& queries, const Fits& fits, const Predictions& out) {
  for_each_model(queries.models, [&] {
    return [&](std::int64_t model) {
      for (std::int64_t row = model * queries.rows; row < (model + 1) * queries.rows; ++row) {
        Vector<D> v = Vector<D>::Map(queries.x + row * D);
        out.mean[row] = v.dot(Vector<D>::Map(fits.mean + model * D));
        solve_packed<D>(fits.factor + model * packed_size(D), v);
        out.variance[row] = 1 + v.squaredNorm();
      }
    };
  });
}

/// `whiten(lower, x, v)` sets v to L^-1 x, for all of a model's queries at once.
template <int D, class Whiten>
void predict_together(const Batch& queries, const Fits& fits, const Predictions& out, Whiten whiten) {
  for_each_model(queries.models, [&] {
    return [&, lower = Square<D>::Zero().eval(), v = Columns<D>(D, queries.rows)](std::int64_t model) mutable {
      const std::int64_t first = model * queries.rows;
      const auto x = Columns<D>::Map(queries.x + first * D, D, queries.rows);
      const Vector<D> mean = Vector<D>::Map(fits.mean + model * D);
      unpack(fits.factor + model * packed_size(D), D, lower.data());
      whiten(lower, x, v);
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
    if (D <= 8 || queries.rows == 1) {
      predict_one_by_one<D>(queries, fits, out);
    } else {
      predict_together<D>(queries, fits, out, [](const Square<D>& lower, const auto& x, Columns<D>& v) {
        v = lower.template triangularView<Eigen::Lower>().solve(x);
      });
    }
  });
}

void predict_libxsmm(const Batch& queries, const Fits& fits, const Predictions& out) {
  const auto multiply = jit_product(queries.features, queries.rows, queries.features, LIBXSMM_GEMM_FLAG_NONE, 0);
  with_predict_size(queries.features, [&]<int D>(std::integral_constant<int, D>) {
    predict_together<D>(queries, fits, out, [multiply](const Square<D>& lower, const auto& x, Columns<D>& v) {
      Square<D> inverse = Square<D>::Identity();
      lower.template triangularView<Eigen::Lower>().solveInPlace(inverse);
      multiply(inverse.data(), x.data(), v.data());
    });
  });
}

}  // namespace bench::peers
