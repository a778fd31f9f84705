// What every backend does with a population of linear models: sum the terms that the search for it needs, and condition
// a model on it. docs/contributing/methods.md gives the model.
//
// Both work in columns in which the population is standard. A model with n rows and the triangle R has
//
//     R * columns = | A e |      with coefficients v ~ N(t b'x, k tau I),      k = tau^(gamma - 1),
//                   | 0 r |      and a noise variance tau ~ InverseGamma(a, a).
//
// t is the coefficient vector of the intercept, so u = A t is its column and x = A'u / u'u holds the columns' means.
// The population's own mean, which is 0 here, and b are uncertain: their errors are `mean_error` f and `joint_error` f
// + `trend_error` f', for standard normal f and f'. So a model's prior mean has the error D f + t c f'', with
//
//     D = mean_error + t x' joint_error      c = |x' trend_error|      E = e e' + A D D'A' + c^2 u u'
//
// where e has lost u b'x. At a given tau, with M = I + k A A',
//
//     q = r^2 + tr(M^-1 E)        edf = tr(I - M^-1)      B = a + max(n - (1 - gamma) edf, 0) / 2
//     rss = r^2 + tr(M^-2 E)      h = log B - digamma(B)  f = edf - (1 - gamma) h tr(M^-1 - M^-2)
//
//     next(tau) = (2 a + gamma q + (1 - gamma) rss + excess tau) / (2 a + n - (1 - gamma) f + excess)
//     evidence  = -log|M| / 2 - n log(tau) / 2 - q / (2 tau) + a (1 - 1 / tau - log tau) + S(B) - S(a)
//
// Here S(x) = lgamma(x) - x log x + x, excess = max((1 - gamma) f - n, 0), and h is 0 where B is a. The model's tau is
// the fixed point of `next`, as `NoiseSearch` finds it. An infinite a gives the limits, in which tau is 1.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/interface/record.hpp"

namespace manybayes::kernels {

class Batch;

enum class PoolTerm : std::uint8_t {
  inverse_shape,   ///< 1 / a
  power,           ///< gamma
  spread,          ///< A factor of k. It is 1, or 0 for a pass that only measures the design.
  has_errors,      ///< If 0, E is only e e'.
  each_once,       ///< If 1, `precision` and the two sums after it weigh a model by 1 / u'u, or by 1 / n without a u.
  residual_floor,  ///< r^2 is raised to this times the rows that exceed the model's rank.
  tolerance,       ///< Of `NoiseSearch`.
  intercept,       ///< The feature that is 1, or -1.
  row_spread,      ///< The variance that k tau = 1 gives to a typical row. If it is 0, the sums for new keys are too.
  row_doubt,       ///< The variance that the population's own error gives to that row.
  balance,         ///< Conditioning adds t * balance * sqrt(tau) to the prior mean.
  spare_rows,      ///< The sum of `PoolSum::spare_rows` over all the models.
  idle_noise       ///< An idle feature's column of A is taken for zero if its square is below n times this.
};

/// Names the parts of a population's numbers. `Number` is `double` or `const double`. Matrices are row-major.
template <class Number>
struct PopulationView {
  Number* numbers = nullptr;
  int features = 0;

  static constexpr int terms = static_cast<int>(PoolTerm::idle_noise) + 1;
  static constexpr int size(int features) {
    return terms + triangle_size(features + 1) + 2 * (features + 1) + 3 * features * (features + 1);
  }

  constexpr Number& operator[](PoolTerm term) const { return numbers[static_cast<int>(term)]; }
  /// Upper triangular, and packed as a model's triangle is.
  [[nodiscard]] constexpr Number* columns() const { return numbers + terms; }
  /// A model is *far* if the root mean square of some column's distance from its centre, times its nearness, is above
  /// 1. The mean is weighted by the intercept's squares. Without an intercept it is over n, and the centres are 0.
  [[nodiscard]] constexpr Number* centres() const { return columns() + triangle_size(features + 1); }
  [[nodiscard]] constexpr Number* nearnesses() const { return centres() + features + 1; }
  /// Positive for a feature that is *idle*: the population's rows never varied it.
  [[nodiscard]] constexpr Number* idle_pivots() const { return nearnesses() + features + 1; }
  /// t and b.
  [[nodiscard]] constexpr Number* intercept() const { return idle_pivots() + features; }
  [[nodiscard]] constexpr Number* trend() const { return intercept() + features; }
  [[nodiscard]] constexpr Number* mean_error() const { return trend() + features; }
  [[nodiscard]] constexpr Number* joint_error() const { return mean_error() + features * features; }
  [[nodiscard]] constexpr Number* trend_error() const { return joint_error() + features * features; }
};

using PopulationIn = PopulationView<const double>;

/// The search for x = log(tau) starts at log((2 a + q) / (2 a + n)), with the q of tau = 1. It ends once the gap
/// log(next) - x is within the tolerance. Each step is the gap over the rate at which the last step closed it, and the
/// first is the gap itself.
struct NoiseSearch {
  static constexpr int most_steps = 24;
  static constexpr double slowest_rate = 1.0 / 16;
  static constexpr double fastest_rate = 2;
  /// How far a step may go beyond the gap. More could jump to another fixed point.
  static constexpr double longest_leap = 1;
};

/// Before anything else a model's rank is made plain. In each row in turn, a pivot of up to this share of its column's
/// length is rounding. Then the rest of that row is rotated into the later rows, but for features' entries as small.
constexpr double rounded_pivot(Element state) { return state == Element::float64 ? 1e-12 : 1e-6; }

struct PoolQuestion {
  /// A `PopulationView`'s numbers.
  std::vector<double> numbers;
  /// The models to sum over, in host memory. Null means all.
  const std::vector<std::int64_t>* ids = nullptr;

  [[nodiscard]] std::int64_t entries(std::int64_t models) const { return ids != nullptr ? std::ssize(*ids) : models; }
  [[nodiscard]] std::int64_t model_of(std::int64_t entry) const { return ids != nullptr ? (*ids)[entry] : entry; }
};

/// The scalar sums. Models that are far, or have no rows, add nothing to any sum.
enum class PoolSum : std::uint8_t {
  models,
  rows,
  log_weights,
  evidence,
  // Its derivatives in the logarithm of the noise's unit with k tau held, in a, and in gamma.
  by_log_noise,
  by_shape,
  by_power,
  noise_information,  ///< a (B - a) / B
  log_noise,          ///< x
  log_noise_squared,
  spare_rows,  ///< max(n - edf, 0)
  noise,       ///< tau
  spread,      ///< k tau
  miss,        ///< u'M^-1 e
  chance,      ///< tau u'M^-1 u
  lift,        ///< sqrt(tau) u'M^-1 u
  // For new keys, with s = k tau row_spread, total = s + tau + row_doubt, and w = (gamma s + tau) / total.
  log_total,  ///< log(total) + w (log B - digamma(B))
  plain_log_total,
  log_total_squared,
  log_total_doubt,  ///< w^2 (1 / B + 1 / (2 B^2))
  signal_share      ///< 1 - tau / total
};

/// The sums of vectors, with g = A'M^-1 e.
enum class PoolVector : std::uint8_t {
  by_mean,   ///< g / tau
  by_trend,  ///< x t'g / tau
  shift,     ///< k g, by which a model's mean leaves the prior's
  response   ///< sqrt(tau) (t - k A'M^-1 u), by which it follows the balance
};

/// The sums of matrices, with P = A'M^-1 A. All are symmetric but the last.
enum class PoolMatrix : std::uint8_t {
  scores,           ///< k A'M^-1 (E / tau + (1 - gamma) h I) M^-1 A
  information,      ///< k P. Half of `scores` less this is the gradient in the covariance of v.
  precision,        ///< P / tau
  trend_precision,  ///< t'P t x x' / tau
  joint_precision   ///< P t x' / tau
};

/// The sums are added in an order that depends only on the number of models and of features.
struct PoolAnswer {
  static constexpr int scalars = static_cast<int>(PoolSum::signal_share) + 1;
  static constexpr int start(PoolVector vector, int features) { return scalars + static_cast<int>(vector) * features; }
  /// Symmetric matrices are packed upper triangles, and the last is row-major.
  static constexpr int start(PoolMatrix matrix, int features) {
    return start(PoolVector::response, features) + features + static_cast<int>(matrix) * triangle_size(features);
  }
  static constexpr int size(int features) { return start(PoolMatrix::joint_precision, features) + features * features; }

  std::vector<double> sums;

  double operator[](PoolSum sum) const { return sums[static_cast<int>(sum)]; }
};

/// Gives models the posteriors that a population gives their summaries. With K = I - k P, and the prior mean
/// m = t (b'x + d) for d = balance sqrt(tau), v is Student-t with
///
///     mean = m + k A'M^-1 (e - u d)        scale = k tau K + K (D D' + (c^2 + d^2) t t') K
///     dof  = 2 (B - a) + 1 / (1 / (2 a) + 1 / max(spare_rows less the model's own, 0.1) + 1 / most_dof)
///
/// and the noise has the squared scale tau. The model's triangle and `extra_dof` are set to say that, and its
/// `log_weights` so that its evidence is the one above, in the caller's units. An idle feature whose column was taken
/// for zero gets the pivot `idle_pivot`.
///
/// A far model has no b, no d and no spare rows of its own. It is also tried with gamma = 0 and the `FarSpread` as
/// `spread`, and takes that if its evidence is higher by over 7. Then, with k held, log tau is raised toward that under
/// the population, by the share max(1 - 2 (B - a), 0) of the way: without a spare row, nothing shows it to be quiet.
///
/// The models have been conditioned on their priors, whose noise is an `inner_scale`. One stays as it is if it has no
/// rows, if its new triangle would be out of the state's range, or if e'e is above `most_squares` times tau.
struct Shrinking {
  static constexpr double most_dof = 1e4;
  /// Beyond this the rounding of e is more than a hundredth of the noise, as with a feature of 1e30.
  static constexpr double most_squares = 1e27;

  /// On the same backend. Model i has its model i as its summary.
  const Batch* summaries = nullptr;
  std::vector<double> population;
  /// Of the population's `columns`, packed likewise.
  std::vector<double> inverse;
  /// In host memory. Null means all.
  const std::vector<std::int64_t>* ids = nullptr;

  [[nodiscard]] std::int64_t entries(std::int64_t models) const { return ids != nullptr ? std::ssize(*ids) : models; }
  [[nodiscard]] std::int64_t model_of(std::int64_t entry) const { return ids != nullptr ? (*ids)[entry] : entry; }
};

/// Nearly flat, however far away the model is: `least + reach * features * e'e / tr(A'A)`.
struct FarSpread {
  static constexpr double least = 1e6;
  static constexpr double reach = 100;
};

/// The pivot of an idle feature: the population's, but high enough beside the rest of its column to stay identified.
constexpr double idle_pivot(double of_population, double column_length, Element state) {
  return std::max(of_population, 100 * limits_of(state).smallest_singular_value * column_length);
}

/// How many consecutive entries to sum before the partial sums, of `bytes` each, are added up: at least `fewest`, and
/// enough that there are no more than `most_sums` and that they fit in 256 MiB.
constexpr std::int64_t entries_per_sum(std::int64_t entries, std::int64_t fewest, std::int64_t most_sums,
                                       std::int64_t bytes) {
  const std::int64_t sums = std::clamp<std::int64_t>((std::int64_t{256} << 20) / bytes, 1, most_sums);
  return std::max(fewest, (entries + sums - 1) / sums);
}

}  // namespace manybayes::kernels
