// Factors a shared design, and projects responses on it.
#include "kernels/cpu/absorb/shared_design.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <utility>

#include "kernels/cpu/operations.hpp"

namespace manybayes::kernels::cpu {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Factors the rows that `basis` names, which are the first of `design`. Appends T and a row of zeros to `stacked`.
void factor_piece(Eigen::MatrixXd& design, Basis& basis, std::vector<double>& stacked) {
  const Eigen::Index count = std::ssize(basis.rows);
  const Eigen::Index features = design.cols();
  const int rank = basis.rank = static_cast<int>(std::min(count, features));
  stacked.resize(stacked.size() + (rank + 1) * features);
  if (rank == 0) return;

  Eigen::Ref<Eigen::MatrixXd> used = design.topRows(count);
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> qr(used);
  basis.q.resize(count * rank);
  Eigen::Map<RowMajor> q(basis.q.data(), count, rank);
  Eigen::Map<RowMajor> t(&stacked[stacked.size() - (rank + 1) * features], rank, features);
  q.setZero();
  Eigen::RowVectorXd work(rank);
  for (int j = rank - 1; j >= 0; --j) {
    const double sign = used(j, j) < 0 ? -1 : 1;  // A model's diagonal is never negative.
    t.row(j).tail(features - j) = sign * used.row(j).tail(features - j);
    q(j, j) = sign;
    q.bottomRightCorner(count - j, rank - j)
        .applyHouseholderOnTheLeft(used.col(j).tail(count - j - 1), qr.hCoeffs()[j], work.data());
  }
}

}  // namespace

SharedDesign::SharedDesign(const SharedRows& given, const RowJudge& judge, const double* prior) : y_(given.y) {
  const int features = static_cast<int>(given.x.shape[1]);
  const int order = features + 1;
  std::vector<double> stacked = add_level(
      {.x = given.x, .weights = given.weights, .counts = given.counts, .judge = judge, .screens = true}, intake_);
  // With no rows a model should keep its prior's very bits, as a merge would let it.
  for (int i = 0; prior != nullptr && levels_[0][0].rank > 0 && i < features; ++i) {
    const double* const row = prior + packed_index(order, i, 0);
    stacked.insert(stacked.end(), i, 0.0);
    stacked.insert(stacked.end(), row + i, row + features);
    prior_responses_.push_back(row[features]);
  }
  most_stacked_rows_ = std::ssize(stacked) / features;
  models_at_once_ = most_stacked_rows_ <= 256 ? 4 * projected_together : projected_together;

  while (levels_.back().size() > 1 || (has_prior() && levels_.size() == 1)) {
    Intake unused;
    stacked = add_level({.x = View<const Real, 2>(stacked.data(), {std::ssize(stacked) / features, features})}, unused);
  }

  const Eigen::Map<const RowMajor> t(stacked.data(), column_height() - 1, features);
  triangle_.resize(triangle_size(order));
  for (int i = 0; i < t.rows(); ++i)
    std::copy_n(&stacked[i * features + i], features - i, &triangle_[packed_index(order, i, i)]);
  largest_square_ = t.colwise().squaredNorm().maxCoeff<Eigen::PropagateNaN>();
}

std::vector<double> SharedDesign::add_level(const RowSource& source, Intake& intake) {
  const int features = source.features();
  const std::int64_t rows = source.x.shape[0];
  Eigen::MatrixXd design(std::min(rows, piece_rows(features + 1)), features);
  std::vector<double> buffer(features);
  std::vector<double> stacked;
  std::vector<Basis>& level = levels_.emplace_back(1);
  for (std::int64_t i = 0; i < rows; ++i) {
    const Row row = source.read(i, 0, intake, buffer.data());
    if (!row.absorbed) continue;
    if (std::ssize(level.back().rows) == design.rows()) {
      factor_piece(design, level.back(), stacked);
      level.emplace_back();
    }
    Basis& basis = level.back();
    design.row(std::ssize(basis.rows)) = row.factor * Eigen::Map<const Eigen::RowVectorXd>(row.x, features);
    basis.rows.push_back(i);
    basis.factors.push_back(row.factor);
  }
  factor_piece(design, level.back(), stacked);
  return stacked;
}

const double* SharedDesign::project(const Simd& simd, Range models, double* space, Arena scratch) const {
  double* spare = space + most_stacked_rows_ * models_at_once_;
  Array y = y_;
  for (const std::vector<Basis>& level : levels_) {
    std::swap(space, spare);
    double* out = space;
    for (const Basis& basis : level) {
      simd.project(basis, y, models, out, models_at_once_, scratch);
      out += (basis.rank + 1) * models_at_once_;
    }
    if (&level == levels_.data()) {
      for (const double response : prior_responses_) out = std::fill_n(out, models_at_once_, response);
    }
    y = View<const Real, 2>(space, {(out - space) / models_at_once_, models_at_once_});
    models = {0, models.size()};
  }
  return space;
}

}  // namespace manybayes::kernels::cpu
