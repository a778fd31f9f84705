// What the checks of every call's outputs are made of.
#pragma once

#include <cmath>
#include <limits>
#include <string_view>
#include <vector>

#include "host/verify/findings.hpp"
#include "host/verify/gather.hpp"
#include "host/verify/replica.hpp"
#include "host/verify/sample.hpp"
#include "kernels/reference/grouping.hpp"

namespace manybayes::detail::verify {

/// One output: the sampled entries that the tuned backend wrote, and room for the reference's.
class Output {
 public:
  /// Points `view`, which arrives as the caller's array, at that room. It has the caller's element type.
  Output(std::string_view name, kernels::Backend& tuned, const Sample& sample, Array& view)
      : name_(name), actual_(tuned, view, sample.rows) {
    const std::int64_t width = view.shape[1] * view.shape[2];
    room_.resize(sample.rows.size() * width * kernels::size_of(view.element));
    view.data = room_.data();
    view.memory = Memory::host;
    view.shape[0] = std::ssize(sample.rows);
    view.strides = {width, view.shape[2], 1};
    expected_ = view;
  }

  [[nodiscard]] bool given() const { return actual_.given(); }

  [[nodiscard]] Wide expected(std::int64_t entry, int i = 0, int j = 0) const {
    return given() ? number_at(expected_, entry, i, j) : 0;
  }

  /// Between the values of the caller's type.
  [[nodiscard]] Wide spacing_at(Wide value) const {
    if (actual_.source() == Element::float32) return spacing<float>(value);
    return actual_.source() == Element::float64 ? spacing<double>(value) : 0;
  }

  void compare(Finding& finding, Allowance allowance, std::int64_t entry, int i = 0, int j = 0) const {
    if (!given()) return;
    const Wide wanted = expected(entry, i, j);
    allowance.amount += spacing_at(wanted);  // Two close results may round to neighbouring values.
    finding.compare(name_, actual_.row(entry)[i * expected_.shape[2] + j], wanted, allowance);
  }

  void compare_relative(Finding& finding, Wide share, std::int64_t entry, int i = 0) const {
    compare(finding, relative(share, expected(entry, i)), entry, i);
  }

 private:
  template <class T>
  static Wide spacing(Wide value) {
    return std::numeric_limits<T>::epsilon() * std::abs(value) + std::numeric_limits<T>::denorm_min();
  }

  std::string_view name_;
  Gathered actual_;
  std::vector<std::byte> room_;
  Array expected_;
};

/// Calls `check(finding, model, contract, entry)` for each sampled entry.
template <class Check>
std::vector<Finding> check_entries(const Replica& replica, const Sample& sample, Check check) {
  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (const auto& [place, entries] :
       kernels::reference::rows_by_model(Groups::ids(sample.places), std::ssize(sample.places))) {
    const kernels::reference::Model model = replica.model(place);
    const Contract contract(model.triangle, replica.state);
    for (const std::int64_t entry : entries) check(findings[place], model, contract, entry);
  }
  return findings;
}

/// Near the threshold for `unidentified`, either answer is right.
inline bool undecided(const kernels::reference::Model& model, const Contract& contract) {
  return contract.rank() == Rank::borderline && model.dof() > 0;
}

}  // namespace manybayes::detail::verify
