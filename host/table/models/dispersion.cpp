// Joins two estimates of a dispersion, and refuses the merges and removals that would leave it unknown.
#include "host/table/models/dispersion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace manybayes::table {
namespace {

// Rows beyond one a key. So many give the dispersion to about a sixth.
constexpr double ample_spare_rows = 100;

bool has_learned_dispersion(const State& state) {
  return state.posterior && state.posterior->default_prior().dispersion_error() > 0;
}

// Single rows cannot tell noise from the keys' differences, and their estimate is biased far beyond its error.
bool is_thin(std::int64_t rows, std::int64_t models) {
  return static_cast<double>(rows - models) < std::min(static_cast<double>(models) / 2, ample_spare_rows);
}

struct Removal {
  double gone = 0;
  double kept = 0;

  /// Whether the rows that go would stand behind more than a little of the dispersion, after so many new ones.
  [[nodiscard]] bool leaves_a_trace(double added) const {
    return gone * kept > small_drift * (gone + kept) * (kept + added);
  }
  [[nodiscard]] double percentage() const { return 100 * gone / (gone + kept); }
};

Removal removal_of(const State& state, std::span<const std::int64_t> ids) {
  if (!has_learned_dispersion(state)) return {};
  std::vector<double> rows(state.models());
  state.posterior->describe({.rows = rows});
  double gone = 0;
  for (const std::int64_t id : ids) gone += id < state.models() ? std::exchange(rows[id], 0) : 0;
  return {gone, std::reduce(rows.begin(), rows.end())};
}

}  // namespace

Prior merged_prior(const State& ours, const State& theirs, std::int64_t models) {
  const Prior& first = ours.posterior->default_prior();
  const Prior& second = theirs.posterior->default_prior();
  const Prior& prior = theirs.ledger.rows > ours.ledger.rows ? second : first;
  if (!has_learned_dispersion(ours) || !has_learned_dispersion(theirs)) return prior;

  const auto thin = [](const State& state) { return state.pools() && is_thin(state.ledger.rows, state.models()); };
  const bool both_thin = thin(ours) && thin(theirs);
  if (both_thin && !is_thin(ours.ledger.rows + theirs.ledger.rows, models)) {
    fail(
        "each part has about one row a key, so neither could learn the dispersion, and a merge cannot; `update` with "
        "the tables instead, or give the `prior` a dispersion");
  }
  const auto rows_of = [](const State& state) { return std::max(1.0, static_cast<double>(state.ledger.rows)); };
  const auto precision_of = [&](const State& state) {
    if (thin(state) && !both_thin) return 0.0;
    return rows_of(state) * std::pow(state.posterior->default_prior().dispersion_error(), -2);
  };
  const double precision = precision_of(ours) + precision_of(theirs);
  const double dispersion = first.dispersion().value_or(1);
  return with_dispersion(
      prior, dispersion * std::pow(second.dispersion().value_or(1) / dispersion, precision_of(theirs) / precision),
      std::sqrt((rows_of(ours) + rows_of(theirs)) / precision));
}

void check_dispersion_without(const State& state, std::span<const std::int64_t> ids) {
  if (const Removal removal = removal_of(state, ids); removal.leaves_a_trace(0)) {
    fail(
        "those keys have {:.0f}% of the rows that the dispersion was learned from, and it cannot be learned again "
        "without them; fit the other keys' rows afresh",
        removal.percentage());
  }
}

std::optional<StandingDispersion> prepare_dispersion(State& state, std::span<const std::int64_t> ids, std::int64_t rows,
                                                     bool keep_prior) {
  const Removal removal = removal_of(state, ids);
  const auto added = static_cast<double>(rows);
  if (!removal.leaves_a_trace(added)) return std::nullopt;
  if (keep_prior || static_cast<double>(rows - std::ssize(ids)) < std::min(removal.kept / 4, ample_spare_rows)) {
    fail(
        "`replace` would take out {:.0f}% of the rows that the dispersion was learned from, and {}; fit all the rows "
        "afresh",
        removal.percentage(), keep_prior ? "a shard cannot learn it again" : "brings too few to learn it again");
  }
  state.ledger.drift = 1;
  const Prior& prior = state.posterior->default_prior();
  const double dispersion = prior.dispersion().value_or(1);
  if (added < removal.kept)
    return {{dispersion, prior.dispersion_error() * std::sqrt(1 / removal.kept - 1 / (removal.kept + added))}};
  constexpr double boundless_error = 1e12;  // Zero would mean that it was given.
  state.posterior = std::make_shared<Posterior>(
      state.posterior->condition(with_dispersion(prior, dispersion, boundless_error), {.laplace = state.laplace()}));
  return std::nullopt;
}

void check_borne_out(const State& state, const StandingDispersion& before) {
  const double now = state.posterior->default_prior().dispersion().value_or(1);
  if (std::abs(std::log(now / before.value)) <= 4 * before.chance_move) return;
  fail(
      "`replace` brings rows that scatter {} than the dispersion says, and nothing shows whether that came from the "
      "rows that go; fit all the rows afresh",
      now > before.value ? "more" : "less");
}

}  // namespace manybayes::table
