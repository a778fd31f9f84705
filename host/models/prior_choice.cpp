// Turns a user's priors into a batch's table of them.
#include "host/models/prior_choice.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "host/checks/checks.hpp"
#include "host/models/learned.hpp"
#include "kernels/interface/evidence.hpp"
#include "kernels/interface/huge_pages.hpp"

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

/// Finds a prior's terms, and whether it is in range, from its rows. U0 is the precision's factor, times the noise's
/// standard deviation if that is known.
class TermsBuilder {
 public:
  TermsBuilder(const kernels::PriorTerms& noise, Element state) : terms_(noise), state_(state) {}

  [[nodiscard]] long double scaled(double entry) const { return noise_sd_ * entry; }

  void add_square(long double square) { sum_of_squares_ += square; }

  /// The next `count` rows have this pivot.
  void add_pivots(long double pivot, int count = 1) {
    if (pivot == 0) {
      terms_.flat_directions += count;
      return;
    }
    underflows_ = underflows_ || pivot * pivot < kernels::smallest_normal(state_);
    if (!noise_is_proper()) return;
    const long double logarithm = std::log(pivot);
    for (int i = 0; i < count; ++i) log_determinant_ += logarithm;
  }

  /// For a prior that keeps its noise in its triangle. Call it before `add_pivots`.
  void hold_noise_inside(double shape, double noise) {
    terms_ = {.shape = shape, .inner_scale = shape * noise};
    sum_of_squares_ += 2 * terms_.inner_scale;
    underflows_ = terms_.inner_scale < kernels::smallest_normal(state_);
  }

  [[nodiscard]] kernels::PriorTerms finish(std::string_view call) {
    if (underflows_ || !(sum_of_squares_ <= kernels::limits_of(state_).largest_square)) {
      misuse(call, "the prior's precision or mean is too {} for {} state; change the units of the data",
             underflows_ ? "small" : "large", state_ == Element::float64 ? "float64" : "float32");
    }
    const bool proper = terms_.flat_directions == 0 && noise_is_proper();
    terms_.log_determinant = proper ? static_cast<double>(log_determinant_) : std::numeric_limits<double>::quiet_NaN();
    terms_.log_noise_variance = terms_.noise_known() ? std::log(terms_.noise_variance) : 0;
    return terms_;
  }

 private:
  [[nodiscard]] bool noise_is_proper() const {
    return terms_.noise_known() || (terms_.shape > 0 && terms_.scale + terms_.inner_scale > 0);
  }

  kernels::PriorTerms terms_;
  Element state_;
  long double noise_sd_ = terms_.noise_known() ? std::sqrt(static_cast<long double>(terms_.noise_variance)) : 1;
  long double log_determinant_ = 0;
  long double sum_of_squares_ = 0;
  bool underflows_ = false;
};

/// Appends the prior as rows.
void append(std::string_view call, const Prior& prior, Element state, kernels::Priors& table) {
  const int features = table.features;
  const std::vector<double> factor = storable_factor(prior, state);
  const bool iterated = prior.family() != Family::gaussian;
  TermsBuilder builder({.noise_variance = prior.noise_variance().value_or(iterated ? 1 : 0),
                        .shape = prior.shape(),
                        .scale = prior.scale(),
                        .iterated = iterated},
                       state);
  if (const Learned<const double> learned = learned_by(prior); learned.shrinks()) {
    builder.hold_noise_inside(learned[Fact::new_dof] / 2,
                              prior.noise_variance().value_or(prior.scale() / prior.shape()));
  }
  for (int i = 0; i < features; ++i) {
    const double* const row = &factor[std::size_t{1} * i * features];
    long double response = 0;
    for (int j = i; j < features; ++j) {
      const auto entry = static_cast<double>(builder.scaled(row[j]));
      table.triangles.push_back(entry);
      response += static_cast<long double>(entry) * prior.mean()[j];
      builder.add_square(entry * entry);
    }
    table.triangles.push_back(static_cast<double>(response));
    builder.add_square(response * response);
    builder.add_pivots(builder.scaled(row[i]));
  }
  table.terms.push_back(builder.finish(call));
  table.triangles.push_back(std::sqrt(2 * table.terms.back().inner_scale));
}

/// The numbers of one of the `RidgePriors`.
struct Ridge {
  Ridge(const RidgePriors& all, std::size_t i)
      : factor(std::sqrt(all.strengths[i]) / (all.plug_in ? std::sqrt(all.noise_variances[i]) : 1)),
        noise{.noise_variance = all.plug_in ? all.noise_variances[i] : 0,
              .scale = all.plug_in ? 0 : kernels::ridge::doubt * all.noise_variances[i] / 2} {}

  /// Of a penalised feature's precision.
  double factor;
  kernels::PriorTerms noise;
};

Prior prior_of_ridge(const Ridge& ridge, const std::vector<bool>& penalised) {
  const std::vector<double> mean(penalised.size());
  std::vector<double> factor(penalised.size());
  for (std::size_t j = 0; j < factor.size(); ++j) factor[j] = penalised[j] ? ridge.factor : 0;
  if (ridge.noise.noise_known())
    return Prior::normal({.mean = mean, .precision_factor = factor, .noise_variance = ridge.noise.noise_variance});
  return Prior::normal_inverse_gamma(
      {.mean = mean, .precision_factor = factor, .shape = 0, .scale = ridge.noise.scale});
}

/// Gives the bits that `append` would for each `prior_of_ridge`.
void append_ridges(std::string_view call, const RidgePriors& ridges, Element state, kernels::Priors& table) {
  const int order = table.features + 1;
  std::vector<int> pivots;
  for (int j = 0; j < std::ssize(ridges.penalised); ++j) {
    if (ridges.penalised[j]) pivots.push_back(kernels::packed_index(order, j, j));
  }
  const auto count = static_cast<int>(pivots.size());
  for (std::size_t i = 0; i < ridges.strengths.size(); ++i) {
    const Ridge ridge(ridges, i);
    TermsBuilder builder(ridge.noise, state);
    const long double pivot = builder.scaled(ridge.factor);
    builder.add_pivots(0, table.features - count);
    builder.add_pivots(pivot, count);
    builder.add_square(pivot * pivot * count);
    table.terms.push_back(builder.finish(call));
    const std::size_t first = table.triangles.size();
    table.triangles.resize(first + kernels::triangle_size(order));
    for (const int place : pivots) table.triangles[first + place] = static_cast<double>(pivot);
  }
}

}  // namespace

PriorList::PriorList(std::vector<Prior> priors, RidgePriors ridges)
    : leading_(std::move(priors)), ridges_(std::move(ridges)) {}

const std::vector<Prior>& PriorList::all() const {
  if (ridges_.strengths.empty()) return leading_;
  const std::scoped_lock lock(mutex_);
  if (all_.empty()) {
    std::vector<Prior> made = leading_;
    made.reserve(made.size() + ridges_.strengths.size());
    for (std::size_t i = 0; i < ridges_.strengths.size(); ++i)
      made.push_back(prior_of_ridge({ridges_, i}, ridges_.penalised));
    all_ = std::move(made);
  }
  return all_;
}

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
  const std::size_t count = choice.priors.size() + choice.ridges.strengths.size();
  table->terms.reserve(count);
  table->triangles.reserve(count * kernels::triangle_size(table->features + 1));
  kernels::prepare_to_fill(table->triangles.data(), table->triangles.capacity() * sizeof(double));
  for (const Prior& prior : choice.priors) append(call, prior, state, *table);
  append_ridges(call, choice.ridges, state, *table);
  return {.models = choice.models, .state = state, .priors = std::move(table), .prior_of = choice.prior_of};
}

}  // namespace manybayes::detail
