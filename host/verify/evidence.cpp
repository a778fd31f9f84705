// Checks ridge priors, and the predictions of rows that are held out.
#include "kernels/reference/evidence.hpp"

#include <algorithm>

#include "host/verify/prediction_checks.hpp"
#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::reference::held_out;
using kernels::reference::Model;
using kernels::reference::RidgeEvidence;

// For a triangle that the two backends each computed, so that its residual differs too. `growth` is how much the
// computation magnifies rounding.
Leeway leeway_for(const Subject& subject, const Array& x, std::int64_t row, Wide growth) {
  const auto& [model, contract] = subject;
  Leeway leeway = leeway_at(contract, x, row);
  const Wide squares = model.squared_scale() * model.dof();
  const Wide allowed = contract.residual_squares().amount;
  const Wide from_residual = model.prior.noise_known() || allowed == 0 ? 0 : allowed / squares;
  leeway.mean.amount *= growth;
  leeway.scale = growth * (leeway.scale + from_residual);
  leeway.noise = growth * (leeway.noise + from_residual);
  return leeway;
}

void compare_left_out(const Case& one, const kernels::Priors& priors, Element state, const kernels::Walking& seen,
                      std::int64_t row) {
  const auto& [whole, contract] = one.subject;
  const Wide least = kernels::least_share_kept(state);
  const auto [model, kept] = kernels::reference::leave_out(whole, priors, state, seen.rows, one.rows, row);
  const auto [prediction, expected] = held_out(model, state, seen, row, whole.has_rejected_call());
  // So near the limit, either the subtraction or the refit may have answered.
  const bool surely_refitted = kept + contract.leverage() < least / 2;
  if (!model) {
    if (surely_refitted) compare_prediction(one.finding, seen.prediction(), prediction, expected, {}, row);
    return;
  }
  const Subject without(*model, state);
  if (without.contract.rank() != Rank::full && (without.undecided() || !surely_refitted) && kept < 1) return;
  Leeway leeway = surely_refitted ? leeway_for(without, seen.rows.x, row, 1)
                                  : leeway_for(one.subject, seen.rows.x, row, 1 / std::max(kept, least / 2));
  if (!surely_refitted && kept < 1) {
    leeway.mean.amount += contract.leverage() / kept * std::abs(kernels::real_at(seen.rows.y, row) - expected.mean);
  }
  compare_prediction(one.finding, seen.prediction(), prediction, expected, leeway, row);
}

// The maximum may be flat, so a strength is judged by the evidence there, and by its slope.
void compare_ridge(Finding& finding, const RidgeEvidence& evidence, Wide strength, Wide noise_variance, Wide best) {
  const Wide share = std::max(base_tolerance(Element::float64), evidence.rounding(strength));
  const Wide expected_noise = evidence.noise_variance(strength);
  finding.compare("noise_variance", noise_variance, expected_noise, relative(share, expected_noise));
  const Wide shortfall = evidence.height(best) - evidence.height(strength);
  const Wide tie = kernels::ridge::tie(static_cast<double>(evidence.dof()));
  finding.compare("evidence", shortfall < 0 ? 0 : shortfall, 0, {2 * tie + evidence.dof() * share});
  for (const Wide limit : {evidence.strongest(), evidence.weakest()}) {
    if (std::abs(strength - limit) > limit / 1000) continue;
    return finding.compare("strength", strength, limit, relative(base_tolerance(Element::float64), limit));
  }
  finding.compare("strength", evidence.gain_over_price(strength), 1, {20 * share});
}

}  // namespace

void VerifyingBatch::tune_ridge(const kernels::RidgeTuning& tuning) const {
  const std::vector<std::int64_t> ids = verifier_.sampler().among(0, models_);
  const Replica replica = replicate(ids);
  tuned_->tune_ridge(tuning);

  std::vector<double> best(ids.size());
  std::vector<Status> statuses(ids.size());
  replica.batch->tune_ridge(
      {tuning.columns, tuning.unpenalised, 100, {}, {.strength = best, .status = statuses}, tuning.plug_in});
  RidgeFit out = tuning.out;
  const auto copies = download(*verifier_.tuned, {&out.strength, &out.noise_variance, &out.status});

  std::vector<Finding> findings(ids.begin(), ids.end());
  for (std::int64_t place = 0; place < replica.size(); ++place) {
    Finding& finding = findings[place];
    const double strength = kernels::real_at(tuning.found.strength, ids[place]);
    const double noise_variance = kernels::real_at(tuning.found.noise_variance, ids[place]);
    const Status status = kernels::at<Status>(tuning.found.status, ids[place]);
    finding.compare_output("strength", out.strength, strength, exactly, ids[place]);
    finding.compare_output("noise_variance", out.noise_variance, noise_variance, exactly, ids[place]);
    finding.compare_status(out.status, status, ids[place]);

    // The backends take different steps, so either may run out of a few.
    if (tuning.max_steps < 100 && (status == Status::not_converged || status == Status::invalid_data)) continue;
    finding.compare("status", static_cast<int>(status), static_cast<int>(statuses[place]), exactly);
    if (statuses[place] == Status::unidentified) continue;
    compare_ridge(finding, RidgeEvidence(replica.model(place), tuning, state_), strength, noise_variance, best[place]);
  }
  verifier_.ledger.record("tune_ridge", findings);
}

void VerifyingBatch::leave_one_out(const kernels::Walking& what) const {
  const auto sample = draw(what.rows.groups, what.rows.x.shape[0], Use::update);
  tuned_->leave_one_out(what);
  if (!sample) return;

  kernels::Walking seen = what;
  const auto inputs = download(*verifier_.tuned, {&seen.rows.x, &seen.rows.y, &seen.rows.weights, &seen.rows.counts});
  const auto outputs = download_all(*verifier_.tuned, seen.out);
  check_each("leave_one_out", *sample, [&](const Case& one) {
    if (one.subject.undecided()) return;
    for (const std::int64_t row : one.rows) compare_left_out(one, *priors_, state_, seen, row);
  });
}

void VerifyingBatch::backtest(const kernels::Walking& what, Commit& commit) {
  const auto sample = draw(what.rows.groups, what.rows.x.shape[0], Use::update);
  if (!sample) return tuned_->backtest(what, commit);

  const Replica before = replicate(sample->models);
  const Replica after = replicate(sample->models);
  kernels::Walking seen = what;
  const auto inputs =
      download(*verifier_.tuned, {&seen.rows.x, &seen.rows.y, &seen.rows.weights, &seen.rows.counts, &seen.factors});
  const SampledRows sampled(*verifier_.reference, seen.rows, sample->rows, sample->places);
  kernels::Walking again = {.rows = sampled.rows, .factors = seen.factors, .rules = what.rules};
  const Excerpts factors = excerpt(*verifier_.reference, sample->rows, {&again.factors});
  Commit on_replica;
  after.batch->backtest(again, on_replica);
  tuned_->backtest(what, commit);

  const auto outputs = download_all(*verifier_.tuned, seen.out);
  std::vector<Finding> findings = compare_states(after);
  for (const auto& [place, own_rows] : sample->rows_by_place()) {
    const bool rejected = after.model(place).has_rejected_call();
    Wide steps = 0;
    const auto compare = [&, &finding = findings[place]](std::int64_t row, const Model& model) {
      const Subject subject(model, state_);
      const Wide growth = 1 + std::sqrt(steps++) / 25;
      if (subject.undecided()) return;
      const auto [prediction, expected] = held_out(model, state_, seen, row, rejected);
      compare_prediction(finding, seen.prediction(), prediction, expected,
                         leeway_for(subject, seen.rows.x, row, growth), row);
    };
    kernels::reference::walk_in_order(before.model(place), *priors_, state_, seen, own_rows, compare);
  }
  verifier_.ledger.record("backtest", findings);
}

}  // namespace manybayes::detail::verify
