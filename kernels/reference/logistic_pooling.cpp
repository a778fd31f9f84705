#include "kernels/operations/logistic_pooling.hpp"

#include <cmath>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/columns.hpp"
#include "kernels/reference/grouping.hpp"

namespace manybayes::kernels::reference {
namespace {

using Answer = LogisticPoolAnswer;

/// H, g and t, for the columns X U^-1, in which the posterior covariance is the identity.
struct Moments {
  Moments(const Triangle& triangle, const Rows& rows, const std::vector<std::int64_t>& own_rows)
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

void add_model(const Model& model, const Moments& moments, const Columns& whitening, Vector& sums) {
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
  sums[Answer::models] += 1;
  sums[Answer::log_evidence] += model.tally.log_weights;
  for (int j = 0; j < features; ++j) {
    sums[Answer::by_mean + j] += g[j] + s[j];
    for (int k = j; k < features; ++k) {
      sums[Answer::information(features) + packed_index(features, j, k)] += dot(b[j], hb[k]) - dot(hb[j], hb[k]);
      sums[Answer::scores(features) + packed_index(features, j, k)] += g[j] * g[k] + g[j] * s[k] + s[j] * g[k];
    }
  }
}

}  // namespace

LogisticPoolAnswer ReferenceBatch::pool_logistic(const LogisticPoolQuestion& question) const {
  const int features = records().features();
  const Columns whitening = columns_of({features, question.whitening.data()});
  auto rows_of = rows_by_model(question.rows.groups, question.rows.x.shape[0]);
  Vector sums(Answer::size(features));
  const std::int64_t entries = question.ids != nullptr ? std::ssize(*question.ids) : models();
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    const std::int64_t id = question.ids != nullptr ? (*question.ids)[entry] : entry;
    const Model model = load(id);
    if (model.tally.rows > 0) add_model(model, {model.triangle, question.rows, rows_of[id]}, whitening, sums);
  }
  return {{sums.begin(), sums.end()}};
}

}  // namespace manybayes::kernels::reference
