// The outputs and options of `describe` and `predict`.
#pragma once

#include <cstdint>
#include <optional>

#include "manybayes/view.hpp"

namespace manybayes {

/// Where `describe` writes, one entry for each model. What is left out is not computed.
/// An `unidentified` model has NaN in all but `rows`, `rejected_rows` and `status`.
/// In a family that iterates the posterior is taken as Normal, and a model has NaN for `noise_sd` and `dof`.
struct Description {
  /// models x features. The posterior mean of the coefficients, which is also their mode.
  View<Real, 2> mean = {};
  /// models x features. The roots of the diagonal of `scale_matrix`: under a flat prior, those of least squares.
  View<Real, 2> standard_error = {};
  /// models x features x features. With unknown noise it is `scale_matrix * dof / (dof - 2)`, and for `dof <= 2`
  /// infinite on the diagonal and NaN off it.
  View<Real, 3> covariance = {};
  /// models x features x features. The coefficients are Student-t with this scale and `dof` degrees of freedom.
  View<Real, 3> scale_matrix = {};
  View<Real, 1> noise_sd = {};
  /// Infinite when the noise is known.
  View<Real, 1> dof = {};
  /// The log density of all the responses so far. NaN under an improper prior.
  View<Real, 1> log_evidence = {};
  /// The sum of the counts of the rows that were absorbed.
  View<Real, 1> rows = {};
  /// How many rows were rejected or skipped since the last `fit` or `reset`.
  View<Index, 1> rejected_rows = {};
  View<Status, 1> status = {};
};

struct DescribeOptions {
  /// The models to describe, in place of all. -1 means a model that has seen no rows.
  View<const Index, 1> ids = {};
  /// With a half-life: answers as if the models had aged until this time, and waits for the device. Left out, or if
  /// it is earlier, each model answers as of its own latest time. The models do not change.
  std::optional<double> as_of = {};
};

/// Where `predict` writes, one entry for each query row. What is left out is not computed.
///
/// For logistic models, `mean` is the probability of a 1, averaged over the posterior. The interval, the quantile and
/// the exceedance are those of that probability p, the epistemic variance is Var p, and the aleatoric is E p(1 - p).
///
/// For counts, `lower` and `upper` bound the expected count. All else is of the count itself.
struct Predictions {
  View<Real, 1> mean = {};
  /// The sum of the next two. All three are infinite for `dof <= 2`.
  View<Real, 1> variance = {};
  /// From not knowing the coefficients: more rows shrink it.
  View<Real, 1> epistemic_variance = {};
  /// From the noise: more rows do not.
  View<Real, 1> aleatoric_variance = {};
  /// The central credible interval of a new observation, at `PredictOptions::level`.
  View<Real, 1> lower = {};
  View<Real, 1> upper = {};
  /// Of `Queries::y`.
  View<Real, 1> log_density = {};
  /// `invalid_data` for a bad query row; else `new_key` for id -1; else `unidentified`, `not_converged` or `ok`.
  View<Status, 1> status = {};
  /// The value that a new observation stays below with probability `PredictOptions::quantile`.
  View<Real, 1> quantile = {};
  /// The probability that a new observation is above `Queries::thresholds`.
  View<Real, 1> exceedance = {};
};

struct PredictOptions {
  /// The probability inside the interval, strictly between 0 and 1.
  double level = 0.95;
  /// Treats the posterior mean as the true coefficients, so the epistemic variance is zero. It is there to show
  /// what ignoring that uncertainty would cost.
  bool plug_in = false;
  /// The probability below `Predictions::quantile`, strictly between 0 and 1.
  double quantile = 0.5;
  /// As in `DescribeOptions`.
  std::optional<double> as_of = {};
  /// Logistic models only: if positive, averages over this many random draws instead of by quadrature. All the rows
  /// use the same draws, so curves are smooth, but errors do not average out across rows.
  std::int64_t draws = 0;
  /// Of those draws, as in `Randomness`.
  std::optional<std::uint64_t> seed = {};
};

}  // namespace manybayes
