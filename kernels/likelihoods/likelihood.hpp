// What a likelihood is. These files are written for any `Value`, as kernels/math/lane_algebra.hpp explains.
//
// A likelihood is a struct of these, for a row whose count is 1:
//
//     prepare(y, weight, dispersion)    the row in its working form. `weight` is null if there are no weights
//     terms(datum, t, v)                for a working predictor that is Normal, with the mean t and the variance v
//     guess(datum, t)                   a working predictor near the row's own data, and near t where those say little
//     typical(t, v, lean)               the response of a revived row whose site peaks `lean` beyond its predictor t
//     first_radius                      how far the first steps may move a working predictor, as a share of its room

/// Two numbers in which a row's log likelihood is linear, so that its count multiplies them.
struct Datum {
  Value first;
  Value second;
};

/// The working predictor is `scale * (x'w + offset) + shift`, and `constant` completes the log likelihood.
struct Prepared {
  Datum datum;
  Value shift;
  Value constant;
  Value scale = splat(1);
};

/// The means of the log likelihood and of its first four derivatives. The second is never positive.
struct Terms {
  Value value;
  Value slope;
  Value curvature;
  Value third;
  Value fourth;
};

/// lgamma(x) - x log x + x, which does not cancel however large x is.
MANYBAYES_TEAMWORK_FORMULA Value stirling_remainder(Value x) {
  return GammaSeries(x).remainder() + splat(0.91893853320467274178 - 6);
}
