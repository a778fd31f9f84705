// The variables in which one round of the search moves.
#pragma once

#include "host/pooling/ascent.hpp"
#include "host/pooling/search.hpp"

namespace manybayes::detail::pooling {

/// Changes to the mean, to the root's lower triangle in the axes of the covariance, to the scales of a penalty's axes,
/// and to the noise. Each is in units of its own standard error. The origin's average information must be the identity.
class Chart {
 public:
  Chart(const Peak& origin, const std::optional<Stiffness>& stiffness);

  [[nodiscard]] Vector reach() const { return Vector::Map(reach_.data(), std::ssize(reach_)); }
  [[nodiscard]] Position at(const Vector& point) const;
  /// `position` and `slope` are those at the point.
  [[nodiscard]] Ascent::Height height(const Vector& point, const Position& position, const Slope& slope) const;

 private:
  struct Move {
    Vector mean;
    Matrix root;
    /// For each of the penalty's axes. Empty without one.
    Vector scales;
    Vector noise;
  };

  void add(double curvature, double longest_move);
  void add_free_root(const Slope& slope);
  void add_stiff_root(const Slope& slope, const Stiffness& stiffness);
  [[nodiscard]] Move move_to(const Vector& point) const;
  [[nodiscard]] Eigen::Index features() const { return origin_.root.rows(); }
  [[nodiscard]] bool stiff() const { return to_axes_.size() > 0; }

  Position origin_;
  Matrix mean_units_;
  Matrix axes_;
  Vector deviations_;
  // Between v and the penalty's axes.
  Matrix to_axes_;
  Matrix from_axes_;
  Eigen::Index first_alike_ = 0;
  std::vector<double> units_;
  std::vector<double> reach_;
};

}  // namespace manybayes::detail::pooling
