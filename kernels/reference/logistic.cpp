// Finds a logistic model's mode by Newton's method.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/grouping.hpp"
#include "kernels/reference/logistic_normal.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::kernels::reference {
namespace {

Vector plus(Vector a, Wide multiple, const Vector& b) {
  for (std::size_t j = 0; j < a.size(); ++j) a[j] += multiple * b[j];
  return a;
}

// The objective f, as a function of the shift from the prior's mean.
class Objective {
 public:
  struct Expansion {
    Triangle curvature;  // Its last column means nothing.
    Vector step;
    Wide decrement;
  };

  Objective(const Triangle& prior, const std::vector<Row>& rows) : prior_(prior), rows_(rows), mean_(features()) {
    for (int i = features() - 1; i >= 0; --i) {
      Wide rest = prior(i, features());
      for (int j = i + 1; j < features(); ++j) rest -= prior(i, j) * mean_[j];
      mean_[i] = prior(i, i) > 0 ? rest / prior(i, i) : 0;
      improper_ = improper_ || prior(i, i) == 0;
    }
    for (const Row& row : rows) counts_ += row.count;
  }

  [[nodiscard]] int features() const { return prior_.features(); }
  [[nodiscard]] bool improper() const { return improper_; }
  [[nodiscard]] Wide counts() const { return counts_; }
  [[nodiscard]] Vector point(const Vector& shift) const { return plus(mean_, 1, shift); }

  [[nodiscard]] Wide at(const Vector& shift) const {
    const Vector w = point(shift);
    const Vector distance = prior_.times(shift);
    Wide sum = dot(distance, distance) / 2;
    for (const Row& row : rows_) {
      const Wide logit = dot(row.x, w) + row.offset;
      sum -= row.count * (row.y * log_sigmoid(logit) + (1 - row.y) * log_sigmoid(-logit));
    }
    return sum;
  }

  // A `cautious` expansion gives each row at least the curvature that would take a wrong logit to about zero.
  [[nodiscard]] Expansion expand(const Vector& shift, bool cautious) const {
    constexpr std::size_t rows_at_once = 4096;
    const Vector w = point(shift);
    const Vector distance = prior_.times(shift);
    Vector descent(features());
    for (int i = 0; i < features(); ++i) {
      for (int j = i; j < features(); ++j) descent[j] -= prior_(i, j) * distance[i];
    }
    Triangle curvature = prior_;
    Vector pending;
    for (const Row& row : rows_) {
      const Wide logit = dot(row.x, w) + row.offset;
      const Wide p = sigmoid(logit);
      const Wide q = sigmoid(-logit);
      const Wide residual = row.y * q - (1 - row.y) * p;
      const Wide floor = cautious ? (std::abs(residual) + 1e-6L) / (std::abs(logit) + 4) : 0;
      const Wide root = std::sqrt(row.count * std::max(p * q, floor));
      descent = plus(std::move(descent), row.count * residual, row.x);
      for (const Wide value : row.x) pending.push_back(root * value);
      pending.push_back(0);
      if (pending.size() == rows_at_once * curvature.order()) curvature.absorb(std::exchange(pending, {}));
    }
    curvature.absorb(pending);
    const Vector half_way = curvature.solve_transposed(descent);
    return {curvature, curvature.solve(half_way), dot(half_way, half_way)};
  }

 private:
  const Triangle& prior_;
  const std::vector<Row>& rows_;
  Vector mean_;
  Wide counts_ = 0;
  bool improper_ = false;
};

// The largest relative change in a pivot.
Wide drift(const Triangle& now, const Triangle& before) {
  Wide largest = 0;
  for (int j = 0; j < now.features(); ++j) largest = std::max(largest, std::abs(now(j, j) / before(j, j) - 1));
  return largest;
}

struct Mode {
  Vector shift;
  Triangle curvature;
  bool converged;
};

// Newton's method, halving any step that does not descend, and doubling a cautious one while f falls in a straight
// line. It ends once the decrement is negligible and the curvature is the same after a whole step. Under a flat prior,
// a curvature that goes on falling means that there is no mode.
std::optional<Mode> find_mode(const Objective& f, int max_steps) {
  const auto singular = [&](const Objective::Expansion& expansion) {
    return f.improper() && !expansion.curvature.regular(Element::float64);
  };
  Vector shift(f.features());
  Wide value = f.at(shift);
  std::optional<Triangle> last_if_close;
  Wide length = 1;
  for (int steps = 0;; ++steps) {
    Objective::Expansion here = f.expand(shift, false);
    const bool close =
        here.decrement <= std::max(1e-10L * std::min<Wide>(f.counts(), 1), 1e-13L * std::min(f.counts(), value));
    if (last_if_close) {
      const Wide change = drift(here.curvature, *last_if_close);
      if (singular(here) || (f.improper() && close && change > 0.1L)) return std::nullopt;
      if (close && length == 1 && change < 1e-6L) return Mode{plus(shift, 1, here.step), here.curvature, true};
    }
    if (steps == max_steps) return Mode{shift, here.curvature, false};
    last_if_close = close ? std::optional(here.curvature) : std::nullopt;

    const bool cautious = singular(here) || !(here.decrement <= 20 * value);
    if (cautious) {
      here = f.expand(shift, true);
      if (singular(here)) return std::nullopt;
      if (here.decrement <= 1e-10L * std::min<Wide>(f.counts(), 1)) last_if_close = here.curvature;
    }
    length = here.decrement > 2 * value ? 2 * value / here.decrement : 1;
    while (cautious && f.at(plus(shift, 2 * length, here.step)) < value - 1.5L * length * here.decrement) length *= 2;
    while (length > 0 &&
           !(f.at(plus(shift, length, here.step)) <= value * (1 + 1e-9L) - 1e-4L * length * here.decrement)) {
      length /= 2;
    }
    if (length > 0) shift = plus(shift, length, here.step);
    value = f.at(shift);
  }
}

// [U, U w] above a row of zeros.
Triangle centred(const Triangle& u, const Vector& w) {
  const int order = u.order();
  const Vector z = u.times(w);
  std::vector<double> packed(triangle_size(order));
  for (int i = 0; i < u.features(); ++i) {
    for (int j = i; j < order; ++j)
      packed[packed_index(order, i, j)] = static_cast<double>(j + 1 < order ? u(i, j) : z[i]);
  }
  return {order, packed.data()};
}

// Returns false if the rows are to be rejected.
bool absorb_logistic(Model& model, Element state, const Rows& rows, std::span<const std::int64_t> own_rows,
                     const Absorption& how) {
  const std::int64_t rejected_before = model.tally.rejected_rows;
  const auto good = good_rows(model, state, rows, own_rows, how.rules);
  if (!good) return false;
  if (good->empty()) return true;

  std::vector<Row> absorbed;
  for (const std::int64_t i : *good) absorbed.emplace_back(rows, i);
  const Objective f(model.triangle, absorbed);
  const Vector no_shift(f.features());
  const auto overflows = [](Wide norm) { return std::isinf(static_cast<double>(norm * norm)); };
  if (std::ranges::any_of(f.expand(no_shift, false).curvature.column_norms(), overflows)) return false;

  model.tally.rows = static_cast<double>(model.tally.rows + f.counts());
  const std::optional<Mode> mode = find_mode(f, how.max_steps);
  if (!mode) {
    model.tally.rejected_rows = rejected_before + std::ssize(own_rows);
    return true;
  }
  if (!f.improper()) {
    const Wide evidence = model.triangle.log_determinant() - mode->curvature.log_determinant() - f.at(mode->shift);
    model.tally.log_weights = static_cast<double>(model.tally.log_weights + evidence);
  }
  model.tally.not_converged = mode->converged ? 0 : 1;
  model.triangle = centred(mode->curvature, f.point(mode->shift));
  return true;
}

}  // namespace

void ReferenceBatch::iterate(const Rows& rows, const Absorption& how, Commit& commit) {
  const auto grouped = rows_by_model(rows.groups, rows.x.shape[0]);
  commit.began = true;
  if (how.restart) restart_all();
  for (const auto& [id, own_rows] : grouped) {
    Model model = load(id);
    if (!absorb_logistic(model, records().state, rows, own_rows, how) || !store(id, model))
      reject(id, std::ssize(own_rows));
  }
}

}  // namespace manybayes::kernels::reference
