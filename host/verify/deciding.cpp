#include "kernels/operations/deciding.hpp"

#include "host/verify/prediction_checks.hpp"
#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {

void VerifyingBatch::decide(const kernels::Deciding& what) const {
  const auto sample = draw(what.queries.groups, what.queries.x.shape[0], Use::query);
  tuned_->decide(what);
  if (!sample) return;

  const Gathered x = gather(what.queries.x, sample->rows);
  const Gathered weights = gather(what.queries.weights, sample->rows);
  const std::vector<std::int64_t> ids = sample->query_ids();
  kernels::Deciding again{
      {.x = x.matrix(), .weights = weights.vector(), .groups = Groups::ids(ids)}, what.loss, what.out};
  const Output value("value", *verifier_.tuned, *sample, again.out.value);
  const Output expected_cost("expected_cost", *verifier_.tuned, *sample, again.out.expected_cost);
  const Output status("status", *verifier_.tuned, *sample, again.out.status);
  const Replica replica = replicate(sample->models);
  replica.batch->decide(again);

  const auto check = [&](Finding& finding, const Prediction& expected, const Leeway& leeway, std::int64_t entry) {
    status.compare(finding, exactly, entry);
    value.compare(finding, leeway.at(value.expected(entry) - expected.mean), entry);
    expected_cost.compare_relative(finding, leeway.scale, entry);
  };
  verifier_.ledger.record("decide", check_forecasts(replica, *sample, again.queries, {}, check));
}

}  // namespace manybayes::detail::verify
