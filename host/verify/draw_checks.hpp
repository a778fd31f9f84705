// What the checks of sampling and of choosing share.
#pragma once

#include <cmath>

#include "host/verify/replica.hpp"
#include "kernels/reference/draws.hpp"

namespace manybayes::detail::verify {

/// One model's draws, with what the contract allows them.
class DrawnSubject : public kernels::reference::Drawer {
 public:
  DrawnSubject(const Subject& own, std::int64_t id, Element state)
      : Drawer(id, own.model, state),
        subject(own),
        typical_length_(std::sqrt(Wide(own.model.triangle.features())) / own.model.triangle.smallest_singular_value()) {
  }

  /// For coefficient j of m + spread U^-1 e.
  [[nodiscard]] Allowance for_coefficient(int j, Wide spread) const {
    return scaled(spread, 1 / subject.contract.column_norms()[j]);
  }

  /// For x' times that.
  [[nodiscard]] Allowance for_product(const Array& x, std::int64_t row, Wide spread) const {
    return scaled(spread, subject.contract.scaled_length(x, row));
  }

  const Subject subject;

 private:
  // The allowance for D m, and that for a solve with the noise.
  [[nodiscard]] Allowance scaled(Wide spread, Wide factor) const {
    if (!identified()) return exactly;
    const Allowance mean = subject.contract.scaled_mean();
    const Wide length = spread * typical_length_;
    return Allowance{mean.amount + subject.contract.leverage() * length, mean.unit + length}.times(factor);
  }

  Wide typical_length_;  // Of D U^-1 e.
};

}  // namespace manybayes::detail::verify
