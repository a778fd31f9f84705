// The search for the ridge strength of each lane's model, at O(features) a step.
//
// Once the unpenalised columns are projected out and the rest are made bidiagonal, as B with the response c, the log
// evidence at the looseness t = 1 / strength is, up to a constant and with the noise at its best,
//
//     -(dof log S + log|M|) / 2,      M = I + t B B',      S = r^2 + c' M^-1 c.

struct Bidiagonal {
  const Value* diagonal;
  const Value* above;  ///< Its last entry is zero.
  const Value* response;
  int size;
  Value residual_square;
  Value dof;
  /// Leaves out the terms that `RidgeTuning` adds.
  bool plug_in;
  /// u / t in those terms.
  Value signal;
};

struct RidgePeak {
  Value looseness;
  Value squares;
  Value height;
  /// Whether pinning it down ran out of steps.
  Flag unfinished;
};

/// Lanes that have finished keep their results while the others go on.
class RidgeSearch {
 public:
  MANYBAYES_TEAMWORK RidgeSearch(const Bidiagonal& problem, int max_steps) : b_(problem), max_steps_(max_steps) {}

  /// The evidence may have several maxima, so this walks the whole range, from the strongest prior to the weakest.
  [[nodiscard]] MANYBAYES_TEAMWORK RidgePeak highest_peak(Flag walking, Value loosest) const {
    constexpr double stride = 3;
    Point last = point_at<true>(splat(1 / ridge::strongest));
    RidgePeak best = peak_of(last, no_lane());
    // Lanes pass their maxima at different steps, but pin them down together.
    Bracket bracket{last.looseness, last.looseness, splat(0), splat(0), no_lane()};
    Flag rises_to_the_end = no_lane();
    // No singular value's square is above `size`, so up to the first point both rates are all but linear in t.
    for (double t = 1.0 / (32 * b_.size); any(walking); t *= stride) {
      const Flag at_end = loosest <= splat(t);
      const Point next = point_at(select(at_end, loosest, splat(t)));
      const Flag passed = unless(both(walking, last.rising()), next.rising());
      if (any(both(passed, bracket.open))) pin_down(bracket, best);
      if (any(passed)) bracket.enclose(passed, last, next);
      last = next;
      // This bounds the gain from here on, and the price only grows.
      const Value most_gain =
          b_.dof * (splat(1) - b_.residual_square / next.squares) + splat(b_.plug_in ? 0 : 2 * ridge::rise);
      rises_to_the_end = either(rises_to_the_end, both(walking, both(at_end, next.rising())));
      walking = unless(walking, either(at_end, unless(most_gain < next.price, next.rising())));
    }
    if (any(bracket.open)) pin_down(bracket, best);
    if (any(rises_to_the_end)) consider(rises_to_the_end, peak_of(point_at<true>(loosest), no_lane()), best);
    return best;
  }

 private:
  /// The evidence at one looseness.
  struct Point {
    Value looseness;
    Value squares;  ///< S.
    /// The rates at which `dof log S` falls and log|M| rises, against log t, each with twice the rate of its added
    /// term.
    Value gain;
    Value price;
    Value log_determinant;

    /// Where the evidence has levelled out it counts as rising, so that rounding makes no maxima.
    [[nodiscard]] MANYBAYES_TEAMWORK Flag rising() const { return gain > price * splat(1 - 1e-9); }
    /// Zero at a maximum, and nearly linear in t around it.
    [[nodiscard]] MANYBAYES_TEAMWORK Value excess() const { return price / gain - splat(1); }
  };

  /// Where it is `open`, a maximum lies between two loosenesses, which have these excesses.
  struct Bracket {
    Value low;
    Value high;
    Value at_low;
    Value at_high;
    Flag open;

    MANYBAYES_TEAMWORK void enclose(Flag where, const Point& rising, const Point& falling) {
      low = select(where, rising.looseness, low);
      high = select(where, falling.looseness, high);
      at_low = select(where, rising.excess(), at_low);
      at_high = select(where, falling.excess(), at_high);
      open = either(open, where);
    }
  };

  /// Factors M = L D L' by the differential qd recurrence, which never subtracts, and carries the rates along.
  template <bool WithDeterminant = false>
  [[nodiscard]] MANYBAYES_TEAMWORK Point point_at(Value t) const {
    constexpr int pivots_in_range = 8;  // Their product cannot overflow.
    const Value zero = splat(0);
    const Value one = splat(1);
    Point point{t, b_.residual_square, zero, zero, zero};
    Value share = one;  // Of the last pivot that was not due to the entry above the diagonal.
    Value share_rate = zero;
    Value carried = zero;  // What L takes from the next entry of c.
    Value carried_rate = zero;
    [[maybe_unused]] Value pivots = one;
    for (int i = 0; i < b_.size; ++i) {
      const bool is_last = i + 1 == b_.size;
      const Value own = t * b_.diagonal[i] * b_.diagonal[i];
      const Value beside = t * b_.above[i] * b_.above[i];
      const Value part_rate = own * (share + share_rate);
      const Value pivot = MulAdd(own, share, one + beside);
      const Value inverse = one / pivot;
      const Value growth = (part_rate + beside) * inverse;
      const Value w = b_.response[i] - carried;
      point.squares = MulAdd(w * inverse, w, point.squares);
      point.gain = MulAdd(w * inverse, MulAdd(w, growth, carried_rate + carried_rate), point.gain);
      point.price = point.price + growth;
      if constexpr (WithDeterminant) {
        pivots = pivots * pivot;
        if (is_last || (i + 1) % pivots_in_range == 0) {
          point.log_determinant = point.log_determinant + Log(pivots);
          pivots = one;
        }
      }
      if (is_last) break;

      const Value link = t * b_.above[i] * b_.diagonal[i + 1] * inverse;
      carried_rate = link * (w * (one - growth) - carried_rate);
      carried = link * w;
      share = MulAdd(own, share, one) * inverse;
      share_rate = part_rate * inverse - share * growth;
    }
    point.gain = point.gain * (b_.dof / point.squares);
    if (b_.plug_in) return point;
    point.gain = point.gain + splat(2 * ridge::rise);
    point.price = point.price + splat(2 * ridge::fall) * b_.signal * t / MulAdd(b_.signal, t, one);
    return point;
  }

  /// The point must have its determinant.
  [[nodiscard]] MANYBAYES_TEAMWORK RidgePeak peak_of(const Point& point, Flag unfinished) const {
    const Value u = b_.signal * point.looseness;
    const Value added = b_.plug_in ? splat(0) : splat(ridge::rise) * Log(u) - splat(ridge::fall) * Log(splat(1) + u);
    const Value height = added - MulAdd(b_.dof, Log(point.squares), point.log_determinant) * splat(0.5);
    return {point.looseness, point.squares, height, unfinished};
  }

  MANYBAYES_TEAMWORK void consider(Flag where, const RidgePeak& peak, RidgePeak& best) const {
    const Value tie = by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA { return ridge::tie(in_lane(b_.dof, lane)); });
    const Flag higher = both(where, peak.height > best.height + tie);
    best = {select(higher, peak.looseness, best.looseness), select(higher, peak.squares, best.squares),
            select(higher, peak.height, best.height),
            either(both(higher, peak.unfinished), unless(best.unfinished, higher))};
  }

  /// Finds and considers the maxima that are bracketed, by the Illinois form of false position.
  MANYBAYES_TEAMWORK void pin_down(Bracket& bracket, RidgePeak& best) const {
    const Value zero = splat(0);
    const Value half = splat(0.5);
    auto [low, high, at_low, at_high, open] = bracket;
    bracket.open = no_lane();
    Value t = low;
    Flag unfinished = both(open, at_low < zero);
    Flag rose = no_lane();
    Flag fell = no_lane();
    for (int step = 0; step < max_steps_ && any(unfinished); ++step) {
      const Value guess = MulAdd(high - low, at_low / (at_low - at_high), low);
      t = select(unfinished, select(both(guess > low, guess < high), guess, (low + high) * half), t);
      const Value excess = point_at(t).excess();
      const Flag rises = excess < zero;
      low = select(rises, t, low);
      high = select(rises, high, t);
      at_low = select(rises, excess, select(fell, at_low * half, at_low));
      at_high = select(rises, select(rose, at_high * half, at_high), excess);
      rose = rises;
      fell = negate(rises);
      unfinished = unless(unfinished, either(magnitude(excess) < splat(1e-13), high - low < splat(1e-13) * high));
    }
    consider(open, peak_of(point_at<true>(t), unfinished), best);
  }

  const Bidiagonal& b_;
  int max_steps_;
};
