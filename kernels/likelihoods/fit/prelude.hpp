// What the fit of a likelihood takes and gives, whatever its `Value`. kernels/interface/iteration.hpp states the rules.
//
// The other files here are written once for SIMD lanes, a CPU thread and a CUDA team. Beside what lane_algebra.hpp
// asks for, they need `Flag`, `lanes`, `both`, `either`, `negate` and `Floor`. Their `Team` has `add`, `share_out`,
// `raise`, `any`, `any_in_step` and `most_features`, which is 0 for a team that takes any number. Any other is *small*:
// its loops over features are unrolled, and its frame starts as zeros, so that those beyond the last count for nothing.
#pragma once

#include <array>
#include <numbers>
#include <type_traits>

#include "kernels/interface/iteration.hpp"
#include "kernels/interface/likelihood.hpp"
#include "kernels/math/row_weight.hpp"
#include "kernels/math/teamwork.hpp"
#include "kernels/math/upkeep.hpp"

namespace manybayes::kernels {

/// A packed triangle: row `index` of `triangles`.
struct TriangleAt {
  const Array* triangles = nullptr;
  std::int64_t index = 0;
};

/// A batch, as the fit reads it.
struct HeldModels {
  Records records = {};
  /// Those of the records and of the priors, one in each row.
  Array triangles = {};
  Array priors = {};
  Likelihood likelihood = {};

  [[nodiscard]] constexpr bool given() const { return records.zeroth != nullptr; }
  [[nodiscard]] constexpr TriangleAt model(std::int64_t id) const { return {&triangles, id}; }
  [[nodiscard]] constexpr TriangleAt prior_of(std::int64_t id) const { return {&priors, records.tally(id).prior}; }

  /// Rows that left no mode left no site.
  [[nodiscard]] constexpr bool has_site(std::int64_t id) const {
    bool has = given() && records.tally(id).rows > 0;
    for (int j = 0; has && j < records.features(); ++j)
      has = entry_of(records, id, packed_index(records.order, j, j)) > 0;
    return has;
  }
};

/// An `Iterating`, where the kernels can read it.
struct Fitting {
  HeldModels own;
  HeldModels sources = {};
  HeldModels starts = {};
  Array x = {};
  Array y = {};
  Array weights = {};
  Array counts = {};
  Array offsets = {};
  Absorption how = {};
  double* skews = nullptr;
  bool keeps_weights = false;

  [[nodiscard]] constexpr int features() const { return own.records.features(); }
};

/// One model's part in a call.
struct Fitted {
  std::int64_t model = 0;
  std::int64_t source = 0;
  std::int64_t given_rows = 0;
};

enum class Ending : std::uint8_t { running, converged, out_of_steps, no_mode, nothing_new, invalid };

/// What the fit found for one model, beside its triangle.
struct FitReport {
  Ending ending = Ending::nothing_new;
  Intake intake = {};
  double exposure = 0;
  double log_evidence = 0;
  std::uint8_t site = 0;
};

/// Enters a fit in its model's tally, and returns whether the new triangle is to be kept.
MANYBAYES_PORTABLE bool settle_fit(const Fitting& fit, const Fitted& one, FitReport report) {
  Tally& tally = fit.own.records.tally(one.model);
  if (fit.how.restart) tally = {.prior = tally.prior};
  const Tally source = fit.sources.given() ? fit.sources.records.tally(one.source) : Tally{};
  const bool moved = report.ending == Ending::converged || report.ending == Ending::out_of_steps;
  const bool finite = std::isfinite(report.log_evidence) && std::isfinite(report.exposure);
  report.intake.invalid = report.intake.invalid || report.ending == Ending::invalid || (moved && !finite);
  if (report.ending == Ending::no_mode) report.intake.skipped_rows = one.given_rows;
  if (fit.sources.given()) {
    Tally rows_alone = source;
    rows_alone.log_weights = 0;
    if (!settle_merge(tally, rows_alone, !report.intake.invalid, false)) return false;
  }
  if (!settle(tally, report.intake, one.given_rows, true)) return false;
  if (report.ending == Ending::nothing_new) return false;
  tally.extra_dof += report.exposure + source.extra_dof;
  tally.site = static_cast<std::uint8_t>(((tally.site | source.site) & site_lacks_intercept) | report.site);
  if (!moved) return false;
  tally.log_weights = report.log_evidence;
  tally.not_converged = report.ending == Ending::out_of_steps ? 1 : 0;
  return true;
}

/// The columns of a `Sheet`, beside its features.
enum class Side : std::uint8_t {
  predictor,  ///< At the frame's origin.
  first,      ///< These two are the `Datum`.
  second,
  variance,  ///< At the latest point that was accepted.
  widening,  ///< What a whole step in the covariance adds to that.
  slope,     ///< These four are the `Terms` at the latest trial.
  curvature,
  third,
  fourth,
  room,  ///< The square of the move that changes a row's terms much.
  // What a backend loads, for `Sheet::take_in`.
  offset = predictor,
  y = first,
  count = second,
  weight = variance
};

inline constexpr int side_columns = static_cast<int>(Side::room) + 1;

constexpr int sheet_columns(int features) { return features + side_columns; }

/// A sheet takes its rows in blocks of up to this many, so it has room for a multiple of it.
inline constexpr int rows_in_block = 4;

constexpr std::int64_t whole_blocks(std::int64_t rows) {
  return (rows + rows_in_block - 1) / rows_in_block * rows_in_block;
}

/// How many Values a sheet of so many rows needs.
constexpr std::int64_t sheet_values(int features, std::int64_t rows) {
  return sheet_columns(features) * (whole_blocks(rows) + 1);
}

/// Of each site.
constexpr int revived_rows(int features) { return 2 * features - 1; }

/// Odd, so that a column's entries fall in different banks and cache sets.
constexpr int square_pitch(int features) { return features | 1; }

inline constexpr int frame_squares = 8;
inline constexpr int frame_vectors = 10;

/// How many Values a `Frame` needs, on a team with these `most_features`.
constexpr std::int64_t frame_values(const Fitting& fit, int most_features = 0) {
  const int features = fit.features();
  const int room = most_features > 0 ? most_features : features;
  const int sites = (fit.how.restart ? 0 : 1) + (fit.sources.given() ? 1 : 0);
  return std::int64_t{room} * (frame_squares * square_pitch(room) + frame_vectors) +
         sheet_values(features, sites * whole_blocks(revived_rows(features)));
}

}  // namespace manybayes::kernels
