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

HWY_NOINLINE inline void link_singly(const Linking& linking, std::int64_t row) { linking.finish<Outcome::share>(row); }

HWY_FLATTEN inline void link_chances(const Linking& given, Range rows) {
  const Linking linking = given;  // No output can alias a copy.
  const double widest = linking.wants_chance() && !linking.by_draws() ? logistic_normal::widest_for_trapezoids : 0;
  constexpr int batch = 64;  // Long enough that no vector is loaded straight after the stores that make it.
  std::array<Status, batch> statuses;
  std::array<std::array<double, batch>, 7> columns;
  auto& [means, sds, of_one, of_zero, epistemic, aleatoric, mantissa] = columns;
  for (std::int64_t first = rows.begin; first < rows.end; first += batch) {
    const auto count = static_cast<int>(std::min<std::int64_t>(batch, rows.end - first));
    for (int i = 0; i < round_up(count, lanes); ++i) {
      const auto [mean, sd, status] = linking.predictor(first + std::min(i, count - 1));
      means[i] = mean;
      sds[i] = sd;
      statuses[i] = status;
    }
    for (int i = 0; i < count; i += lanes) {
      const Vec mean = load(&means[i]);
      const Mask served = load(&sds[i]) < splat(widest);
      const LaneChances found =
          by_trapezoids(select(served, hn::Neg(Abs(mean)), zero()), select(served, load(&sds[i]), zero()));
      const Vec likelier = splat(1) - found.of_one;
      store(select(mean > zero(), likelier, found.of_one), &of_one[i]);
      store(select(mean > zero(), found.of_one, likelier), &of_zero[i]);
      store(found.epistemic, &epistemic[i]);
      store(found.aleatoric, &aleatoric[i]);
      store(found.mantissa, &mantissa[i]);
    }
    for (int i = 0; i < count; ++i) {
      const Predictor logit{means[i], sds[i], statuses[i]};
      if (logit.sd < widest) {
        linking.put(first + i, logit,
                    {of_one[i], of_zero[i], epistemic[i], aleatoric[i], mantissa[i], -std::abs(logit.mean)});
      } else {
        link_singly(given, first + i);
      }
    }
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
