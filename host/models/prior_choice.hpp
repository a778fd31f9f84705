// From the priors that a caller gives to the table that a backend reads.
#pragma once

#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "kernels/interface/backend.hpp"
#include "manybayes/prior.hpp"

namespace manybayes::detail {

/// Priors that differ only in their strength and their noise. A `Prior` for each would cost more than tuning it.
struct RidgePriors {
  /// For each feature.
  std::vector<bool> penalised = {};
  bool plug_in = false;
  std::vector<double> strengths = {};
  std::vector<double> noise_variances = {};
};

/// Which prior each model has.
struct PriorChoice {
  std::int64_t models = 0;
  std::vector<Prior> priors = {};
  /// Empty if all models have the default.
  std::vector<std::int32_t> prior_of = {};
  std::int32_t default_prior = 0;
  /// They follow `priors` in the table. None is the default.
  RidgePriors ridges = {};
};

/// The table of a `PriorChoice`. Its ridges become `Prior`s only if they are asked for, from any thread.
class PriorList {
 public:
  explicit PriorList(std::vector<Prior> priors, RidgePriors ridges = {});

  /// All but the ridges.
  [[nodiscard]] const std::vector<Prior>& leading() const { return leading_; }
  [[nodiscard]] const std::vector<Prior>& all() const;

 private:
  std::vector<Prior> leading_;
  RidgePriors ridges_;
  mutable std::mutex mutex_;
  mutable std::vector<Prior> all_;
};

// `call` names the public function for error messages, as in "Posterior::update".
PriorChoice choose_priors(std::string_view call, std::int64_t models, const Prior& prior);
PriorChoice choose_priors(std::string_view call, const PriorTable& table);

/// An unknown dispersion is taken as 1.
kernels::Likelihood likelihood_of(const Prior& prior);

/// The result points into `choice`. Throws `std::invalid_argument` if a prior is out of the range of `state`.
kernels::BatchSpec batch_spec(std::string_view call, const PriorChoice& choice, Element state);

}  // namespace manybayes::detail
