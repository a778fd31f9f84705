// Makes the numerical problem of a model's rows, and says what is doubtful about its solution.
#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "host/mixed/state.hpp"

namespace manybayes::mixed {
namespace {

namespace policies = boost::math::policies;
using Student = boost::math::students_t_distribution<
    double, policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>,
                             policies::domain_error<policies::ignore_error>,
                             policies::evaluation_error<policies::ignore_error>>>;

// The one with the most terms, then keys, then levels, and then the first by name, as + commutes.
std::optional<std::size_t> main_grouping(const Formula& formula, const std::vector<Levels>& levels) {
  std::vector<std::tuple<std::ptrdiff_t, std::ptrdiff_t, std::int32_t, std::set<std::string>>> ranks;
  for (const Formula::Grouping& grouping : formula.groupings) {
    std::ptrdiff_t terms = 0;
    for (const Interactions& block : grouping.blocks) terms += std::ssize(block);
    std::set<std::string> names;
    for (const std::size_t key : grouping.keys) names.insert(formula.keys[key]);
    ranks.emplace_back(-terms, -std::ssize(names), -levels[ranks.size()].size(), names);
  }
  if (ranks.empty()) return std::nullopt;
  return std::ranges::min_element(ranks) - ranks.begin();
}

Problem problem_of(const State& state, Fit& fit) {
  const Data& data = *state.data;
  const RowSet& rows = data.rows;
  const MixedSettings& settings = state.settings;
  Problem problem = {.family = settings.family,
                     .method = settings.method,
                     .common_width = static_cast<std::int32_t>(data.terms.common.terms.size()),
                     .y = rows.y,
                     .weights = rows.weights,
                     .counts = rows.counts,
                     .offsets = rows.offsets,
                     .log_weights = rows.log_weights};
  const auto for_each_value = [&](const Terms::Part& part, std::size_t row, auto visit) {
    part.for_each_value(
        rows.products.data() + row * rows.width,
        [&](std::size_t factor) { return rows.labels[data.keys.size() + factor][row]; }, visit);
  };
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for_each_value(data.terms.common, row,
                   [&](std::int32_t column, double value) { problem.common.add(column, value); });
    problem.common.end_row();
  }
  for (std::size_t g = 0; g < data.terms.groupings.size(); ++g) {
    const Terms::Part& part = data.terms.groupings[g];
    const std::string& name = state.formula.groupings[g].name;
    if (part.terms.empty())
      table::fail("no term is left to vary by {}, as its factor has one category", table::shown(name));
    Levels& levels = fit.levels.emplace_back(rows, state.formula.groupings[g].keys);
    Problem::Grouping& grouping = problem.groupings.emplace_back(
        Problem::Grouping{name, levels.size(), static_cast<std::int32_t>(part.terms.size()), part.blocks});
    std::vector<double>& counts = fit.counts.emplace_back(levels.size());
    grouping.level.resize(rows.size());
    for (std::int32_t level = 0; level < levels.size(); ++level) {
      for (std::int32_t at = levels.starts[level]; at < levels.starts[level + 1]; ++at) {
        grouping.level[levels.order[at]] = level;
        counts[level] += rows.counts[levels.order[at]];
      }
    }
    levels.order = std::vector<std::int32_t>();
    grouping.values.resize(rows.size() * grouping.width);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for_each_value(part, row, [&](std::int32_t column, double value) {
        grouping.values[row * grouping.width + column] = value;
      });
    }
  }
  fit.main = main_grouping(state.formula, fit.levels);
  if (settings.family == Family::gaussian && settings.noise == PooledNoise::own && fit.main) {
    const std::size_t main = *fit.main;
    // Single rows say nothing of their own noise.
    if (std::ranges::max(fit.counts[main]) > 1 && fit.levels[main].size() > 1) problem.noisy = main;
  }
  return problem;
}

// Plain estimators have no answer where the weak prior has one.
void check_groupings(const Problem& problem, const TableListener& listener) {
  const double rows = std::reduce(problem.counts.begin(), problem.counts.end());
  for (const Problem::Grouping& grouping : problem.groupings) {
    if (problem.family == Family::logistic && rows <= grouping.levels) {
      table::fail("each level of {} has one trial, which says nothing of its spread; leave it out",
                  table::shown(grouping.name));
    }
    const bool crowded =
        problem.has_noise() && rows <= static_cast<double>(grouping.levels) * std::ranges::max(grouping.blocks);
    if (grouping.levels > 1 && !crowded) continue;
    const std::string cause =
        fmt::format("{} has {}", table::shown(grouping.name),
                    crowded ? "as many effects as there are rows, so its spread cannot be told from the noise"
                            : "one level, so nothing shows its spread");
    if (problem.method != PoolMethod::bayes) table::fail("{}; leave it out, or take the default `method`", cause);
    table::warn(listener, "{}; the weak prior decides", cause);
  }
}

void explain(const Fit& fit, const TableListener& listener) {
  const Estimate& estimate = *fit.estimate;
  std::vector<std::string> idle;
  for (const std::int32_t column : estimate.idle()) idle.push_back(fit.data->terms.names[column]);
  if (!idle.empty()) {
    table::warn(listener,
                "nothing is learned of {}, which the earlier terms determine in every row; a prediction that needs it "
                "is unidentified",
                table::listed(idle, 10));
  }
  for (std::size_t g = 0; g < fit.levels.size(); ++g) {
    if (!estimate.is_deficient(g)) continue;
    table::warn(listener,
                "a term that varies by {} is zero or follows from the others in every row, so its spread means nothing",
                table::shown(estimate.problem().groupings[g].name));
  }
  if (fit.status() != Status::ok) {
    table::warn(listener,
                "the search for the variances has not converged; the model may have more terms than the rows can bear, "
                "or no noise");
  }
  if (std::isnan(estimate.log_likelihood())) return;
  if (std::ranges::any_of(estimate.point().spreads, [](double spread) { return spread < 1e-4; })) {
    table::warn(listener,
                "the fit is singular: a spread is 0 or a correlation is 1 or -1, so some intervals are too narrow; the "
                "default `method` avoids that");
  }
  table::note(listener, "the {}log likelihood is {:.4f}",
              estimate.problem().method == PoolMethod::reml ? "restricted " : "", estimate.log_likelihood());
}

}  // namespace

std::shared_ptr<const Fit> fit_of(const State& state, const TableListener& listener) {
  const std::lock_guard lock(state.mutex);
  if (state.fit) return state.fit;
  if (!state.data) table::fail("the model has had no usable rows");
  auto fit = std::make_shared<Fit>();
  fit->data = state.data;
  Problem problem = problem_of(state, *fit);
  if (!state.point) check_groupings(problem, listener);
  fit->estimate.emplace(std::move(problem), state.point, table::usable_memory() - state.data->rows.bytes(), listener);
  if (!state.point) explain(*fit, listener);
  state.point.reset();
  return state.fit = fit;
}

double student_quantile(double probability, double freedom) { return quantile(Student(freedom), probability); }
double student_probability(double value, double freedom) {
  return std::isnan(value) ? value : cdf(Student(freedom), value);
}

}  // namespace manybayes::mixed
