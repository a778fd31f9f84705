// What verification has found, for one model and for a whole context.
#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>

#include "host/verify/contract.hpp"
#include "manybayes/verification.hpp"

namespace manybayes::detail::verify {

/// The worst result of one model in one call.
class Finding {
 public:
  explicit Finding(std::int64_t model) : model_(model) {}

  /// An infinity or a NaN matches only its like.
  /// `quantity` must outlive this object.
  void compare(std::string_view quantity, Wide actual, Wide expected, const Allowance& allowance);

  /// Compares an element of an output on the host, unless that was left out, with what `expected` is in its type.
  void compare_output(std::string_view name, const Array& output, Wide expected, Allowance allowance, std::int64_t i,
                      std::int64_t j = 0, std::int64_t k = 0);
  void compare_status(const Array& output, Status expected, std::int64_t i) {
    compare_output("status", output, static_cast<int>(expected), exactly, i);
  }

  [[nodiscard]] bool failed() const { return share_ > 1; }
  /// The error over its allowance.
  [[nodiscard]] double share() const { return share_; }
  [[nodiscard]] Discrepancy discrepancy(std::string_view call) const;

 private:
  std::int64_t model_;
  std::string_view quantity_;
  double error_ = 0;
  double allowed_ = 0;
  double share_ = -1;
};

/// Adds up the findings of all calls, from any number of threads.
class Ledger {
 public:
  void record(std::string_view call, std::span<const Finding> findings);
  [[nodiscard]] Verification report() const;

 private:
  mutable std::mutex mutex_;
  Verification report_;
  double worst_share_ = -1;
};

}  // namespace manybayes::detail::verify
