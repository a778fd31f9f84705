#include "kernels/operations/deciding.hpp"

#include <cmath>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/distributions.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/predictor.hpp"

namespace manybayes::kernels::reference {
namespace {

struct Decision {
  Wide value;
  Wide expected_cost;
};

// At the best t, the expected loss for unit scale is (too_much + too_little) density(t) (dof + t^2) / (dof - 1).
Decision decision_under(const Loss& loss, const Prediction& prediction) {
  if (loss.kind == Loss::Kind::squared || std::isnan(prediction.mean)) {
    return {prediction.mean, prediction.epistemic_variance + prediction.aleatoric_variance};
  }
  const Wide dof = prediction.dof;
  const Wide t = student_t_quantile(loss.too_little, loss.too_much, dof);
  if (dof <= 1) return {prediction.at(t), infinity};
  const Wide moment = std::exp(student_t_log_density(t, dof)) * (std::isinf(dof) ? 1 : (dof + t * t) / (dof - 1));
  return {prediction.at(t), (Wide{loss.too_much} + loss.too_little) * moment * prediction.scale};
}

}  // namespace

void ReferenceBatch::decide(const Deciding& what) const {
  for (const auto& [id, own_rows] : rows_by_model(what.queries.groups, what.queries.x.shape[0])) {
    const Model model = load(id);
    const Predictor predictor(model, id, records().state);
    for (const std::int64_t row : own_rows) {
      const Prediction prediction = predictor.at(what.queries, row);
      const Decision decision = decision_under(what.loss, prediction);
      put_real(what.out.value, static_cast<double>(decision.value), row);
      put_real(what.out.expected_cost, static_cast<double>(decision.expected_cost), row);
      put_status(what.out.status, prediction.status, row);
    }
  }
}

}  // namespace manybayes::kernels::reference
