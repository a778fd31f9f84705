// Forms the whole matrix in extended precision, and inverts it by the textbook's loops.
#include "host/mixed/fit/reference.hpp"

#include <cmath>

#include "host/table/messages.hpp"
#include "manybayes/interruption.hpp"

namespace manybayes::mixed {
namespace {

using Wide = long double;
using WideRows = std::vector<std::vector<Wide>>;

// Takes a lower triangle H, and leaves the M for which M'M is its inverse.
void invert_root(WideRows& h) {
  for (std::size_t i = 0; i < h.size(); ++i) {
    Interruption::check();
    for (std::size_t j = 0; j <= i; ++j) {
      Wide sum = h[i][j];
      for (std::size_t k = 0; k < j; ++k) sum -= h[i][k] * h[j][k];
      h[i][j] = i == j ? std::sqrt(sum) : sum / h[j][j];
    }
  }
  for (std::size_t i = 0; i < h.size(); ++i) {
    Interruption::check();
    std::vector<Wide> row(i + 1);
    row[i] = 1;
    for (std::size_t k = 0; k < i; ++k) {
      for (std::size_t j = 0; h[i][k] != 0 && j <= k; ++j) row[j] -= h[i][k] * h[k][j];
    }
    for (Wide& entry : row) entry /= h[i][i];
    h[i] = std::move(row);
  }
}

}  // namespace

Verification verify_densely(const WorkingModel& model, const Point& point) {
  constexpr std::int32_t most_coefficients = 3000;
  const std::int32_t size = model.shape.size;
  const std::int32_t effects = model.shape.effects;
  if (size > most_coefficients) {
    table::fail("`verify`: the model has {} coefficients, but the dense reference takes {}; verify a part of the table",
                size, most_coefficients);
  }
  WideRows h;
  for (std::int32_t i = 0; i < size; ++i) {
    h.emplace_back(i + 1).back() = 1;
    for (std::int32_t j = effects; j <= i; ++j) h[i][j] = model.common_precision(i - effects, j - effects);
  }
  const SparseRows& rows = model.rows;
  std::vector<Wide> right(size);
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    for (std::int64_t i = rows.starts[row]; i < rows.starts[row + 1]; ++i) {
      const Wide factor = Wide{model.precisions(point)[row]} * rows.values[i];
      right[rows.columns[i]] += factor * model.responses(point)[row];
      for (std::int64_t j = rows.starts[row]; j <= i; ++j)
        h[rows.columns[i]][rows.columns[j]] += factor * rows.values[j];
    }
  }
  invert_root(h);

  // Errors are in standard errors, or relative.
  constexpr double allowed = 1e-6;
  Verification found = {.calls = 1};
  const auto compare = [&](const char* quantity, std::int64_t place, Wide error) {
    const Discrepancy one = {"the mixed fit", quantity, place, static_cast<double>(std::abs(error)), allowed};
    ++found.models;
    if (!(one.error <= found.worst.error)) found.worst = one;
    if (!(one.error <= allowed) && found.failed_models++ < 1000) found.failures.push_back(one);
  };
  std::vector<Wide> mean(size);
  std::vector<Wide> variance(size);
  Wide log_determinant = 0;
  for (std::int32_t i = 0; i < size; ++i) {
    Wide half = 0;
    for (std::int32_t j = 0; j <= i; ++j) half += h[i][j] * right[j];
    for (std::int32_t j = 0; j <= i; ++j) {
      mean[j] += h[i][j] * half;
      variance[j] += h[i][j] * h[i][j];
    }
    if (i < effects || model.problem.method != PoolMethod::ml) log_determinant -= 2 * std::log(h[i][i]);
  }
  compare("the log determinant", 0, (model.log_determinant - log_determinant) / (1 + size));
  std::vector<double> zeros;
  for (std::int32_t j = 0; j < size; ++j) {
    compare("a mean", j, (model.solution[j] - mean[j]) / std::sqrt(variance[j] * model.noise_variance));
    compare("a variance", j, model.system->covariance(j, j) / variance[j] - 1);
    compare("a standard error", j, model.system->variance_by_solving({{j, 1}}, zeros) / variance[j] - 1);
  }
  std::vector<double> leverages;
  model.system->leverages(leverages);
  for (std::int64_t row = 0; row < rows.rows(); row += 1 + rows.rows() / 5000) {
    Wide sum = 0;
    for (std::int32_t i = 0; i < size; ++i) {
      Wide half = 0;
      for (std::int64_t at = rows.starts[row]; at < rows.starts[row + 1] && rows.columns[at] <= i; ++at) {
        half += h[i][rows.columns[at]] * rows.values[at];
      }
      sum += half * half;
    }
    if (sum > 0) compare("a row's variance", row, leverages[row] / sum - 1);
  }
  return found;
}

}  // namespace manybayes::mixed
