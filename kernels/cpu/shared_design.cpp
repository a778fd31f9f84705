#include "kernels/cpu/shared_design.hpp"

#include <Eigen/QR>

#include "kernels/cpu/row_source.hpp"

namespace manybayes::kernels::cpu {

SharedDesign::SharedDesign(const SharedRows& given, bool skip_nan_rows) {
  const RowSource source{
      .x = given.x, .weights = given.weights, .counts = given.counts, .skip_nan_rows = skip_nan_rows};
  const int features = source.features();
  Eigen::MatrixXd design(given.x.shape[0], features);
  std::vector<double> buffer(features);
  for (std::int64_t i = 0; i < given.x.shape[0]; ++i) {
    const double rows_before = intake.rows;
    const Row row = source.read(i, 0, intake, buffer.data());
    if (row.factor == 0 && intake.rows == rows_before) continue;
    design.row(std::ssize(rows)) = row.factor * Eigen::Map<const Eigen::RowVectorXd>(row.x, features);
    rows.push_back(i);
    factors.push_back(row.factor);
  }

  const Eigen::Index count = std::ssize(rows);
  rank = static_cast<int>(std::min<Eigen::Index>(count, features));
  triangle.resize(triangle_size(features + 1));
  if (rank == 0) return;

  Eigen::Ref<Eigen::MatrixXd> used = design.topRows(count);
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> qr(used);
  for (int i = 0; i < rank; ++i) {
    for (int j = i; j < features; ++j) triangle[packed_index(features + 1, i, j)] = used(i, j);
  }
  basis.resize(count * rank);
  Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>> q(basis.data(), count, rank);
  q.setIdentity();
  Eigen::RowVectorXd work(rank);
  for (int j = rank - 1; j >= 0; --j) {
    q.bottomRightCorner(count - j, rank - j)
        .applyHouseholderOnTheLeft(used.col(j).tail(count - j - 1), qr.hCoeffs()[j], work.data());
  }
}

}  // namespace manybayes::kernels::cpu
