// A pooling pass gives only sums, so the tuned backend sums the sample again, and that is what is compared.
#include "kernels/operations/pooling.hpp"

#include <algorithm>
#include <cmath>

#include "host/verify/summed.hpp"
#include "host/verify/verifying_batch.hpp"
#include "kernels/reference/columns.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::packed_index;
using kernels::PoolAnswer;
using kernels::PoolQuestion;
using kernels::PoolSum;
using kernels::reference::Columns;
using kernels::reference::product;

/// How far the rounding of float64 may take one model's H from the reference's, column by column.
Vector column_errors(const Triangle& triangle, const PoolQuestion& question, const Vector& lengths) {
  const int order = triangle.order();
  const Columns whitened = product(magnitudes(triangle), magnitudes({order, question.whitening.data()}));
  const Columns spread = product(whitened, magnitudes({order, question.prior.data()}));
  Wide growth = 0;
  for (int j = 0; j + 1 < order; ++j) growth = std::hypot(growth, length_of(spread[j]));
  Vector errors(order);
  for (int j = 0; j < order; ++j) {
    const Wide before_cancelling = length_of(j + 1 < order ? whitened[j] : spread[j]);
    errors[j] =
        std::max(base_tolerance(Element::float64) * lengths[j],
                 20 * kernels::ExactFit::rounding(Element::float64) * (before_cancelling + growth * lengths[j]));
  }
  return errors;
}

void allow_for_model(const Triangle& triangle, const PoolQuestion& question, const PoolAnswer& own, Summed& summed) {
  const int order = triangle.order();
  const int last = order - 1;
  Vector lengths(order);
  for (int j = 0; j < order; ++j) lengths[j] = std::sqrt(own.sums[PoolAnswer::curvature + packed_index(order, j, j)]);
  const Vector errors = column_errors(triangle, question, lengths);
  const auto product_error = [&](int j, int k) {
    return errors[j] * (lengths[k] + errors[k]) + lengths[j] * errors[k];
  };

  const Wide base = base_tolerance(Element::float64);
  const Wide precision = own.sums.back();
  const Wide noise_error = precision * product_error(last, last);
  const Wide precision_error = base + noise_error / (question.noise.shape + own[PoolSum::rows] / 2);
  const auto score = [&](int j) { return j < last ? lengths[j] * lengths[last] : 1; };
  const auto score_error = [&](int j) { return j < last ? product_error(j, last) : 0; };
  Wide volume_error = 0;
  for (int j = 0; j < order; ++j) {
    if (j < last && lengths[j] > 0) volume_error += errors[j] / lengths[j];
    for (int k = j; k < order; ++k) {
      summed.allow(PoolAnswer::curvature + packed_index(order, j, k), product_error(j, k));
      summed.allow(PoolAnswer::scores(order) + packed_index(order, j, k),
                   precision * (score_error(j) * (score(k) + score_error(k)) + score(j) * score_error(k) +
                                precision_error * score(j) * score(k)));
    }
  }
  const Wide size = 1 + own[PoolSum::rows] + own[PoolSum::weighted_squares];
  const auto allow = [&](PoolSum sum, Wide error) {
    summed.allow(static_cast<int>(sum), base * std::abs(own[sum]) + error);
  };
  for (const PoolSum sum : {PoolSum::rows, PoolSum::log_weights, PoolSum::spare_rows, PoolSum::residual_squares,
                            PoolSum::noise_information}) {
    allow(sum, 0);
  }
  allow(PoolSum::weighted_squares, noise_error);
  allow(PoolSum::log_density, base * size + noise_error + volume_error);
  allow(PoolSum::by_shape,
        (base * size + noise_error * (1 + question.noise.precision * lengths[last] * lengths[last])) /
            question.noise.shape);
}

std::string_view name_of(int place, int order) {
  if (place <= static_cast<int>(PoolSum::spare_rows)) return "totals";
  if (place == static_cast<int>(PoolSum::log_density)) return "log_evidence";
  return place >= PoolAnswer::curvature && place < PoolAnswer::scores(order) ? "curvature" : "gradient";
}

}  // namespace

PoolAnswer VerifyingBatch::pool(const PoolQuestion& question) const {
  const std::int64_t entries = question.ids != nullptr ? std::ssize(*question.ids) : models_;
  std::vector<std::int64_t> ids = verifier_.sampler().among(0, entries);
  for (std::int64_t& id : ids) id = question.ids != nullptr ? (*question.ids)[id] : id;
  const Replica replica = replicate(ids);

  const int order = priors_->features + 1;
  Summed summed(PoolAnswer::size(order));
  PoolQuestion sampled = question;
  std::vector<std::int64_t> one = {0};
  sampled.ids = &one;
  for (std::int64_t& place = one.front(); place < replica.size(); ++place) {
    const PoolAnswer own = replica.batch->pool(sampled);
    summed.add(own.sums);
    if (own[PoolSum::models] > 0) allow_for_model(replica.model(place).triangle, question, own, summed);
  }

  PoolAnswer answer = tuned_->pool(question);
  sampled.ids = &ids;
  const std::vector<double> actual = replica.size() == entries ? answer.sums : tuned_->pool(sampled).sums;
  verifier_.ledger.record("pool", summed.compare(actual, replica.size(), [&](int i) { return name_of(i, order); }));
  return answer;
}

}  // namespace manybayes::detail::verify
