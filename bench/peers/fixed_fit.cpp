// Fits by Eigen at a size fixed at compile time, with X'X from Eigen or from LIBXSMM.
#include <Eigen/Cholesky>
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
using RowsAsColumns = Eigen::Map<const Eigen::Matrix<double, D, Eigen::Dynamic>>;

template <int D, class AddGram>
void fit(const Batch& rows, const Fits& out, AddGram add_gram) {
  for_each_model(rows.models, [&] {
    return [&](std::int64_t model) {
      const RowsAsColumns<D> x(rows.x + model * rows.rows * D, D, rows.rows);
      const Eigen::Map<const Eigen::VectorXd> y(rows.y + model * rows.rows, rows.rows);

      Square<D> precision = Square<D>::Identity();
      add_gram(x, precision);
      Vector<D> moment = Vector<D>::Zero();
      for (int i = 0; i < rows.rows; ++i) moment += x.col(i) * y[i];

      const Eigen::LLT<Square<D>> cholesky(precision);
      const Vector<D> mean = cholesky.solve(moment);
      Vector<D>::Map(out.mean + model * D) = mean;
      store_fit(cholesky.matrixLLT().data(), D, rows.rows, y.squaredNorm() - mean.dot(moment), model, out);
    };
  });
}

template <int D>
void add_gram_by_eigen(const RowsAsColumns<D>& x, Square<D>& precision) {
  // A small sum stays in registers, where Eigen's blocked product would pack its operands first.
  if constexpr (D <= 8) {
    for (Eigen::Index i = 0; i < x.cols(); ++i) precision.noalias() += x.col(i) * x.col(i).transpose();
  } else {
    precision.template selfadjointView<Eigen::Lower>().rankUpdate(x);
  }
}

template <class Work>
void with_fit_size(int features, Work work) {
  with_fixed_size<3, 4, 6, 8, 12, 16, 24, 32, 48, 64>(features, work);
}

}  // namespace

void fit_eigen(const Batch& rows, const Fits& out) {
  with_fit_size(rows.features, [&]<int D>(std::integral_constant<int, D>) {
    fit<D>(rows, out, [](const RowsAsColumns<D>& x, Square<D>& precision) { add_gram_by_eigen<D>(x, precision); });
  });
}

void fit_libxsmm(const Batch& rows, const Fits& out) {
  const auto gram = jit_product(rows.features, rows.features, rows.rows, LIBXSMM_GEMM_FLAG_TRANS_B, 1);
  with_fit_size(rows.features, [&]<int D>(std::integral_constant<int, D>) {
    fit<D>(rows, out,
           [gram](const RowsAsColumns<D>& x, Square<D>& precision) { gram(x.data(), x.data(), precision.data()); });
  });
}

}  // namespace bench::peers
