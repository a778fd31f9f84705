// The Student-t, from Boost.Math.
#include "kernels/reference/distributions.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

namespace manybayes::kernels::reference {
namespace {

namespace policies = boost::math::policies;

// One model's data must not throw, so an extreme argument gives an infinity or a NaN.
using Quiet =
    policies::policy<policies::domain_error<policies::ignore_error>, policies::overflow_error<policies::ignore_error>,
                     policies::evaluation_error<policies::ignore_error>>;

constexpr Wide pi = std::numbers::pi_v<Wide>;

// What Stirling's formula leaves out of log Gamma(a). The next term is below 1e-18 from a = 1000.
Wide stirling_remainder(Wide a) { return 1 / (12 * a) - 1 / (360 * a * a * a); }

// From the probabilities inside and outside the interval, of which the smaller is the more exact.
Wide half_width(Wide level, Wide tails, Wide dof) {
  if (dof > 1e7L) {
    // Fisher's expansion about the Normal. The next term is below 1e-13 of the result, even where z is 38.
    const Wide z = std::numbers::sqrt2_v<Wide> *
                   (level < tails ? boost::math::erf_inv(level, Quiet()) : boost::math::erfc_inv(tails, Quiet()));
    const Wide square = z * z;
    return z * (1 + (square + 1) / (4 * dof) + (5 * square * square + 16 * square + 3) / (96 * dof * dof));
  }
  // T^2 / (dof + T^2) has the Beta(1/2, dof/2) distribution.
  Wide complement = 0;
  const Wide share = level < tails ? boost::math::ibeta_inv(0.5L, dof / 2, level, &complement, Quiet())
                                   : boost::math::ibetac_inv(0.5L, dof / 2, tails, &complement, Quiet());
  return std::sqrt(dof * share / complement);
}

}  // namespace

Wide log_gamma_ratio(Wide a, Wide step) {
  const Wide b = a + step;
  if (a < 1000 || b < 1000) return boost::math::lgamma(b, Quiet()) - boost::math::lgamma(a, Quiet());
  return (a - 0.5L) * std::log1p(step / a) + step * (std::log(b) - 1) + stirling_remainder(b) - stirling_remainder(a);
}

Wide student_t_log_density(Wide t, Wide dof) {
  if (std::isinf(dof)) return -(std::log(2 * pi) + t * t) / 2;
  return log_gamma_ratio(dof / 2, 0.5L) - std::log(dof * pi) / 2 - (dof + 1) / 2 * std::log1p(t * t / dof);
}

Wide student_t_half_width(Wide level, Wide dof) { return half_width(level, 1 - level, dof); }

Wide student_t_quantile(Wide below, Wide above, Wide dof) {
  if (below == above) return 0;
  const Wide both = below + above;
  return std::copysign(half_width(std::abs(below - above) / both, 2 * std::min(below, above) / both, dof),
                       below - above);
}

Wide student_t_upper_tail(Wide t, Wide dof) {
  if (t < 0) return 1 - student_t_upper_tail(-t, dof);
  if (dof > 1e25L || !std::isfinite(t)) return std::erfc(t / std::numbers::sqrt2_v<Wide>) / 2;
  const Wide square = t * t;
  if (square < dof) return boost::math::ibetac(0.5L, dof / 2, square / (dof + square), Quiet()) / 2;
  return boost::math::ibeta(dof / 2, 0.5L, dof / (dof + square), Quiet()) / 2;
}

}  // namespace manybayes::kernels::reference
