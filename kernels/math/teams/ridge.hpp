// The ridge strength and the noise of each lane's model. `RidgeTuning` states the rules.

template <class Team>
class RidgeTuner {
 public:
  /// `memory` has room for `ridge_values`.
  MANYBAYES_TEAMWORK RidgeTuner(const RidgeWalk& walk, Value* memory)
      : walk_(walk), features_(walk.records.features()), pitch_(ridge_pitch(features_)), memory_(memory) {}

  /// Tunes `count` models from `model` on. Any further lanes repeat the last.
  MANYBAYES_TEAMWORK void run(std::int64_t model, int count = 1) {
    const Element state = walk_.records.state;
    const Units units = load(model, count);
    const Flag dependent = bidiagonalise();
    if (Team::rank() != 0) return;

    const int first = walk_.unpenalised;
    const Value r = response()[features_];
    const Value dof = by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA {
      return walk_.records.tally(model + std::min(lane, count - 1)).rows - first;
    });
    Bidiagonal problem{
        diagonal() + first, above() + first, response() + first, features_ - first, r * r / units.response, dof,
        walk_.plug_in,      splat(0)};
    Value unexplained = problem.residual_square;
    Value spread = splat(ridge::least_spread(state));
    for (int i = first; i < features_; ++i) {
      unexplained = MulAdd(response()[i], response()[i], unexplained);
      spread = spread + MulAdd(diagonal()[i], diagonal()[i], above()[i] * above()[i]);
    }
    problem.signal = spread / dof;
    const Flag tunable = both(unless(dof > splat(0), dependent),
                              both(units.penalised > splat(0), Sqrt(unexplained) > splat(ridge::rounding(state))));
    const Value loosest =
        select(units.dependent, splat(1 / ridge::weakest(state, false)), splat(1 / ridge::weakest(state, true)));
    const RidgePeak peak = RidgeSearch(problem, walk_.max_steps).highest_peak(tunable, loosest);

    Value strength = select(tunable, units.penalised / peak.looseness, splat(not_a_number));
    Value noise_variance = peak.squares / dof * units.response;
    for (int lane = 0; lane < count; ++lane) {
      report(model + lane, cell(strength, lane), cell(noise_variance, lane), holds(peak.unfinished, lane));
    }
  }

 private:
  /// The squared lengths that the columns were divided by.
  struct Units {
    Value penalised;
    Value response;
    /// As `ridge::weakest` means it.
    Flag dependent;
  };

  [[nodiscard]] MANYBAYES_TEAMWORK Value* row(int i) const { return memory_ + std::int64_t{i} * pitch_; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* diagonal() const { return row(features_); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* above() const { return row(features_ + 1); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* response() const { return row(features_ + 2); }

  MANYBAYES_TEAMWORK static void put(const RidgeFit& out, std::int64_t i, double strength, double noise_variance,
                                     Status status) {
    put_real(out.strength, strength, i);
    put_real(out.noise_variance, noise_variance, i);
    put_status(out.status, status, i);
  }

  MANYBAYES_TEAMWORK void report(std::int64_t model, double strength, double noise_variance, bool unfinished) const {
    const bool found = ridge::is_in_range(strength, noise_variance, features_, walk_.records.state);
    const Status status = !found                                            ? Status::unidentified
                          : walk_.records.tally(model).latest_rejected != 0 ? Status::invalid_data
                          : unfinished                                      ? Status::not_converged
                                                                            : Status::ok;
    put(walk_.out, model, found ? strength : not_a_number, found ? noise_variance : not_a_number, status);
    put(walk_.found, model, found ? strength : not_a_number, found ? noise_variance : not_a_number, status);
  }

  /// Copies [U z] with its columns in the walk's order, and none longer than 1. r goes after the `response`.
  MANYBAYES_TEAMWORK Units load(std::int64_t model, int count) const {
    const Array triangles = triangles_of(walk_.records);
    const auto entry = [&](int i, int j)
                           MANYBAYES_TEAMWORK_LAMBDA -> Value& { return i < features_ ? row(i)[j] : response()[j]; };
    for (int j = Team::rank(); j <= features_; j += Team::size) {
      const int column = j < features_ ? walk_.columns[j] : j;
      for (int i = column + 1; i < features_; ++i) row(i)[j] = splat(0);
      for (int i = 0; i <= column; ++i) {
        Value& to = entry(i, j);
        const int at = packed_index(features_ + 1, i, column);
        MANYBAYES_UNROLLED
        for (int lane = 0; lane < lanes; ++lane)
          cell(to, lane) = real_at(triangles, model + std::min(lane, count - 1), at);
      }
    }
    Value* const squares = diagonal();
    for (int j = Team::rank(); j <= features_; j += Team::size) {
      Value sum = splat(0);
      for (int i = 0; i <= (j < features_ ? walk_.columns[j] : j); ++i) sum = MulAdd(entry(i, j), entry(i, j), sum);
      squares[j] = sum;
    }
    Team::sync();
    Units units{splat(0), squares[features_], no_lane()};
    for (int j = walk_.unpenalised; j < features_; ++j) units.penalised = at_least(units.penalised, squares[j]);
    const double least = limits_of(walk_.records.state).smallest_singular_value;
    for (int j = 0; j < features_; ++j) {
      const Value pivot = row(walk_.columns[j])[j];
      units.dependent = either(units.dependent, negate(pivot * pivot > splat(least * least) * squares[j]));
    }
    Team::sync();
    const Value inverse = splat(1) / Sqrt(units.penalised);
    for (int j = Team::rank(); j <= features_; j += Team::size) {
      const Value factor = j < walk_.unpenalised || j == features_ ? splat(1) / Sqrt(squares[j]) : inverse;
      for (int i = 0; i < features_; ++i) row(i)[j] = row(i)[j] * factor;
    }
    Team::sync();
    return units;
  }

  /// Golub and Kahan's reduction, but the unpenalised columns are only made triangular. Returns whether those are
  /// dependent. Only the first thread may read the result.
  [[nodiscard]] MANYBAYES_TEAMWORK Flag bidiagonalise() const {
    const Value least = splat(limits_of(walk_.records.state).smallest_singular_value);
    Flag dependent = no_lane();
    for (int i = 0; i < features_; ++i) {
      const int below = features_ - i - 1;
      const Value pivot = reflect<Team>({row(i) + i, pitch_}, below + 1, 1, below + 1);
      const bool penalised = i >= walk_.unpenalised;
      const Value beside = penalised && below > 0 ? reflect<Team>({row(i) + i + 1}, below, pitch_, below) : splat(0);
      if (!penalised) dependent = either(dependent, negate(magnitude(pivot) > least));
      if (Team::rank() != 0) continue;
      diagonal()[i] = pivot;
      above()[i] = beside;
      response()[i] = row(i)[features_];
    }
    return dependent;
  }

  const RidgeWalk& walk_;
  int features_;
  int pitch_;
  Value* memory_;
};
