// Compares a backend's descriptions and predictions with the reference's.
#include "host/verify/result_checks.hpp"

#include <algorithm>
#include <cmath>

#include "host/verify/output.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::reference::Model;

// Each entry is measured against the two diagonal entries that bound it.
void compare_matrix(Finding& finding, const Output& matrix, int features, Wide share, std::int64_t entry) {
  if (!matrix.given()) return;
  // One of them may have underflowed to zero, where the entry between them has not.
  const auto diagonal = [&](int i) { return matrix.expected(entry, i, i) + matrix.spacing_at(0); };
  for (int i = 0; i < features; ++i) {
    for (int j = 0; j < features; ++j) {
      const Wide bound = std::sqrt(diagonal(i) * diagonal(j));
      matrix.compare(finding, relative(share, bound), entry, i, j);
    }
  }
}

void compare_likelihood(Finding& finding, const Output& noise_variance, const Output& log_likelihood,
                        const Model& model, const Contract& contract, std::int64_t entry) {
  const Wide rows = model.tally.rows;
  const Allowance squares = contract.residual_squares();
  noise_variance.compare(finding, {squares.amount / rows, squares.unit / rows}, entry);
  // Where the contract leaves r^2 no digit, it says nothing of its logarithm.
  const Wide share = squares.amount / std::pow(model.triangle.residual(), 2);
  if (share > 0.5 && contract.rank() == Rank::full) return;
  const Wide size = std::max({std::abs(log_likelihood.expected(entry)), rows, Wide{1}});
  log_likelihood.compare(finding, {contract.base() * size + rows * share, size}, entry);
}

}  // namespace

std::vector<Finding> check_description(kernels::Backend& tuned, const Replica& replica, const Sample& sample,
                                       const kernels::Describing& what) {
  kernels::Describing asked = what;
  Description& room = asked.out;
  const Output mean(what.by_likelihood ? "coefficients" : "mean", tuned, sample, room.mean);
  const Output standard_error("standard_error", tuned, sample, room.standard_error);
  const Output covariance("covariance", tuned, sample, room.covariance);
  const Output scale_matrix("scale_matrix", tuned, sample, room.scale_matrix);
  const Output noise_sd("noise_sd", tuned, sample, room.noise_sd);
  const Output dof("dof", tuned, sample, room.dof);
  const Output log_evidence("log_evidence", tuned, sample, room.log_evidence);
  const Output rows("rows", tuned, sample, room.rows);
  const Output rejected_rows("rejected_rows", tuned, sample, room.rejected_rows);
  const Output status("status", tuned, sample, room.status);
  const Output noise_variance("noise_variance", tuned, sample, asked.noise_variance);
  const Output log_likelihood("log_likelihood", tuned, sample, asked.log_likelihood);
  const std::vector<std::int64_t> ids = sample.query_ids();
  asked.ids = ids;
  replica.batch->describe(asked);

  const int features = replica.priors->features;
  const auto check = [&](Finding& finding, const Model& model, const Contract& contract, std::int64_t entry) {
    rows.compare(finding, exactly, entry);
    rejected_rows.compare(finding, exactly, entry);
    if (what.by_likelihood ? contract.rank() == Rank::borderline : undecided(model, contract)) return;
    status.compare(finding, exactly, entry);
    noise_sd.compare_relative(finding, contract.base(), entry);
    dof.compare_relative(finding, contract.base(), entry);

    // The evidence is a sum over the rows, and may cancel.
    const Wide size = std::max(
        {std::abs(log_evidence.expected(entry)), Wide{model.tally.rows}, Wide{model.tally.extra_dof}, Wide{1}});
    log_evidence.compare(finding, {contract.base() * size + contract.log_determinant().amount, size}, entry);

    const Allowance whole = contract.scaled_mean();
    for (int j = 0; j < features; ++j) {
      const Wide norm = contract.column_norms()[j];
      mean.compare(finding, {whole.amount / norm, whole.unit / norm}, entry, j);
      standard_error.compare_relative(finding, contract.leverage(), entry, j);
    }
    compare_matrix(finding, covariance, features, contract.leverage(), entry);
    compare_matrix(finding, scale_matrix, features, contract.leverage(), entry);
    if (what.by_likelihood) compare_likelihood(finding, noise_variance, log_likelihood, model, contract, entry);
  };
  return check_entries(replica, sample, check);
}

}  // namespace manybayes::detail::verify
