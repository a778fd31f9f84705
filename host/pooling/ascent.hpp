// L-BFGS, for a function whose variables have been scaled so that its curvature is near the identity.
#pragma once

#include <deque>
#include <functional>
#include <vector>

namespace manybayes::detail::pooling {

class Ascent {
 public:
  using Point = std::vector<double>;

  /// A value that is not finite marks a point as out of bounds.
  struct Height {
    double value = 0;
    Point gradient;
  };

  using Function = std::function<Height(const Point&)>;

  /// Starts at zero, where the function is `start`. No step changes variable i by more than `reach[i]`.
  Ascent(Function function, Height start, Point reach);

  /// What the quadratic model says is left to gain.
  [[nodiscard]] double expected_gain() const;

  /// Moves to a higher point, which is the last that the function was called on. Returns false, and stays, if no gain
  /// above `tolerance` is to be found.
  bool step(double tolerance);

 private:
  struct Change {
    Point move;
    Point turn;  ///< The fall in the gradient.
    double curvature;
  };

  void accept(Point move, Height height);

  Function function_;
  Point reach_;
  Point point_;
  Height height_;
  Point direction_;
  std::deque<Change> history_;
};

}  // namespace manybayes::detail::pooling
