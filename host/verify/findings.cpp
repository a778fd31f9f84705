// Compares values with their allowances, and keeps the worst.
#include "host/verify/findings.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

namespace manybayes::detail::verify {
namespace {

using kernels::reference::infinity;

constexpr std::size_t listed_failures = 1000;

Wide distance(Wide actual, Wide expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected) : infinity;
}

}  // namespace

void Finding::compare(std::string_view quantity, Wide actual, Wide expected, const Allowance& allowance) {
  // An allowance that was derived from a result that is not finite means nothing.
  const bool finite = std::isfinite(expected) && !std::isnan(allowance.amount);
  const Wide amount = finite ? allowance.amount : 0;
  const Wide unit = finite && allowance.unit > 0 ? allowance.unit : 1;

  const Wide error = distance(actual, expected);
  Wide share = 0;
  if (error > 0) share = std::isfinite(error) && amount > 0 ? error / amount : infinity;
  if (static_cast<double>(share) <= share_) return;
  quantity_ = quantity;
  error_ = static_cast<double>(error / unit);
  allowed_ = static_cast<double>(amount / unit);
  share_ = static_cast<double>(share);
}

void Finding::compare_output(std::string_view name, const Array& output, Wide expected, Allowance allowance,
                             std::int64_t i, std::int64_t j, std::int64_t k) {
  const auto compare_real = [&]<class T>(T actual) {
    expected = static_cast<T>(expected);
    // Two close results may round to neighbouring values.
    allowance.amount += std::numeric_limits<T>::epsilon() * std::abs(expected) + std::numeric_limits<T>::denorm_min();
    compare(name, actual, expected, allowance);
  };
  if (output.element == Element::float64) return compare_real(kernels::at<double>(output, i, j, k));
  if (output.element == Element::float32) return compare_real(kernels::at<float>(output, i, j, k));
  if (output.element == Element::status)
    return compare(name, static_cast<int>(kernels::at<Status>(output, i)), expected, allowance);
  if (output.element == Element::int32) expected = std::min<Wide>(expected, INT32_MAX);  // A count saturates.
  if (output.given()) compare(name, kernels::index_at(output, i), expected, allowance);
}

Discrepancy Finding::discrepancy(std::string_view call) const {
  return {std::string(call), std::string(quantity_), model_, error_, allowed_};
}

void Ledger::record(std::string_view call, std::span<const Finding> findings) {
  const std::lock_guard lock(mutex_);
  ++report_.calls;
  report_.models += std::ssize(findings);
  for (const Finding& finding : findings) {
    if (finding.share() > worst_share_) {
      worst_share_ = finding.share();
      report_.worst = finding.discrepancy(call);
    }
    if (!finding.failed()) continue;
    ++report_.failed_models;
    if (report_.failures.size() < listed_failures) report_.failures.push_back(finding.discrepancy(call));
  }
}

Verification Ledger::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

}  // namespace manybayes::detail::verify
