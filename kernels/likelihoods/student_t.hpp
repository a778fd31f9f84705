// Numbers whose noise is the dispersion times a Student-t with 4 degrees of freedom.

/// A datum is 1, and the working predictor is the residual over the noise's scale.
///
/// The true curvature is positive at an outlier. So the terms are those of -5/2 log(1 + (t^2 + 5v/7) / 4), where it
/// never is. With v in place of 5v/7 that is a lower bound, whose standard errors are 15% too small. With 5v/7 the
/// curvature is right on average.
struct StudentT {
  static constexpr double first_radius = 1e100;

  MANYBAYES_TEAMWORK static Prepared prepare(Value y, const Value* weight, double dispersion) {
    const Value scale = (weight != nullptr ? Sqrt(*weight) : splat(1)) / splat(dispersion);
    return {{splat(1), splat(0)}, (splat(0) - y) * scale, Log(splat(3.0 / 8) * scale), scale};
  }

  MANYBAYES_TEAMWORK static Terms terms(Datum datum, Value t, Value v) {
    const Value excess = splat(0.25) * MulAdd(t, t, splat(5.0 / 7) * v);
    const Value pull = splat(-1.25) * datum.first / (splat(1) + excess);
    return {splat(-2.5) * datum.first * Log1p(excess), pull * t, splat(5.0 / 7) * pull, splat(0), splat(0)};
  }

  /// Its slope is the site's own. So no frozen slope is left to hold the model there, if later rows outvote it.
  MANYBAYES_TEAMWORK static Value typical(Value t, Value /*v*/, Value lean) { return MulAdd(splat(5.0 / 7), lean, t); }

  /// The rule of kernels/interface/iteration.hpp, from the first pivots of a posterior and of its prior.
  MANYBAYES_TEAMWORK static bool has_mostly_outliers(const Tally& tally, double pivot, double prior, double scale) {
    const double gained = ((1 + 1e-6) * pivot - prior) * (pivot + prior) * scale * scale;
    return (tally.site & site_lacks_intercept) == 0 && gained < 5.0 / 7 * tally.extra_dof * (0.5 - 1 / tally.rows);
  }

  MANYBAYES_TEAMWORK static Value guess(Datum /*datum*/, Value /*t*/) { return splat(0); }
};
