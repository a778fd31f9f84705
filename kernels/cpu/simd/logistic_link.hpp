// From logits to probabilities, with a query in each lane for the sums that most of the time goes to.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// The parts of a `Chance`, for logits whose means are not above 0.
struct LaneChances {
  Vec of_one;
  Vec epistemic;
  Vec aleatoric;
  Vec mantissa;
};

/// `logistic_normal::by_trapezoids`. A lane that has run out of nodes adds zeros, so its neighbours cannot change it.
HWY_INLINE LaneChances by_trapezoids(Vec m, Vec s) {
  namespace ln = logistic_normal;
  const Vec one = splat(1);
  const Vec step = select(s < splat(ln::narrow_sd), splat(ln::narrow_step),
                          splat(4 * ln::pi_squared) * s / MulAdd(splat(60) * s, s, splat(ln::pi_squared)));
  const Vec nodes = select(s > zero(), MulAdd(splat(2), s, splat(ln::reach)) / step, zero());
  const Vec odds = hn::Exp(Tag(), m);
  const Vec of_zero = one / (one + odds);
  const Vec at_mean = odds * of_zero;
  if (!any(s > zero())) return {at_mean, zero(), odds * (of_zero * of_zero), of_zero};

  Vec decay = hn::Exp(Tag(), splat(-0.5) * step * step);
  const Vec decay_of_decay = decay * decay;
  const Vec first_t = hn::Expm1(Tag(), s * step);
  Vec weight = select(s > zero(), step * splat(std::numbers::inv_sqrtpi / std::numbers::sqrt2), one);
  Vec t = zero();
  Vec excess = zero();
  Vec squares = zero();
  Vec slope = weight * (of_zero * of_zero);
  const auto most = static_cast<int>(hn::GetLane(hn::MaxOfLanes(Tag(), nodes)));
  for (int node = 1; node <= most; ++node) {
    weight = select(splat(node) <= nodes, weight * decay, zero());
    decay = decay * decay_of_decay;
    t = MulAdd(t, one + first_t, first_t);
    const Vec growth = one + t;
    const Vec over_above = MulAdd(odds, growth, one);
    const Vec over_below = growth + odds;
    const Vec shared = one / (over_above * over_below);
    const Vec above = shared * over_below;
    const Vec below = shared * over_above;
    const Vec both_squares = weight * MulAdd(above, above, below * below);
    excess = MulAdd(weight * t, above - below, excess);
    squares = MulAdd(t * t, both_squares, squares);
    slope = MulAdd(growth, both_squares, slope);
  }
  return {at_mean * (one + excess), at_mean * NegMulAdd(excess, excess, squares) * at_mean, odds * slope,
          of_zero * (one + excess)};
}

inline void link(const Linking& linking, Range rows) {
  const auto in_lanes = [&](const Logit& logit) MANYBAYES_INLINED {
    return logit.sd < logistic_normal::widest_for_trapezoids && linking.wants_chance() && !linking.by_draws();
  };
  constexpr int batch = 64;  // Long enough that no vector is loaded straight after the stores that make it.
  std::array<Logit, batch> logits;
  std::array<std::array<double, batch>, 6> columns;
  auto& [m, s, of_one, epistemic, aleatoric, mantissa] = columns;
  for (std::int64_t first = rows.begin; first < rows.end; first += batch) {
    const auto count = static_cast<int>(std::min<std::int64_t>(batch, rows.end - first));
    for (int i = 0; i < round_up(count, lanes); ++i) {
      const Logit logit = logits[i] = linking.logit(first + std::min(i, count - 1));
      m[i] = in_lanes(logit) ? -std::abs(logit.mean) : 0;
      s[i] = in_lanes(logit) ? logit.sd : 0;
    }
    for (int i = 0; i < count; i += lanes) {
      const LaneChances found = by_trapezoids(load(&m[i]), load(&s[i]));
      store(found.of_one, &of_one[i]);
      store(found.epistemic, &epistemic[i]);
      store(found.aleatoric, &aleatoric[i]);
      store(found.mantissa, &mantissa[i]);
    }
    for (int i = 0; i < count; ++i) {
      const Chance rarer{of_one[i], 1 - of_one[i], epistemic[i], aleatoric[i], mantissa[i], m[i]};
      linking.put(
          first + i, logits[i],
          in_lanes(logits[i]) ? logistic_normal::mirrored_if(logits[i].mean > 0, rarer) : linking.chance(logits[i]));
    }
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
