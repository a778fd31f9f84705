// Logistic and Poisson regression by Eigen at a size fixed at compile time, with vectorised exponentials and
// logarithms.
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <array>
#include <cmath>

#include "bench/peers/common.hpp"
#include "bench/peers/fixed_size.hpp"

namespace bench::peers {
namespace {

using Responses = Eigen::Map<const Eigen::ArrayXd>;

/// A thread's scratch. It is padded to whole vectors, since Eigen takes the rest one by one.
struct Scratch {
  explicit Scratch(int rows) : predictors(Eigen::ArrayXd::Zero((rows + lanes - 1) / lanes * lanes)) {}

  static constexpr int lanes = Eigen::internal::packet_traits<double>::size;
  Eigen::ArrayXd predictors;
  Eigen::ArrayXd means = predictors;
  Eigen::ArrayXd weights = predictors;
};

struct Logistic : Scratch {
  using Scratch::Scratch;

  /// The first step is Newton's from zero, which needs no exponential.
  void guess(const Responses& /*y*/) {
    means.setConstant(0.5);
    weights.setConstant(0.25);
  }

  void evaluate() {
    means = (1 + (-predictors).exp()).inverse();
    weights = means * (1 - means);
  }

  double log_likelihood(const Responses& y) {
    weights = means.log();
    return (weights.head(y.size()) - (1 - y) * predictors.head(y.size())).sum();
  }
};

struct Poisson : Scratch {
  explicit Poisson(int rows) : Scratch(rows) {
    for (int count = 0; count < tabled; ++count) tables_[count] = facts_of(count);
  }

  /// As in `glm`, the first step starts from each row's own count. From zero it would overshoot.
  void guess(const Responses& y) {
    for (Eigen::Index i = 0; i < y.size(); ++i) {
      weights[i] = y[i] + 0.5;
      means[i] = facts(y[i]).first_mean;
    }
  }

  void evaluate() { weights = means = predictors.exp(); }

  double log_likelihood(const Responses& y) {
    double sum = 0;
    for (Eigen::Index i = 0; i < y.size(); ++i) sum += y[i] * predictors[i] - means[i] - facts(y[i]).log_factorial;
    return sum;
  }

 private:
  struct Facts {
    /// That of the exponential's tangent at log(count + 1/2), where the predictor is zero.
    double first_mean;
    double log_factorial;
  };

  static Facts facts_of(double count) {
    int sign = 0;
    return {(count + 0.5) * (1 - std::log(count + 0.5)), lgamma_r(count + 1, &sign)};
  }
  [[nodiscard]] Facts facts(double count) const {
    return count < tabled ? tables_[static_cast<int>(count)] : facts_of(count);
  }

  static constexpr int tabled = 64;
  std::array<Facts, tabled> tables_{};
};

/// Stops within about 1e-7 standard errors of the mode, as manybayes does, with the curvature there.
/// It takes whole steps, which do for these rows, and so needs the objective only at the end.
template <class Likelihood, int D>
void fit(const Batch& rows, const Fits& out) {
  for_each_model(rows.models, [&] {
    return [=, own = Likelihood(rows.rows)](std::int64_t model) mutable {
      const Eigen::Map<const Columns<D>> x(rows.x + model * rows.rows * D, D, rows.rows);
      const Responses y(rows.y + model * rows.rows, rows.rows);
      Vector<D> mode = Vector<D>::Zero();
      Eigen::LLT<Square<D>> cholesky;
      own.guess(y);
      for (bool guessed = true;; guessed = false) {
        Square<D> precision = Square<D>::Identity();
        Vector<D> descent = -mode;
        for (int i = 0; i < rows.rows; ++i) {
          add_outer_product<D>(Vector<D>(x.col(i) * own.weights[i]), x.col(i), precision);
          descent += x.col(i) * (y[i] - own.means[i]);
        }
        Vector<D> step = descent;
        cholesky.compute(precision).solveInPlace(step);
        if (!guessed && !(step.dot(descent) >= 1e-14)) break;
        mode += step;
        own.predictors.head(rows.rows).matrix().noalias() = x.transpose().lazyProduct(mode);
        own.evaluate();
      }
      Vector<D>::Map(out.mean + model * D) = mode;
      store_fit(cholesky.matrixLLT().data(), D, 0, mode.squaredNorm() - 2 * own.log_likelihood(y), model, out);
    };
  });
}

}  // namespace

void fit_logistic(const Batch& rows, const Fits& out) {
  with_fixed_size<3, 8>(rows.features, [&](auto size) { fit<Logistic, size>(rows, out); });
}

void fit_poisson(const Batch& rows, const Fits& out) {
  with_fixed_size<3, 8>(rows.features, [&](auto size) { fit<Poisson, size>(rows, out); });
}

}  // namespace bench::peers
