// A loop over BLAS and LAPACK calls, each on one thread, with the models spread over the cores.
#include <cblas.h>
#include <f77blas.h>

#include <Eigen/Core>

#include "bench/peers/common.hpp"

namespace bench::peers {

void fit_lapack(const Batch& rows, const Fits& out) {
  openblas_set_num_threads(1);
  const int n = rows.rows;
  const int d = rows.features;
  for_each_model(rows.models, [&] {
    return [&, lower = Eigen::MatrixXd(d, d)](std::int64_t model) mutable {
      const double* x = rows.x + model * n * d;
      const double* y = rows.y + model * n;
      double* mean = out.mean + model * d;

      lower.setZero();
      lower.diagonal().setOnes();
      cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, d, n, 1, x, d, 1, lower.data(), d);
      cblas_dgemv(CblasColMajor, CblasNoTrans, d, n, 1, x, d, y, 1, 0, mean, 1);

      char triangle = 'L';
      blasint order = d;
      blasint failed_pivot = 0;
      dpotrf_(&triangle, &order, lower.data(), &order, &failed_pivot);

      cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, d, lower.data(), d, mean, 1);
      const double residual = cblas_ddot(n, y, 1, y, 1) - cblas_ddot(d, mean, 1, mean, 1);
      cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, d, lower.data(), d, mean, 1);
      store_fit(lower.data(), d, n, residual, model, out);
    };
  });
}

void predict_lapack(const Batch& queries, const Fits& fits, const Predictions& out) {
  openblas_set_num_threads(1);
  const int n = queries.rows;
  const int d = queries.features;
  for_each_model(queries.models, [&] {
    return [&, lower = Eigen::MatrixXd(d, d), v = Eigen::MatrixXd(d, n)](std::int64_t model) mutable {
      const std::int64_t first = model * n;
      const double* factor = fits.factor + model * packed_size(d);
      v = Eigen::MatrixXd::Map(queries.x + first * d, d, n);
      cblas_dgemv(CblasColMajor, CblasTrans, d, n, 1, v.data(), d, fits.mean + model * d, 1, 0, out.mean + first, 1);
      if (n == 1) {
        cblas_dtpsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, d, factor, v.data(), 1);
      } else {
        unpack(factor, d, lower.data());
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, d, n, 1, lower.data(), d,
                    v.data(), d);
      }
      for (int i = 0; i < n; ++i) out.variance[first + i] = 1 + v.col(i).squaredNorm();
    };
  });
}

}  // namespace bench::peers
