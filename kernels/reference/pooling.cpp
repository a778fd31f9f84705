// The sums of a pooling pass, and conditioning on a population.
#include "kernels/interface/pooling.hpp"

#include "kernels/interface/upkeep.hpp"
#include "kernels/reference/batch.hpp"
#include "kernels/reference/population.hpp"

namespace manybayes::kernels::reference {

PoolAnswer ReferenceBatch::sum(const PoolQuestion& question) const {
  Vector sums(PoolAnswer::size(records().features()));
  for (std::int64_t entry = 0; entry < question.entries(models()); ++entry) {
    const Model model = load(question.model_of(entry));
    if (model.tally.rows == 0) continue;
    const Member member(model, records().state, {question.numbers.data(), records().features()});
    if (!member.far()) member.add_terms(sums);
  }
  return {{sums.begin(), sums.end()}};
}

void ReferenceBatch::shrink(const Shrinking& how) {
  const auto& summaries = dynamic_cast<const ReferenceBatch&>(*how.summaries);
  for (std::int64_t entry = 0; entry < how.entries(models()); ++entry) {
    const std::int64_t id = how.model_of(entry);
    const Model model = load(id);
    if (model.tally.rows == 0) continue;
    const Member member(summaries.load(id), records().state, {how.population.data(), records().features()});
    const Model shrunk = member.posterior(model, how.inverse.data());
    bool in_range = true;
    for (int j = 0; j < records().order; ++j) in_range &= shrunk.triangle(j, j) >= smallest_normal(records().state);
    if (in_range) store(id, shrunk);
  }
}

}  // namespace manybayes::kernels::reference
