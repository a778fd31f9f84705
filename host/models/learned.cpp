// Checks, reports and applies the population that a pooled prior carries.
#include "host/models/learned.hpp"

#include <algorithm>
#include <cmath>

#include "host/checks/checks.hpp"
#include "kernels/math/request.hpp"

namespace manybayes::detail {
namespace {

using kernels::packed_index;
using kernels::PoolTerm;

bool is_whole_within(double number, double least, double most) {
  return number >= least && number <= most && number == std::floor(number);
}

bool is_sound(const Learned<const double>& learned, bool linear) {
  const kernels::PopulationIn population = learned.population();
  const int order = learned.features + 1;
  const auto none_negative = [](const double* first, const double* end) {
    return std::all_of(first, end, [](double number) { return number >= 0; });
  };
  for (int j = 0; j < order; ++j) {
    if (population.columns()[packed_index(order, j, j)] <= 0) return false;
  }
  return is_whole_within(learned[Fact::method], 0, static_cast<int>(PoolMethod::laplace)) &&
         is_whole_within(population[PoolTerm::intercept], -1, learned.features - 1) &&
         none_negative(learned.numbers, learned.mean()) &&
         none_negative(learned.standard_error(), population.numbers) &&
         none_negative(population.nearnesses(), population.intercept()) && population[PoolTerm::inverse_shape] >= 0 &&
         population[PoolTerm::spread] == 1 && learned.shrinks() == (linear && learned.method() == PoolMethod::bayes);
}

std::vector<double> inverse_of_columns(const kernels::PopulationIn& population) {
  const int order = population.features + 1;
  std::vector<double> inverse(kernels::triangle_size(order));
  std::vector<long double> row(order);
  for (int i = 0; i < order; ++i) {
    std::ranges::fill(row, 0);
    row[i] = 1;
    for (int j = i; j < order; ++j) {
      const double* const columns = population.columns() + packed_index(order, j, 0);
      row[j] /= columns[j];
      inverse[packed_index(order, i, j)] = static_cast<double>(row[j]);
      for (int k = j + 1; k < order; ++k) row[k] -= row[j] * columns[k];
    }
  }
  return inverse;
}

}  // namespace

Learned<const double> learned_by(const Prior& prior) {
  const std::vector<double>& numbers = prior.population_numbers();
  return {numbers.empty() ? nullptr : numbers.data(), static_cast<int>(prior.features())};
}

void check_learned(std::string_view call, const Prior& prior, const std::vector<double>& numbers) {
  const Learned<const double> learned{numbers.data(), static_cast<int>(prior.features())};
  const bool linear = prior.family() == Family::gaussian;
  if (numbers.empty() || learned[Fact::layout] != learned.layout) {
    misuse(call, "the population is not of a layout that this release of manybayes knows");
  }
  if (std::ssize(numbers) != learned.size(learned.features)) {
    misuse(call, "the population has {} numbers, but one of {} features has {}", numbers.size(), learned.features,
           learned.size(learned.features));
  }
  if (!std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }) ||
      !is_sound(learned, linear)) {
    misuse(call, "the population is damaged: it holds a number that is not finite, or is out of range");
  }
  const std::vector<double> factor = prior.precision_factor();
  bool proper = !linear || prior.noise_variance() || (prior.shape() > 0 && prior.scale() > 0);
  for (std::size_t j = 0; j < factor.size(); j += learned.features + 1) proper = proper && factor[j] > 0;
  if (!proper) misuse(call, "only a proper prior can have a population");
}

std::optional<Prior> with_units_of(const Prior& prior, const Prior& other) {
  std::vector<double> numbers = prior.population_numbers();
  const Learned<const double> theirs = learned_by(other);
  if (numbers.empty() || theirs.numbers == nullptr) return std::nullopt;
  double* const units = Learned<double>{numbers.data(), theirs.features}.units();
  for (int j = 0; j < theirs.features; ++j) {
    if (theirs.units()[j] > 1.25 * units[j]) units[j] = theirs.units()[j];
  }
  return numbers == prior.population_numbers() ? std::nullopt : std::optional(prior.with_population(numbers));
}

Population population_of(const Learned<const double>& learned, double level) {
  const auto list = [&](const double* first) { return std::vector<double>(first, first + learned.features); };
  Population found{
      .mean = list(learned.mean()), .standard_error = list(learned.standard_error()), .spread = list(learned.spread())};
  for (const std::int64_t j : learned.idle_features()) {
    found.standard_error[j] = kernels::infinity;
    found.spread[j] = kernels::not_a_number;
  }
  const double width =
      kernels::student_half_width(kernels::interval_of(level, 1 - level), std::max(learned[Fact::models] - 1, 1.0));
  for (int j = 0; j < learned.features; ++j) {
    found.lower.push_back(found.mean[j] - width * found.standard_error[j]);
    found.upper.push_back(found.mean[j] + width * found.standard_error[j]);
  }
  return found;
}

void shrink_all(kernels::Batch& models, const kernels::Batch& summaries, const std::vector<Prior>& priors,
                const std::vector<std::int32_t>& prior_of, std::int32_t default_prior) {
  const auto shrinks = [](const Prior& prior) { return learned_by(prior).shrinks(); };
  if (std::ranges::none_of(priors, shrinks)) return;
  const auto shrink = [&](const Prior& prior, const std::vector<std::int64_t>* ids) {
    if (!shrinks(prior)) return;
    const kernels::PopulationIn population = learned_by(prior).population();
    models.shrink({&summaries,
                   {population.numbers, population.numbers + kernels::PopulationIn::size(population.features)},
                   inverse_of_columns(population),
                   ids});
  };
  if (prior_of.empty()) return shrink(priors[default_prior], nullptr);
  std::vector<std::vector<std::int64_t>> members(priors.size());
  for (std::int64_t model = 0; model < std::ssize(prior_of); ++model) members[prior_of[model]].push_back(model);
  for (std::size_t i = 0; i < priors.size(); ++i) {
    if (!members[i].empty()) shrink(priors[i], &members[i]);
  }
}

}  // namespace manybayes::detail
