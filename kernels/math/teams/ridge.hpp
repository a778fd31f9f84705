// One model's ridge strength and noise. `RidgeTuning` states the rules. It has one lane.

template <class Team>
class RidgeTuner {
 public:
  /// `memory` has room for `ridge_values`.
  MANYBAYES_TEAMWORK RidgeTuner(const RidgeWalk& walk, double* memory)
      : walk_(walk), features_(walk.records.features()), pitch_(ridge_pitch(features_)), memory_(memory) {}

  MANYBAYES_TEAMWORK void run(std::int64_t model) {
    const Tally& tally = walk_.records.tally(model);
    const Element state = walk_.records.state;
    const Units units = load(model);
    const bool independent = bidiagonalise();
    if (Team::rank() != 0) return;

    const int first = walk_.unpenalised;
    const double r = real_at(triangles_of(walk_.records), model, triangle_size(features_ + 1) - 1);
    ridge::Bidiagonal problem{diagonal() + first, above() + first,        response() + first,
                              features_ - first,  r * r / units.response, tally.rows - first};
    double unexplained = problem.residual_square;
    double spread = ridge::least_spread(state);
    for (int i = 0; i < problem.size; ++i) {
      unexplained += problem.response[i] * problem.response[i];
      spread += problem.diagonal[i] * problem.diagonal[i] + problem.above[i] * problem.above[i];
    }
    if (!walk_.plug_in) problem.signal = spread / problem.dof;
    ridge::Peak peak{.looseness = not_a_number};
    if (independent && problem.dof > 0 && units.penalised > 0 && std::sqrt(unexplained) > ridge::rounding(state)) {
      peak = ridge::highest_peak(problem, 1 / ridge::weakest(state, units.independent), walk_.max_steps);
    }

    const double strength = units.penalised / peak.looseness;
    const double noise_variance = peak.squares / problem.dof * units.response;
    const bool found = ridge::is_in_range(strength, noise_variance, features_, state);
    const Status status = !found                       ? Status::unidentified
                          : tally.latest_rejected != 0 ? Status::invalid_data
                          : !peak.converged            ? Status::not_converged
                                                       : Status::ok;
    put(walk_.out, model, found ? strength : not_a_number, found ? noise_variance : not_a_number, status);
    put(walk_.found, model, found ? strength : not_a_number, found ? noise_variance : not_a_number, status);
  }

 private:
  /// The squared lengths that the columns were divided by.
  struct Units {
    double penalised = 0;
    double response = 0;
    /// As `ridge::weakest` means it.
    bool independent = true;
  };

  [[nodiscard]] MANYBAYES_TEAMWORK double* row(int i) const { return memory_ + std::int64_t{i} * pitch_; }
  [[nodiscard]] MANYBAYES_TEAMWORK double* diagonal() const { return row(features_); }
  [[nodiscard]] MANYBAYES_TEAMWORK double* above() const { return row(features_ + 1); }
  [[nodiscard]] MANYBAYES_TEAMWORK double* response() const { return row(features_ + 2); }

  MANYBAYES_TEAMWORK static void put(const RidgeFit& out, std::int64_t i, double strength, double noise_variance,
                                     Status status) {
    put_real(out.strength, strength, i);
    put_real(out.noise_variance, noise_variance, i);
    put_status(out.status, status, i);
  }

  /// Copies [U z] with its columns in the walk's order, and none longer than 1.
  MANYBAYES_TEAMWORK Units load(std::int64_t model) const {
    const Array triangles = triangles_of(walk_.records);
    double* const squares = diagonal();
    for (int j = Team::rank(); j <= features_; j += Team::size) {
      const int column = j < features_ ? walk_.columns[j] : j;
      squares[j] = 0;
      for (int i = 0; i <= features_; ++i) {
        const double entry = i <= column ? real_at(triangles, model, packed_index(features_ + 1, i, column)) : 0;
        if (i < features_) row(i)[j] = entry;
        squares[j] += entry * entry;
      }
    }
    Team::sync();
    Units units{.response = squares[features_]};
    for (int j = walk_.unpenalised; j < features_; ++j) units.penalised = std::max(units.penalised, squares[j]);
    const double least = limits_of(walk_.records.state).smallest_singular_value;
    for (int j = 0; j < features_; ++j) {
      const double pivot = row(walk_.columns[j])[j];
      units.independent = units.independent && pivot * pivot > least * least * squares[j];
    }
    Team::sync();
    const double inverse = 1 / std::sqrt(units.penalised);
    for (int j = Team::rank(); j <= features_; j += Team::size) {
      const double factor = j < walk_.unpenalised || j == features_ ? 1 / std::sqrt(squares[j]) : inverse;
      for (int i = 0; i < features_; ++i) row(i)[j] *= factor;
    }
    Team::sync();
    return units;
  }

  /// Golub and Kahan's reduction, but the unpenalised columns are only made triangular. Returns whether those are
  /// independent. Only the first thread may read the result.
  [[nodiscard]] MANYBAYES_TEAMWORK bool bidiagonalise() const {
    bool independent = true;
    for (int i = 0; i < features_; ++i) {
      const int below = features_ - i - 1;
      const double pivot = reflect<Team>({row(i) + i, pitch_}, below + 1, 1, below + 1);
      const bool penalised = i >= walk_.unpenalised;
      const double beside = penalised && below > 0 ? reflect<Team>({row(i) + i + 1}, below, pitch_, below) : 0;
      independent =
          independent && (penalised || std::fabs(pivot) > limits_of(walk_.records.state).smallest_singular_value);
      if (Team::rank() != 0) continue;
      diagonal()[i] = pivot;
      above()[i] = beside;
      response()[i] = row(i)[features_];
    }
    return independent;
  }

  const RidgeWalk& walk_;
  int features_;
  int pitch_;
  double* memory_;
};
