// The numbers that a pooled prior carries beside the distribution of a new model. Files hold them, so the layout stays.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/interface/pooling.hpp"
#include "manybayes/pooling.hpp"

namespace manybayes::detail {

enum class Fact : std::uint8_t {
  layout,
  method,
  /// What it was learned from. A weak prior, which has no population, counts no models.
  models,
  rows,
  /// The degrees of freedom of a new linear model, under `PoolMethod::bayes`. Otherwise it is zero.
  new_dof,
  /// The share of its usual size by which a query must vary an idle feature to be unidentified.
  idle_rounding
};

constexpr double idle_rounding(Element state) { return state == Element::float64 ? 1e-8 : 1e-3; }

/// `Number` is `double` or `const double`.
template <class Number>
struct Learned {
  Number* numbers = nullptr;
  int features = 0;

  static constexpr double layout = 1;
  static constexpr int facts = static_cast<int>(Fact::idle_rounding) + 1;
  static constexpr int size(int features) { return facts + 3 * features + kernels::PopulationIn::size(features); }

  Number& operator[](Fact fact) const { return numbers[static_cast<int>(fact)]; }
  // As in `Population`, but zero for an idle feature.
  [[nodiscard]] Number* mean() const { return numbers + facts; }
  [[nodiscard]] Number* standard_error() const { return mean() + features; }
  [[nodiscard]] Number* spread() const { return standard_error() + features; }
  [[nodiscard]] kernels::PopulationView<Number> population() const { return {spread() + features, features}; }
  /// A family that iterates has no trend. It keeps the features' units there, as its sites cannot show their tails
  /// again. Zero for an idle one.
  [[nodiscard]] Number* units() const { return population().trend(); }

  [[nodiscard]] PoolMethod method() const { return static_cast<PoolMethod>((*this)[Fact::method]); }
  /// Otherwise the prior is all that conditioning needs.
  [[nodiscard]] bool shrinks() const { return numbers != nullptr && (*this)[Fact::new_dof] > 0; }

  [[nodiscard]] std::vector<std::int64_t> idle_features() const {
    std::vector<std::int64_t> idle;
    for (int j = 0; numbers != nullptr && j < features; ++j) {
      if (population().idle_pivots()[j] > 0) idle.push_back(j);
    }
    return idle;
  }
};

/// It points into the prior. Its `numbers` are null if that has no population.
Learned<const double> learned_by(const Prior& prior);

/// Throws `std::invalid_argument` unless pooling could have given the prior these numbers.
void check_learned(std::string_view call, const Prior& prior, const std::vector<double>& numbers);

/// For a family that iterates: the prior, with the units of `other` where those are much larger. Nothing if none is.
std::optional<Prior> with_units_of(const Prior& prior, const Prior& other);

Population population_of(const Learned<const double>& learned, double level);

/// Conditions the models of a new batch on the populations of their priors. `prior_of` is as in `BatchSpec`.
void shrink_all(kernels::Batch& models, const kernels::Batch& summaries, const std::vector<Prior>& priors,
                const std::vector<std::int32_t>& prior_of, std::int32_t default_prior);

}  // namespace manybayes::detail
