// One model's terms in a logistic pooling pass, which kernels/interface/logistic.hpp defines.
//
// The rows are summed as v = U^-T x, in which the posterior covariance S is the identity. Then B = U W takes the sums
// to the whitened columns, once for the whole model.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/interface/logistic.hpp"
#include "kernels/math/logistic_row.hpp"
#include "kernels/math/teamwork.hpp"

namespace manybayes::kernels {

template <class Team>
class PooledLogistic {
 public:
  static constexpr int words(int features) {
    return LogisticSums::size(features) + triangle_size(features + 1) + features * (2 * features + 5) +
           Team::size * (features + 3);
  }

  MANYBAYES_TEAMWORK PooledLogistic(double* memory, int features)
      : features_(features),
        sums_(memory),
        r_(sums_ + LogisticSums::size(features)),
        h_(r_ + triangle_size(features + 1)),
        work_(h_ + features * features),
        vectors_(work_ + features * features),
        tile_(vectors_ + 5 * features) {}

  /// Where the caller puts the model's triangle.
  [[nodiscard]] MANYBAYES_TEAMWORK double* input() const { return r_; }
  /// The `LogisticSums`, which the caller must clear at first.
  [[nodiscard]] MANYBAYES_TEAMWORK double* sums() const { return sums_; }

  /// The model's rows are `row_at(first)` up to `row_at(end)`.
  template <class RowAt>
  MANYBAYES_TEAMWORK void add_model(const Tally& tally, const LogisticColumns& rows, std::int64_t first,
                                    std::int64_t end, RowAt row_at, const double* whitening) const {
    for (int i = Team::rank(); i < features_ * features_; i += Team::size) h_[i] = 0;
    for (int j = Team::rank(); j < features_; j += Team::size) {
      g()[j] = t()[j] = 0;
      inverse_pivots()[j] = 1 / u_row(j)[j];
    }
    Team::sync();
    for (; first < end; first += Team::size) {
      if (first + Team::rank() < end) solve_row(rows, row_at(first + Team::rank()));
      Team::sync();
      add_tile(static_cast<int>(std::min<std::int64_t>(end - first, int{Team::size})));
      Team::sync();
    }
    apply_curvature();
    whiten(whitening);
    add_to_sums(tally);
  }

 private:
  // A row in the tile is v, and then its three factors in H, g and t.
  enum Factor : std::uint8_t { in_h, in_g, in_t, factors };

  [[nodiscard]] MANYBAYES_TEAMWORK double* u_row(int i) const { return r_ + packed_index(features_ + 1, i, 0); }
  [[nodiscard]] MANYBAYES_TEAMWORK double* tile_row(int i) const { return tile_ + i * (features_ + factors); }
  [[nodiscard]] MANYBAYES_TEAMWORK double* g() const { return vectors_; }
  [[nodiscard]] MANYBAYES_TEAMWORK double* t() const { return vectors_ + features_; }
  [[nodiscard]] MANYBAYES_TEAMWORK double* s() const { return vectors_ + 2 * features_; }
  [[nodiscard]] MANYBAYES_TEAMWORK double* whitened_g() const { return vectors_ + 3 * features_; }
  [[nodiscard]] MANYBAYES_TEAMWORK double* inverse_pivots() const { return vectors_ + 4 * features_; }

  MANYBAYES_TEAMWORK void solve_row(const LogisticColumns& rows, std::int64_t row) const {
    double* const v = tile_row(Team::rank());
    const double count = real_or_one(rows.counts, row);
    if (count == 0) {
      for (int j = 0; j < features_ + factors; ++j) v[j] = 0;
      return;
    }
    double logit = rows.logit_offsets.given() ? real_at(rows.logit_offsets, row) : 0;
    double leverage = 0;
    for (int j = 0; j < features_; ++j) {
      double rest = real_at(rows.x, row, j);
      for (int k = 0; k < j; ++k) rest -= u_row(k)[j] * v[k];
      v[j] = rest * inverse_pivots()[j];
      logit += v[j] * u_row(j)[features_];
      leverage += v[j] * v[j];
    }
    const double y = real_at(rows.y, row);
    const RowTerms terms = row_terms(logit, y, 1, false);
    const double curvature = count * terms.root * terms.root;
    v[features_ + in_h] = curvature;
    v[features_ + in_g] = count * terms.residual;
    v[features_ + in_t] = curvature * (1 - 2 * (y - terms.residual)) * leverage;
  }

  /// Adds to H on and below its diagonal only.
  MANYBAYES_TEAMWORK void add_tile(int height) const {
    for (int j = Team::rank(); j < features_; j += Team::size) {
      for (int i = 0; i < height; ++i) {
        const double* const v = tile_row(i);
        const double weighted = v[features_ + in_h] * v[j];
        for (int k = 0; k <= j; ++k) h_[j * features_ + k] += weighted * v[k];
        g()[j] += v[features_ + in_g] * v[j];
        t()[j] += v[features_ + in_t] * v[j];
      }
    }
  }

  /// Finds s, and leaves P in the work space.
  MANYBAYES_TEAMWORK void apply_curvature() const {
    for (int j = Team::rank(); j < features_; j += Team::size) {
      for (int k = 0; k < j; ++k) h_[k * features_ + j] = h_[j * features_ + k];
    }
    Team::sync();
    for (int j = Team::rank(); j < features_; j += Team::size) {
      const double* const h = h_ + j * features_;
      s()[j] = (dot(h, t(), features_) - t()[j]) / 2;
      for (int k = 0; k <= j; ++k) {
        work_[j * features_ + k] = work_[k * features_ + j] = h[k] - dot(h, h_ + k * features_, features_);
      }
    }
    Team::sync();
  }

  /// Column j of B takes the place of row j of H, and the whitened s that of t.
  MANYBAYES_TEAMWORK void whiten(const double* whitening) const {
    for (int j = Team::rank(); j < features_; j += Team::size) {
      double* const b = h_ + j * features_;
      for (int i = 0; i <= j; ++i) {
        b[i] = 0;
        for (int k = i; k <= j; ++k) b[i] += u_row(i)[k] * whitening[packed_index(features_, k, j)];
      }
      whitened_g()[j] = dot(b, g(), j + 1);
      t()[j] = dot(b, s(), j + 1);
    }
    Team::sync();
  }

  MANYBAYES_TEAMWORK void add_to_sums(const Tally& tally) const {
    const double* const score = whitened_g();
    const double* const shift = t();
    double* const image = tile_row(Team::rank());
    for (int k = Team::rank(); k < features_; k += Team::size) {
      for (int i = 0; i <= k; ++i) image[i] = dot(work_ + i * features_, h_ + k * features_, k + 1);
      for (int j = 0; j <= k; ++j) {
        double* const sums = sums_ + packed_index(features_, j, k);
        sums[LogisticSums::information(features_)] += dot(h_ + j * features_, image, j + 1);
        sums[LogisticSums::scores(features_)] += score[j] * (score[k] + shift[k]) + shift[j] * score[k];
      }
      sums_[LogisticSums::by_mean + k] += score[k] + shift[k];
    }
    if (Team::rank() == 0) {
      sums_[LogisticSums::models] += 1;
      sums_[LogisticSums::log_evidence] += tally.log_weights;
    }
    Team::sync();
  }

  MANYBAYES_TEAMWORK static double dot(const double* a, const double* b, int length) {
    double sum = 0;
    for (int i = 0; i < length; ++i) sum += a[i] * b[i];
    return sum;
  }

  int features_;
  double* sums_;
  double* r_;
  double* h_;
  double* work_;
  double* vectors_;
  double* tile_;
};

}  // namespace manybayes::kernels
