// Ones and zeros, whose logit is the predictor.

/// Adds up log(1 + e^t) and its four derivatives, at weighted nodes.
struct SoftplusSums {
  Terms sums = {splat(0), splat(0), splat(0), splat(0), splat(0)};

  /// For p = sigmoid(t), and its variance p (1 - p).
  MANYBAYES_TEAMWORK void add_derivatives(Value weight, Value p, Value variance) {
    const Value weighted = weight * variance;
    sums.slope = MulAdd(weight, p, sums.slope);
    sums.curvature = sums.curvature + weighted;
    sums.third = MulAdd(weighted, p, sums.third);
    sums.fourth = MulAdd(weighted, variance, sums.fourth);
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Terms times(Value factor) const {
    return {sums.value * factor, sums.slope * factor, sums.curvature * factor,
            MulAdd(splat(-2), sums.third, sums.curvature) * factor,
            MulAdd(splat(-6), sums.fourth, sums.curvature) * factor};
  }
};

/// log(a / b) from t = (a - b) / (a + b), for a ratio from 1 to 3.19. It is Chebyshev's polynomial for 2 atanh t, and
/// good to 3e-13 of itself.
MANYBAYES_TEAMWORK Value log_of_ratio(Value t) {
  return t * polynomial(t * t, 2.0, 0.6666666666650496, 0.40000000117885687, 0.28571414464873146, 0.22222873231929446,
                        0.1816666816140416, 0.15585211308626348, 0.11738984987860211, 0.19425775172954007,
                        -0.10723134681130579, 0.3852554114104699);
}

/// The trapezoid rule, for m <= 0. Its step is set by the Normal for a small s, and else by the sigmoid's poles. Equal
/// steps need no exponential at the nodes, and opposite nodes share a logarithm, which is near that of the last pair.
/// The weights taper to nothing, so that the result is continuous in s, and a lane that has run out of nodes adds
/// zeros.
MANYBAYES_TEAMWORK Terms narrow_softplus(Value m, Value v) {
  constexpr double pi_squared = std::numbers::pi * std::numbers::pi;
  const Value one = splat(1);
  const Value odds = Exp(at_least(m, splat(-700)));
  const Value over_both = one / ((one + odds) * (splat(2) + odds));
  const Value likelier = (splat(2) + odds) * over_both;
  SoftplusSums sum{};
  sum.sums.value = log_of_ratio(odds * (one + odds) * over_both);
  sum.add_derivatives(one, odds * likelier, odds * likelier * likelier);
  if (!any(v > splat(0))) return sum.times(one);

  const Value s = Sqrt(v);
  const Value limited = at_least(s, splat(0.54));
  const Value step = splat(4 * pi_squared) * limited / MulAdd(splat(34) * limited, limited, splat(pi_squared));
  const Value growth = Exp(s * step);
  const Value fall = one / growth;
  Value decay = Exp(splat(-0.5) * step * step);
  const Value decay_of_decay = decay * decay;
  Value density = select(v > splat(0), one, splat(0));
  Value cutoff = splat(3e-8);
  Value above = odds;
  Value below = odds;
  Value total = one;
  // Of the latest pair of nodes: the product of their 1 + e^t, less 1, and its logarithm.
  Value excess = MulAdd(odds, odds, odds + odds);
  Value logarithm = sum.sums.value + sum.sums.value;
  MANYBAYES_NOT_UNROLLED
  while (true) {
    density = density * decay;
    cutoff = cutoff * fall;
    if (!any(density > cutoff)) return sum.times(one / total);
    const Value weight = at_least(density - cutoff, splat(0));
    decay = decay * decay_of_decay;
    above = above * growth;
    below = below * fall;
    const Value earlier = excess;
    excess = MulAdd(above, below, above + below);
    const Value with_earlier = splat(2) + earlier + excess;
    const Value reciprocal = one / ((one + excess) * with_earlier);
    const Value shared = with_earlier * reciprocal;
    logarithm = logarithm + log_of_ratio((excess - earlier) * (one + excess) * reciprocal);
    const Value not_above = MulAdd(below, shared, shared);
    const Value not_below = MulAdd(above, shared, shared);
    sum.sums.value = MulAdd(weight, logarithm, sum.sums.value);
    sum.add_derivatives(weight, above * not_above, above * not_above * not_above);
    sum.add_derivatives(weight, below * not_below, below * not_below * not_below);
    total = MulAdd(splat(2), weight, total);
  }
}

/// The trapezoid rule in u, for t = 3 sinh u and m <= 0. It spans the integrands' peak, however rare the event.
MANYBAYES_TEAMWORK Terms wide_softplus(Value m, Value v) {
  constexpr int nodes = 48;
  const Value one = splat(1);
  const Value s = Sqrt(v);
  const Value peak = select(m + v < splat(0), m + v, splat(0));
  const auto exp_of_u = [&](Value t) MANYBAYES_TEAMWORK_LAMBDA {
    const Value size = (magnitude(t) + Sqrt(MulAdd(t, t, splat(9)))) * splat(1.0 / 3);
    return select(t < splat(0), one / size, size);
  };
  Value rising = exp_of_u(MulAdd(splat(-7), s, peak));
  const Value step = Log(exp_of_u(MulAdd(splat(7), s, peak)) / rising) * splat(1.0 / (nodes - 1));
  const Value growth = Exp(step);
  const Value half_precision = splat(-0.5) / v;
  SoftplusSums sum{};
  MANYBAYES_NOT_UNROLLED
  for (int node = 0; node < nodes; ++node, rising = rising * growth) {
    const Value falling = one / rising;
    const Value t = splat(1.5) * (rising - falling);
    const Value weight = (rising + falling) * Exp(at_least((t - m) * (t - m) * half_precision, splat(-700)));
    const Value odds = Exp(at_least(splat(0) - magnitude(t), splat(-700)));
    const Value likelier = one / (one + odds);
    sum.sums.value = MulAdd(weight, at_least(t, splat(0)) + Log1p(odds), sum.sums.value);
    sum.add_derivatives(weight, select(t > splat(0), likelier, odds * likelier), odds * likelier * likelier);
  }
  return sum.times(splat(1.5 * std::numbers::inv_sqrtpi / std::numbers::sqrt2) * step / s);
}

/// The means of log(1 + e^t) and its derivatives, for t ~ N(m, v) and m <= 0. Each has about 6 digits.
MANYBAYES_TEAMWORK_FORMULA Terms softplus_means(Value m, Value v) {
  const Flag is_wide = v > splat(9);
  const Terms narrow = narrow_softplus(m, select(is_wide, splat(0), v));
  if (!any(is_wide)) return narrow;
  const Terms wide = wide_softplus(m, at_least(v, splat(9)));
  return {select(is_wide, wide.value, narrow.value), select(is_wide, wide.slope, narrow.slope),
          select(is_wide, wide.curvature, narrow.curvature), select(is_wide, wide.third, narrow.third),
          select(is_wide, wide.fourth, narrow.fourth)};
}

/// A datum is the ones and the zeros.
struct Logistic {
  static constexpr double first_radius = 1;

  MANYBAYES_TEAMWORK static Prepared prepare(Value y, const Value* /*weight*/, double /*dispersion*/) {
    return {{y, splat(1) - y}, splat(0), splat(0)};
  }

  /// It works with the less likely outcome, so that nothing large cancels.
  MANYBAYES_TEAMWORK static Terms terms(Datum datum, Value t, Value v) {
    const Flag mirrored = t > splat(0);
    const Value sign = select(mirrored, splat(-1), splat(1));
    const Value surprises = select(mirrored, datum.second, datum.first);
    const Value minus_trials = splat(0) - (datum.first + datum.second);
    const Terms means = softplus_means(sign * t, v);
    return {MulAdd(minus_trials, means.value, surprises * (sign * t)),
            sign * MulAdd(minus_trials, means.slope, surprises), minus_trials * means.curvature,
            sign * minus_trials * means.third, minus_trials * means.fourth};
  }

  MANYBAYES_TEAMWORK static Value typical(Value t, Value /*v*/, Value /*lean*/) {
    return select(t > splat(0), splat(1), splat(0));
  }

  MANYBAYES_TEAMWORK static Value guess(Datum datum, Value t) {
    const Value odds = Exp(within(t, -5, 5));
    const Value half_more = MulAdd(splat(0.5), odds, splat(0.5));
    return Log(odds * (datum.first + half_more) / MulAdd(odds, datum.second, half_more));
  }
};
