// Repeats the draws of the sampled models, with the same random numbers.
#include "kernels/interface/sampling.hpp"

#include "host/verify/draw_checks.hpp"
#include "host/verify/prediction_checks.hpp"
#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::draw_name;
using kernels::reference::Drawn;
using kernels::reference::Observation;

void check_coefficients(Finding& finding, DrawnSubject& model, const kernels::Sampling& what, std::int64_t id,
                        std::int64_t row, std::int64_t column) {
  const Drawn& drawn = model.draw(draw_name(what.random, row, id, column));
  finding.compare_status(what.out.status, model.status(), row);
  finding.compare_output("noise_variance", what.out.noise_variance, drawn.noise_variance,
                         relative(model.subject.contract.base(), drawn.noise_variance), row, column);
  for (int j = 0; j < std::ssize(drawn.coefficients); ++j) {
    finding.compare_output("coefficients", what.out.coefficients, drawn.coefficients[j],
                           model.for_coefficient(j, drawn.noise_sd), row, column, j);
  }
}

void check_observation(Finding& finding, DrawnSubject& model, const kernels::Sampling& what, std::int64_t id,
                       std::int64_t row, std::int64_t column) {
  const Observation expected = model.observe(what, row, column);
  if (column == 0) finding.compare_status(what.out.status, expected.status, row);
  const Wide noise_sd = model.draw(draw_name(what.random, row, id, column)).noise_sd;
  Allowance allowance = model.for_product(what.x, row, noise_sd);
  if (what.likelihood.outcome == Outcome::count) {
    const Wide shift = allowance.amount + model.subject.contract.base() * (1 + std::abs(expected.predictor));
    finding.compare_output("mean", what.out.mean, expected.mean, relative(shift, expected.mean + 1e-290L), row, column);
    if (!what.out.y.given()) return;
    return compare_count(finding, "y", kernels::real_at(what.out.y, row, column), expected.y,
                         {what.likelihood, expected.predictor, 0, kernels::real_or_one(what.weights, row)},
                         expected.chance, shift + 1e-7L);
  }
  if (what.likelihood.outcome == Outcome::share) {
    allowance = {allowance.amount / 4 + model.subject.contract.base() * expected.mean,
                 allowance.unit / 4 + expected.mean};
    finding.compare_output("mean", what.out.mean, expected.mean, allowance, row, column);
    const bool too_close_to_call = std::abs(expected.chance - expected.mean) <= allowance.amount;
    if (!too_close_to_call) finding.compare_output("y", what.out.y, expected.y, exactly, row, column);
    return;
  }
  finding.compare_output("mean", what.out.mean, expected.mean, allowance, row, column);
  const Wide scale =
      what.likelihood.iterated() ? what.likelihood.dispersion + std::abs(expected.y - expected.mean) : noise_sd;
  const Wide noise = scale / std::sqrt(Wide{kernels::real_or_one(what.weights, row)});
  finding.compare_output("y", what.out.y, expected.y,
                         {allowance.amount + model.subject.contract.base() * noise, allowance.unit + noise}, row,
                         column);
}

}  // namespace

void VerifyingBatch::sample(const kernels::Sampling& what) const {
  const auto chosen = draw(what.groups(), what.rows, Use::query);
  tuned_->sample(what);
  if (!chosen) return;

  kernels::Sampling seen = what;
  kernels::Samples& out = seen.out;
  const auto copies =
      download(*verifier_.tuned, {&seen.x, &seen.weights, &seen.logit_offsets, &seen.row_numbers, &seen.random.streams,
                                  &out.coefficients, &out.noise_variance, &out.mean, &out.y, &out.status});
  const auto check = what.x.given() ? check_observation : check_coefficients;
  check_each(what.x.given() ? "sample_predictions" : "sample", *chosen, [&](const Case& one) {
    DrawnSubject model(one.subject, one.id, state_);
    for (std::int64_t column = 0; column < what.draws && !one.subject.undecided(); ++column) {
      for (const std::int64_t row : one.rows) check(one.finding, model, seen, one.id, row, column);
    }
  });
}

}  // namespace manybayes::detail::verify
