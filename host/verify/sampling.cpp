#include "kernels/operations/sampling.hpp"

#include "host/verify/draw_checks.hpp"
#include "host/verify/verifying_batch.hpp"
#include "kernels/reference/grouping.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::draw_name;
using kernels::reference::Drawn;
using kernels::reference::Observation;

Groups groups_of(const Array& ids, const Array& offsets, std::int64_t rows_per_model) {
  if (ids.given()) return Groups::ids(View<const Index, 1>(ids));
  return offsets.given() ? Groups::offsets(View<const Index, 1>(offsets)) : Groups::uniform(rows_per_model);
}

// Calls `check(finding, model, id, row, column)` for each draw of each sampled row.
template <class Check>
std::vector<Finding> check_draws(const Replica& replica, const Sample& sample, std::int64_t draws, Check check) {
  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (const auto& [place, entries] :
       kernels::reference::rows_by_model(Groups::ids(sample.places), std::ssize(sample.places))) {
    DrawnReplica model(replica, place);
    for (std::int64_t column = 0; column < draws && !model.undecided(); ++column) {
      for (const std::int64_t i : entries) check(findings[place], model, replica.ids[place], sample.rows[i], column);
    }
  }
  return findings;
}

void check_observation(Finding& finding, DrawnReplica& model, const kernels::PredictiveSampling& what, std::int64_t id,
                       std::int64_t row, std::int64_t column) {
  const Observation expected = model.observe(what, row, column);
  if (column == 0) compare_status(finding, what.out.status, expected.status, row);
  const Wide noise_sd = model.draw(draw_name(what.random, row, id, column)).noise_sd;
  Allowance allowance = model.for_product(what.x, row, noise_sd);
  if (what.logistic) {
    allowance = {allowance.amount / 4 + model.base() * expected.mean, allowance.unit / 4 + expected.mean};
    compare_element(finding, "mean", what.out.mean, expected.mean, allowance, row, column);
    const bool too_close_to_call = std::abs(expected.chance - expected.mean) <= allowance.amount;
    if (!too_close_to_call) compare_element(finding, "y", what.out.y, expected.y, exactly, row, column);
    return;
  }
  compare_element(finding, "mean", what.out.mean, expected.mean, allowance, row, column);
  const Wide noise = noise_sd / std::sqrt(Wide{kernels::real_or_one(what.weights, row)});
  compare_element(finding, "y", what.out.y, expected.y,
                  {allowance.amount + model.base() * noise, allowance.unit + noise}, row, column);
}

}  // namespace

void VerifyingBatch::sample(const kernels::Sampling& what) const {
  const auto chosen = draw(groups_of(what.ids, {}, 1), what.entries, Use::query);
  if (!chosen) return tuned_->sample(what);
  const Replica replica = replicate(chosen->models);
  tuned_->sample(what);

  Randomness random = what.random;
  Draws out = what.out;
  const Downloads downloads(*verifier_.tuned, {&random.streams, &out.coefficients, &out.noise_variance, &out.status});
  const auto check = [&](Finding& finding, DrawnReplica& model, std::int64_t id, std::int64_t entry,
                         std::int64_t column) {
    const Drawn& drawn = model.draw(draw_name(random, entry, id, column));
    compare_status(finding, out.status, model.status(), entry);
    compare_element(finding, "noise_variance", out.noise_variance, drawn.noise_variance,
                    relative(model.base(), drawn.noise_variance), entry, column);
    for (int j = 0; j < priors_->features; ++j) {
      compare_element(finding, "coefficients", out.coefficients, drawn.coefficients[j],
                      model.for_coefficient(j, drawn.noise_sd), entry, column, j);
    }
  };
  verifier_.ledger.record("sample", check_draws(replica, *chosen, what.draws, check));
}

void VerifyingBatch::sample_predictions(const kernels::PredictiveSampling& what) const {
  const auto chosen = draw(groups_of(what.ids, what.offsets, what.rows_per_model), what.x.shape[0], Use::query);
  if (!chosen) return tuned_->sample_predictions(what);
  const Replica replica = replicate(chosen->models);
  tuned_->sample_predictions(what);

  kernels::PredictiveSampling seen = what;
  const Downloads downloads(*verifier_.tuned, {&seen.x, &seen.weights, &seen.logit_offsets, &seen.row_numbers,
                                               &seen.random.streams, &seen.out.mean, &seen.out.y, &seen.out.status});
  const auto check = [&](Finding& finding, DrawnReplica& model, std::int64_t id, std::int64_t row,
                         std::int64_t column) { check_observation(finding, model, seen, id, row, column); };
  verifier_.ledger.record("sample_predictions", check_draws(replica, *chosen, what.draws, check));
}

}  // namespace manybayes::detail::verify
