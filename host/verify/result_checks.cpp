// Compares a backend's descriptions with the reference's.
#include <algorithm>
#include <cmath>

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::reference::Described;

// Each entry is measured against the two diagonal entries that bound it.
void compare_matrix(const Case& one, std::string_view name, const Array& output, const Vector& expected,
                    std::int64_t entry) {
  const std::int64_t features = output.given() ? output.shape[1] : 0;
  for (std::int64_t i = 0; i < features; ++i) {
    for (std::int64_t j = 0; j < features; ++j) {
      const Wide bound = std::sqrt(expected[i * features + i] * expected[j * features + j]);
      one.finding.compare_output(name, output, expected[i * features + j],
                                 relative(one.subject.contract.leverage(), bound), entry, i, j);
    }
  }
}

void compare_likelihood(const Case& one, const kernels::Describing& seen, const Described& expected,
                        std::int64_t entry) {
  const auto& [model, contract] = one.subject;
  const Wide rows = model.tally.rows;
  const Allowance squares = contract.residual_squares();
  one.finding.compare_output("noise_variance", seen.noise_variance, expected.noise_variance, squares.times(1 / rows),
                             entry);
  // Where the contract leaves r^2 no digit, it says nothing of its logarithm.
  const Wide share = squares.amount / std::pow(model.triangle.residual(), 2);
  if (share > 0.5 && contract.rank() == Rank::full) return;
  const Wide size = std::max({std::abs(expected.log_likelihood), rows, Wide{1}});
  one.finding.compare_output("log_likelihood", seen.log_likelihood, expected.log_likelihood,
                             {contract.base() * size + rows * share, size}, entry);
}

void compare_description(const Case& one, const kernels::Describing& seen, const Described& expected,
                         std::int64_t entry) {
  const auto& [model, contract] = one.subject;
  const Description& out = seen.out;
  Finding& finding = one.finding;
  finding.compare_output("rows", out.rows, model.tally.rows, exactly, entry);
  finding.compare_output("rejected_rows", out.rejected_rows, model.tally.rejected_rows, exactly, entry);
  if (seen.by_likelihood ? contract.rank() == Rank::borderline : one.subject.undecided()) return;
  finding.compare_status(out.status, expected.status, entry);
  finding.compare_output("noise_sd", out.noise_sd, expected.noise_sd, relative(contract.base(), expected.noise_sd),
                         entry);
  finding.compare_output("dof", out.dof, expected.dof, relative(contract.base(), expected.dof), entry);

  // The evidence is a sum over the rows, and may cancel.
  const Wide size =
      std::max({std::abs(expected.log_evidence), Wide{model.tally.rows}, Wide{model.tally.extra_dof}, Wide{1}});
  finding.compare_output("log_evidence", out.log_evidence, expected.log_evidence,
                         {contract.base() * size + contract.log_determinant().amount, size}, entry);

  for (int j = 0; j < model.triangle.features(); ++j) {
    finding.compare_output(seen.by_likelihood ? "coefficients" : "mean", out.mean, expected.mean[j],
                           contract.scaled_mean().times(1 / contract.column_norms()[j]), entry, j);
    const Wide error = expected.standard_error[j];
    finding.compare_output("standard_error", out.standard_error, error, relative(contract.leverage(), error), entry, j);
  }
  compare_matrix(one, "covariance", out.covariance, expected.covariance, entry);
  compare_matrix(one, "scale_matrix", out.scale_matrix, expected.scale_matrix, entry);
  if (seen.by_likelihood) compare_likelihood(one, seen, expected, entry);
}

}  // namespace

void VerifyingBatch::check_described(const kernels::Describing& what) const {
  const auto sample = draw(groups_of(what.ids), what.ids.given() ? what.ids.shape[0] : models_, Use::query);
  if (!sample) return;
  kernels::Describing seen = what;
  Description& out = seen.out;
  const auto copies =
      download(*verifier_.tuned, {&out.mean, &out.standard_error, &out.covariance, &out.scale_matrix, &out.noise_sd,
                                  &out.dof, &out.log_evidence, &out.rows, &out.rejected_rows, &out.status,
                                  &seen.noise_variance, &seen.log_likelihood});
  check_each(what.by_likelihood ? "maximum_likelihood" : "describe", *sample, [&](const Case& one) {
    const Described expected = kernels::reference::described(one.subject.model, one.id, state_, what);
    for (const std::int64_t entry : one.rows) compare_description(one, seen, expected, entry);
  });
}

}  // namespace manybayes::detail::verify
