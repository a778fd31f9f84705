// What pooling reads off one model's packed triangle before any algebra: how far it lies, and its rank.
#pragma once

#include <cmath>

#include "kernels/interface/pooling.hpp"
#include "kernels/math/portable.hpp"
#include "kernels/math/teamwork.hpp"

namespace manybayes::kernels {

/// Of columns j and k.
MANYBAYES_PORTABLE double column_product(const double* triangle, int order, int j, int k) {
  double sum = 0;
  for (int i = 0; i <= j && i <= k; triangle += order - ++i) sum += triangle[j] * triangle[k];
  return sum;
}

/// The columns of one model's rows, weighted as for `PopulationView::centres`.
class ColumnMoments {
 public:
  /// The mean, and the mean square of the distance from it.
  struct Moments {
    double mean = 0;
    double variance = 0;

    [[nodiscard]] constexpr double square_around(double centre) const {
      return variance + (mean - centre) * (mean - centre);
    }
  };

  MANYBAYES_PORTABLE ColumnMoments(const double* triangle, int order, int intercept, double rows)
      : triangle_(triangle), order_(order), intercept_(intercept) {
    const double weight = intercept < 0 ? rows : column_product(triangle, order, intercept, intercept);
    inverse_weight_ = weight > 0 ? 1 / weight : 0;
  }

  [[nodiscard]] MANYBAYES_PORTABLE Moments of(int j) const {
    const double mean = intercept_ < 0 ? 0 : column_product(triangle_, order_, j, intercept_) * inverse_weight_;
    double squares = 0;
    const double* row = triangle_;
    for (int i = 0; i <= j || i <= intercept_; row += order_ - ++i) {
      const double rest = (i <= j ? row[j] : 0) - (i <= intercept_ ? mean * row[intercept_] : 0);
      squares += rest * rest;
    }
    return {mean, squares * inverse_weight_};
  }

 private:
  const double* triangle_;
  int order_;
  int intercept_;
  double inverse_weight_;
};

constexpr bool is_beyond(const ColumnMoments::Moments& column, double centre, double nearness) {
  return column.square_around(centre) * nearness * nearness > 1;
}

MANYBAYES_PORTABLE bool is_far(const double* triangle, double rows, const PopulationIn& population) {
  const ColumnMoments moments(triangle, population.features + 1, static_cast<int>(population[PoolTerm::intercept]),
                              rows);
  MANYBAYES_NOT_UNROLLED
  for (int j = 0; j <= population.features; ++j) {
    const double nearness = population.nearnesses()[j];
    if (nearness > 0 && is_beyond(moments.of(j), population.centres()[j], nearness)) return true;
  }
  return false;
}

/// Rotates row i, from column k on, into row k, and leaves the team in step.
template <class Team>
MANYBAYES_TEAMWORK void rotate_into(double* triangle, int order, int i, int k) {
  double* const from = triangle + packed_index(order, i, 0);
  double* const to = triangle + packed_index(order, k, 0);
  const double pivot = std::hypot(from[k], to[k]);
  const double cosine = to[k] / pivot;
  const double sine = from[k] / pivot;
  Team::sync();
  for (int j = k + Team::rank(); j < order; j += Team::size) {
    const double above = from[j];
    from[j] = cosine * above - sine * to[j];
    to[j] = cosine * to[j] + sine * above;
  }
  Team::sync();
}

/// Applies `rounded_pivot`, and returns the rank. The rows that count are then those whose pivots are not zero. `room`
/// is for a number for each column.
template <class Team>
MANYBAYES_TEAMWORK int make_rank_plain(double* triangle, int order, Element state, double* room) {
  const double share = rounded_pivot(state) * rounded_pivot(state);
  for (int j = Team::rank(); j < order; j += Team::size) {
    room[j] = j + 1 < order ? share * column_product(triangle, order, j, j) : 0;
  }
  Team::sync();
  int rank = 0;
  for (int i = 0; i + 1 < order; ++i) {
    double* const row = triangle + packed_index(order, i, 0);
    if (row[i] * row[i] > room[i]) {
      ++rank;
      continue;
    }
    for (int k = i + 1; k < order; ++k) {
      if (row[k] * row[k] > room[k]) rotate_into<Team>(triangle, order, i, k);
    }
    Team::sync();
    if (Team::rank() == 0) row[i] = 0;
  }
  Team::sync();
  return rank;
}

}  // namespace manybayes::kernels
