// The calls of a `Summary` that make, condition and describe it.
#include "manybayes/summary.hpp"

#include <utility>

#include "host/checks/array_checks.hpp"
#include "host/models/models.hpp"
#include "host/time/as_of.hpp"

namespace manybayes {

using detail::choose_priors;
using detail::held;

Summary::Summary(const Context& context, std::int64_t models, std::int64_t features, const ModelOptions& options)
    : ModelSet(nullptr) {
  constexpr std::string_view call = "Summary";
  detail::check_features(call, features);
  models_ =
      std::make_unique<detail::Models>(call, context, choose_priors(call, models, Prior::flat(features)), options);
}

Summary::Summary(std::unique_ptr<detail::Models> models) : ModelSet(std::move(models)) {}

Posterior Summary::condition(const Prior& prior) const {
  constexpr std::string_view call = "Summary::condition";
  const detail::Models& summary = held(call, models_);
  return Posterior(summary.condition(call, choose_priors(call, summary.size(), prior)));
}

Posterior Summary::condition(const PriorTable& priors) const {
  constexpr std::string_view call = "Summary::condition";
  return Posterior(held(call, models_).condition(call, choose_priors(call, priors)));
}

void Summary::maximum_likelihood(const MaximumLikelihood& out, const DescribeOptions& options) const {
  constexpr std::string_view call = "Summary::maximum_likelihood";
  const detail::Models& summary = held(call, models_);
  const detail::Callee callee = summary.callee(call);
  check_outputs(callee, out, check_named_models(callee, options.ids, -1), feature_axis(callee));
  const detail::AsOf models(call, summary, options.ids, options.as_of);
  models.batch().describe({.ids = models.ids(),
                           .out = {.mean = out.coefficients, .status = out.status},
                           .by_likelihood = true,
                           .noise_variance = out.noise_variance,
                           .log_likelihood = out.log_likelihood});
}

}  // namespace manybayes
