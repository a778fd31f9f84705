// How the accuracy of a forecast's mean and scale carries over to all that follows from them.
#pragma once

#include <cstdint>

#include "host/verify/findings.hpp"
#include "host/verify/gather.hpp"
#include "kernels/reference/predictor.hpp"

namespace manybayes::detail::verify {

using kernels::reference::Finished;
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

inline Leeway leeway_at(const Contract& contract, const Array& x, std::int64_t row) {
  return {contract.scaled_mean().times(contract.scaled_length(x, row)), contract.leverage(), contract.base()};
}

/// As `download`, for all the outputs.
[[nodiscard]] std::vector<HostArray> download_all(kernels::Backend& backend, Predictions& out);

// These compare one row of `seen`, whose arrays are on the host, for a linear model, a logistic one and the rest.
void compare_prediction(Finding& finding, const kernels::Predicting& seen, const Prediction& prediction,
                        const Finished& expected, const Leeway& leeway, std::int64_t row);
void compare_chances(Finding& finding, const kernels::Predicting& seen, const Prediction& logit,
                     const Finished& expected, const Leeway& leeway, std::int64_t row);
void compare_mixture(Finding& finding, const kernels::Predicting& seen, const kernels::reference::Mixture& mixture,
                     const Finished& expected, const Leeway& leeway, std::int64_t row);

/// Any count is a right quantile whose chances are within the quadrature's error of `below`, once the predictor has
/// moved by up to `shift`.
void compare_count(Finding& finding, std::string_view name, Wide actual, Wide expected,
                   kernels::reference::Mixture mixture, Wide below, Wide shift);

}  // namespace manybayes::detail::verify
