// Learning a prior from all the models.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "manybayes/context.hpp"
#include "manybayes/export.hpp"
#include "manybayes/prior.hpp"
#include "manybayes/rows.hpp"

namespace manybayes {

enum class PooledNoise : std::uint8_t {
  /// Each model has its own noise variance, from a learned inverse-gamma.
  own,
  /// All models have one noise variance, as in a linear mixed model.
  common,
};

enum class PoolMethod : std::uint8_t {
  /// Weak priors on the population, whose own uncertainty reaches the models. Far models are set aside.
  bayes,
  /// The plain estimators of a linear mixed model, to compare with lme4: maximum likelihood, and its restricted form.
  /// Their noise is always `common`. With few models their intervals are too narrow.
  ml,
  reml,
  /// For the families that iterate: Laplace's method for each model, and its plain maximum likelihood for the
  /// population, to compare with glmer.
  laplace,
};

/// The families that iterate do not read `noise` and `as_of`.
struct PoolOptions {
  PooledNoise noise = PooledNoise::own;
  /// The least variance of the prior in any direction, in columns whitened by the pooled X'X/n and in units of the
  /// typical noise variance. Raise it so that a bandit never stops exploring.
  double variance_floor = 1e-8;
  /// With fewer models than features, `reml` can need more.
  int max_steps = 500;
  /// As in `DescribeOptions`, for `ml` and `reml`. `bayes` takes each model at its effective number of rows, which
  /// does not change as they age together.
  std::optional<double> as_of = {};
  /// Called after each step, with what the search maximises: the log evidence, and any penalties. It may throw, to stop
  /// the call.
  std::function<void(int step, double log_evidence)> progress = {};
  PoolMethod method = PoolMethod::bayes;
  /// The feature that is 1 in every row, or -1 for none. Left out, it is the first whose squares say so. With weights
  /// they cannot tell an intercept from a feature that is always large.
  std::optional<std::int64_t> intercept = {};
  /// An earlier result for much the same rows, which shortens the search. One that does not suit is ignored.
  /// For `pool_shards` over a family that iterates, it must be the shards' present prior.
  std::optional<Prior> start = {};
  /// Keeps the prior of the coefficients as it is, for a family that has a dispersion to learn.
  bool only_dispersion = false;
};

/// What was learned from the models, and how the search for it went.
struct PooledPrior {
  /// `Summary::condition` gives each model its share of the `population()` that this carries. In any other use it is
  /// the distribution of a new model.
  Prior prior;
  /// Under `prior`, summed over the models that it was learned from.
  double log_evidence = 0;
  int steps = 0;
  bool converged = false;
  /// The models that it was learned from: those that have rows and are not far.
  std::int64_t models = 0;
  /// Those among them whose rows leave no residual although they outnumber the design's rank.
  std::int64_t exact_fits = 0;
  /// That of the options, or more if the models' state could not hold so nearly singular a prior.
  double variance_floor = 0;
  /// Only for `laplace`. The plain evidence has no maximum, as when a feature separates the two classes. So the weak
  /// priors of `bayes` were added to it.
  bool unbounded = false;
  /// Of a segment with fewer than three models to learn from: `prior` is that of all models together.
  bool borrowed = false;
  /// Only for `ml`, `reml` and `laplace`. In some combination of the coefficients, the models differ no more than
  /// their noise explains. They all share it then, and its standard error is far too small.
  bool collapsed = false;
  /// Features that are zero, or a combination of earlier ones, in all the rows. Nothing is learned of their effects.
  std::vector<std::int64_t> idle_features = {};
  /// As `Summary::far_models`. `pool_shards` leaves it empty: ask each shard.
  std::vector<std::int64_t> far_models = {};
};

/// The rows determine no prior: there are none, or one regression fits them all.
class MANYBAYES_API NothingToPool : public std::runtime_error {
 public:
  NothingToPool(const std::string& message, std::int64_t exact) : runtime_error(message), exact_fits(exact) {}

  /// As in `PooledPrior`.
  std::int64_t exact_fits;
};

/// One pooled prior for each segment of similar models.
struct SegmentPriors {
  /// To condition the summary on. New models get the prior of all models together.
  PriorTable table = {};
  std::vector<PooledPrior> segments = {};
};

/// Puts a question to every shard's `answer_pooling`, and returns the answers in any fixed order.
using AskShards = std::function<std::vector<std::vector<double>>(const std::vector<double>& question)>;

/// `Summary::pool` for models that are spread over several summaries, which may be on other machines. No model may
/// be in two of them. Each step exchanges O(features^2) numbers with each. A shard keeps nothing between questions, so
/// it may be asked again after a failure. One shard gives the bits of `pool`, and several agree within its tolerance.
///
/// For a family that iterates, ask each shard with the rows that it is about to get. Then `condition` it on the result,
/// and `update` it.
MANYBAYES_API PooledPrior pool_shards(std::int64_t features, const AskShards& ask, const PoolOptions& options = {});

/// The prior that `Posterior::update_pooled` would learn for new logistic models. Waits for the device.
MANYBAYES_API PooledPrior pool_logistic(const Context& context, std::int64_t models, const Rows& rows,
                                        const PoolOptions& options = {});

}  // namespace manybayes
