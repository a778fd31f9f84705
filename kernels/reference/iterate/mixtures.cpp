// Averages a distribution over a Normal predictor, by Gauss's rule on panels that grow away from where it changes.
#include "kernels/reference/iterate/mixtures.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

#include "kernels/reference/distributions.hpp"
#include "kernels/reference/iterate/likelihoods.hpp"

namespace manybayes::kernels::reference {
namespace {

namespace policies = boost::math::policies;
using InFloat64 = policies::policy<policies::promote_double<false>, policies::evaluation_error<policies::ignore_error>,
                                   policies::overflow_error<policies::ignore_error>>;

constexpr Wide noise_dof = 4;

Wide noise_scale(const Mixture& mixture) { return mixture.likelihood.dispersion / std::sqrt(mixture.weight); }

// Calls `visit(t, log of its weight)` for predictors that resolve both the Normal and the likelihood of y.
template <class Visit>
void for_each_predictor(const Mixture& mixture, Wide y, Wide reach, Visit visit) {
  if (mixture.s == 0) return visit(mixture.m, 0);
  const Wide own = mixture.counts() ? std::log((y + 1) / mixture.weight) : y;
  const Wide width = mixture.counts() ? std::min<Wide>(1, std::sqrt(1 / (y + 1) + mixture.likelihood.dispersion))
                                      : noise_scale(mixture);
  const Wide centre = (own - mixture.m) / mixture.s;
  const Wide low = std::min<Wide>(-9, std::max(centre - 9, -reach));
  const Wide high = std::max<Wide>(9, std::min(centre + 9, reach));
  using Rule = boost::math::quadrature::gauss<double, 10>;
  for (Wide z = low; z < high;) {
    const Wide half = std::min<Wide>(1, std::max({width / mixture.s / 2, std::abs(z - centre) / 5, 1e-12L}));
    for (std::size_t k = 0; k < Rule::abscissa().size(); ++k) {
      for (const Wide node : {z + half * (1 - Rule::abscissa()[k]), z + half * (1 + Rule::abscissa()[k])}) {
        visit(mixture.m + mixture.s * node,
              std::log(half * Rule::weights()[k] / std::sqrt(2 * std::numbers::pi)) - node * node / 2);
      }
    }
    z += 2 * half;
  }
}

template <class Given>
Wide average(const Mixture& mixture, Wide y, Given given) {
  Wide sum = 0;
  for_each_predictor(mixture, y, mixture.counts() ? 0 : 45,
                     [&](Wide t, Wide log_weight) { sum += std::exp(log_weight) * given(t); });
  return sum;
}

// P(Gamma(n) < x) or its complement, by Temme's expansion, where Boost's series would take millions of terms.
Wide large_gamma_tail(Wide n, Wide x, bool below) {
  const Wide gap = (x - n) / n;
  const bool close = std::abs(gap) < 1e-4L;
  const Wide eta =
      close ? gap * (1 - gap * (1.0L / 3 - gap * 7 / 36)) : std::copysign(std::sqrt(2 * (gap - std::log1p(gap))), gap);
  const Wide skew = (close ? eta / 12 - 1.0L / 3 : 1 / gap - 1 / eta) * std::exp(-n * eta * eta / 2) /
                    std::sqrt(2 * std::numbers::pi * n);
  return std::erfc((below ? -eta : eta) * std::sqrt(n / 2)) / 2 + (below ? -skew : skew);
}

// P(Y > k) or its complement, for a count with this mean. `size` is infinite for Poisson.
Wide count_tail(Wide k, Wide mean, Wide size, bool upper) {
  if (k < 0 || !fits_a_double(mean)) return upper ? 1 : 0;
  const auto n = static_cast<double>(k + 1);
  const Wide lead = std::log(mean / (k + 1));
  if (std::abs(lead) > 14 * std::sqrt(1 / (k + 1) + 1 / size) + 90 / (lead < 0 ? k + 1 : size)) {
    return (lead > 0) == upper ? 1 : 0;
  }
  if (std::isinf(size)) {
    if (n > 1e5) return large_gamma_tail(k + 1, mean, upper);
    const auto x = static_cast<double>(mean);
    return upper ? boost::math::gamma_p(n, x, InFloat64()) : boost::math::gamma_q(n, x, InFloat64());
  }
  const bool mirrored = mean > size;
  const auto x = static_cast<double>((mirrored ? size : mean) / (mean + size));
  const double a = mirrored ? static_cast<double>(size) : n;
  const double b = mirrored ? n : static_cast<double>(size);
  return upper != mirrored ? boost::math::ibeta(a, b, x, InFloat64()) : boost::math::ibetac(a, b, x, InFloat64());
}

Wide size_of_counts(const Mixture& mixture) { return 1 / Wide{mixture.likelihood.dispersion}; }

Wide mixture_tail(const Mixture& mixture, Wide y, bool upper) {
  if (std::isnan(y)) return undefined;
  if (std::isinf(y) || (mixture.counts() && (y < 0 || mixture.weight == 0))) return (y < 0) == upper ? 1 : 0;
  return average(mixture, y, [&](Wide t) {
    if (mixture.counts())
      return count_tail(std::floor(y), mixture.weight * std::exp(t), size_of_counts(mixture), upper);
    return student_t_upper_tail((upper ? y - t : t - y) / noise_scale(mixture), noise_dof);
  });
}

}  // namespace

Wide Mixture::mean() const { return counts() ? weight * std::exp(m + s * s / 2) : m; }

Wide Mixture::epistemic_variance() const { return counts() ? mean() * mean() * std::expm1(s * s) : s * s; }

Wide Mixture::aleatoric_variance() const {
  if (!counts()) return noise_scale(*this) * noise_scale(*this) * noise_dof / (noise_dof - 2);
  return mean() + (likelihood.dispersion > 0 ? likelihood.dispersion * (mean() * mean() + epistemic_variance()) : 0);
}

Wide Mixture::log_density(Wide y) const {
  if (!likelihood.allows(static_cast<double>(y))) return undefined;
  if (weight == 0 || std::isinf(y)) return counts() && y == 0 ? 0 : -infinity;
  Vector logs;
  for_each_predictor(*this, y, counts() ? 2000 : 45, [&](Wide t, Wide log_weight) {
    logs.push_back(log_weight + expected_terms(likelihood, y, weight, t, 0).value);
  });
  const Wide top = std::ranges::max(logs);
  Wide sum = 0;
  for (const Wide one : logs) sum += std::exp(one - top);
  return top + std::log(sum);
}

Wide Mixture::above(Wide y) const { return mixture_tail(*this, y, true); }
Wide Mixture::not_above(Wide y) const { return mixture_tail(*this, y, false); }

Wide Mixture::quantile(Wide under, Wide over) const {
  const Wide chance = std::min(under, over) / (under + over);
  if (counts()) {
    const auto reaches = [&](Wide k) { return under < over ? not_above(k) >= chance : above(k) <= chance; };
    Wide low = -1;
    Wide high = 0;
    while (!reaches(high)) {
      if (high >= 1e300L) return infinity;
      low = high;
      high = std::min(high * high + 1, 1e300L);
    }
    while (high - low > std::max<Wide>(1, 1e-10L * high)) {
      const Wide middle = std::floor(high > 4 * low + 8 ? std::sqrt((low + 2) * high) : (low + high) / 2);
      (reaches(middle) ? high : low) = middle;
    }
    return high;
  }
  if (under == over || weight == 0) return under == over ? m : under < over ? -infinity : infinity;
  // Newton's method rises to the distance from below, as the tail is convex there.
  const Mixture centred{likelihood, 0, s, weight};
  Wide distance = std::max(noise_scale(*this) * student_t_quantile(1 - chance, chance, noise_dof),
                           s * student_t_quantile(1 - chance, chance, infinity));
  for (int step = 0; step < 200 && s > 0; ++step) {
    const Wide move = (centred.above(distance) - chance) / std::exp(centred.log_density(distance));
    distance += move;
    if (std::abs(move) < 1e-7L * distance) break;
  }
  return under < over ? m - distance : m + distance;
}

Wide Mixture::overshoot(Wide q) const {
  if (weight == 0) return counts() ? 0 : infinity;
  if (!counts()) {
    const Wide scale = noise_scale(*this);
    return scale * average(*this, q, [&](Wide predictor) {
             const Wide t = (q > m ? q - predictor : predictor - q) / scale;
             return (noise_dof + t * t) / (noise_dof - 1) * std::exp(student_t_log_density(t, noise_dof)) -
                    t * student_t_upper_tail(t, noise_dof);
           });
  }
  // From the shortfall, which is bounded, however wide the predictor is.
  const Wide size = size_of_counts(*this);
  return std::min<Wide>(mean() - q, 0) + average(*this, q, [&](Wide t) {
           const Wide mu = weight * std::exp(std::min<Wide>(t, 700));
           return q * count_tail(q, mu, size, false) - mu * count_tail(q - 1, mu * (1 + 1 / size), size + 1, false);
         });
}

}  // namespace manybayes::kernels::reference
