#include "bench/harness/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace bench {

void require_agreement(const Answers& actual, const Answers& expected, double tolerance) {
  const auto same_layout = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.size() == b.second.size();
  };
  if (!std::ranges::equal(actual, expected, same_layout)) {
    throw std::runtime_error("the quantities or their sizes differ");
  }
  for (const auto& [name, values] : actual) {
    const std::vector<double>& wanted = expected.at(name);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double error = std::abs(values[i] - wanted[i]) / std::max(1.0, std::abs(wanted[i]));
      if (std::isnan(error) || error > tolerance) {
        throw std::runtime_error(fmt::format("{}[{}] is {}, against {}", name, i, values[i], wanted[i]));
      }
    }
  }
}

}  // namespace bench
