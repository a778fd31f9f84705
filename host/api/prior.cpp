// Makes and checks priors.
#include "manybayes/prior.hpp"

#include <cmath>
#include <utility>

#include "host/checks/checks.hpp"
#include "host/models/learned.hpp"
#include "host/models/prior_factor.hpp"
#include "host/options/ranges.hpp"

namespace manybayes {

using detail::misuse;

struct Prior::State {
  std::vector<double> mean;
  std::vector<double> packed_factor;
  std::optional<double> noise_variance = {};
  double shape = 0;
  double scale = 0;
  Family family = Family::gaussian;
  std::optional<double> dispersion = {};
  double dispersion_error = 0;
  std::vector<double> population = {};
};

namespace {

template <class Parameters>
std::vector<double> checked_factor(std::string_view call, const Parameters& parameters) {
  if (parameters.mean.empty()) misuse(call, "mean is empty, but needs a number for each feature");
  detail::check_features(call, std::ssize(parameters.mean));
  for (const double value : parameters.mean) {
    if (!std::isfinite(value)) misuse(call, "mean holds {}, but must be finite", value);
  }
  return detail::factor_precision(call, static_cast<int>(parameters.mean.size()),
                                  {parameters.covariance, parameters.precision, parameters.precision_factor});
}

void check_given(std::string_view call, const char* name, double value) {
  if (std::isnan(value)) misuse(call, "{} was left out or is NaN, but is required", name);
}

void check_family(std::string_view call, Family family) {
  if (static_cast<std::size_t>(family) >= families.size())
    misuse(call, "family is {}, which names none", static_cast<int>(family));
}

}  // namespace

Prior::Prior(State state) : state_(std::make_shared<const State>(std::move(state))) {}

Prior Prior::normal(const NormalPrior& parameters) {
  constexpr std::string_view call = "Prior::normal";
  std::vector<double> factor = checked_factor(call, parameters);
  check_given(call, "noise_variance", parameters.noise_variance);
  if (parameters.noise_variance <= 0 || std::isinf(parameters.noise_variance)) {
    misuse(call, "noise_variance is {}, but must be positive and finite", parameters.noise_variance);
  }
  return Prior({parameters.mean, std::move(factor), parameters.noise_variance});
}

Prior Prior::normal_inverse_gamma(const NormalInverseGammaPrior& parameters) {
  constexpr std::string_view call = "Prior::normal_inverse_gamma";
  std::vector<double> factor = checked_factor(call, parameters);
  for (const auto& [name, value] : {std::pair{"shape", parameters.shape}, {"scale", parameters.scale}}) {
    check_given(call, name, value);
    if (value < 0 || std::isinf(2 * value)) misuse(call, "{} is {}, but must be finite and not negative", name, value);
  }
  return Prior({parameters.mean, std::move(factor), std::nullopt, parameters.shape, parameters.scale});
}

Prior Prior::logistic(const LogisticPrior& parameters) {
  std::vector<double> factor = checked_factor("Prior::logistic", parameters);
  return Prior({.mean = parameters.mean, .packed_factor = std::move(factor), .family = Family::logistic});
}

Prior Prior::of_family(const FamilyPrior& parameters) {
  constexpr std::string_view call = "Prior::of_family";
  check_family(call, parameters.family);
  const FamilyFacts& facts = facts_of(parameters.family);
  if (parameters.family == Family::gaussian)
    misuse(call, "the family is gaussian, whose priors have factories of their own");
  State state{.mean = parameters.mean, .packed_factor = checked_factor(call, parameters), .family = parameters.family};
  if (!std::isnan(parameters.dispersion)) {
    if (!facts.has_dispersion) misuse(call, "dispersion was given, but {} models have none", facts.name);
    const detail::Range& range = facts.outcome == Outcome::count ? detail::count_dispersion_range : detail::scale_range;
    if (!range.holds(parameters.dispersion))
      misuse(call, "dispersion is {}, but must be {}", parameters.dispersion, range.words);
    state.dispersion = parameters.dispersion;
  }
  state.dispersion_error = parameters.dispersion_error;
  if (!(state.dispersion_error >= 0 && state.dispersion_error <= (state.dispersion ? 1e200 : 0))) {
    misuse(call, "dispersion_error is {}, but must be from 0 to 1e200, and needs a dispersion", state.dispersion_error);
  }
  return Prior(std::move(state));
}

Prior Prior::flat(std::int64_t features, Family family) {
  detail::check_features("Prior::flat", features);
  check_family("Prior::flat", family);
  return Prior({.mean = std::vector<double>(features),
                .packed_factor = std::vector<double>(kernels::triangle_size(static_cast<int>(features))),
                .family = family});
}

Family Prior::family() const { return state_->family; }
std::int64_t Prior::features() const { return std::ssize(state_->mean); }
const std::vector<double>& Prior::mean() const { return state_->mean; }
std::optional<double> Prior::noise_variance() const { return state_->noise_variance; }
double Prior::shape() const { return state_->shape; }
double Prior::scale() const { return state_->scale; }

std::optional<double> Prior::dispersion() const { return state_->dispersion; }
double Prior::dispersion_error() const { return state_->dispersion_error; }
const std::vector<double>& Prior::population_numbers() const { return state_->population; }

std::optional<Population> Prior::population(double level) const {
  if (!detail::probability_range.holds(level)) {
    misuse("Prior::population", "level is {}, but must be {}", level, detail::probability_range.words);
  }
  if (state_->population.empty() || detail::learned_by(*this)[detail::Fact::models] == 0) return std::nullopt;
  return detail::population_of(detail::learned_by(*this), level);
}

Prior Prior::with_population(std::vector<double> numbers) const {
  detail::check_learned("Prior::with_population", *this, numbers);
  State whole = *state_;
  whole.population = std::move(numbers);
  return Prior(std::move(whole));
}

std::vector<double> Prior::precision_factor() const {
  const std::size_t order = state_->mean.size();
  std::vector<double> factor(order * order);
  auto packed = state_->packed_factor.begin();
  for (std::size_t i = 0; i < order; ++i) {
    for (std::size_t j = i; j < order; ++j) factor[i * order + j] = *packed++;
  }
  return factor;
}

std::vector<double> Prior::covariance() const {
  return detail::covariance_of(static_cast<int>(features()), state_->packed_factor);
}

}  // namespace manybayes
