// What the checks of sampling and of choosing share.
#pragma once

#include <cmath>
#include <initializer_list>
#include <limits>
#include <list>

#include "host/verify/findings.hpp"
#include "host/verify/gather.hpp"
#include "host/verify/replica.hpp"
#include "kernels/reference/draws.hpp"

namespace manybayes::detail::verify {

/// Points some of a call's arrays at copies on the host, which last as long as this does.
class Downloads {
 public:
  Downloads(kernels::Backend& backend, std::initializer_list<Array*> arrays) {
    for (Array* array : arrays) *array = copies_.emplace_back(backend, *array).array();
  }

 private:
  std::list<HostArray> copies_;
};

/// One model of a replica, with what the contract allows its draws.
class DrawnReplica : public kernels::reference::Drawer {
 public:
  DrawnReplica(const Replica& replica, std::int64_t place)
      : Drawer(replica.ids[place], replica.model(place), replica.state),
        contract_(model().triangle, replica.state),
        typical_length_(std::sqrt(Wide(model().triangle.features())) / model().triangle.smallest_singular_value()) {}

  [[nodiscard]] Wide base() const { return contract_.base(); }

  /// Near the threshold for `unidentified`, either answer is right.
  [[nodiscard]] bool undecided() const { return contract_.rank() == Rank::borderline && model().dof() > 0; }

  /// For coefficient j of m + spread U^-1 e.
  [[nodiscard]] Allowance for_coefficient(int j, Wide spread) const {
    return scaled(spread, 1 / contract_.column_norms()[j]);
  }

  /// For x' times that.
  [[nodiscard]] Allowance for_product(const Array& x, std::int64_t row, Wide spread) const {
    Wide squares = 0;
    for (std::int64_t j = 0; j < x.shape[1]; ++j) {
      const Wide entry = kernels::real_at(x, row, j) / contract_.column_norms()[j];
      squares += entry * entry;
    }
    return scaled(spread, std::sqrt(squares));
  }

 private:
  // The allowance for D m, and that for a solve with the noise.
  [[nodiscard]] Allowance scaled(Wide spread, Wide factor) const {
    if (!identified()) return exactly;
    const Allowance mean = contract_.scaled_mean();
    const Wide length = spread * typical_length_;
    return {factor * (mean.amount + contract_.leverage() * length), factor * (mean.unit + length)};
  }

  Contract contract_;
  Wide typical_length_;  // Of D U^-1 e.
};

/// Compares an element of an output, unless that was left out, with what `expected` is in its type.
inline void compare_element(Finding& finding, std::string_view name, const Array& output, Wide expected,
                            Allowance allowance, std::int64_t i, std::int64_t j = 0, std::int64_t k = 0) {
  if (!output.given()) return;
  const auto round = [&]<class Limits>(Limits) {
    expected = static_cast<decltype(Limits::max())>(expected);
    allowance.amount += Limits::epsilon() * std::abs(expected) + Limits::denorm_min();
  };
  if (output.element == Element::float32) round(std::numeric_limits<float>());
  if (output.element == Element::float64) round(std::numeric_limits<double>());
  finding.compare(name, number_at(output, i, j, k), expected, allowance);
}

inline void compare_status(Finding& finding, const Array& output, Status expected, std::int64_t i) {
  compare_element(finding, "status", output, static_cast<int>(expected), exactly, i);
}

}  // namespace manybayes::detail::verify
