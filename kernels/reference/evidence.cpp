// Walks through each model's rows, to backtest or to leave each one out.
#include "kernels/reference/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/predictor.hpp"
#include "kernels/reference/upkeep.hpp"

namespace manybayes::kernels::reference {
namespace {

struct ObservedRow {
  std::vector<double> values;  ///< x, then y.
  double weight;
  double count;

  ObservedRow(const Rows& rows, std::int64_t row)
      : weight(real_or_one(rows.weights, row)), count(real_or_one(rows.counts, row)) {
    for (std::int64_t j = 0; j < rows.x.shape[1]; ++j) values.push_back(real_at(rows.x, row, j));
    values.push_back(real_at(rows.y, row));
  }

  [[nodiscard]] bool absorbed() const {
    const auto finite = [](double value) { return std::isfinite(value); };
    return weight > 0 && count > 0 && finite(weight) && finite(count) && std::ranges::all_of(values, finite);
  }

  [[nodiscard]] Vector weighted() const {
    Vector row(values.begin(), values.end());
    for (Wide& value : row) value *= std::sqrt(Wide{weight} * count);
    return row;
  }

  [[nodiscard]] Rows as_rows() const {
    return {{values.data(), {1, values.size() - 1}},
            {&values.back(), {1}},
            {&weight, {1}},
            {&count, {1}},
            Groups::uniform(1)};
  }
};

bool has_bad_count(const Rows& rows, std::int64_t row) {
  const double count = real_or_one(rows.counts, row);
  return count < 0 || !std::isfinite(count);
}

void put_unanswered(const Predictions& out, std::int64_t row, Status status) {
  for (const Array& output : {out.mean, out.variance, out.epistemic_variance, out.aleatoric_variance, out.lower,
                              out.upper, out.log_density, out.quantile, out.exceedance}) {
    put_real(output, static_cast<double>(undefined), row);
  }
  put_status(out.status, status, row);
}

// Hyperbolic rotations, each of which undoes one of the Givens rotations that would absorb the row. The tally stays.
LeftOut downdated(const Model& whole, const ObservedRow& observation, Element state) {
  const Triangle& r = whole.triangle;
  std::vector<double> packed(triangle_size(r.order()));
  Vector x = observation.weighted();
  const Wide response = x.back();
  Wide kept = 1;
  for (int j = 0; j < r.features(); ++j) {
    const Wide sine = x[j] / r(j, j);
    if (!(std::abs(sine) < 1)) return {.model = std::nullopt, .kept = 0};
    const Wide cosine = std::sqrt((1 - sine) * (1 + sine));
    kept *= cosine * cosine;
    for (int k = j; k < r.order(); ++k) {
      const Wide entry = k == j ? r(j, j) * cosine : (r(j, k) - sine * x[k]) / cosine;
      packed[packed_index(r.order(), j, k)] = static_cast<double>(entry);
      x[k] = cosine * x[k] - sine * entry;
    }
  }
  const bool rounding = std::abs(x.back()) * std::sqrt(kept) <= rounded_residual(state) * std::abs(response);
  const Wide taken = rounding ? 0 : x.back() * x.back();
  const Wide squares = r.residual() * r.residual();
  if (taken > 0) kept *= 1 - taken / (2 * Wide{whole.prior.scale} + whole.prior.noise_variance + squares);
  packed.back() = static_cast<double>(std::sqrt(std::max<Wide>(squares - taken, 0)));

  return {Model{Triangle(r.order(), packed.data()), whole.tally, whole.prior}, kept};
}

std::optional<Model> refitted(const Model& whole, const Priors& priors, const Rows& rows,
                              std::span<const std::int64_t> own_rows, std::int64_t row) {
  Model model{Triangle(whole.triangle.order(), priors.triangle(whole.tally.prior)), {}, whole.prior};
  Vector others;
  for (const std::int64_t other : own_rows) {
    const ObservedRow observation(rows, other);
    if (other == row || !observation.absorbed()) continue;
    model.tally.rows += observation.count;
    for (const Wide value : observation.weighted()) others.push_back(value);
  }
  if (!are_all_rows(model.tally.rows + real_or_one(rows.counts, row), whole.tally.rows)) return std::nullopt;
  model.triangle.absorb(others);
  return model;
}

}  // namespace

LeftOut leave_out(const Model& whole, const Priors& priors, Element state, const Rows& rows,
                  std::span<const std::int64_t> own_rows, std::int64_t row) {
  const ObservedRow observation(rows, row);
  if (!observation.absorbed() || !whole.identified(state)) return {whole};
  Model counted_out = whole;
  counted_out.tally.rows = rows_without(whole.tally.rows, observation.count, whole.prior.flat_directions);
  if (is_short_of_dof(whole.tally, static_cast<double>(counted_out.dof()))) {
    return {refitted(whole, priors, rows, own_rows, row)};
  }
  if (counted_out.dof() <= 0) return {counted_out};
  LeftOut left = downdated(counted_out, observation, state);
  if (left.kept < least_share_kept(state)) left.model = refitted(whole, priors, rows, own_rows, row);
  return left;
}

std::optional<Model> walk_in_order(const Model& start, const Priors& priors, Element state, const Walking& what,
                                   std::span<const std::int64_t> own_rows,
                                   const std::function<void(std::int64_t row, const Model& before)>& visit) {
  const int order = start.triangle.order();
  const std::shared_ptr<const Priors> borrowed(&priors, [](const Priors*) {});
  ReferenceBatch alone(BatchSpec{.models = 1, .priors = borrowed, .prior_of = {}});
  Snapshot packed{{start.tally}, std::vector<double>(triangle_size(order))};
  Model model = start;
  Commit unused;
  for (const std::int64_t row : own_rows) {
    model = forgotten(model, priors, real_or_one(what.factors, row), state);
    visit(row, model);
    packed.tallies[0] = model.tally;
    model.triangle.pack(packed.triangles.data());
    alone.write(0, packed);
    alone.absorb({ObservedRow(what.rows, row).as_rows(), {.skip_nan_rows = what.skip_nan_rows}}, unused);
    model = {Triangle(order, alone.records().triangle<double>(0)), alone.records().tally(0), start.prior};
    if (model.tally.latest_rejected != 0) return std::nullopt;
  }
  return model;
}

void ReferenceBatch::leave_one_out(const Walking& what) const {
  const Predicting prediction = what.prediction();
  const Element state = records().state;
  for (const auto& [id, own_rows] : rows_by_model(what.rows.groups, what.rows.x.shape[0])) {
    const Model whole = load(id);
    for (const std::int64_t row : own_rows) {
      if (has_bad_count(what.rows, row) || whole.tally.latest_rejected != 0) {
        put_unanswered(what.out, row, Status::invalid_data);
      } else if (const auto model = leave_out(whole, priors(), state, what.rows, own_rows, row).model) {
        Predictor(*model, id, state, prediction).put(row);
      } else {
        put_unanswered(what.out, row, Status::unidentified);
      }
    }
  }
}

void ReferenceBatch::backtest(const Walking& what, Commit& commit) {
  const Predicting prediction = what.prediction();
  const auto grouped = rows_by_model(what.rows.groups, what.rows.x.shape[0]);
  commit.began = true;
  for (const auto& [id, own_rows] : grouped) {
    const auto predict = [&, id = id](std::int64_t row, const Model& before) {
      if (has_bad_count(what.rows, row)) return put_unanswered(what.out, row, Status::invalid_data);
      Predictor(before, id, records().state, prediction).put(row);
    };
    const std::optional<Model> after = walk_in_order(load(id), priors(), records().state, what, own_rows, predict);
    if (after && store(id, *after)) continue;
    for (const std::int64_t row : own_rows) put_unanswered(what.out, row, Status::invalid_data);
    records().tally(id).rejected_rows += std::ssize(own_rows);
    records().tally(id).latest_rejected = 1;
  }
}

}  // namespace manybayes::kernels::reference
