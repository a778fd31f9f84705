// Repeats the search for a logistic prior from scattered starts, and keeps the best.
#include "host/pooling/restarts.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace manybayes::detail::pooling {
namespace {

constexpr double most_models = 2000;
/// For one evaluation of each search.
constexpr double most_work = 3e6;
/// The host's own algebra costs about as much as this many models.
constexpr double host_models = 30;
constexpr int usual_searches = 12;
/// Once two have found different peaks.
constexpr int most_searches = 32;

// Rival maxima mostly differ in the directions in which the covariance vanishes, so each column of the root gets a
// direction and a size of its own.
Position scattered(const Restarts& restarts, std::mt19937& random) {
  // The standard's distributions differ between libraries.
  const auto up_to = [&](double limit) { return limit * (static_cast<double>(random()) * 0x1p-31 - 1); };
  const Vector sds = restarts.guess.root.diagonal();
  Position start = restarts.guess;
  for (Eigen::Index k = 0; k < sds.size(); ++k) {
    const double size = std::exp(up_to(4));
    for (Eigen::Index j = 0; j < sds.size(); ++j) start.root(j, k) = size * sds[j] * up_to(2);
    start.mean[k] = up_to(1);
  }
  return start;
}

}  // namespace

std::optional<Peak> highest_peak(const Problem& problem, const Restarts& restarts) {
  const double work = restarts.work + host_models * std::pow(static_cast<double>(restarts.guess.mean.size()), 3);
  const double affordable = restarts.models > most_models ? 1 : std::max(most_work / work, 1.0);
  // Of two peaks that differ only by rounding, every backend must keep the first.
  const double margin = negligible_gain(problem);
  std::mt19937 random;  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): results must repeat.
  std::optional<Peak> best;
  int wanted = usual_searches;
  for (int searches = 1; searches <= wanted && searches <= affordable; ++searches) {
    const std::optional<Peak> peak = restarts.search(searches == 1 ? restarts.guess : scattered(restarts, random));
    if (!peak || !std::isfinite(peak->slope.value)) continue;
    const bool alike = best && peak->converged == best->converged;
    const double lead = best ? peak->slope.value - best->slope.value : 0;
    if (alike && peak->converged && std::abs(lead) > margin) wanted = most_searches;
    if (!best || (alike ? lead > margin : peak->converged)) best = peak;
  }
  return best;
}

}  // namespace manybayes::detail::pooling
