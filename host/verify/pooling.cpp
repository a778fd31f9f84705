// Checks pooling, and conditioning on its result.
//
// A pooling pass gives only sums, so the tuned backend sums the sample again, and that is what is compared.
#include "kernels/interface/pooling.hpp"

#include <algorithm>
#include <cmath>

#include "host/verify/verifying_batch.hpp"
#include "kernels/interface/upkeep.hpp"
#include "kernels/reference/dense.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::packed_index;
using kernels::PoolAnswer;
using kernels::PoolMatrix;
using kernels::PoolQuestion;
using kernels::PoolSum;
using kernels::PoolTerm;
using kernels::PoolVector;
using kernels::PopulationIn;
using kernels::reference::Dense;
using kernels::reference::dense_of;
using kernels::reference::Model;
using kernels::reference::times;

/// The reference's sums over a sample, each with the sum of what its terms are allowed.
class Summed {
 public:
  explicit Summed(int size) : expected_(size), magnitudes_(size), allowed_(size) {}

  void add(const std::vector<double>& terms) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      expected_[i] += terms[i];
      magnitudes_[i] += std::abs(terms[i]);
    }
  }

  void allow(int place, Wide error) { allowed_[place] += error; }

  /// One finding for each model. No model can be blamed for a wrong sum, so that is the first, as model -1.
  template <class Name>
  [[nodiscard]] std::vector<Finding> compare(const std::vector<double>& actual, std::int64_t models, Name name) const {
    std::vector<Finding> findings(models, Finding(-1));
    for (int i = 0; i < std::ssize(actual) && models > 0; ++i) {
      findings.front().compare(name(i), actual[i], static_cast<double>(expected_[i]), {allowed_[i], magnitudes_[i]});
    }
    return findings;
  }

 private:
  Vector expected_;
  Vector magnitudes_;
  Vector allowed_;
};

/// The model's [A e; 0 r] before anything cancels in it, to which its rounding is proportional.
Dense uncancelled(const Triangle& summary, const PopulationIn& population) {
  return times(dense_of(summary).cwiseAbs(), dense_of({summary.order(), population.columns()}).cwiseAbs());
}

/// The relative error of a result in which float64's rounding is magnified so many times.
Wide share_after(Wide magnification) {
  return base_tolerance(Element::float64) + 100 * kernels::epsilon_of(Element::float64) * magnification;
}

// Rounding is that of the rows' largest entries, so each vector and matrix is measured as a whole.
void allow_for_model(const Triangle& triangle, const PopulationIn& population, const PoolAnswer& own, Summed& summed) {
  const int d = triangle.features();
  const auto trace = [&](PoolMatrix matrix) {
    Wide sum = 0;
    for (int j = 0; j < d; ++j) sum += own.sums[PoolAnswer::start(matrix, d) + packed_index(d, j, j)];
    return sum;
  };
  const Wide noise = own[PoolSum::noise];
  const Wide k = own[PoolSum::spread] / noise;
  const Dense bounds = uncancelled(triangle, population);
  const Wide length = times(dense_of(triangle), dense_of({d + 1, population.columns()})).leftCols(d).norm();
  const Wide share = share_after(bounds.leftCols(d).norm() * (std::sqrt(k) + (length > 0 ? 1 / length : 0)) +
                                 bounds.col(d).norm() / std::sqrt(noise));
  const auto allow = [&](int first, int count, Wide size) {
    for (int i = first; i < first + count; ++i) summed.allow(i, share * std::max<Wide>(size, std::abs(own.sums[i])));
  };

  // The terms of the evidence and of its derivatives may cancel.
  const Wide squares =
      1 + d + own[PoolSum::rows] + 2 * std::abs(own[PoolSum::by_log_noise]) + trace(PoolMatrix::scores);
  const Wide logs = 1 + std::abs(own[PoolSum::log_noise]);
  const auto allow_sum = [&](PoolSum sum, Wide size) { allow(static_cast<int>(sum), 1, size); };
  for (const PoolSum sum : {PoolSum::rows, PoolSum::log_weights, PoolSum::noise, PoolSum::spread, PoolSum::chance,
                            PoolSum::lift, PoolSum::log_total_doubt}) {
    allow_sum(sum, 0);
  }
  for (const PoolSum sum : {PoolSum::evidence, PoolSum::by_log_noise, PoolSum::by_power})
    allow_sum(sum, squares * logs);
  for (const PoolSum sum : {PoolSum::noise_information, PoolSum::spare_rows}) allow_sum(sum, own[PoolSum::rows]);
  for (const PoolSum sum : {PoolSum::by_shape, PoolSum::log_noise, PoolSum::log_noise_squared, PoolSum::log_total,
                            PoolSum::plain_log_total, PoolSum::log_total_squared, PoolSum::signal_share}) {
    allow_sum(sum, logs);
  }
  allow_sum(PoolSum::miss, std::sqrt(own[PoolSum::chance] * squares));

  const Wide precision = trace(PoolMatrix::precision);
  const Wide trend = trace(PoolMatrix::trend_precision);
  const Wide information = trace(PoolMatrix::information);
  const Wide intercept = Eigen::VectorXd::Map(population.intercept(), d).cast<Wide>().norm();
  // Weighed once each, the precisions no longer bound the scores.
  const Wide reweighing = population[PoolTerm::each_once] != 0 && precision > 0 ? length * length / precision : 1;
  allow(PoolAnswer::start(PoolVector::by_mean, d), d, std::sqrt(reweighing * precision * squares));
  allow(PoolAnswer::start(PoolVector::by_trend, d), d, std::sqrt(reweighing * trend * squares));
  allow(PoolAnswer::start(PoolVector::shift, d), d, std::sqrt(k * noise * information * squares));
  allow(PoolAnswer::start(PoolVector::response, d), d, std::sqrt(noise) * intercept);
  const int size = kernels::triangle_size(d);
  allow(PoolAnswer::start(PoolMatrix::scores, d), size, trace(PoolMatrix::scores) + information);
  allow(PoolAnswer::start(PoolMatrix::information, d), size, information);
  allow(PoolAnswer::start(PoolMatrix::precision, d), size, precision);
  allow(PoolAnswer::start(PoolMatrix::trend_precision, d), size, trend);
  allow(PoolAnswer::start(PoolMatrix::joint_precision, d), d * d, std::sqrt(precision * trend));
}

std::string_view name_of(int place, int features) {
  if (place < static_cast<int>(PoolSum::evidence)) return "totals";
  if (place == static_cast<int>(PoolSum::evidence)) return "log_evidence";
  if (place >= PoolAnswer::start(PoolMatrix::information, features)) return "curvature";
  const bool is_slope = place <= static_cast<int>(PoolSum::by_power) ||
                        place >= PoolAnswer::start(PoolMatrix::scores, features) ||
                        (place >= PoolAnswer::scalars && place < PoolAnswer::start(PoolVector::shift, features));
  return is_slope ? "gradient" : "moments";
}

// The triangle is unique, so one over the other is the identity. That measures the mean in units of the noise.
void compare_shrunk(Finding& finding, const Model& actual, const Model& expected, const Triangle& summary,
                    const kernels::Shrinking& how, Element state) {
  const int order = summary.order();
  const Dense wanted = dense_of(expected.triangle);
  Dense inverse = Dense::Identity(order, order);
  for (int j = 0; j < order; ++j) wanted.triangularView<Eigen::Upper>().solveInPlace(inverse.col(j));
  const Dense stored = times(wanted.cwiseAbs(), inverse.cwiseAbs());
  const Dense standard = times(dense_of({order, how.inverse.data()}), inverse);
  // Reflections spread the rounding of the largest feature over all of them.
  const Dense rows = uncancelled(summary, {how.population.data(), order - 1});
  const Wide from_rows =
      rows.leftCols(order - 1).norm() * standard.norm() + rows.col(order - 1).norm() * standard(order - 1, order - 1);
  const Wide share = share_after(from_rows) + 20 * kernels::epsilon_of(state) * stored.norm();
  const Dense ratio = times(dense_of(actual.triangle), inverse);
  for (int j = 0; j < order; ++j) {
    const std::string_view name = j + 1 < order ? "scale" : "mean";
    for (int i = 0; i <= j; ++i) finding.compare(i + 1 < order ? name : "noise", ratio(i, j), i == j ? 1 : 0, {share});
  }
  const Wide size = 1 + order + expected.tally.rows + expected.dof();
  finding.compare("dof", actual.dof(), expected.dof(), relative(share, size));
  finding.compare("log_evidence", actual.log_evidence(), expected.log_evidence(),
                  relative(share, size + std::abs(expected.log_evidence())));
  finding.compare("rows", actual.tally.rows, expected.tally.rows, exactly);
}

}  // namespace

PoolAnswer VerifyingBatch::sum(const PoolQuestion& question) const {
  PoolAnswer answer = tuned_->sum(question);
  std::vector<std::int64_t> ids = verifier_.sampler().among(0, question.entries(models_));
  for (std::int64_t& entry : ids) entry = question.model_of(entry);
  const Replica replica = replicate(std::move(ids));

  Summed summed(static_cast<int>(answer.sums.size()));
  const PopulationIn population{question.numbers.data(), priors_->features};
  PoolQuestion part = question;
  std::vector<std::int64_t> one = {0};
  part.ids = &one;
  for (std::int64_t& place = one.front(); place < replica.size(); ++place) {
    const PoolAnswer own = replica.batch->sum(part);
    summed.add(own.sums);
    if (own[PoolSum::models] > 0) allow_for_model(replica.model(place).triangle, population, own, summed);
  }

  part.ids = &replica.ids;
  const PoolAnswer actual = replica.size() == question.entries(models_) ? answer : tuned_->sum(part);
  verifier_.ledger.record(
      "pool", summed.compare(actual.sums, replica.size(), [&](int i) { return name_of(i, priors_->features); }));
  return answer;
}

void VerifyingBatch::shrink(const kernels::Shrinking& how) {
  const auto& theirs = dynamic_cast<const VerifyingBatch&>(*how.summaries);
  std::vector<std::int64_t> ids = verifier_.sampler().among(0, how.entries(models_));
  for (std::int64_t& entry : ids) entry = how.model_of(entry);
  const Replica summaries = theirs.replicate(ids);
  const Replica expected = replicate(ids);
  expected.batch->shrink({summaries.batch.get(), how.population, how.inverse});
  tuned_->shrink({theirs.tuned_.get(), how.population, how.inverse, how.ids});

  const Replica actual = replicate(ids);
  std::vector<Finding> findings(ids.begin(), ids.end());
  for (std::int64_t place = 0; place < expected.size(); ++place) {
    compare_shrunk(findings[place], actual.model(place), expected.model(place), summaries.model(place).triangle, how,
                   state_);
  }
  verifier_.ledger.record("condition", findings);
}

}  // namespace manybayes::detail::verify
