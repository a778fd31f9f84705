// Finds each model's best ridge prior, by the plain formulas.
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/dense.hpp"
#include "kernels/reference/evidence.hpp"

namespace manybayes::kernels::reference {
namespace {

Triangle with_columns_in_order(const Triangle& triangle, std::span<const std::int32_t> columns) {
  std::vector<std::int32_t> order(columns.begin(), columns.end());
  order.push_back(triangle.features());
  return triangle_of(dense_of(triangle)(Eigen::indexing::all, order));
}

struct Maximum {
  Wide strength;
  bool converged = true;
};

Maximum bisect(const RidgeEvidence& evidence, Wide strong, Wide weak, int max_steps) {
  constexpr Wide resolution = 1e-14L;
  for (int step = 0; step < max_steps && strong - weak > resolution * weak; ++step) {
    const Wide middle = (strong + weak) / 2;
    (evidence.gain_over_price(middle) > 1 ? strong : weak) = middle;
  }
  return {(strong + weak) / 2, strong - weak <= resolution * weak};
}

Maximum highest_maximum(const RidgeEvidence& evidence, int max_steps) {
  const auto rises_at = [&](Wide strength) { return evidence.gain_over_price(strength) > 1 - 1e-9L; };
  Maximum best{evidence.strongest()};
  const auto consider = [&](const Maximum& maximum) {
    const Wide gain = evidence.height(maximum.strength) - evidence.height(best.strength);
    if (gain > ridge::tie(static_cast<double>(evidence.dof()))) best = maximum;
  };
  for (Wide strong = evidence.strongest(); strong > evidence.weakest();) {
    const Wide weak = std::max(strong / 2, evidence.weakest());
    if (rises_at(strong) && !rises_at(weak)) consider(bisect(evidence, strong, weak, max_steps));
    strong = weak;
  }
  if (rises_at(evidence.weakest())) consider({evidence.weakest()});
  return best;
}

}  // namespace

RidgeEvidence::RidgeEvidence(const Model& summary, const RidgeTuning& tuning, Element state)
    : dof_(summary.tally.rows - tuning.unpenalised) {
  const Triangle r = with_columns_in_order(summary.triangle, tuning.columns);
  const Vector norms = r.column_norms();
  const int first = tuning.unpenalised;
  const int size = r.features() - first;
  residual_square_ = r.residual() * r.residual();
  response_length_ = norms.back();
  unit_ = std::pow(*std::max_element(norms.begin() + first, norms.end() - 1), 2);
  bool independent = true;
  for (int j = 0; j < r.features(); ++j) {
    const Wide pivot = summary.triangle(tuning.columns[j], tuning.columns[j]);
    independent = independent && pivot > limits_of(state).smallest_singular_value * norms[j];
  }
  weakest_ = unit_ * ridge::weakest(state, independent);

  const Dense penalised = dense_of(r).block(first, first, size, size);
  const Eigen::JacobiSVD<Dense, Eigen::NoQRPreconditioner> svd(penalised, Eigen::ComputeFullU);
  for (int j = 0; j < size; ++j) {
    squares_.push_back(svd.singularValues()[j] * svd.singularValues()[j]);
    parts_.push_back(0);
    for (int i = 0; i < size; ++i) parts_.back() += svd.matrixU()(i, j) * r(first + i, r.features());
  }

  if (!tuning.plug_in) signal_ = (penalised.squaredNorm() + unit_ * ridge::least_spread(state)) / dof_;
  const Wide unexplained = std::sqrt(residual_square_ + dot(parts_, parts_));
  has_maximum_ = dof_ > 0 && unit_ > 0 && unexplained > ridge::rounding(state) * response_length_;
  for (int j = 0; j < first; ++j) {
    has_maximum_ = has_maximum_ && r(j, j) > limits_of(state).smallest_singular_value * norms[j];
  }
}

Wide RidgeEvidence::noise_variance(Wide strength) const {
  Wide sum = residual_square_;
  for (std::size_t i = 0; i < parts_.size(); ++i) sum += parts_[i] * parts_[i] / (1 + squares_[i] / strength);
  return sum / dof_;
}

Wide RidgeEvidence::height(Wide strength) const {
  Wide sum = dof_ * std::log(noise_variance(strength));
  for (const Wide square : squares_) sum += std::log1p(square / strength);
  const Wide u = signal_ / strength;
  return (u > 0 ? ridge::rise * std::log(u) - ridge::fall * std::log1p(u) : 0) - sum / 2;
}

// MacKay's condition: the penalty, in units of the noise, equals the effective number of coefficients.
Wide RidgeEvidence::gain_over_price(Wide strength) const {
  Wide penalty = 0;
  Wide effective = 0;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Wide share = squares_[i] / (squares_[i] + strength);
    penalty += parts_[i] * parts_[i] * share * strength / (squares_[i] + strength);
    effective += share;
  }
  const Wide gain = penalty / noise_variance(strength) + (signal_ > 0 ? 2 * ridge::rise : 0);
  return gain / (effective + 2 * ridge::fall * signal_ / (signal_ + strength));
}

// The residual is off by the rounding of y, and by that of the columns times the coefficients.
Wide RidgeEvidence::rounding(Wide strength) const {
  const Wide size = response_length_ / std::sqrt(noise_variance(strength) * dof_) + std::sqrt(unit_ / strength);
  return 100 * std::numeric_limits<double>::epsilon() * size;
}

void ReferenceBatch::tune_ridge(const RidgeTuning& tuning) const {
  for (std::int64_t id = 0; id < models(); ++id) {
    const Model summary = load(id);
    const RidgeEvidence evidence(summary, tuning, records().state);
    const Maximum best = evidence.has_maximum() ? highest_maximum(evidence, tuning.max_steps) : Maximum{undefined};
    auto strength = static_cast<double>(best.strength);
    auto noise_variance = static_cast<double>(evidence.noise_variance(best.strength));

    Status status = best.converged ? Status::ok : Status::not_converged;
    if (summary.tally.latest_rejected != 0) status = Status::invalid_data;
    if (!ridge::is_in_range(strength, noise_variance, records().features(), records().state)) {
      status = Status::unidentified;
      strength = noise_variance = static_cast<double>(undefined);
    }
    for (const RidgeFit& out : {tuning.out, tuning.found}) {
      put_real(out.strength, strength, id);
      put_real(out.noise_variance, noise_variance, id);
      put_status(out.status, status, id);
    }
  }
}

}  // namespace manybayes::kernels::reference
