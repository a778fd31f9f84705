// The sums of a pooling pass for linear and for logistic models, and conditioning on a population.
#include "kernels/interface/pooling.hpp"

#include <cmath>

#include "kernels/interface/logistic.hpp"
#include "kernels/interface/upkeep.hpp"
#include "kernels/reference/batch.hpp"
#include "kernels/reference/columns.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/population.hpp"

namespace manybayes::kernels::reference {
namespace {

/// H, g and t, for the columns X U^-1, in which the posterior covariance is the identity.
struct RowMoments {
  RowMoments(const Triangle& triangle, const Rows& rows, const std::vector<std::int64_t>& own_rows)
      : g(triangle.features()), t(g), h(g.size(), g) {
    const Vector mode = triangle.mean();
    for (const std::int64_t row : own_rows) {
      const Wide count = real_or_one(rows.counts, row);
      if (count == 0) continue;
      Vector x(mode.size());
      for (int j = 0; j < triangle.features(); ++j) x[j] = real_at(rows.x, row, j);
      const Wide logit = dot(x, mode) + (rows.logit_offsets.given() ? real_at(rows.logit_offsets, row) : 0);
      const Wide one = 1 / (1 + std::exp(-logit));
      const Wide zero = 1 / (1 + std::exp(logit));
      const Wide y = real_at(rows.y, row);
      const Vector v = triangle.solve_transposed(x);
      add_multiple(g, count * (y * zero - (1 - y) * one), v);
      add_multiple(t, count * one * zero * (zero - one) * dot(v, v), v);
      for (std::size_t j = 0; j < v.size(); ++j) add_multiple(h[j], count * one * zero * v[j], v);
    }
  }

  Vector g;
  Vector t;
  Columns h;
};

void add_logistic_terms(const Model& model, const RowMoments& moments, const Columns& whitening, Vector& sums) {
  const int features = model.triangle.features();
  Columns u = columns_of(model.triangle);
  u.pop_back();
  for (Vector& column : u) column.pop_back();
  const Columns b = product(u, whitening);
  const Columns hb = product(moments.h, b);

  Vector g(features);
  Vector s(features);
  for (int j = 0; j < features; ++j) {
    g[j] = dot(b[j], moments.g);
    s[j] = (dot(hb[j], moments.t) - dot(b[j], moments.t)) / 2;
  }
  sums[LogisticSums::models] += 1;
  sums[LogisticSums::log_evidence] += model.tally.log_weights;
  for (int j = 0; j < features; ++j) {
    sums[LogisticSums::by_mean + j] += g[j] + s[j];
    for (int k = j; k < features; ++k) {
      sums[LogisticSums::information(features) + packed_index(features, j, k)] += dot(b[j], hb[k]) - dot(hb[j], hb[k]);
      sums[LogisticSums::scores(features) + packed_index(features, j, k)] += g[j] * g[k] + g[j] * s[k] + s[j] * g[k];
    }
  }
}

}  // namespace

PoolAnswer ReferenceBatch::sum(const PoolQuestion& question) const {
  const auto for_each_model = [&](auto add) {
    for (std::int64_t entry = 0; entry < question.entries(models()); ++entry) {
      const std::int64_t id = question.model_of(entry);
      if (const Model model = load(id); model.tally.rows > 0) add(id, model);
    }
  };
  if (question.logistic()) {
    const Columns whitening = columns_of({records().features(), question.numbers.data()});
    auto rows_of = rows_by_model(question.rows.groups, question.rows.x.shape[0]);
    Vector sums(LogisticSums::size(records().features()));
    for_each_model([&](std::int64_t id, const Model& model) {
      add_logistic_terms(model, {model.triangle, question.rows, rows_of[id]}, whitening, sums);
    });
    return {{sums.begin(), sums.end()}};
  }
  Vector sums(PoolAnswer::size(records().features()));
  for_each_model([&](std::int64_t /*id*/, const Model& model) {
    const Member member(model, records().state, {question.numbers.data(), records().features()});
    if (!member.far()) member.add_terms(sums);
  });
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
