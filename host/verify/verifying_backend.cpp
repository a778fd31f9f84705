#include "host/verify/verifying_backend.hpp"

#include <atomic>
#include <string_view>
#include <utility>

#include "host/verify/findings.hpp"
#include "host/verify/gather.hpp"
#include "host/verify/replica.hpp"
#include "host/verify/result_checks.hpp"
#include "host/verify/sample.hpp"
#include "host/verify/state_checks.hpp"

namespace manybayes::detail {
namespace verify {
namespace {

using kernels::Absorption;
using kernels::Backend;
using kernels::Batch;
using kernels::BatchSpec;
using kernels::Commit;

// What all the batches of one verifying context share.
struct Verifier {
  std::shared_ptr<Backend> tuned;
  VerifyOptions options;
  std::shared_ptr<Backend> reference = kernels::make_reference_backend();
  std::atomic<std::uint64_t> samples_drawn = 0;
  Ledger ledger = {};

  Sampler sampler() { return {options, samples_drawn++}; }
};

// The entries of `spec.prior_of` for some of its models.
std::vector<std::int32_t> priors_of(const BatchSpec& spec, std::span<const std::int64_t> ids) {
  std::vector<std::int32_t> chosen;
  if (spec.prior_of.empty()) return chosen;
  for (const std::int64_t id : ids) chosen.push_back(spec.prior_of[id]);
  return chosen;
}

Array transposed(Array matrix) {
  std::swap(matrix.shape[0], matrix.shape[1]);
  std::swap(matrix.strides[0], matrix.strides[1]);
  return matrix;
}

// A call that changes models runs on the reference first, so that little can fail once the tuned backend commits.
class VerifyingBatch final : public Batch {
 public:
  VerifyingBatch(Verifier& verifier, const BatchSpec& spec, std::unique_ptr<Batch> tuned)
      : verifier_(verifier),
        tuned_(std::move(tuned)),
        state_(spec.state),
        priors_(spec.priors),
        models_(spec.models),
        checked_models_(spec.models) {}

  void check_creation(const BatchSpec& spec) const {
    std::vector<std::int64_t> ids = verifier_.sampler().among(0, models_);
    const std::vector<std::int32_t> prior_of = priors_of(spec, ids);
    check_state("create", fresh_replica(std::move(ids), prior_of));
  }

  // The next call checks the new models: here, nothing may throw once they have been added.
  void add_models(std::int64_t count) override {
    tuned_->add_models(count);
    models_ += count;
  }

  void absorb(const Rows& rows, const Absorption& how, Commit& commit) override {
    const auto sample = draw(rows.groups, rows.x.shape[0], how.restart ? Use::fit : Use::update);
    if (!sample) return tuned_->absorb(rows, how, commit);

    const Replica replica = replicate(sample->models);
    const Gathered x = gather(rows.x, sample->rows);
    const Gathered y = gather(rows.y, sample->rows);
    const Gathered weights = gather(rows.weights, sample->rows);
    const Gathered counts = gather(rows.counts, sample->rows);
    Commit on_replica;
    replica.batch->absorb({x.matrix(), y.vector(), weights.vector(), counts.vector(), Groups::ids(sample->places)}, how,
                          on_replica);
    tuned_->absorb(rows, how, commit);
    check_state(how.restart ? "fit" : "update", replica);
  }

  void absorb_shared(const SharedRows& rows, const Absorption& how, Commit& commit) override {
    const Replica replica = replicate(verifier_.sampler().among(0, models_));
    const std::vector<std::int64_t> all_rows = consecutive(0, rows.x.shape[0]);
    const Gathered x = gather(rows.x, all_rows);
    const Gathered y = gather(transposed(rows.y), replica.ids);
    const Gathered weights = gather(rows.weights, all_rows);
    const Gathered counts = gather(rows.counts, all_rows);
    Commit on_replica;
    replica.batch->absorb_shared({x.matrix(), y.transposed(), weights.vector(), counts.vector()}, how, on_replica);
    tuned_->absorb_shared(rows, how, commit);
    check_state(how.restart ? "fit_shared" : "update_shared", replica);
  }

  [[nodiscard]] std::unique_ptr<Batch> condition(const BatchSpec& spec) const override {
    Replica replica = replicate(verifier_.sampler().among(0, models_));
    const std::vector<std::int32_t> prior_of = priors_of(spec, replica.ids);
    replica.batch = replica.batch->condition({replica.size(), state_, spec.priors, prior_of});
    replica.priors = spec.priors;
    auto posterior = std::make_unique<VerifyingBatch>(verifier_, spec, tuned_->condition(spec));
    posterior->check_state("condition", replica);
    return posterior;
  }

  void describe(const View<const Index, 1>& ids, const Description& out) const override {
    const auto sample =
        ids.given() ? draw(Groups::ids(ids), ids.shape[0], Use::query) : draw(Groups::uniform(1), models_, Use::query);
    if (!sample) return tuned_->describe(ids, out);

    const Replica replica = replicate(sample->models);
    tuned_->describe(ids, out);
    verifier_.ledger.record("describe", check_description(*verifier_.tuned, replica, *sample, out));
  }

  void predict(const Queries& queries, const Predictions& out, const PredictOptions& options) const override {
    const auto sample = draw(queries.groups, queries.x.shape[0], Use::query);
    if (!sample) return tuned_->predict(queries, out, options);

    const Replica replica = replicate(sample->models);
    const Gathered x = gather(queries.x, sample->rows);
    const Gathered y = gather(queries.y, sample->rows);
    const Gathered weights = gather(queries.weights, sample->rows);
    const std::vector<std::int64_t> ids = sample->query_ids();
    const Queries sampled{x.matrix(), y.vector(), weights.vector(), Groups::ids(ids)};
    tuned_->predict(queries, out, options);
    verifier_.ledger.record("predict", check_predictions(*verifier_.tuned, replica, *sample, sampled, out, options));
  }

  [[nodiscard]] kernels::Snapshot read(std::span<const std::int64_t> ids) const override { return tuned_->read(ids); }

  void write(std::int64_t first, const kernels::Snapshot& models) override {
    check_added_models();
    tuned_->write(first, models);
  }

 private:
  [[nodiscard]] std::optional<Sample> draw(const Groups& groups, std::int64_t rows, Use use) const {
    return verifier_.sampler().among(*verifier_.tuned, groups, rows, models_, use);
  }

  [[nodiscard]] Gathered gather(const Array& array, std::span<const std::int64_t> rows) const {
    return {*verifier_.tuned, array, rows};
  }

  [[nodiscard]] Replica fresh_replica(std::vector<std::int64_t> ids, std::span<const std::int32_t> prior_of) const {
    auto batch = verifier_.reference->create({std::ssize(ids), state_, priors_, prior_of});
    return {std::move(ids), state_, priors_, std::move(batch)};
  }

  [[nodiscard]] Replica replicate(std::vector<std::int64_t> ids) const {
    check_added_models();
    Replica replica = fresh_replica(std::move(ids), {});
    replica.batch->write(0, tuned_->read(replica.ids));
    return replica;
  }

  void check_added_models() const {
    const std::int64_t first = checked_models_.exchange(models_);
    if (first < models_) check_state("add_models", fresh_replica(verifier_.sampler().among(first, models_), {}));
  }

  void check_state(std::string_view call, const Replica& replica) const {
    verifier_.ledger.record(call, check_states(*tuned_, replica));
  }

  Verifier& verifier_;
  std::unique_ptr<Batch> tuned_;
  Element state_;
  std::shared_ptr<const kernels::Priors> priors_;
  std::int64_t models_;
  mutable std::atomic<std::int64_t> checked_models_;
};

class Wrapper final : public VerifyingBackend {
 public:
  Wrapper(std::shared_ptr<Backend> tuned, const VerifyOptions& options) : verifier_{std::move(tuned), options} {}

  [[nodiscard]] std::unique_ptr<Batch> create(const BatchSpec& spec) override {
    auto batch = std::make_unique<VerifyingBatch>(verifier_, spec, verifier_.tuned->create(spec));
    batch->check_creation(spec);
    return batch;
  }

  [[nodiscard]] Verification report() const override { return verifier_.ledger.report(); }

  [[nodiscard]] std::string name() const override { return verifier_.tuned->name(); }
  [[nodiscard]] std::string hardware() const override { return verifier_.tuned->hardware(); }
  [[nodiscard]] bool takes_device_arrays() const override { return verifier_.tuned->takes_device_arrays(); }
  void download(void* host, const void* device, std::size_t bytes) override {
    verifier_.tuned->download(host, device, bytes);
  }
  void wait() override { verifier_.tuned->wait(); }

 private:
  Verifier verifier_;
};

}  // namespace
}  // namespace verify

std::shared_ptr<VerifyingBackend> make_verifying_backend(std::shared_ptr<kernels::Backend> tuned,
                                                         const VerifyOptions& options) {
  return std::make_shared<verify::Wrapper>(std::move(tuned), options);
}

}  // namespace manybayes::detail
