// In these tests `Context::cuda()` gives the reference backend, with whatever faults have been set.
#pragma once

#include <functional>

#include "kernels/interface/backend.hpp"
#include "kernels/interface/choosing.hpp"

namespace manybayes::tests {

/// A factor that puts a result a hundred times outside the contract.
inline constexpr double slightly = 1 + 1e-8;

struct Faults {
  /// Tampers with every model after a call has changed models.
  std::function<void(std::int64_t model, kernels::Tally& tally, std::span<double> triangle)> in_state = {};
  std::function<void(const kernels::RidgeTuning& tuning)> in_ridge = {};
  std::function<void(const Array& expected_cost)> in_expected_costs = {};
  std::function<void(const Description& out)> in_description = {};
  std::function<void(const Predictions& out)> in_predictions = {};
  std::function<void(const kernels::Samples& out)> in_draws = {};
  std::function<void(const Choices& out)> in_choices = {};
  std::function<void(std::vector<double>& sums)> in_pooled_sums = {};
  std::function<void(const Array& skews)> in_skews = {};
  bool fail_before_commit = false;
  bool fail_after_commit = false;
};

Faults& faults();

}  // namespace manybayes::tests
