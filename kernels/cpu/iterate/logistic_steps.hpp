// The vectors of Newton's method, for a model in each lane or one model in all of them.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Points are kept as shifts from the prior's mean, so that even a very strong prior's term is exact.
/// Each `start` is the triangle [U0 z0] that the models began with.
template <class Factor>
class NewtonSteps {
 public:
  static constexpr int vectors = 8;

  NewtonSteps(int features, Arena& scratch)
      : features_(features),
        origin_(scratch.take<Vec>(std::int64_t{vectors} * features)),
        base_(origin_ + features),
        step_(base_ + features),
        pivots_(step_ + features),
        shift_(pivots_ + features),
        point_(shift_ + features),
        work_(point_ + features) {}

  HWY_NOINLINE void begin(Factor start, int max_steps) {
    Mask flat = mask_of(0);
    for (int j = 0; j < features_; ++j) {
      const Vec pivot = pivots_[j] = start[packed_index(start.order, j, j)];
      flat = either(flat, pivot == zero());
      work_[j] = select(pivot == zero(), zero(), splat(1) / pivot);
      origin_[j] = start[packed_index(start.order, j, features_)];
      base_[j] = step_[j] = zero();
    }
    Pivoted<Factor>{start, features_, work_, nullptr}.solve(origin_);
    for (int lane = 0; lane < Factor::models; ++lane) newtons_[lane] = {max_steps, (bits_of(flat) >> lane & 1) != 0};
    place(~0U);
  }

  [[nodiscard]] const Newton& newton(int lane) const { return newtons_[lane]; }
  /// Where the next pass is to be. It stays put once a lane has stopped, so later passes leave its factor as it is.
  [[nodiscard]] const Vec* point() const { return point_; }

  /// A bit for each lane that `has` the property.
  [[nodiscard]] HWY_INLINE unsigned lanes_that(bool (Newton::*has)() const) const {
    unsigned bits = 0;
    for (int lane = 0; lane < lanes; ++lane) bits |= (newtons_[lane % Factor::models].*has)() ? 1U << lane : 0;
    return bits;
  }

  /// Adds the prior's part to the downhill `gradient`, and returns its part of the objective.
  HWY_INLINE Vec add_prior(Factor start, Vec* gradient) const {
    const int features = start.order - 1;
    Vec squares = zero();
    for (int i = 0; i < features; ++i) {
      const int row = packed_index(start.order, i, 0);
      const Vec distance = row_times(start, features, i, shift_);
      squares = MulAdd(distance, distance, squares);
      for (int j = i; j < features; ++j) gradient[j] = NegMulAdd(start[row + j], distance, gradient[j]);
    }
    return splat(0.5) * squares;
  }

  /// Takes what a pass found at the point, and moves the point. Destroys the gradient.
  HWY_INLINE void advance(const Pivoted<Factor>& u, Vec objective, Vec* gradient, const Intake* intakes) {
    const int features = u.size;
    Vec decrement = zero();
    Vec drift = zero();
    for (int i = 0; i < features; ++i) {
      const int row = packed_index(u.r.order, i, 0);
      const Vec solved = gradient[i] = gradient[i] * u.inverse_pivots[i];
      decrement = MulAdd(solved, solved, decrement);
      drift = hn::Max(drift, Abs(MulAdd(pivots_[i], u.inverse_pivots[i], splat(-1))));
      for (int j = i + 1; j < features; ++j) gradient[j] = NegMulAdd(u.r[row + j], solved, gradient[j]);
    }
    u.solve(gradient);

    judge(u, objective, decrement, drift, gradient, intakes);
  }

  struct Ending {
    Vec log_shrinkage;
    Vec largest_square;  ///< Of the diagonal of R'R.
  };

  /// Once all lanes have stopped, with the last pass's factor. Sets z to U times the final point.
  HWY_NOINLINE Ending end(Factor start, const Pivoted<Factor>& u, Vec* z) {
    place(~0U);
    Vec log_shrinkage = zero();
    Vec squares = zero();
    for (int i = 0; i < features_; ++i) {
      z[i] = row_times(u.r, features_, i, point_);
      squares = MulAdd(z[i], z[i], squares);
      log_shrinkage = log_shrinkage + hn::Log(Tag(), start[packed_index(start.order, i, i)] * u.inverse_pivots[i]);
    }
    const Vec both_parts[2] = {squares, largest_of(u.squares, features_)};
    return {log_shrinkage, largest_of(both_parts, 2)};
  }

 private:
  HWY_NOINLINE void judge(Pivoted<Factor> u, Vec objective, Vec decrement, Vec drift, const Vec* step,
                          const Intake* intakes) {
    const unsigned improper = lanes_that(&Newton::improper);
    const unsigned singular = improper == 0 ? 0 : improper & ~bits_of(u.regular(Element::float64, work_));
    const unsigned fits = bits_of(largest_of(u.squares, features_) < splat(infinity));
    const PerLane<double> objectives = lanes_of(objective);
    const PerLane<double> decrements = lanes_of(decrement);
    const PerLane<double> drifts = lanes_of(drift);
    unsigned rebased = 0;
    for (int lane = 0; lane < Factor::models; ++lane) {
      const Survey survey{objectives[lane], decrements[lane], drifts[lane], (fits >> lane & 1) != 0,
                          (singular >> lane & 1) != 0};
      if (newtons_[lane].running() && newtons_[lane].take(survey, intakes[lane])) rebased |= 1U << lane;
    }

    const Mask moves = mask_of(Factor::models == 1 && rebased != 0 ? ~0U : rebased);
    for (int j = 0; j < features_; ++j) {
      base_[j] = select(moves, shift_[j], base_[j]);
      step_[j] = select(moves, step[j], step_[j]);
      pivots_[j] = select(moves, u.r[packed_index(u.r.order, j, j)], pivots_[j]);
    }
    place(lanes_that(&Newton::running));
  }

  static HWY_INLINE Vec row_times(Factor u, int features, int i, const Vec* v) {
    const int row = packed_index(u.order, i, 0);
    Vec sum = zero();
    for (int j = i; j < features; ++j) sum = MulAdd(u[row + j], v[j], sum);
    return sum;
  }

  /// In the other lanes, the point is the base point.
  HWY_INLINE void place(unsigned stepping_lanes) {
    PerLane<double> lengths;
    for (int lane = 0; lane < lanes; ++lane) lengths[lane] = newtons_[lane % Factor::models].length();
    const Vec length = load(lengths.data());
    const Mask steps = both(mask_of(stepping_lanes), length > zero());
    for (int j = 0; j < features_; ++j) {
      shift_[j] = select(steps, MulAdd(length, step_[j], base_[j]), base_[j]);
      point_[j] = origin_[j] + shift_[j];
    }
  }

  int features_;
  Vec* origin_;
  Vec* base_;
  Vec* step_;
  Vec* pivots_;  // At the base point.
  Vec* shift_;
  Vec* point_;
  Vec* work_;  // Two vectors.
  std::array<Newton, Factor::models> newtons_;
};

/// Settles a model's tally, and returns whether its new triangle is to be written.
inline bool conclude(const Destination& destination, const Segment& segment, const Newton& newton, const Intake& intake,
                     double log_shrinkage, double largest_square) {
  const Intake total = newton.conclude(intake, segment.count, log_shrinkage);
  if (!destination.accept(segment.record, total, segment.count, !newton.moved() || destination.fits(largest_square))) {
    return false;
  }
  Tally& tally = destination.records.tally(segment.record);
  newton.mark(tally);
  if (!newton.moved() && destination.restart_from != nullptr) {
    store_triangle(destination.records, segment.record, destination.restart_from->triangle(tally.prior));
  }
  return newton.moved();
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
