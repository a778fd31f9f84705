// Lays the coefficients out, and finds the likelihood of a point with its slope and curvature.
#include "host/mixed/fit/working_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/table/messages.hpp"

namespace manybayes::mixed {

WorkingModel::WorkingModel(const Problem& given, double memory) : problem(given) {
  const std::int64_t length = std::ssize(problem.y);
  own_precisions.assign(problem.counts.begin(), problem.counts.end());
  if (problem.has_noise()) own_precisions.assign(problem.weights.begin(), problem.weights.end());
  count = std::reduce(problem.counts.begin(), problem.counts.end());
  // With noise, a column's unit is such that a typical row has the weight 1 in it.
  std::vector<double> shares = own_precisions;
  for (double& share : shares) share /= count;
  common.emplace(problem, shares);
  freedom = count - (problem.method == PoolMethod::ml ? 0 : common->width());
  if (problem.has_noise() && count <= common->width()) {
    table::fail("{:g} rows are too few for {} and the noise", count, table::counted(common->width(), "common term"));
  }
  arrange(shares);

  const auto entries =
      static_cast<double>(length) * shape.row_effects + static_cast<double>(problem.common.values.size());
  const double held = 36 * entries + 120.0 * length + 16.0 * shape.size * (std::ssize(parameters) + 4);
  check_memory(held, memory, 0, 0);
  rows.starts.reserve(length + 1);
  rows.columns.reserve(static_cast<std::size_t>(entries));
  rows.values.reserve(static_cast<std::size_t>(entries));
  for (std::int64_t row = 0; row < length; ++row) {
    rows.columns.resize(rows.columns.size() + shape.row_effects);
    rows.values.resize(rows.columns.size());
    for (std::size_t g = 0; g < groupings.size(); ++g) {
      std::int32_t* const own = &rows.columns[rows.starts[row] + groupings[g].offset];
      std::iota(own, own + problem.groupings[g].width, groupings[g].starts[problem.groupings[g].level[row]]);
    }
    const std::int64_t start = problem.common.starts[row];
    const std::size_t size = problem.common.starts[row + 1] - start;
    common->encode(std::span(problem.common.columns).subspan(start, size),
                   std::span(problem.common.values).subspan(start, size), shape.effects, rows);
    rows.end_row();
  }
  find_baseline(shares);
  system.emplace(rows, shape, [&](double bytes, std::int32_t column, std::int32_t tail) {
    check_memory(held + bytes, memory, column, tail);
  });
}

// The largest grouping comes first. In the others the rarest levels do, as they fill in the least.
void WorkingModel::arrange(std::span<const double> shares) {
  const Index length = std::ssize(shares);
  groupings.resize(problem.groupings.size());
  std::vector<std::size_t> order(groupings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t g) {
    return std::int64_t{problem.groupings[g].levels} * problem.groupings[g].width;
  });
  for (const std::size_t g : order) {
    const Problem::Grouping& given = problem.groupings[g];
    if (shape.effects + std::int64_t{given.levels} * given.width > INT32_MAX / 2) {
      table::fail("{} has too many effects: {} for each of {} levels", table::shown(given.name), given.width,
                  given.levels);
    }
    std::vector<std::int32_t> levels(given.levels);
    std::iota(levels.begin(), levels.end(), 0);
    if (g != order.front()) {
      std::vector<std::int32_t> sizes(given.levels);
      for (const std::int32_t level : given.level) ++sizes[level];
      std::ranges::stable_sort(levels, {}, [&](std::int32_t level) { return sizes[level]; });
    }
    groupings[g].starts.resize(given.levels);
    for (const std::int32_t level : levels)
      groupings[g].starts[level] = std::exchange(shape.effects, shape.effects + given.width);
    groupings[g].offset = std::exchange(shape.row_effects, shape.row_effects + given.width);
    if (g == order.front()) shape.apart = shape.effects;
  }
  shape.size = shape.effects + common->width();

  Block next;
  for (std::size_t g = 0; g < groupings.size(); ++g) {
    const Problem::Grouping& given = problem.groupings[g];
    groupings[g].whitening.setZero(given.width, given.width);
    next.grouping = g;
    next.first = 0;
    for (const Index size : given.blocks) {
      Matrix columns(length, size);
      for (Index row = 0; row < length; ++row) {
        const double root = std::sqrt(shares[row]);
        for (Index j = 0; j < size; ++j) columns(row, j) = root * given.values[row * given.width + next.first + j];
      }
      std::vector<Index> idle;
      groupings[g].whitening.block(next.first, next.first, size, size) = orthonormalise(columns, idle);
      groupings[g].deficient = groupings[g].deficient || !idle.empty();
      for (Index j = 0; j < size; ++j) {
        for (Index i = j; i < size; ++i) parameters.push_back({blocks.size(), i, j});
      }
      next.size = size;
      blocks.push_back(next);
      next.first += size;
      next.first_spread += size;
      next.first_axis += size * size;
    }
  }
}

void WorkingModel::check_memory(double needed, double memory, std::int32_t column, std::int32_t tail) const {
  if (needed <= memory) return;
  std::string cause =
      fmt::format("it has {} rows, with {} and {} each", problem.y.size(), table::counted(shape.row_effects, "effect"),
                  table::counted(common->width(), "common term"));
  for (std::size_t g = 0; column > 0 && g < groupings.size(); ++g) {
    const Problem::Grouping& given = problem.groupings[g];
    const auto [first, last] = std::ranges::minmax(groupings[g].starts);
    if (column < first || column >= last + given.width) continue;
    cause = fmt::format("the {} of {} are crossed with others", table::counted(given.levels, "level"),
                        table::shown(given.name));
    if (tail > 0) cause += fmt::format(", which ties {} coefficients into one dense system", tail);
    cause += "; join its rare levels, or leave it out";
  }
  table::fail("the model needs {}{:.1f} GB of memory, but there are {:.1f}, as {}", tail > 0 ? "" : "over ",
              needed / 1e9, memory / 1e9, cause);
}

// Least squares on the common columns: of the responses, or without noise of the level that suits their total.
void WorkingModel::find_baseline(std::span<const double> shares) {
  const std::int64_t length = rows.rows();
  const bool has_noise = problem.has_noise();
  double level = 0;
  if (!has_noise) {
    const bool is_share = problem.family == Family::logistic;
    double events = 0.5;
    double exposure = 0;
    for (std::int64_t row = 0; row < length; ++row) {
      events += problem.counts[row] * problem.y[row];
      exposure += shares[row] * (is_share ? problem.offsets[row] : std::exp(problem.offsets[row]));
    }
    level = is_share ? std::log(events / (count + 1 - events)) - exposure : std::log(events / count / exposure);
  }
  const auto for_each_common = [&](std::int64_t row, auto visit) {
    for (std::int64_t at = rows.starts[row] + shape.row_effects; at < rows.starts[row + 1]; ++at) {
      visit(rows.columns[at] - shape.effects, rows.values[at]);
    }
  };
  baseline.setZero(common->width());
  for (std::int64_t row = 0; row < length; ++row) {
    const double factor = shares[row] * (has_noise ? problem.y[row] : level);
    for_each_common(row, [&](std::int32_t j, double value) { baseline[j] += factor * value; });
  }
  Matrix factor = common->gram();
  if (!factor_dense(factor)) table::fail("the common terms are too nearly combinations of each other; centre them");
  solve_dense(factor, baseline);
  std::vector<double> line(length);
  for (std::int64_t row = 0; row < length; ++row) {
    for_each_common(row, [&](std::int32_t j, double value) { line[row] += baseline[j] * value; });
    line[row] = has_noise ? problem.y[row] - line[row] : problem.offsets[row] + line[row];
  }
  (has_noise ? own_responses : base) = std::move(line);

  // A term that separates the outcomes would have no estimate.
  constexpr double weak_variance = 100;
  common_precision.setZero(common->width(), common->width());
  if (has_noise) return;
  common_precision = common->gram() / weak_variance;
  common_precision.diagonal() += common->dummy_precisions() / weak_variance;
}

std::span<const double> WorkingModel::precisions(const Point& point) const {
  return point.precisions.empty() ? own_precisions : point.precisions;
}

std::span<const double> WorkingModel::responses(const Point& point) const {
  return point.responses.empty() ? own_responses : point.responses;
}

void WorkingModel::turn_rows(const Point& point) {
  for (std::size_t g = 0; g < groupings.size(); ++g) {
    const Index width = problem.groupings[g].width;
    Matrix scaled_axes = Matrix::Zero(width, width);
    for (const Block& block : blocks) {
      for (Index j = 0; block.grouping == g && j < block.size; ++j) {
        for (Index i = 0; i < block.size; ++i) {
          scaled_axes(block.first + i, block.first + j) =
              point.axes[block.first_axis + j * block.size + i] * point.spreads[block.first_spread + j];
        }
      }
    }
    const Matrix& root = groupings[g].root = times(groupings[g].whitening, scaled_axes);
    const double* given = problem.groupings[g].values.data();
    for (std::int64_t row = 0; row < rows.rows(); ++row, given += width) {
      for (Index j = 0; j < width; ++j) {
        rows.values[rows.starts[row] + groupings[g].offset + j] =
            std::inner_product(given, given + width, &root(0, j), 0.0);
      }
    }
  }
}

void WorkingModel::locate(const Point& point) {
  const std::span<const double> weights = precisions(point);
  const std::span<const double> targets = responses(point);
  solution.setZero(shape.size);
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    const double factor = weights[row] * targets[row];
    for (std::int64_t at = rows.starts[row]; at < rows.starts[row + 1]; ++at)
      solution[rows.columns[at]] += factor * rows.values[at];
  }
  system->solve(solution);
  penalty = solution.head(shape.effects).squaredNorm();
  const auto change = solution.tail(common->width());
  for (Index j = 0; j < change.size(); ++j) penalty += change[j] * common_precision.col(j).dot(change);
  long double sum = penalty;
  fitted.resize(rows.rows());
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    double value = 0;
    for (std::int64_t at = rows.starts[row]; at < rows.starts[row + 1]; ++at)
      value += solution[rows.columns[at]] * rows.values[at];
    fitted[row] = value;
    sum += weights[row] * (targets[row] - value) * (targets[row] - value);
  }
  const auto squares = static_cast<double>(sum);
  const bool profiled = point.noise_variance == 0;
  noise_variance = profiled ? squares / freedom : point.noise_variance;
  log_likelihood = -(log_determinant + (profiled ? freedom * std::log(noise_variance) : squares / noise_variance)) / 2;
  noise_slope = outer_products(solution) * (profiled ? -2 / squares : 0);
}

bool WorkingModel::solve(const Point& point, bool whole) {
  turn_rows(point);
  if (!system->factor(precisions(point), common_precision)) return false;
  const std::int32_t integrated = problem.method == PoolMethod::ml ? shape.effects : shape.size;
  log_determinant = system->log_determinant(integrated);
  locate(point);
  if (!std::isfinite(log_likelihood)) return false;
  find_information(precisions(point));
  system->invert(whole ? shape.size : integrated);
  sum_blocks();
  return true;
}

void WorkingModel::assess(const Point& point) {
  find_information(precisions(point));
  sum_blocks();
}

// Half of F'PF, where a column of F is how a parameter would move the fitted values, and P leaves their residuals.
void WorkingModel::find_information(std::span<const double> weights) {
  const Index size = std::ssize(parameters);
  std::vector<std::pair<Index, Index>> places;
  for (const auto& [block, i, j] : parameters) {
    const Index first = groupings[blocks[block].grouping].offset + blocks[block].first;
    places.emplace_back(first + i, first + j);
  }
  information.setZero(size, size);
  Matrix projected = Matrix::Zero(size, shape.size);
  std::vector<double> moves(size);
  for (std::int64_t row = 0; size > 0 && row < rows.rows(); ++row) {
    const double* const values = &rows.values[rows.starts[row]];
    const std::int32_t* const columns = &rows.columns[rows.starts[row]];
    for (Index a = 0; a < size; ++a) {
      const auto [i, j] = places[a];
      moves[a] = values[i] * solution[columns[j]] + values[j] * solution[columns[i]];
      for (Index b = 0; b <= a; ++b) information(b, a) += weights[row] * moves[a] * moves[b];
    }
    for (std::int64_t k = 0; k < rows.starts[row + 1] - rows.starts[row]; ++k) {
      const double factor = weights[row] * values[k];
      double* const sums = &projected(0, columns[k]);
      for (Index a = 0; a < size; ++a) sums[a] += factor * moves[a];
    }
  }
  projected = projected.transpose().eval();
  for (Index a = 0; a < size; ++a) {
    Vector solved = projected.col(a);
    system->solve(solved);
    for (Index b = 0; b <= a; ++b) {
      information(a, b) = information(b, a) = (information(b, a) - projected.col(b).dot(solved)) / (2 * noise_variance);
    }
  }
  information -= times(noise_slope, noise_slope.transpose()) * (freedom / 2);
}

Vector WorkingModel::outer_products(const Vector& x) const {
  Vector sums = Vector::Zero(std::ssize(parameters));
  for (Index a = 0; a < sums.size(); ++a) {
    const auto& [block, i, j] = parameters[a];
    const Index first = blocks[block].first;
    for (const std::int32_t start : groupings[blocks[block].grouping].starts)
      sums[a] += x[start + first + i] * x[start + first + j];
  }
  return sums;
}

void WorkingModel::sum_blocks() {
  const Vector squares = outer_products(solution) / noise_variance;
  for (Index a = 0; a < squares.size(); ++a) {
    const auto& [place, i, j] = parameters[a];
    Block& block = blocks[place];
    block.squares.resize(block.size, block.size);
    block.explained.resize(block.size, block.size);
    double sum = 0;
    for (const std::int32_t start : groupings[block.grouping].starts) {
      const auto first = static_cast<std::int32_t>(start + block.first);
      sum += (i == j ? 1 : 0) -
             system->covariance(first + static_cast<std::int32_t>(j), first + static_cast<std::int32_t>(i));
    }
    block.squares(i, j) = block.squares(j, i) = squares[a];
    block.explained(i, j) = block.explained(j, i) = sum;
  }
}

}  // namespace manybayes::mixed
