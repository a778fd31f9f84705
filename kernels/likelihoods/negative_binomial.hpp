// Counts whose variance is mean + dispersion * mean^2.

/// With r = 1 / dispersion, a row is a logistic one of y ones and r zeros, whose odds are the mean over r.
struct NegativeBinomial : Logistic {
  MANYBAYES_TEAMWORK static Prepared prepare(Value y, const Value* exposure, double dispersion) {
    const Value r = splat(1 / dispersion);
    const Value next = y + splat(1);
    // lgamma(y + r) - lgamma(r) - lgamma(y + 1)
    const Value ways = stirling_remainder(y + r) - stirling_remainder(r) - stirling_remainder(next) +
                       r * Log1p(y * splat(dispersion)) + y * Log((y + r) / next) - Log(next) + splat(1);
    return {{y, r}, Log((exposure != nullptr ? *exposure : splat(1)) * splat(dispersion)), ways};
  }

  MANYBAYES_TEAMWORK static Value typical(Value t, Value v, Value lean) { return Poisson::typical(t, v, lean); }
};
