// Many models' rows, summed without a prior.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/attachments.hpp"
#include "manybayes/context.hpp"
#include "manybayes/evidence.hpp"
#include "manybayes/export.hpp"
#include "manybayes/maximum_likelihood.hpp"
#include "manybayes/model_options.hpp"
#include "manybayes/model_set.hpp"
#include "manybayes/pooling.hpp"
#include "manybayes/posterior.hpp"
#include "manybayes/prior.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"
#include "manybayes/upkeep.hpp"

namespace manybayes {

/// All that each model's rows say, with no prior. Keep one when the prior may change: a prior cannot be taken out of
/// a `Posterior` again without losing digits.
///
/// Threads and failures are as for `Posterior`, except that a damaged summary can only be replaced.
class MANYBAYES_API Summary : public ModelSet<Summary> {
 public:
  Summary(const Context& context, std::int64_t models, std::int64_t features, const ModelOptions& options = {});

  /// The posterior that all the rows so far would have given, with their statuses. Under a pooled prior, each model
  /// gets its share of the population. A model's bits do not depend on the others. O(features^3) a model.
  [[nodiscard]] Posterior condition(const Prior& prior) const;
  [[nodiscard]] Posterior condition(const PriorTable& priors) const;

  /// Adds the other's rows to ours, as if they had come here. With a half-life, which both must share, each pair is
  /// first aged to the later of its times. The other may be on any context, but float32 state cannot go into float64.
  /// A model that would overflow stays as it was, and rejects the incoming rows. O(features^3) for each of the other's.
  void merge(const Summary& other, const MergeOptions& options = {});

  /// Learns the population that the models come from. It reads no row again, and each step costs O(features^3) a
  /// model. Waits for the device.
  [[nodiscard]] PooledPrior pool(const PoolOptions& options = {}) const;
  /// Learns a prior for each segment. Model m is in `segments[m]`, and they are numbered from 0. They are searched one
  /// after another, and each step waits for the device, so thousands of tiny ones suit the CPU better.
  [[nodiscard]] SegmentPriors pool_segments(const View<const Index, 1>& segments,
                                            const PoolOptions& options = {}) const;
  /// This shard's part in `pool_shards`.
  [[nodiscard]] std::vector<double> answer_pooling(const std::vector<double>& question) const;
  /// The models that lie so far from a pooled prior's population, in some feature or in the response, that pooling sets
  /// them aside. Their rows may hold a mistake. They are shrunk only if the population explains them.
  [[nodiscard]] std::vector<std::int64_t> far_models(const Prior& prior) const;

  /// Gives each model a ridge prior from its own evidence, and intervals that allow for the doubt in it. With many
  /// models `pool` is sharper. The default prior is flat. O(features^3) a model. Waits for the device.
  [[nodiscard]] Posterior tune_ridge(const RidgeFit& out = {}, const RidgeOptions& options = {}) const;

  /// Each model's fit with no prior and no uncertainty, to compare with the Bayesian one. O(features^2) a model.
  void maximum_likelihood(const MaximumLikelihood& out, const DescribeOptions& options = {}) const;

  /// As `Posterior::save` and `Posterior::load`, but a prior may be attached, and a saved `Posterior` is refused.
  void save(const std::string& path, const Attachments& attachments = {}) const;
  [[nodiscard]] static Summary load(const Context& context, const std::string& path,
                                    Attachments* attachments = nullptr);
  [[nodiscard]] std::string to_bytes(const Attachments& attachments = {}) const;
  [[nodiscard]] static Summary from_bytes(const Context& context, std::string_view bytes,
                                          Attachments* attachments = nullptr);

 private:
  friend ModelSet;
  explicit Summary(std::unique_ptr<detail::Models> models);
};

}  // namespace manybayes
