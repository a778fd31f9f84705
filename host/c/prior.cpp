// Making and reading priors, for C.
#include "host/c/arguments.hpp"

using namespace manybayes;
using namespace manybayes::c;

namespace {

static_assert(MANYBAYES_FAMILY_LOGISTIC == int(Family::logistic) &&
              MANYBAYES_FAMILY_STUDENT_T == int(Family::student_t));

template <class Parameters>
Prior prior_from(Prior (*factory)(const Parameters&), const manybayes_prior_parameters* parameters,
                 [[maybe_unused]] std::int64_t family = 0) {
  const auto given = read(parameters, "parameters");
  Parameters ours{.mean = copy_of(given.mean, "mean"),
                  .covariance = copy_of(given.covariance, "covariance"),
                  .precision = copy_of(given.precision, "precision"),
                  .precision_factor = copy_of(given.precision_factor, "precision_factor")};
  if constexpr (std::same_as<Parameters, NormalPrior>) {
    ours.noise_variance = given.noise_variance;
  } else if (given.noise_variance != 0) {
    refuse("noise_variance was given, but belongs to manybayes_prior_normal");
  }
  if constexpr (std::same_as<Parameters, NormalInverseGammaPrior>) {
    ours.shape = given.shape;
    ours.scale = given.scale;
  } else if (given.shape != 0 || given.scale != 0) {
    refuse("shape or scale was given, but they belong to manybayes_prior_normal_inverse_gamma");
  }
  if constexpr (std::same_as<Parameters, FamilyPrior>) {
    ours.family = one_up_to(static_cast<Family>(families.size() - 1), family, "family");
    if (given.dispersion != 0) ours.dispersion = given.dispersion;
    ours.dispersion_error = given.dispersion_error;
  } else if (given.dispersion != 0 || given.dispersion_error != 0) {
    refuse("dispersion was given, but belongs to manybayes_prior_of_family");
  }
  return factory(ours);
}

void copy_out(const std::vector<double>& numbers, double* out, std::int64_t count) {
  if (count != std::ssize(numbers)) refuse("count is {}, but there are {} numbers", count, numbers.size());
  std::ranges::copy(numbers, &required(out, "out"));
}

}  // namespace

manybayes_error* manybayes_prior_normal(const manybayes_prior_parameters* parameters, manybayes_prior** prior) {
  return make(__func__, prior, [&] { return prior_from(Prior::normal, parameters); });
}

manybayes_error* manybayes_prior_normal_inverse_gamma(const manybayes_prior_parameters* parameters,
                                                      manybayes_prior** prior) {
  return make(__func__, prior, [&] { return prior_from(Prior::normal_inverse_gamma, parameters); });
}

manybayes_error* manybayes_prior_logistic(const manybayes_prior_parameters* parameters, manybayes_prior** prior) {
  return make(__func__, prior, [&] { return prior_from(Prior::logistic, parameters); });
}

manybayes_error* manybayes_prior_of_family(int64_t family, const manybayes_prior_parameters* parameters,
                                           manybayes_prior** prior) {
  return make(__func__, prior, [&] { return prior_from(Prior::of_family, parameters, family); });
}

manybayes_error* manybayes_prior_flat(int64_t features, manybayes_prior** prior) {
  return make(__func__, prior, [&] { return Prior::flat(features); });
}

manybayes_error* manybayes_prior_copy(const manybayes_prior* prior, manybayes_prior** copy) {
  return make(__func__, copy, std::identity(), prior);
}

void manybayes_prior_free(manybayes_prior* prior) { delete prior; }

manybayes_error* manybayes_prior_get_info(const manybayes_prior* prior, manybayes_prior_info* out) {
  return guarded(__func__, [&] {
    const Prior& ours = native(prior);
    Report(out, "out")
        .fill({.size = 0,
               .family = static_cast<std::int64_t>(ours.family()),
               .features = ours.features(),
               .noise_variance = ours.noise_variance().value_or(0),
               .shape = ours.shape(),
               .scale = ours.scale(),
               .population_numbers = std::ssize(ours.population_numbers()),
               .dispersion = ours.dispersion().value_or(0),
               .dispersion_error = ours.dispersion_error()});
  });
}

manybayes_error* manybayes_prior_mean(const manybayes_prior* prior, double* out, int64_t count) {
  return guarded(__func__, [&] { copy_out(native(prior).mean(), out, count); });
}

manybayes_error* manybayes_prior_covariance(const manybayes_prior* prior, double* out, int64_t count) {
  return guarded(__func__, [&] { copy_out(native(prior).covariance(), out, count); });
}

manybayes_error* manybayes_prior_precision_factor(const manybayes_prior* prior, double* out, int64_t count) {
  return guarded(__func__, [&] { copy_out(native(prior).precision_factor(), out, count); });
}

manybayes_error* manybayes_prior_population_numbers(const manybayes_prior* prior, double* out, int64_t count) {
  return guarded(__func__, [&] { copy_out(native(prior).population_numbers(), out, count); });
}

manybayes_error* manybayes_prior_with_population(const manybayes_prior* prior, const manybayes_doubles* numbers,
                                                 manybayes_prior** whole) {
  return make(__func__, whole,
              [&] { return native(prior).with_population(copy_of(required(numbers, "numbers"), "numbers")); });
}

manybayes_error* manybayes_prior_population(const manybayes_prior* prior, double level,
                                            const manybayes_population* out) {
  return guarded(__func__, [&] {
    const auto places = read(out, "out");
    const std::optional<Population> found = level == 0 ? native(prior).population() : native(prior).population(level);
    if (!found) refuse("the prior has no population, as it was not pooled from linear models");
    const auto put = [](const char* /*name*/, const std::vector<double>& numbers, double* place) {
      if (place != nullptr) std::ranges::copy(numbers, place);
    };
    detail::for_each_field(put, *found, places);
  });
}
