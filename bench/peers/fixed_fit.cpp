// Fits by Eigen at a size fixed at compile time, with X'X from Eigen or from LIBXSMM.
#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "bench/peers/common.hpp"
#include "bench/peers/fixed_size.hpp"

namespace bench::peers {
namespace {

/// Without a LIBXSMM kernel, `jit_gram` is `nullptr`.
template <int D, class JitGram>
void fit(const Batch& rows, const Fits& out, JitGram jit_gram) {
  constexpr bool by_eigen = std::is_null_pointer_v<JitGram>;
  // A small sum stays in registers, where Eigen's blocked product would pack its operands first.
  constexpr bool row_by_row = by_eigen && D <= 8;
  for_each_model(rows.models, [&] {
    return [=](std::int64_t model) {
      const Eigen::Map<const Columns<D>> x(rows.x + model * rows.rows * D, D, rows.rows);
      const Eigen::Map<const Eigen::VectorXd> y(rows.y + model * rows.rows, rows.rows);

      Square<D> precision = Square<D>::Identity();
      if constexpr (!by_eigen) {
        jit_gram(x.data(), x.data(), precision.data());
      } else if constexpr (!row_by_row) {
        precision.template selfadjointView<Eigen::Lower>().rankUpdate(x);
      }
      Vector<D> moment = Vector<D>::Zero();
      for (int i = 0; i < rows.rows; ++i) {
        if constexpr (row_by_row) add_outer_product<D>(x.col(i), x.col(i), precision);
        moment += x.col(i) * y[i];
      }

      const Eigen::LLT<Square<D>> cholesky(precision);
      Vector<D> mean = moment;
      cholesky.solveInPlace(mean);
      Vector<D>::Map(out.mean + model * D) = mean;
      store_fit(cholesky.matrixLLT().data(), D, rows.rows, y.squaredNorm() - mean.dot(moment), model, out);
    };
  });
}

template <class Work>
void with_fit_size(int features, Work work) {
  with_fixed_size<3, 4, 6, 8, 12, 16, 24, 32, 48, 64>(features, work);
}

}  // namespace

void fit_eigen(const Batch& rows, const Fits& out) {
  with_fit_size(rows.features, [&](auto size) { fit<size>(rows, out, nullptr); });
}

void fit_libxsmm(const Batch& rows, const Fits& out) {
  const auto gram = jit_product(rows.features, rows.features, rows.rows, LIBXSMM_GEMM_FLAG_TRANS_B, 1);
  with_fit_size(rows.features, [&](auto size) { fit<size>(rows, out, gram); });
}

}  // namespace bench::peers
