// How rows count toward a model's tally. `Absorption` states the rules.
#pragma once

#include <cstdint>

#include "kernels/interface/absorption.hpp"
#include "kernels/interface/record.hpp"
#include "kernels/math/portable.hpp"

namespace manybayes::kernels {

/// A skipped row leaves its model's status alone, and a dropped one does not. An invalid one spoils the whole call.
enum class Fate : std::uint8_t { absorbed, omitted, skipped, dropped, invalid };

/// Applies `RowRules` to the rows of models with some state.
///
/// A bad x or y shows in the new triangle. So a kernel may take rows by their weights and counts alone, and judge their
/// values only when it takes them again, after a triangle has failed to fit.
struct RowJudge {
  RowRules rules = {};
  Element state = Element::float64;

  [[nodiscard]] constexpr Fate of_bad() const { return rules.all_or_nothing ? Fate::invalid : Fate::dropped; }
  [[nodiscard]] constexpr Fate of_missing() const { return rules.skip_nan_rows ? Fate::skipped : of_bad(); }

  /// What a row's weight and count settle.
  [[nodiscard]] MANYBAYES_PORTABLE Fate of_weights(double weight, double count) const {
    if (std::isnan(weight) || std::isnan(count)) return of_missing();
    if (weight < 0 || count < 0 || weight == infinity) return of_bad();
    if (count > most_count && (weight < 1 || count == infinity)) return of_bad();
    return weight == 0 || count == 0 ? Fate::omitted : Fate::absorbed;
  }

  /// `multiple` is the weight times the count. A NaN overflows too.
  [[nodiscard]] constexpr bool overflows(double multiple, double value) const {
    return !(multiple * value * value <= limits_of(state).largest_square);
  }

  /// The whole verdict on a row that has `value(j)` for each j below `size`.
  template <class Value>
  [[nodiscard]] MANYBAYES_PORTABLE Fate of_row(double weight, double count, int size, const Value& value) const {
    const Fate fate = of_weights(weight, count);
    bool bad = false;
    MANYBAYES_NOT_UNROLLED
    for (int j = 0; fate == Fate::absorbed && j < size; ++j) {
      if (!overflows(weight * count, value(j))) continue;
      if (std::isnan(value(j))) return of_missing();
      bad = true;
    }
    return bad ? of_bad() : fate;
  }
};

/// The whole verdict on a row of x and its y, where they lie.
MANYBAYES_PORTABLE Fate fate_in(const RowJudge& judge, double weight, double count, const Array& x, std::int64_t row,
                                double y) {
  const auto features = static_cast<int>(x.shape[1]);
  return judge.of_row(weight, count, features + 1, [&](int j) { return j < features ? real_at(x, row, j) : y; });
}

/// What some of one model's rows add to its tally.
struct Intake {
  double rows = 0;
  double log_weights = 0;
  std::int64_t skipped_rows = 0;
  bool invalid = false;
  bool dropped = false;

  /// Counts a row, and returns the factor for its x and y. If that is zero, they must not be multiplied by it but
  /// replaced, as they may be NaN.
  MANYBAYES_PORTABLE double take(Fate fate, double weight, double count) {
    skipped_rows += fate == Fate::skipped || fate == Fate::dropped ? 1 : 0;
    dropped = dropped || fate == Fate::dropped;
    invalid = invalid || fate == Fate::invalid;
    if (fate != Fate::absorbed) return 0;
    rows += count;
    if (weight != 1) log_weights += count * std::log(weight);
    return std::sqrt(weight * count);
  }

  MANYBAYES_PORTABLE void add(const Intake& other) {
    rows += other.rows;
    log_weights += other.log_weights;
    skipped_rows += other.skipped_rows;
    invalid = invalid || other.invalid;
    dropped = dropped || other.dropped;
  }
};

/// A record that started blank has its rows' intake as its tally.
constexpr Intake intake_of(const Tally& tally) {
  return {tally.rows, tally.log_weights, tally.rejected_rows, (tally.latest_rejected & rejected_call) != 0,
          (tally.latest_rejected & rejected_some) != 0};
}

/// Whether a shared design's intake stands for each model's. A row that is bad in x may be missing in some y.
constexpr bool holds_for_every_response(const Intake& design, const RowRules& rules) {
  return !rules.skip_nan_rows || !(design.invalid || design.dropped);
}

/// Enters a call's `given_rows` in a tally, and returns whether the new triangle should be kept.
MANYBAYES_PORTABLE bool settle(Tally& tally, const Intake& intake, std::int64_t given_rows, bool triangle_fits) {
  const double rows = tally.rows + intake.rows;
  const double log_weights = tally.log_weights + intake.log_weights;
  const bool accepted = triangle_fits && !intake.invalid && std::isfinite(rows) && std::isfinite(log_weights);
  if (accepted) {
    tally.rows = rows;
    tally.log_weights = log_weights;
  }
  tally.rejected_rows += accepted ? intake.skipped_rows : given_rows;
  if (given_rows > 0)
    tally.latest_rejected = !accepted ? rejected_call : intake.dropped ? rejected_some : std::int16_t{0};
  return accepted;
}

}  // namespace manybayes::kernels
