// Turns a user's priors into a batch's table of them.
#include "host/models/prior_choice.hpp"

#include <cmath>
#include <limits>

#include "host/checks/checks.hpp"
#include "host/models/learned.hpp"

namespace manybayes::detail {
namespace {

/// Row-major. An idle feature's row has only its pivot, which is raised if the state needs that.
std::vector<double> storable_factor(const Prior& prior, Element state) {
  std::vector<double> factor = prior.precision_factor();
  const std::int64_t features = prior.features();
  for (const std::int64_t j : learned_by(prior).idle_features()) {
    double length = 0;
    for (std::int64_t i = 0; i < j; ++i) length = std::hypot(length, factor[i * features + j]);
    factor[j * features + j] = kernels::idle_pivot(factor[j * features + j], length, state);
  }
  return factor;
}

/// Appends the prior as rows: U0 is the precision's factor, times the noise's standard deviation if that is known.
void append(std::string_view call, const Prior& prior, Element state, kernels::Priors& table) {
  const int features = table.features;
  const std::vector<double> factor = storable_factor(prior, state);
  const double noise_variance = prior.noise_variance().value_or(1);
  const long double noise_sd = std::sqrt(static_cast<long double>(noise_variance));
  const double smallest_square =
      state == Element::float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();

  const bool iterated = prior.family() != Family::gaussian;
  kernels::PriorTerms terms{.noise_variance = prior.noise_variance().value_or(iterated ? 1 : 0),
                            .shape = prior.shape(),
                            .scale = prior.scale(),
                            .log_noise_variance = std::log(noise_variance),
                            .iterated = iterated};
  long double log_determinant = 0;
  long double sum_of_squares = 0;
  bool underflows = false;
  for (int i = 0; i < features; ++i) {
    const double* const row = &factor[std::size_t{1} * i * features];
    long double response = 0;
    for (int j = i; j < features; ++j) {
      const auto entry = static_cast<double>(noise_sd * row[j]);
      table.triangles.push_back(entry);
      response += static_cast<long double>(entry) * prior.mean()[j];
      sum_of_squares += entry * entry;
    }
    table.triangles.push_back(static_cast<double>(response));
    sum_of_squares += response * response;
    const long double pivot = noise_sd * row[i];
    terms.flat_directions += pivot == 0 ? 1 : 0;
    underflows = underflows || (pivot > 0 && pivot * pivot < smallest_square);
    if (pivot > 0) log_determinant += std::log(pivot);
  }
  if (const Learned<const double> learned = learned_by(prior); learned.shrinks()) {
    const double noise = prior.noise_variance().value_or(prior.scale() / prior.shape());
    const double shape = learned[Fact::new_dof] / 2;
    terms = {.shape = shape, .inner_scale = shape * noise};
    sum_of_squares += 2 * terms.inner_scale;
    underflows = underflows || terms.inner_scale < smallest_square;
  }
  table.triangles.push_back(std::sqrt(2 * terms.inner_scale));
  if (underflows || !(sum_of_squares <= kernels::limits_of(state).largest_square)) {
    misuse(call, "the prior's precision or mean is too {} for {} state; change the units of the data",
           underflows ? "small" : "large", state == Element::float64 ? "float64" : "float32");
  }

  const bool proper =
      terms.flat_directions == 0 && (terms.noise_known() || (terms.shape > 0 && terms.scale + terms.inner_scale > 0));
  terms.log_determinant = proper ? static_cast<double>(log_determinant) : std::numeric_limits<double>::quiet_NaN();
  table.terms.push_back(terms);
}

}  // namespace

PriorChoice choose_priors(std::string_view call, std::int64_t models, const Prior& prior) {
  if (models < 0) misuse(call, "models is {}, but must be 0 or more", models);
  return {.models = models, .priors = {prior}};
}

PriorChoice choose_priors(std::string_view call, const PriorTable& table) {
  const std::int64_t count = std::ssize(table.priors);
  if (count == 0 || count >= INT32_MAX) {
    misuse(call, "the table has {} priors, but needs from 1 to {}", count, INT32_MAX - 1);
  }
  PriorChoice choice{.models = table.index.empty() ? count : std::ssize(table.index), .priors = table.priors};
  if (table.default_prior) {
    choice.default_prior = static_cast<std::int32_t>(count);
    choice.priors.push_back(*table.default_prior);
  }
  for (std::int64_t i = 1; i < std::ssize(choice.priors); ++i) {
    const Prior& prior = choice.priors[i];
    const Prior& first = choice.priors[0];
    if (prior.features() == first.features() && prior.family() == first.family() &&
        prior.dispersion() == first.dispersion())
      continue;
    const std::string name = i == count ? "default_prior" : fmt::format("priors[{}]", i);
    if (prior.family() != first.family()) misuse(call, "{} is of another family than priors[0]", name);
    if (prior.features() == first.features()) misuse(call, "{} has another dispersion than priors[0]", name);
    misuse(call, "{} has {} features, but priors[0] has {}", name, prior.features(), first.features());
  }
  choice.prior_of.reserve(choice.models);
  for (std::int64_t model = 0; model < choice.models; ++model) {
    const std::int64_t prior = table.index.empty() ? model : table.index[model];
    if (prior < 0 || prior >= count) misuse(call, "index[{}] is {}, but must be from 0 to {}", model, prior, count - 1);
    choice.prior_of.push_back(static_cast<std::int32_t>(prior));
  }
  return choice;
}

kernels::Likelihood likelihood_of(const Prior& prior) {
  const FamilyFacts& facts = facts_of(prior.family());
  return {prior.family(), facts.outcome, prior.dispersion().value_or(facts.has_dispersion ? 1 : 0)};
}

kernels::BatchSpec batch_spec(std::string_view call, const PriorChoice& choice, Element state) {
  if (state != Element::float64 && state != Element::float32) misuse(call, "state must be float64 or float32");
  auto table = std::make_shared<kernels::Priors>();
  table->features = static_cast<int>(choice.priors.front().features());
  table->default_prior = choice.default_prior;
  table->likelihood = likelihood_of(choice.priors.front());
  table->terms.reserve(choice.priors.size());
  table->triangles.reserve(choice.priors.size() * kernels::triangle_size(table->features + 1));
  for (const Prior& prior : choice.priors) append(call, prior, state, *table);
  return {.models = choice.models, .state = state, .priors = std::move(table), .prior_of = choice.prior_of};
}

}  // namespace manybayes::detail
