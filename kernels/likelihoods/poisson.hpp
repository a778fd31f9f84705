// Counts, whose mean is the exposure times the exponential of the predictor.

/// A datum is y and y + 1. The working predictor is the logarithm of the mean over y + 1, which keeps the digits of a
/// large count's likelihood.
struct Poisson {
  static constexpr double first_radius = 1;

  MANYBAYES_TEAMWORK static Prepared prepare(Value y, const Value* exposure, double /*dispersion*/) {
    const Value next = y + splat(1);
    const Value log_next = Log(next);
    return {{y, next},
            (exposure != nullptr ? Log(*exposure) : splat(0)) - log_next,
            next - log_next - stirling_remainder(next)};
  }

  MANYBAYES_TEAMWORK static Terms terms(Datum datum, Value t, Value v) {
    const Value minus_mean = (splat(0) - datum.second) * Exp(within(MulAdd(splat(0.5), v, t), -700, 300));
    return {MulAdd(datum.first, t, minus_mean), datum.first + minus_mean, minus_mean, minus_mean, minus_mean};
  }

  MANYBAYES_TEAMWORK static Value typical(Value t, Value v, Value /*lean*/) {
    return Exp(within(MulAdd(splat(0.5), v, t), -700, 36));
  }

  MANYBAYES_TEAMWORK static Value guess(Datum datum, Value t) {
    return Log((datum.first + splat(0.5)) / MulAdd(splat(0.5), Exp(splat(0) - within(t, -3, 3)), datum.second));
  }
};
