// Checks the calls that make, fill and read models, and holds what all the checks share.
#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

std::unique_ptr<Batch> Verifier::create(const BatchSpec& spec) {
  auto batch = std::make_unique<VerifyingBatch>(*this, spec, tuned->create(spec));
  batch->check_creation(spec);
  return batch;
}

void VerifyingBatch::check_creation(const BatchSpec& spec) const {
  if (!spec.restarts_next) check_state("create", fresh_replica(verifier_.sampler().among(0, models_), spec.prior_of));
}

// The next call checks the new models: here, nothing may throw once they have been added.
void VerifyingBatch::add_models(std::int64_t count) {
  tuned_->add_models(count);
  models_ += count;
}

void VerifyingBatch::absorb(const kernels::Absorbing& what, Commit& commit) {
  const Rows& rows = what.rows;
  const bool shared = what.responses.given();
  const auto sample = shared ? Sample{verifier_.sampler().among(0, models_), consecutive(0, rows.x.shape[0]), {}}
                             : draw(rows.groups, rows.x.shape[0], what.how.restart ? Use::fit : Use::update);
  Replica replica;
  if (sample) {
    replica = replicate(sample->models);
    const SampledRows sampled(*verifier_.tuned, rows, sample->rows, sample->places);
    Array responses = kernels::transposed(what.responses);
    const Excerpts columns = excerpt(*verifier_.tuned, sample->models, {&responses});
    Commit on_replica;
    replica.batch->absorb({sampled.rows, what.how, View<const Real, 2>(kernels::transposed(responses))}, on_replica);
  }
  tuned_->absorb(what, commit);
  const bool fits = what.how.restart;
  if (sample) check_state(shared ? (fits ? "fit_shared" : "update_shared") : (fits ? "fit" : "update"), replica);
  if (what.description != nullptr) check_described({.out = *what.description});
}

void VerifyingBatch::describe(const kernels::Describing& what) const {
  tuned_->describe(what);
  check_described(what);
}

kernels::Snapshot VerifyingBatch::read(std::span<const std::int64_t> ids, kernels::Parts parts) const {
  return tuned_->read(ids, parts);
}

void VerifyingBatch::write(std::int64_t first, const kernels::Snapshot& models) {
  check_added_models();
  tuned_->write(first, models);
}

std::optional<Sample> VerifyingBatch::draw(const Groups& groups, std::int64_t rows, Use use) const {
  return verifier_.sampler().among(*verifier_.tuned, groups, rows, models_, use);
}

Replica VerifyingBatch::fresh_replica(std::vector<std::int64_t> ids, std::span<const std::int32_t> prior_of) const {
  std::vector<std::int32_t> own(prior_of.empty() ? 0 : ids.size());
  for (std::size_t i = 0; i < own.size(); ++i) own[i] = prior_of[ids[i]];
  auto batch = verifier_.reference->create({std::ssize(ids), state_, priors_, own});
  return {std::move(ids), state_, priors_, std::move(batch)};
}

Replica VerifyingBatch::replicate(std::vector<std::int64_t> ids) const {
  check_added_models();
  Replica replica = fresh_replica(std::move(ids));
  replica.batch->write(0, tuned_->read(replica.ids, kernels::Parts::all));
  return replica;
}

void VerifyingBatch::check_added_models() const {
  const std::int64_t first = checked_models_.exchange(models_);
  if (first < models_) check_state("add_models", fresh_replica(verifier_.sampler().among(first, models_)));
}

void VerifyingBatch::check_each(std::string_view call, const Sample& sample,
                                const std::function<void(const Case&)>& check) const {
  const Replica replica = replicate(sample.models);
  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (auto& [place, rows] : sample.rows_by_place()) {
    check({findings[place], replica.ids[place], {replica.model(place), state_}, std::move(rows)});
  }
  verifier_.ledger.record(call, findings);
}

}  // namespace manybayes::detail::verify
