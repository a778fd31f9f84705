// Compares a backend's stored models with the reference's.

#include <algorithm>
#include <cmath>

#include "host/verify/verifying_batch.hpp"
#include "kernels/reference/dense.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::Tally;
using kernels::reference::Dense;
using kernels::reference::dot;

void compare_tallies(Finding& finding, const Tally& actual, const Tally& expected, Element state) {
  finding.compare("rows", actual.rows, expected.rows, relative(base_tolerance(Element::float64), expected.rows));
  // The logarithms may cancel, so their sum's error goes with their number.
  finding.compare("log weights", actual.log_weights, expected.log_weights,
                  relative(base_tolerance(state), std::max(std::abs(expected.log_weights), expected.rows)));
  finding.compare("dof", actual.extra_dof, expected.extra_dof,
                  relative(base_tolerance(Element::float64), expected.extra_dof));
  finding.compare("status", actual.latest_rejected, expected.latest_rejected, exactly);
  finding.compare("rejected_rows", actual.rejected_rows, expected.rejected_rows, exactly);
  finding.compare("prior", actual.prior, expected.prior, exactly);
}

// R'R is compared, and never R: a rank-deficient matrix has many factors.
void compare_cross_products(Finding& finding, const Triangle& actual, const Triangle& expected,
                            const Contract& contract) {
  const Dense got = dense_of(actual);
  const Dense wanted = dense_of(expected);
  for (int i = 0; i < expected.order(); ++i) {
    finding.compare("sign of a pivot", std::min<Wide>(actual(i, i), 0), 0, exactly);
    for (int j = i; j < expected.order(); ++j) {
      const auto product = [&](const Dense& r) { return r.col(i).head(i + 1).dot(r.col(j).head(i + 1)); };
      finding.compare("cross products", product(got), product(wanted), contract.cross_product(i, j));
    }
  }
}

// A close R'R is not enough: a Cholesky factor of it loses twice the digits that the contract allows.
void compare_derived(Finding& finding, const Triangle& actual, const Triangle& expected, const Contract& contract) {
  const Vector actual_mean = actual.mean();
  const Vector expected_mean = expected.mean();
  Vector difference(expected.features());
  Vector probe(expected.features());
  for (int j = 0; j < expected.features(); ++j) {
    difference[j] = contract.column_norms()[j] * (actual_mean[j] - expected_mean[j]);
    probe[j] = contract.column_norms()[j] * std::cos(j * j);
  }
  finding.compare("mean", std::sqrt(dot(difference, difference)), 0, contract.scaled_mean());

  const auto leverage = [&](const Triangle& triangle) {
    const Vector v = triangle.solve_transposed(probe);
    return dot(v, v);
  };
  const Wide expected_leverage = leverage(expected);
  finding.compare("leverage", leverage(actual), expected_leverage, relative(contract.leverage(), expected_leverage));
  finding.compare("residual squares", actual.residual() * actual.residual(), expected.residual() * expected.residual(),
                  contract.residual_squares());
  finding.compare("log determinant", actual.log_determinant(), expected.log_determinant(), contract.log_determinant());
}

void compare_triangles(Finding& finding, const Triangle& actual, const Triangle& expected, Element state) {
  if (std::ranges::equal(actual.rows(), expected.rows())) return;
  const Contract contract(expected, state);
  compare_cross_products(finding, actual, expected, contract);
  if (contract.rank() != Rank::deficient) {
    compare_derived(finding, actual, expected, contract);
  } else {
    finding.compare("rank", actual.regular(state) ? 1 : 0, 0, exactly);
  }
}

}  // namespace

std::vector<Finding> VerifyingBatch::compare_states(const Replica& replica) const {
  const kernels::Snapshot actual = tuned_->read(replica.ids, kernels::Parts::all);
  const int order = replica.priors->features + 1;
  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (std::int64_t place = 0; place < replica.size(); ++place) {
    const kernels::reference::Model expected = replica.model(place);
    const Triangle triangle(order, &actual.triangles[place * kernels::triangle_size(order)]);
    compare_tallies(findings[place], actual.tallies[place], expected.tally, replica.state);
    compare_triangles(findings[place], triangle, expected.triangle, replica.state);
  }
  return findings;
}

}  // namespace manybayes::detail::verify
