// How the accuracy of a forecast's mean and scale carries over to all that follows from them.
#pragma once

#include <cstdint>

#include "host/verify/output.hpp"
#include "kernels/reference/predictor.hpp"

namespace manybayes::detail::verify {

using kernels::reference::Prediction;

/// How far one forecast may be off.
struct Leeway {
  Allowance mean;
  /// The relative errors of the squared scale, and of the noise's part in it.
  Wide scale = 0;
  Wide noise = 0;

  /// For a quantile that lies `reach` from the mean.
  [[nodiscard]] Allowance at(Wide reach) const {
    return {mean.amount + scale * std::abs(reach), mean.unit + std::abs(reach)};
  }
};

/// `queries` are the sampled ones, with x in float64 and row-major.
Leeway leeway_at(const Contract& contract, const Queries& queries, std::int64_t entry);

/// Calls `check(finding, expected, leeway, entry)` for each sampled query whose model's rank is not in doubt.
template <class Check>
std::vector<Finding> check_forecasts(const Replica& replica, const Sample& sample, const Queries& sampled,
                                     const PredictOptions& options, Check check) {
  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (const auto& [place, entries] :
       kernels::reference::rows_by_model(Groups::ids(sample.places), std::ssize(sample.places))) {
    const kernels::reference::Model model = replica.model(place);
    const Contract contract(model.triangle, replica.state);
    if (undecided(model, contract)) continue;
    const kernels::reference::Predictor predictor(model, place, replica.state, {}, options);
    for (const std::int64_t entry : entries) {
      check(findings[place], predictor.at(sampled, entry), leeway_at(contract, sampled, entry), entry);
    }
  }
  return findings;
}

/// All the outputs of a prediction.
class PredictionCheck {
 public:
  PredictionCheck(kernels::Backend& tuned, const Sample& sample, const Queries& sampled, const Predictions& out);

  /// For the reference to fill before anything is compared.
  [[nodiscard]] const Predictions& room() const { return room_; }

  void compare(Finding& finding, const Prediction& expected, const Leeway& leeway, std::int64_t entry) const;

 private:
  Queries queries_;
  Predictions room_;
  Output mean_;
  Output variance_;
  Output epistemic_;
  Output aleatoric_;
  Output lower_;
  Output upper_;
  Output log_density_;
  Output status_;
  Output quantile_;
  Output exceedance_;
};

}  // namespace manybayes::detail::verify
