// The calls of a `Summary` that fill, condition and describe it.
#include "manybayes/summary.hpp"

#include <utility>

#include "host/checks/array_checks.hpp"
#include "host/models/models.hpp"
#include "host/time/ages.hpp"
#include "host/time/as_of.hpp"

namespace manybayes {

using detail::absorption;
using detail::choose_priors;
using detail::held;
using detail::Start;

Summary::Summary(const Context& context, std::int64_t models, std::int64_t features, const ModelOptions& options) {
  constexpr std::string_view call = "Summary";
  detail::check_features(call, features);
  models_ =
      std::make_unique<detail::Models>(call, context, choose_priors(call, models, Prior::flat(features)), options);
}

Summary::Summary(std::unique_ptr<detail::Models> models) : models_(std::move(models)) {}

Summary::Summary(Summary&& other) noexcept = default;
Summary& Summary::operator=(Summary&& other) noexcept = default;
Summary::~Summary() = default;

void Summary::update(const Rows& rows, const UpdateOptions& options) {
  constexpr std::string_view call = "Summary::update";
  held(call, models_).absorb(call, rows, absorption(options, Start::itself));
  detail::note_ages(call, *models_, rows);
}

void Summary::update_shared(const SharedRows& rows, const UpdateOptions& options) {
  constexpr std::string_view call = "Summary::update_shared";
  held(call, models_).absorb_shared(call, rows, absorption(options, Start::itself));
  detail::note_ages(call, *models_, rows);
}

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
  const detail::Axis each_model = check_named_models(callee, options.ids, -1);
  check_if_given(callee, "coefficients", out.coefficients, {each_model, feature_axis(callee)});
  check_if_given(callee, "noise_variance", out.noise_variance, {each_model});
  check_if_given(callee, "log_likelihood", out.log_likelihood, {each_model});
  check_if_given(callee, "status", out.status, {each_model});
  const detail::AsOf models(call, summary, options.ids, options.as_of);
  models.batch().describe({.ids = models.ids(),
                           .out = {.mean = out.coefficients, .status = out.status},
                           .by_likelihood = true,
                           .noise_variance = out.noise_variance,
                           .log_likelihood = out.log_likelihood});
}

std::int64_t Summary::add_models(std::int64_t count) {
  constexpr std::string_view call = "Summary::add_models";
  return held(call, models_).add_models(call, count);
}

std::int64_t Summary::models() const { return held("Summary::models", models_).size(); }
std::int64_t Summary::features() const { return held("Summary::features", models_).features(); }
const Context& Summary::context() const { return held("Summary::context", models_).context(); }
Element Summary::state() const { return held("Summary::state", models_).state(); }
std::optional<double> Summary::half_life() const { return held("Summary::half_life", models_).clock().half_life; }
const std::vector<double>& Summary::times() const { return held("Summary::times", models_).clock().times; }

}  // namespace manybayes
