// Walks through each model's rows, to backtest or to leave each one out.
#include "kernels/reference/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/interface/watch.hpp"
#include "kernels/reference/batch.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::kernels::reference {
namespace {

// Hyperbolic rotations, each of which undoes one of the Givens rotations that would absorb the row. The tally stays.
LeftOut downdated(const Model& whole, const Row& observation, Element state) {
  const Triangle& r = whole.triangle;
  std::vector<double> packed(triangle_size(r.order()));
  Vector x;
  observation.append_to(x);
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

std::optional<Model> refitted(const Model& whole, const Priors& priors, Element state, const Rows& rows,
                              std::span<const std::int64_t> own_rows, std::int64_t row) {
  Model model{Triangle(whole.triangle.order(), priors.triangle(whole.tally.prior)), {}, whole.prior};
  Vector others;
  for (const std::int64_t other : own_rows) {
    const Row observation(rows, other);
    if (other == row || observation.fate({}, state) != Row::Fate::absorbed) continue;
    model.tally.rows += static_cast<double>(observation.count);
    observation.append_to(others);
  }
  if (!are_all_rows(model.tally.rows + real_or_one(rows.counts, row), whole.tally.rows)) return std::nullopt;
  model.triangle.absorb(others);
  return model;
}

}  // namespace

LeftOut leave_out(const Model& whole, const Priors& priors, Element state, const Rows& rows,
                  std::span<const std::int64_t> own_rows, std::int64_t row) {
  const Row observation(rows, row);
  if (observation.fate({}, state) != Row::Fate::absorbed || !whole.identified(state)) return {whole};
  Model counted_out = whole;
  counted_out.tally.rows = rows_without(whole.tally.rows, real_or_one(rows.counts, row), whole.prior.flat_directions);
  if (is_short_of_dof(whole.tally, static_cast<double>(counted_out.dof()))) {
    return {refitted(whole, priors, state, rows, own_rows, row)};
  }
  if (counted_out.dof() <= 0) return {counted_out};
  LeftOut left = downdated(counted_out, observation, state);
  if (left.kept < least_share_kept(state)) left.model = refitted(whole, priors, state, rows, own_rows, row);
  return left;
}

std::optional<Model> walk_in_order(Model model, const Priors& priors, Element state, const Walking& what,
                                   std::span<const std::int64_t> own_rows,
                                   const std::function<void(std::int64_t row, const Model& before)>& visit) {
  bool any_bad = false;
  for (const std::int64_t row : own_rows) {
    stop_if_interrupted();
    model = forgotten(model, priors, real_or_one(what.factors, row), state);
    visit(row, model);
    if (!absorb_rows(model, state, what.rows, {&row, 1}, what.rules) || model.overflows(Element::float64))
      return std::nullopt;
    model.triangle = Triangle(model.triangle.order(), model.triangle.packed().data());
    any_bad = any_bad || model.tally.latest_rejected != 0;
  }
  if (any_bad) model.tally.latest_rejected = rejected_some;
  return model;
}

HeldOut held_out(const std::optional<Model>& model, Element state, const Walking& what, std::int64_t row,
                 bool rejected) {
  const double count = real_or_one(what.rows.counts, row);
  if (rejected || count < 0 || !std::isfinite(count)) return {{}, {Status::invalid_data}};
  if (!model) return {{}, {Status::unidentified}};
  const Predicting asked = what.prediction();
  const Predictor predictor(*model, 0, state, asked);
  const Prediction prediction = predictor.project(row);
  return {prediction, predictor.finish(prediction, row)};
}

void ReferenceBatch::leave_one_out(const Walking& what) const {
  for (const auto& [id, own_rows] : rows_by_model(what.rows.groups, what.rows.x.shape[0])) {
    const Model whole = load(id);
    for (const std::int64_t row : own_rows) {
      const LeftOut left = leave_out(whole, priors(), records().state, what.rows, own_rows, row);
      held_out(left.model, records().state, what, row, whole.has_rejected_call()).finished.put(what.prediction(), row);
    }
  }
}

void ReferenceBatch::backtest(const Walking& what, Commit& commit) {
  const auto grouped = rows_by_model(what.rows.groups, what.rows.x.shape[0]);
  const auto predict = [&](std::int64_t row, const Model& before) {
    held_out(before, records().state, what, row, false).finished.put(what.prediction(), row);
  };
  commit.began = true;
  for (const auto& [id, own_rows] : grouped) {
    const std::optional<Model> after = walk_in_order(load(id), priors(), records().state, what, own_rows, predict);
    if (after && store(id, *after)) continue;
    for (const std::int64_t row : own_rows) Finished{Status::invalid_data}.put(what.prediction(), row);
    reject(id, std::ssize(own_rows));
  }
}

}  // namespace manybayes::kernels::reference
