// Many Bayesian regressions, each with its prior and the rows that it has seen.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/attachments.hpp"
#include "manybayes/choosing.hpp"
#include "manybayes/context.hpp"
#include "manybayes/decisions.hpp"
#include "manybayes/evidence.hpp"
#include "manybayes/export.hpp"
#include "manybayes/model_options.hpp"
#include "manybayes/model_set.hpp"
#include "manybayes/pooling.hpp"
#include "manybayes/prior.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"
#include "manybayes/sampling.hpp"

namespace manybayes {

/// Many independent Bayesian regressions, with ids from 0, each starting at its prior. They have the prior's
/// `Family`.
///
/// Const calls may run concurrently; any other call needs the object alone. Misuse throws `std::invalid_argument`
/// before anything changes. If the machine fails once a call has begun to change models, the object throws
/// `std::runtime_error` until the next `fit`, so that a retry cannot count rows twice.
class MANYBAYES_API Posterior : public ModelSet<Posterior> {
 public:
  Posterior(const Context& context, std::int64_t models, const Prior& prior, const ModelOptions& options = {});
  Posterior(const Context& context, const PriorTable& priors, const ModelOptions& options = {});

  /// Returns every model to its prior, then does `update`, in one pass.
  void fit(const Rows& rows, const UpdateOptions& options = {});

  /// `fit`, then `describe` of all models, with the same bits. For linear models without a half-life, the
  /// CPU does both in one pass.
  void fit_and_describe(const Rows& rows, const Description& out, const UpdateOptions& options = {});

  /// Returns every model to its prior, then does `update_shared`.
  void fit_shared(const SharedRows& rows, const UpdateOptions& options = {});

  // The next four are for the families that iterate, whose rows have no `Summary`.

  /// Learns the prior again, from the models and these rows, puts all the models under it, and then does `update`. The
  /// rows may be left out. Start from `Prior::flat`. If it throws, nothing has changed. Waits for the device.
  PooledPrior update_pooled(const Rows& rows, const PoolOptions& pooling = {}, const UpdateOptions& options = {});
  /// This shard's part in `pool_shards`, with the rows that it is about to be given.
  [[nodiscard]] std::vector<double> answer_pooling(const std::vector<double>& question, const Rows& rows = {}) const;
  /// The same models under another prior. Waits for the device.
  [[nodiscard]] Posterior condition(const Prior& prior, const UpdateOptions& options = {}) const;
  /// As `Summary::merge`. The other's priors are taken out, and ours stay. Waits for the device.
  void merge(const Posterior& other, const MergeOptions& options = {});

  /// O(features^2) a model, or O(features^3) with standard errors or a matrix.
  void describe(const Description& out, const DescribeOptions& options = {}) const;

  /// The distribution of a new observation at each query row: Normal if the noise is known, else Student-t.
  /// O(features^2) a row.
  void predict(const Queries& queries, const Predictions& out, const PredictOptions& options = {}) const;

  /// Predicts each row from its model's earlier rows, in the order given, and then learns from it. The models end as
  /// after `update`. The exceedance is that of the row's own y. O(features^2) a row. Only for Gaussian models.
  void backtest(const Rows& rows, const Predictions& out, const BacktestOptions& options = {});

  /// Predicts each row as its model would if it had never seen that row. The rows must be among those it has absorbed.
  /// Give them all, so that a dominant row can be refitted and not refused. After `forget` it needs them all, at their
  /// present counts, and throws otherwise. It refuses `options.as_of`. In all else it is as `backtest`.
  void leave_one_out(const Rows& rows, const Predictions& out, const PredictOptions& options = {}) const;

  /// Draws from the posteriors, as many times as the outputs have room for. O(features^2) a draw.
  void sample(const Draws& out, const SampleOptions& options = {}) const;
  void sample_predictions(const Queries& queries, const PredictiveDraws& out, const SampleOptions& options = {}) const;

  /// The best k candidates of each request, where k is the width of `out`. The other scores are never stored.
  void choose(const Requests& requests, const Choices& out, const ChooseOptions& options = {}) const;
  void choose_arms(const ArmRequests& requests, const Choices& out, const ChooseOptions& options = {}) const;

  /// The number with the least expected loss at each query row. Not for logistic models.
  void decide(const Queries& queries, const Loss& loss, const Decisions& out, const DecideOptions& options = {}) const;
  /// The action with the least expected cost at each query row. Only for logistic models. Waits for the device.
  void decide_action(const Queries& queries, const std::vector<ActionCost>& costs, const Actions& out,
                     const DecideOptions& options = {}) const;

  /// Writes a safetensors file that every backend can load, with the priors and every bit of the models. `path` is
  /// replaced whole or, on a `FileError`, not at all. Waits for the device, and needs a few MiB whatever the size.
  void save(const std::string& path, const Attachments& attachments = {}) const;

  /// Reads a saved `Posterior`, or a saved `Summary` and conditions it on its attached prior. The keys and column
  /// roles go to `attachments`, unless that is null. Throws `FileError` if the file is damaged or of a later format.
  [[nodiscard]] static Posterior load(const Context& context, const std::string& path,
                                      Attachments* attachments = nullptr);

  /// As `save` and `load`, with the file's content in memory.
  [[nodiscard]] std::string to_bytes(const Attachments& attachments = {}) const;
  [[nodiscard]] static Posterior from_bytes(const Context& context, std::string_view bytes,
                                            Attachments* attachments = nullptr);

  [[nodiscard]] Family family() const;
  /// That of new models, and of id -1.
  [[nodiscard]] const Prior& default_prior() const;

 private:
  friend class Summary;
  friend ModelSet;
  explicit Posterior(std::unique_ptr<detail::Models> models);
};

}  // namespace manybayes
