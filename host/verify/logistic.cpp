// Checks the modes and the curvatures of a logistic fit.
#include <algorithm>
#include <cmath>
#include <limits>

#include "host/verify/verifying_batch.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::Tally;
using kernels::reference::dot;
using kernels::reference::Model;

// The largest standard deviation of the logit among some rows.
Wide widest_logit(const Triangle& triangle, const Array& x, std::span<const std::int64_t> rows) {
  Wide widest = 0;
  for (const std::int64_t row : rows) {
    const Vector v = triangle.solve_transposed(kernels::reference::row_of(x, row));
    if (const Wide variance = dot(v, v); std::isfinite(variance)) widest = std::max(widest, variance);
  }
  return std::sqrt(widest);
}

// The mode is measured in standard errors. Where the iteration stops, and the rounding of the gradient, both move it;
// and a row's curvature changes by the same share as its logit moves.
void compare_modes(Finding& finding, const Triangle& actual, const Tally& tally, const Model& expected, Element state,
                   Wide widest) {
  const Triangle& triangle = expected.triangle;
  const int features = triangle.features();
  const Contract contract(triangle, state);
  const Vector mode = triangle.mean();
  Vector error = actual.mean();
  Vector scaled(features);
  Vector probe(features);
  for (int j = 0; j < features; ++j) {
    error[j] -= mode[j];
    scaled[j] = contract.column_norms()[j] * mode[j];
    probe[j] = contract.column_norms()[j] * std::cos(j * j);
  }
  const auto length = [](const Vector& v) { return std::sqrt(dot(v, v)); };
  const Wide rounding = 20 * std::numeric_limits<double>::epsilon() *
                        (length(scaled) + std::sqrt(expected.tally.rows) / triangle.smallest_singular_value());
  const Wide epsilon = state == Element::float64 ? 0 : std::numeric_limits<float>::epsilon();
  finding.compare(
      "mean", length(triangle.times(error)), 0,
      {1e-9L + rounding + contract.base() * contract.column_norms().back() + 20 * epsilon * length(scaled)});

  const Wide share = 1e-9L + contract.leverage() + std::min<Wide>((1e-10L + rounding) * widest, 1e-2L);
  for (const Vector& direction : {probe, contract.column_norms()}) {
    const Wide sd = length(triangle.solve_transposed(Vector(direction.begin(), direction.begin() + features)));
    finding.compare("leverage",
                    length(actual.solve_transposed(Vector(direction.begin(), direction.begin() + features))), sd,
                    relative(share, sd));
  }
  finding.compare("log determinant", actual.log_determinant(), triangle.log_determinant(), {share * features});
  const Wide size = std::max({std::abs(expected.tally.log_weights), expected.tally.rows, 1.0});
  finding.compare("log_evidence", tally.log_weights, expected.tally.log_weights,
                  {(contract.base() + rounding) * size + share * features, size});
}

// A fit that ran out of steps has no one right answer, and with few steps either side may be the one to run out.
void compare_fits(Finding& finding, const Triangle& actual, const Tally& tally, const Model& expected, Element state,
                  int max_steps, Wide widest) {
  finding.compare("rows", tally.rows, expected.tally.rows, relative(base_tolerance(Element::float64), tally.rows));
  finding.compare("status", tally.latest_rejected, expected.tally.latest_rejected, exactly);
  finding.compare("prior", tally.prior, expected.tally.prior, exactly);
  if (expected.tally.not_converged != 0) return;
  if (max_steps >= UpdateOptions().max_steps) finding.compare("status", tally.not_converged, 0, exactly);
  if (tally.not_converged != 0) return;

  finding.compare("rejected_rows", tally.rejected_rows, expected.tally.rejected_rows, exactly);
  if (Contract(expected.triangle, state).rank() != Rank::deficient) {
    return compare_modes(finding, actual, tally, expected, state, widest);
  }
  finding.compare("rank", actual.regular(state) ? 1 : 0, 0, exactly);
}

}  // namespace

void VerifyingBatch::iterate(const Rows& rows, const Absorption& how, Commit& commit) {
  const auto sample = draw(rows.groups, rows.x.shape[0], how.restart ? Use::fit : Use::update);
  if (!sample) return tuned_->iterate(rows, how, commit);

  const Replica replica = replicate(sample->models);
  const SampledRows sampled(*verifier_.tuned, rows, sample->rows, sample->places);
  Commit on_replica;
  replica.batch->iterate(sampled.rows, how, on_replica);
  tuned_->iterate(rows, how, commit);

  const kernels::Snapshot actual = tuned_->read(replica.ids, kernels::Parts::all);
  const int order = priors_->features + 1;
  auto own_rows = kernels::reference::rows_by_model(sampled.rows.groups, std::ssize(sample->places));
  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (std::int64_t place = 0; place < replica.size(); ++place) {
    const Model expected = replica.model(place);
    compare_fits(findings[place], Triangle(order, &actual.triangles[place * kernels::triangle_size(order)]),
                 actual.tallies[place], expected, state_, how.max_steps,
                 widest_logit(expected.triangle, sampled.rows.x, own_rows[place]));
  }
  verifier_.ledger.record(how.restart ? "fit" : "update", findings);
}

}  // namespace manybayes::detail::verify
