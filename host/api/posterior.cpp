// The public calls that fit, describe and predict.
#include "manybayes/posterior.hpp"

#include <utility>

#include "host/api/seeds.hpp"
#include "host/models/models.hpp"
#include "host/time/as_of.hpp"
#include "kernels/interface/prediction.hpp"

namespace manybayes {

using detail::absorption;
using detail::choose_priors;
using detail::held;
using detail::Start;

Posterior::Posterior(const Context& context, std::int64_t models, const Prior& prior, const ModelOptions& options)
    : ModelSet(
          std::make_unique<detail::Models>("Posterior", context, choose_priors("Posterior", models, prior), options)) {}

Posterior::Posterior(const Context& context, const PriorTable& priors, const ModelOptions& options)
    : ModelSet(std::make_unique<detail::Models>("Posterior", context, choose_priors("Posterior", priors), options)) {}

Posterior::Posterior(std::unique_ptr<detail::Models> models) : ModelSet(std::move(models)) {}

void Posterior::fit(const Rows& rows, const UpdateOptions& options) {
  constexpr std::string_view call = "Posterior::fit";
  held(call, models_).absorb(call, rows, absorption(options, Start::prior));
}

void Posterior::fit_and_describe(const Rows& rows, const Description& out, const UpdateOptions& options) {
  constexpr std::string_view call = "Posterior::fit_and_describe";
  held(call, models_).absorb(call, rows, absorption(options, Start::prior), &out);
}

void Posterior::fit_shared(const SharedRows& rows, const UpdateOptions& options) {
  constexpr std::string_view call = "Posterior::fit_shared";
  held(call, models_).absorb_shared(call, rows, absorption(options, Start::prior));
}

Posterior Posterior::condition(const Prior& prior, const UpdateOptions& options) const {
  constexpr std::string_view call = "Posterior::condition";
  return Posterior(held(call, models_).recondition(call, prior, absorption(options, Start::itself)));
}

void Posterior::describe(const Description& out, const DescribeOptions& options) const {
  constexpr std::string_view call = "Posterior::describe";
  const detail::Models& models = held(call, models_);
  check_description(models.callee(call), out, options);
  const detail::AsOf aged(call, models, options.ids, options.as_of);
  models.describe_checked(call, aged.batch(), aged.ids(), out);
}

void Posterior::predict(const Queries& queries, const Predictions& out, const PredictOptions& options) const {
  constexpr std::string_view call = "Posterior::predict";
  const detail::Models& models = held(call, models_);
  const Queries checked = check_queries(models.callee(call), queries, out, options);
  const detail::AsOf aged(call, models, checked, options.as_of);
  kernels::Predicting what{aged.queries(), out, options, models.known_likelihood(call)};
  what.fresh = options.draws > 0 && !options.seed;
  if (what.fresh) what.options.seed = detail::fresh_seed();
  aged.batch().predict(what);
}

Family Posterior::family() const { return held("Posterior::family", models_).family(); }

const Prior& Posterior::default_prior() const {
  const detail::Models& models = held("Posterior::default_prior", models_);
  return models.priors()[models.default_prior()];
}

}  // namespace manybayes
