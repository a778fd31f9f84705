// Checks the fits of the families that iterate.
//
// The reference starts from the tuned result, and must stay there. That shows a wrong maximum as well as a start from
// afar would, and does not fault a Student-t fit for finding another of its maxima.
#include "kernels/interface/iteration.hpp"

#include <algorithm>
#include <cmath>

#include "host/verify/verifying_batch.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::Tally;
using kernels::reference::dot;
using kernels::reference::Model;

// Where the iterations stop, in standard errors and as a share of them. A variational fit also has its quadrature's.
// A family of numbers nears its mode only linearly, so it gets the second by either method.
constexpr Wide mode_tolerance = 1e-6L;
constexpr Wide variational_tolerance = 1e-3L;
// Of the evidence, as a share of that: the quadrature has 6 digits.
constexpr Wide evidence_share = 1e-3L;

void compare_normals(Finding& finding, const Model& actual, const Model& expected, Element state, Wide stopping) {
  const Triangle& triangle = expected.triangle;
  const int features = triangle.features();
  const Contract contract(triangle, state);
  const Vector mean = triangle.mean();
  Vector error = actual.triangle.mean();
  Vector scaled(features);
  Vector probe(features);
  for (int j = 0; j < features; ++j) {
    error[j] -= mean[j];
    scaled[j] = contract.column_norms()[j] * mean[j];
    probe[j] = contract.column_norms()[j] * std::cos(j * j);
  }
  const auto length = [](const Vector& v) { return std::sqrt(dot(v, v)); };
  const Wide rounding = 20 * std::numeric_limits<double>::epsilon() *
                        (length(scaled) + std::sqrt(expected.tally.rows) / triangle.smallest_singular_value());
  const Wide epsilon = state == Element::float64 ? 0 : std::numeric_limits<float>::epsilon();
  finding.compare(
      "mean", length(triangle.times(error)), 0,
      {stopping + rounding + contract.base() * contract.column_norms().back() + 20 * epsilon * length(scaled)});

  const Wide share = stopping + contract.leverage() + std::min<Wide>(rounding, 1e-2L);
  for (const Vector& direction : {probe, contract.column_norms()}) {
    const Vector x(direction.begin(), direction.begin() + features);
    const Wide sd = length(triangle.solve_transposed(x));
    finding.compare("leverage", length(actual.triangle.solve_transposed(x)), sd, relative(share, sd));
  }
  finding.compare("log determinant", actual.triangle.log_determinant(), triangle.log_determinant(), {share * features});
  const Wide size = std::max({std::abs(expected.tally.log_weights), expected.tally.rows, 1.0});
  finding.compare("log_evidence", actual.tally.log_weights, expected.tally.log_weights,
                  {(contract.base() + rounding + evidence_share * stopping) * size + share * features, size});
}

// A fit that ran out of steps has no one right answer.
void compare_fits(Finding& finding, const Model& actual, const Model& expected, Element state, const Absorption& how,
                  Outcome outcome) {
  const Tally& tally = actual.tally;
  const Wide base = base_tolerance(Element::float64);
  finding.compare("rows", tally.rows, expected.tally.rows, relative(base, tally.rows));
  finding.compare("status", tally.latest_rejected, expected.tally.latest_rejected, exactly);
  finding.compare("prior", tally.prior, expected.tally.prior, exactly);
  if (expected.tally.not_converged != 0) return;
  if (how.max_steps >= UpdateOptions().max_steps) finding.compare("status", tally.not_converged, 0, exactly);
  if (tally.not_converged != 0) return;
  finding.compare("rejected_rows", tally.rejected_rows, expected.tally.rejected_rows, exactly);
  if (Contract(expected.triangle, state).rank() == Rank::deficient) {
    return finding.compare("rank", actual.triangle.regular(state) ? 1 : 0, 0, exactly);
  }
  finding.compare("site", tally.site, expected.tally.site, exactly);
  finding.compare("exposure", tally.extra_dof, expected.tally.extra_dof,
                  relative(base, std::abs(tally.extra_dof) + 1e3L * tally.rows));
  compare_normals(finding, actual, expected, state,
                  how.laplace && outcome != Outcome::number ? mode_tolerance : variational_tolerance);
}

}  // namespace

void VerifyingBatch::iterate(const kernels::Iterating& what, Commit& commit) {
  const auto* const theirs = dynamic_cast<const VerifyingBatch*>(what.sources);
  kernels::Iterating on_tuned = what;
  if (theirs != nullptr) on_tuned.sources = theirs->tuned_.get();
  if (what.starts != nullptr) on_tuned.starts = dynamic_cast<const VerifyingBatch&>(*what.starts).tuned_.get();
  const bool merges = what.into.given();
  const auto sample = merges ? draw(Groups::ids(what.into), what.into.shape[0], Use::update)
                             : draw(what.rows.groups, what.rows.x.shape[0],
                                    what.how.restart || theirs != nullptr ? Use::fit : Use::update);
  if (!sample) return tuned_->iterate(on_tuned, commit);

  const Replica replica = replicate(sample->models);
  const Replica sources = theirs != nullptr ? theirs->replicate(merges ? sample->rows : sample->models) : Replica{};
  const SampledRows sampled(*verifier_.tuned, what.rows, sample->rows, sample->places);
  tuned_->iterate(on_tuned, commit);

  const Replica actual = replicate(sample->models);
  const std::int64_t features = priors_->features;
  std::vector<double> skews(what.skews.given() ? replica.size() * features : 0);
  kernels::Iterating on_reference{sampled.rows, what.how, sources.batch.get(), {}, actual.batch.get()};
  on_reference.keeps_weights = what.keeps_weights;
  if (merges) on_reference.into = sample->places;
  if (!skews.empty()) on_reference.skews = {skews.data(), {replica.size(), features}};
  Commit on_replica;
  replica.batch->iterate(on_reference, on_replica);

  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (std::int64_t place = 0; place < replica.size(); ++place) {
    const Model expected = replica.model(place);
    compare_fits(findings[place], actual.model(place), expected, state_, what.how, priors_->likelihood.outcome);
    for (std::int64_t j = 0;
         j < features && !skews.empty() && expected.tally.rows > 0 && expected.tally.not_converged == 0; ++j) {
      const Wide skew = skews[place * features + j];
      findings[place].compare("skew", kernels::real_at(what.skews, replica.ids[place], j), skew,
                              relative(variational_tolerance, 1 + std::abs(skew)));
    }
  }
  verifier_.ledger.record(merges ? "merge" : what.how.restart ? "fit" : "update", findings);
}

}  // namespace manybayes::detail::verify
