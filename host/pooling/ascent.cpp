// The direction and the line search of L-BFGS.
#include "host/pooling/ascent.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace manybayes::detail::pooling {
namespace {

constexpr std::size_t remembered_steps = 32;
constexpr int most_trials = 20;
// Wolfe's conditions: a step must gain this share of what its slope promised, and the slope must fall below this share.
constexpr double least_gain = 1e-4;
constexpr double steepest_end = 0.9;

}  // namespace

Ascent::Ascent(Function function, Height start, Vector reach)
    : function_(std::move(function)),
      reach_(std::move(reach)),
      point_(Vector::Zero(reach_.size())),
      height_(std::move(start)),
      direction_(height_.gradient) {}

double Ascent::expected_gain() const { return height_.gradient.dot(direction_) / 2; }

bool Ascent::step(double tolerance) {
  const double slope = height_.gradient.dot(direction_);
  double longest = reach_.cwiseQuotient(direction_.cwiseAbs()).minCoeff();

  double length = std::min(1.0, longest);
  for (int trial = 0; trial < most_trials && length * slope > 2 * tolerance; ++trial) {
    Height there = function_(point_ + length * direction_);
    const double gain = there.value - height_.value;
    const double end_slope = std::isfinite(gain) ? there.gradient.dot(direction_) : NAN;
    if (!std::isfinite(end_slope)) {
      longest = length /= 10;
    } else if (gain < least_gain * length * slope) {
      // The top of the parabola through both ends.
      longest = length *= std::clamp(length * slope / (2 * (length * slope - gain)), 0.1, 0.5);
    } else if (end_slope > steepest_end * slope && length < longest) {
      length = std::min(4 * length, longest);
    } else {
      accept(length * direction_, std::move(there));
      return true;
    }
  }
  return false;
}

// The new direction comes from Nocedal's two loops.
void Ascent::accept(Vector move, Height height) {
  point_ += move;
  Vector turn = height_.gradient - height.gradient;
  height_ = std::move(height);
  if (const double curvature = move.dot(turn); curvature > 1e-8 * move.norm() * turn.norm()) {
    history_.push_front({std::move(move), std::move(turn), curvature});
    if (history_.size() > remembered_steps) history_.pop_back();
  }

  direction_ = height_.gradient;
  if (history_.empty()) return;
  std::vector<double> shares;
  for (const Change& change : history_) {
    shares.push_back(change.move.dot(direction_) / change.curvature);
    direction_ -= shares.back() * change.turn;
  }
  const Change& latest = history_.front();
  direction_ *= latest.curvature / latest.turn.squaredNorm();
  for (std::size_t i = history_.size(); i-- > 0;) {
    const Change& change = history_[i];
    const double multiple = shares[i] - change.turn.dot(direction_) / change.curvature;
    direction_ += multiple * change.move;
  }
}

}  // namespace manybayes::detail::pooling
