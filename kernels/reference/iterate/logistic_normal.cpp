// Averages the sigmoid over a Normal, by quadrature or by draws.
#include "kernels/reference/iterate/logistic_normal.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <numbers>
#include <utility>

namespace manybayes::kernels::reference {
namespace {

struct Node {
  Wide logit;
  Wide from_mean;
  Wide log_weight;
};

// The nodes' mean is not above 0, so the sums are of the rarer outcome.
Chance average(Wide mean, const std::vector<Node>& nodes) {
  Wide largest = -infinity;
  for (const Node& node : nodes) largest = std::max(largest, node.log_weight + log_sigmoid(node.logit));

  const Wide at_mean = sigmoid(mean);
  Wide scaled = 0;
  Wide excess = 0;
  Wide squares = 0;
  Wide aleatoric = 0;
  for (const Node& node : nodes) {
    const Wide weight = std::exp(node.log_weight);
    const Wide p = sigmoid(node.logit);
    const Wide q = sigmoid(-node.logit);
    const Wide difference = std::abs(node.from_mean) < 1 ? at_mean * q * std::expm1(node.from_mean) : p - at_mean;
    scaled += std::exp(node.log_weight + log_sigmoid(node.logit) - largest);
    excess += weight * difference;
    squares += weight * difference * difference;
    aleatoric += weight * p * q;
  }
  const Wide log_of_one = largest + std::log(scaled);
  const Wide of_one = std::exp(log_of_one);
  return {of_one, 1 - of_one, std::max<Wide>(squares - excess * excess, 0), aleatoric, log_of_one, std::log1p(-of_one)};
}

Chance mirrored_if(bool mirror, Chance chance) {
  if (mirror) {
    std::swap(chance.of_one, chance.of_zero);
    std::swap(chance.log_of_one, chance.log_of_zero);
  }
  return chance;
}

// Gauss-Legendre panels in z = (logit - mean) / sd, for a mean that is not above 0. They cover each place where 1, p or
// p^2 can put the mass, and narrow toward the sigmoid's bend. They are laid out from that bend if it matters, and
// else from p's mass, so that a huge z does not round them together.
std::vector<Node> normal_nodes(Wide mean, Wide sd) {
  constexpr Wide reach = 9;
  constexpr Wide beyond_a_double = 40;
  const Wide bend = -mean / sd;
  const bool from_bend = bend <= sd + std::min(sd, beyond_a_double) + reach;
  const Wide origin = from_bend ? bend : sd;

  Vector edges;
  for (const Wide power : {0, 1, 2}) {
    const Wide centre = 3 * std::round((std::min(power * sd, bend) - origin) / 3);
    for (int i = -4; i <= 4; ++i) edges.push_back(centre + 3 * i);
  }
  for (int doubling = 0; from_bend && std::ldexp(3 / sd, doubling) < 3; ++doubling) {
    edges.insert(edges.end(), {std::ldexp(3 / sd, doubling), -std::ldexp(3 / sd, doubling)});
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());

  using Rule = boost::math::quadrature::gauss<Wide, 20>;
  std::vector<Node> nodes;
  for (std::size_t panel = 1; panel < edges.size(); ++panel) {
    const Wide half = (edges[panel] - edges[panel - 1]) / 2;
    for (std::size_t i = 0; i < Rule::abscissa().size(); ++i) {
      const Wide log_width = std::log(half * Rule::weights()[i] / std::sqrt(2 * std::numbers::pi_v<Wide>));
      for (const Wide side : {-1, 1}) {
        const Wide place = edges[panel - 1] + half * (1 + side * Rule::abscissa()[i]);
        const Wide z = origin + place;
        nodes.push_back({from_bend ? sd * place : mean + sd * z, sd * z, log_width - z * z / 2});
      }
    }
  }
  return nodes;
}

}  // namespace

Wide sigmoid(Wide logit) { return 1 / (1 + std::exp(-logit)); }

Wide log_sigmoid(Wide logit) { return std::min<Wide>(logit, 0) - std::log1p(std::exp(-std::abs(logit))); }

Chance averaged_chance(Wide mean, Wide sd) {
  if (sd == 0) return sampled_chance(mean, 0, {0});
  return mirrored_if(mean > 0, average(-std::abs(mean), normal_nodes(-std::abs(mean), sd)));
}

Chance sampled_chance(Wide mean, Wide sd, const Vector& normals) {
  const Wide sign = mean > 0 ? -1 : 1;
  const Wide log_weight = -std::log(static_cast<Wide>(normals.size()));
  std::vector<Node> nodes;
  for (const Wide z : normals) nodes.push_back({sign * (mean + sd * z), sign * sd * z, log_weight});
  return mirrored_if(mean > 0, average(sign * mean, nodes));
}

}  // namespace manybayes::kernels::reference
