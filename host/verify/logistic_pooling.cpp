// The fits were checked when they were made. Here the reference sums over the tuned backend's own fits.
#include "kernels/operations/logistic_pooling.hpp"

#include <cmath>

#include "host/verify/summed.hpp"
#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::packed_index;
using Answer = kernels::LogisticPoolAnswer;

// Where the posterior covariance is the identity, H is at most the identity, and the rows' g and t add up to at most
// about the root of n d. An error there is carried to whitened column j by column j of |U| |W|.
void allow_for_model(const kernels::reference::Model& model, const std::vector<double>& whitening,
                     const std::vector<double>& own, Summed& summed) {
  const int features = model.triangle.features();
  kernels::reference::Columns u = magnitudes(model.triangle);
  u.pop_back();
  const kernels::reference::Columns b = kernels::reference::product(u, magnitudes({features, whitening.data()}));
  const Contract contract(model.triangle, Element::float64);
  const Wide share = contract.leverage() * (1 + length_of(columns_of(model.triangle).back()));
  const Wide reach = std::sqrt((1 + model.tally.rows) * features);

  summed.allow(Answer::log_evidence, contract.base() * std::abs(own[Answer::log_evidence]));
  for (int j = 0; j < features; ++j) {
    summed.allow(Answer::by_mean + j, share * reach * length_of(b[j]));
    for (int k = j; k < features; ++k) {
      const Wide unit = share * length_of(b[j]) * length_of(b[k]);
      summed.allow(Answer::information(features) + packed_index(features, j, k), unit);
      summed.allow(Answer::scores(features) + packed_index(features, j, k), unit * reach * reach);
    }
  }
}

std::string_view name_of_logistic_sum(int place) {
  return place == Answer::models ? "totals" : place == Answer::log_evidence ? "log_evidence" : "gradient";
}

}  // namespace

Answer VerifyingBatch::pool_logistic(const kernels::LogisticPoolQuestion& question) const {
  const Rows& rows = question.rows;
  Answer answer = tuned_->pool_logistic(question);
  const auto sample = draw(rows.groups, rows.x.shape[0], Use::update);
  if (!sample) return answer;

  const Replica replica = replicate(sample->models);
  std::vector<std::vector<std::int64_t>> rows_of(sample->models.size());
  for (std::size_t i = 0; i < sample->rows.size(); ++i) rows_of[sample->places[i]].push_back(sample->rows[i]);
  const HostArray x(*verifier_.tuned, rows.x);
  const HostArray y(*verifier_.tuned, rows.y);
  const HostArray counts(*verifier_.tuned, rows.counts);
  const HostArray offsets(*verifier_.tuned, rows.logit_offsets);

  Summed summed(Answer::size(priors_->features));
  for (std::int64_t place = 0; place < replica.size(); ++place) {
    const std::vector<std::int64_t>& own_rows = rows_of[place];
    const std::vector<std::int64_t> one = {place};
    const std::vector<std::int64_t> ids(own_rows.size(), place);
    const Answer own = replica.batch->pool_logistic({{.x = gather(x.array(), own_rows).matrix(),
                                                      .y = gather(y.array(), own_rows).vector(),
                                                      .counts = gather(counts.array(), own_rows).vector(),
                                                      .groups = Groups::ids(ids),
                                                      .logit_offsets = gather(offsets.array(), own_rows).vector()},
                                                     question.whitening,
                                                     &one});
    summed.add(own.sums);
    if (own.sums[Answer::models] > 0) allow_for_model(replica.model(place), question.whitening, own.sums, summed);
  }
  const bool whole = replica.size() == models_;
  const Answer actual = whole ? answer : tuned_->pool_logistic({rows, question.whitening, &replica.ids});
  verifier_.ledger.record("pool_logistic", summed.compare(actual.sums, replica.size(), name_of_logistic_sum));
  return answer;
}

}  // namespace manybayes::detail::verify
