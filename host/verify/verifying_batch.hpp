// The batch that checks a sample of every call against the reference.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "host/verify/gather.hpp"
#include "host/verify/replica.hpp"
#include "host/verify/verifier.hpp"

namespace manybayes::detail::verify {

using kernels::Absorption;
using kernels::Backend;
using kernels::Batch;
using kernels::BatchSpec;
using kernels::Commit;

/// One sampled model's part of a call that only reads it.
struct Case {
  Finding& finding;
  std::int64_t id;
  Subject subject;
  std::vector<std::int64_t> rows;
};

/// A call that changes models runs on the reference first, so that little can fail once the tuned backend commits.
class VerifyingBatch final : public Batch {
 public:
  VerifyingBatch(Verifier& verifier, const BatchSpec& spec, std::unique_ptr<Batch> tuned)
      : verifier_(verifier),
        tuned_(std::move(tuned)),
        state_(spec.state),
        priors_(spec.priors),
        models_(spec.models),
        checked_models_(spec.models) {
    if (spec.restarts_next) asked_priors_.emplace(spec.prior_of.begin(), spec.prior_of.end());
  }

  void check_creation(const BatchSpec& spec) const;
  void add_models(std::int64_t count) override;
  void absorb(const kernels::Absorbing& what, Commit& commit) override;
  void describe(const kernels::Describing& what) const override;
  [[nodiscard]] kernels::Snapshot read(std::span<const std::int64_t> ids, kernels::Parts parts) const override;
  void write(std::int64_t first, const kernels::Snapshot& models) override;
  [[nodiscard]] std::unique_ptr<Batch> select(const View<const Index, 1>& ids) const override;
  void combine(const kernels::Combining& how, Commit& commit) override;
  void restore(std::span<const std::int64_t> ids, const Batch& copies, std::span<const std::int64_t> places) override;
  void iterate(const kernels::Iterating& what, Commit& commit) override;
  void predict(const kernels::Predicting& what) const override;
  void sample(const kernels::Sampling& what) const override;
  void choose(const kernels::Choosing& what) const override;
  void backtest(const kernels::Walking& what, Commit& commit) override;
  void leave_one_out(const kernels::Walking& what) const override;
  void tune_ridge(const kernels::RidgeTuning& tuning) const override;
  [[nodiscard]] kernels::PoolAnswer sum(const kernels::PoolQuestion& question) const override;
  void shrink(const kernels::Shrinking& how) override;

 private:
  /// Records what `check` finds for each model of the sample.
  void check_each(std::string_view call, const Sample& sample, const std::function<void(const Case&)>& check) const;
  /// Once the tuned backend has filled the outputs.
  void check_described(const kernels::Describing& what) const;

  [[nodiscard]] std::optional<Sample> draw(const Groups& groups, std::int64_t rows, Use use) const;
  /// The models at their priors. `prior_of` is for the whole batch, as in `BatchSpec`.
  [[nodiscard]] Replica fresh_replica(std::vector<std::int64_t> ids, std::span<const std::int32_t> prior_of = {}) const;
  [[nodiscard]] Replica replicate(std::vector<std::int64_t> ids) const;
  void check_added_models() const;
  /// Compares the models that a call has left in `tuned_` with those that the same call has left in the replica.
  [[nodiscard]] std::vector<Finding> compare_states(const Replica& replica) const;
  void check_state(std::string_view call, const Replica& replica) const {
    verifier_.ledger.record(call, compare_states(replica));
  }

  Verifier& verifier_;
  std::unique_ptr<Batch> tuned_;
  Element state_;
  std::shared_ptr<const kernels::Priors> priors_;
  std::int64_t models_;
  mutable std::atomic<std::int64_t> checked_models_;
  /// Until a batch that was not checked when it was made restarts, the priors that it was asked to have.
  std::optional<std::vector<std::int32_t>> asked_priors_;
};

}  // namespace manybayes::detail::verify
