// A design that is factored once for all its responses.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cpu/simd.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels::cpu {

/// The QR factorisation of a shared design's weighted rows, as a tree, so that no sum is long enough to lose digits.
///
/// With X = QT for a piece of the rows, a response y adds to its model what the rows [T, Q'y; 0, |y - QQ'y|] add.
/// Those of all pieces, stacked, are the next level's design and responses. The last level has one piece.
/// It takes about as much memory as the design.
class SharedDesign {
 public:
  /// If `prior` is not null, that packed triangle may be folded in; see `has_prior`.
  SharedDesign(const SharedRows& given, const RowJudge& judge, const double* prior);

  [[nodiscard]] const Intake& intake() const { return intake_; }
  /// Whether the triangles are whole posteriors, rather than what is to be merged into them.
  [[nodiscard]] bool has_prior() const { return !prior_responses_.empty(); }

  /// The last level's [T 0; 0 0], packed, and the greatest diagonal entry of T'T.
  [[nodiscard]] const std::vector<double>& triangle() const { return triangle_; }
  [[nodiscard]] double largest_square() const { return largest_square_; }

  /// The responses' column of that triangle has this many entries, and then zeros.
  [[nodiscard]] int column_height() const { return levels_.back().front().rank + 1; }

  /// How many models `project` takes at most, and the numbers of `space` that it needs.
  [[nodiscard]] std::int64_t models_at_once() const { return models_at_once_; }
  [[nodiscard]] std::int64_t space_needed() const { return 2 * most_stacked_rows_ * models_at_once_; }

  /// Returns those columns side by side, in rows of `models_at_once` numbers.
  const double* project(const Simd& simd, Range models, double* space, Arena scratch) const;

 private:
  std::vector<double> add_level(const RowSource& source, Intake& intake);

  Array y_;
  Intake intake_;
  std::vector<std::vector<Basis>> levels_;
  std::vector<double> prior_responses_;
  std::vector<double> triangle_;
  double largest_square_ = 0;
  std::int64_t most_stacked_rows_ = 0;
  std::int64_t models_at_once_ = 0;
};

}  // namespace manybayes::kernels::cpu
