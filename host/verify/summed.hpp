// Checking an operation that gives only sums over its models.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "host/verify/findings.hpp"
#include "kernels/reference/columns.hpp"

namespace manybayes::detail::verify {

/// The reference's sums over a sample, each with the sum of what its terms are allowed.
class Summed {
 public:
  explicit Summed(int size) : expected_(size), magnitudes_(size), allowed_(size) {}

  void add(const std::vector<double>& terms) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      expected_[i] += terms[i];
      magnitudes_[i] += std::abs(terms[i]);
    }
  }

  void allow(int place, Wide error) { allowed_[place] += error; }

  /// One finding for each model. No model can be blamed for a wrong sum, so that is the first, as model -1.
  template <class Name>
  [[nodiscard]] std::vector<Finding> compare(const std::vector<double>& actual, std::int64_t models, Name name) const {
    std::vector<Finding> findings(models, Finding(-1));
    for (int i = 0; i < std::ssize(actual) && models > 0; ++i) {
      findings.front().compare(name(i), actual[i], static_cast<double>(expected_[i]), {allowed_[i], magnitudes_[i]});
    }
    return findings;
  }

 private:
  Vector expected_;
  Vector magnitudes_;
  Vector allowed_;
};

inline kernels::reference::Columns magnitudes(const Triangle& triangle) {
  kernels::reference::Columns columns = columns_of(triangle);
  for (Vector& column : columns) {
    for (Wide& entry : column) entry = std::abs(entry);
  }
  return columns;
}

inline Wide length_of(const Vector& vector) { return std::sqrt(kernels::reference::dot(vector, vector)); }

}  // namespace manybayes::detail::verify
