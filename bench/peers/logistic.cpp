// Logistic regression by Eigen at a size fixed at compile time, with vectorised exponentials and logarithms.
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <limits>
#include <utility>

#include "bench/peers/common.hpp"
#include "bench/peers/fixed_size.hpp"

namespace bench::peers {
namespace {

/// Stops as manybayes does: one step after the decrement is below 1e-10, so that the curvature is that at the mode.
/// It takes whole steps, which do for these rows, and so needs the objective only at the end.
template <int D>
void fit(const Batch& rows, const Fits& out) {
  for_each_model(rows.models, [&] {
    const Eigen::ArrayXd room(rows.rows);
    return [=, logits = room, p = room, weights = room](std::int64_t model) mutable {
      const Eigen::Map<const Columns<D>> x(rows.x + model * rows.rows * D, D, rows.rows);
      const Eigen::Map<const Eigen::ArrayXd> y(rows.y + model * rows.rows, rows.rows);
      Vector<D> mode = Vector<D>::Zero();
      Vector<D> step = Vector<D>::Zero();
      Eigen::LLT<Square<D>> cholesky;
      for (double decrement = std::numeric_limits<double>::infinity(), last = decrement; last >= 1e-10;) {
        mode += step;
        logits.matrix().noalias() = x.transpose().lazyProduct(mode);
        p = (1 + (-logits).exp()).inverse();
        weights = p * (1 - p);
        Square<D> precision = Square<D>::Identity();
        Vector<D> descent = -mode;
        for (int i = 0; i < rows.rows; ++i) {
          add_outer_product<D>(Vector<D>(x.col(i) * weights[i]), x.col(i), precision);
          descent += x.col(i) * (y[i] - p[i]);
        }
        step = descent;
        cholesky.compute(precision).solveInPlace(step);
        last = std::exchange(decrement, step.dot(descent));
      }
      Vector<D>::Map(out.mean + model * D) = mode + step;
      const double objective = ((1 - y) * logits - p.log()).sum() + mode.squaredNorm() / 2;
      store_fit(cholesky.matrixLLT().data(), D, 0, 2 * objective, model, out);
    };
  });
}

}  // namespace

void fit_logistic(const Batch& rows, const Fits& out) {
  with_fixed_size<4, 8>(rows.features, [&](auto size) { fit<size>(rows, out); });
}

}  // namespace bench::peers
