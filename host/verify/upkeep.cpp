// Checks the calls that combine triangles or copy models.
#include "kernels/interface/upkeep.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {
namespace {

// In device memory they may not be, and it is for the backend to report that.
bool has_valid_entries(Backend& backend, const kernels::Combining& how, std::int64_t entries) {
  if (how.restart || how.sources != nullptr) return true;
  const HostArray ids(backend, how.ids);
  const HostArray factors(backend, how.factors);
  std::unordered_set<std::int64_t> seen;
  for (std::int64_t i = 0; i < entries; ++i) {
    const double factor = kernels::real_or_one(factors.array(), i);
    if (!(factor >= 0 && factor <= 1)) return false;
    if (how.ids.given() && !seen.insert(kernels::index_at(ids.array(), i)).second) return false;
  }
  return true;
}

std::string_view combining_call(const kernels::Combining& how) {
  if (how.sources != nullptr) return how.restart ? "condition" : "merge";
  return how.restart ? "reset" : "forget";
}

}  // namespace

std::unique_ptr<Batch> VerifyingBatch::select(const View<const Index, 1>& ids) const {
  const std::vector<std::int64_t> entries = verifier_.sampler().among(0, ids.shape[0]);
  std::vector<std::int64_t> originals(entries.size());
  std::ranges::transform(entries, originals.begin(), [&](std::int64_t entry) { return kernels::index_at(ids, entry); });
  Replica replica = replicate(std::move(originals));
  replica.ids = entries;
  auto copies =
      std::make_unique<VerifyingBatch>(verifier_, BatchSpec{ids.shape[0], state_, priors_, {}}, tuned_->select(ids));
  copies->check_state("select", replica);
  return copies;
}

void VerifyingBatch::combine(const kernels::Combining& how, Commit& commit) {
  const auto* const theirs = dynamic_cast<const VerifyingBatch*>(how.sources);
  const auto asked = std::exchange(asked_priors_, std::nullopt);
  kernels::Combining on_tuned = how;
  if (theirs != nullptr) on_tuned.sources = theirs->tuned_.get();
  const std::int64_t entries = how.ids.given() ? how.ids.shape[0] : models_;
  const auto sample = draw(groups_of(how.ids), entries, theirs != nullptr ? Use::query : Use::update);
  if (!sample || !has_valid_entries(*verifier_.tuned, how, entries)) return tuned_->combine(on_tuned, commit);

  const Replica replica = asked ? fresh_replica(sample->models, *asked) : replicate(sample->models);
  const Replica sources = theirs != nullptr ? theirs->replicate(sample->rows) : Replica{};
  View<const Real, 1> factors = how.factors;
  const Excerpts sampled = excerpt(*verifier_.tuned, sample->rows, {&factors});
  std::vector<std::int64_t> ids = sample->places;
  std::ranges::replace_if(
      ids, [&](std::int64_t place) { return sample->models[place] == -1; }, -1);
  Commit on_replica;
  replica.batch->combine({ids, factors, how.factor, how.restart, sources.batch.get()}, on_replica);
  tuned_->combine(on_tuned, commit);
  check_state(combining_call(how), replica);
}

void VerifyingBatch::restore(std::span<const std::int64_t> ids, const Batch& copies,
                             std::span<const std::int64_t> places) {
  const auto& originals = dynamic_cast<const VerifyingBatch&>(copies);
  std::vector<std::int64_t> sampled_ids;
  std::vector<std::int64_t> sampled_places;
  for (const std::int64_t entry : verifier_.sampler().among(0, std::ssize(ids))) {
    sampled_ids.push_back(ids[entry]);
    sampled_places.push_back(places[entry]);
  }
  const Replica replica = replicate(std::move(sampled_ids));
  const std::vector<std::int64_t> all = consecutive(0, replica.size());
  replica.batch->restore(all, *originals.replicate(std::move(sampled_places)).batch, all);
  tuned_->restore(ids, *originals.tuned_, places);
  check_state("restore", replica);
}

}  // namespace manybayes::detail::verify
