// A model's noise and evidence under a population. kernels/interface/pooling.hpp names the quantities, and
// lane_algebra.hpp says how to include this.
//
// Reflections turn the model's rows until A is a bidiagonal matrix times an orthogonal one. Then M = L D L' is
// tridiagonal, each try of a noise costs O(rank * features), and A A' is never formed.

/// A model at one value of its noise.
struct GroupNoise {
  Value log_noise;
  Value noise;
  Value k;
  Value squares;  ///< q
  Value rss;
  Value edf;
  Value gained;  ///< B - a
  Value gap;     ///< log B - digamma(B)
  Value h;
  Value f;
};

template <class Team>
class GroupFit {
 public:
  /// The vectors that it keeps, each with an entry for each row or for each feature.
  enum Stored : std::uint8_t {
    diagonal,
    subdiagonal,
    multipliers,     ///< Those of L, negated.
    inverse_pivots,  ///< Those of D.
    means,           ///< x
    mean_errors,     ///< x' joint_error
    unseen           ///< 1 for a column that was taken for zero.
  };

  static constexpr int pitch_for(int features) { return (3 * features + 3) | 1; }
  static constexpr int values(int features) {
    return (features + 1) * pitch_for(features) + features * (features + 2) + (unseen + 1) * features;
  }

  /// `height` is for models that are in the memory already, and else comes with `begin`.
  MANYBAYES_TEAMWORK GroupFit(Team& team, Value* memory, const PopulationIn& population, int height = 0)
      : team_(team), population_(population), memory_(memory), d_(population.features), height_(height) {}

  /// Starts on models of which none has a rank above `height`.
  MANYBAYES_TEAMWORK void begin(int height) {
    Team::sync();
    height_ = height;
    for (int i = Team::rank(); i < height * (d_ + 2); i += Team::size) work(0)[i] = splat(0);
    Team::sync();
  }

  /// Gives a lane a triangle whose rank has been made plain.
  MANYBAYES_TEAMWORK void enter(int lane, const double* triangle) const {
    for (int i = 0, kept = 0; i < d_; triangle += d_ + 1 - ++i) {
      if (triangle[i] == 0) continue;
      for (int j = i + Team::rank(); j <= d_; j += Team::size) cell(work(kept)[j], lane) = triangle[j];
      ++kept;
    }
  }

  /// `near` is 1 for a model that is not far, and else 0.
  MANYBAYES_TEAMWORK void prepare(Value rows, Value rank, Value residual, Value near) {
    rows_ = rows;
    residual = residual * splat(population_.columns()[triangle_size(d_ + 1) - 1]);
    residual_squares_ = at_least(residual * residual, term(PoolTerm::residual_floor) * (rows - rank));
    Team::sync();
    standardise();
    follow_trend(near);
    bidiagonalise();
    for (int i = 0; i < height_ && squared_columns() > 1; ++i) {
      const Value ones = u(i);
      Value* const errors = &e(i) + 1;
      for_each_dot<Team>(Line{population_.mean_error(), d_}, 1, d_, Line{a(i)}, d_,
                         [&](int j, Value sum)
                             MANYBAYES_TEAMWORK_LAMBDA { errors[j] = MulAdd(ones, stored(mean_errors)[j], sum); });
      if (Team::rank() == 0) errors[d_] = ones * Sqrt(trend_variance_);
    }
  }

  /// Finds the fixed point, and leaves L and D at it.
  MANYBAYES_TEAMWORK GroupNoise solve(Value power, Value spread) {
    const Value inverse_shape = term(PoolTerm::inverse_shape);
    const Value two = splat(2);
    const Value rest = splat(1) - power;
    Value x = splat(0);
    Value last_gap = x;
    Value last_step = x;
    MANYBAYES_NOT_UNROLLED
    for (int steps = -1;; ++steps) {
      const GroupNoise at = evaluate(x, power, spread);
      if (common() || steps == NoiseSearch::most_steps) return at;
      const Value used = steps < 0 ? splat(0) : rest * at.f;
      const Value excess = at_least(used - rows_, splat(0));
      const Value squares = steps < 0 ? at.squares : MulAdd(power, at.squares, MulAdd(rest, at.rss, excess * at.noise));
      const Value gap =
          Log(MulAdd(inverse_shape, squares, two) / MulAdd(inverse_shape, rows_ - used + excess, two)) - x;
      const auto goes_on = magnitude(gap) > (steps < 0 ? splat(-1) : term(PoolTerm::tolerance));
      if (!any(goes_on)) return at;
      Value step = gap;
      if (steps > 0) {
        const Value rate = within((last_gap - gap) / last_step, NoiseSearch::slowest_rate, NoiseSearch::fastest_rate);
        step = gap + within(gap / rate - gap, -NoiseSearch::longest_leap, NoiseSearch::longest_leap);
      }
      last_gap = gap;
      last_step = step;
      x = select(goes_on, within(x + step, -700, 700), x);
    }
  }

  /// `at` is the latest result of `solve`.
  [[nodiscard]] MANYBAYES_TEAMWORK Value evidence(const GroupNoise& at) const {
    Value logs = splat(0);
    Value product = splat(1);
    for (int i = 0; i < height_; ++i) {  // One logarithm serves all the pivots, unless their product would underflow.
      const auto due = product < splat(1e-100);
      if (any(due)) logs = logs + select(due, Log(product), splat(0));
      product = select(due, splat(1), product) * stored(inverse_pivots)[i];
    }
    const Value fit = splat(0.5) * (logs + Log(product) - rows_ * at.log_noise - at.squares / at.noise);
    if (common()) return fit;
    const Value shape = splat(1) / term(PoolTerm::inverse_shape);
    return fit + shape * noise_fit(at) + (GammaSeries(shape + at.gained).remainder() - GammaSeries(shape).remainder());
  }

  /// 1 - 1 / tau - log tau
  MANYBAYES_TEAMWORK static Value noise_fit(const GroupNoise& at) {
    return splat(0) - Expm1(splat(0) - at.log_noise) - at.log_noise;
  }

  /// Multiplies a column by L^-1. The two may be one.
  MANYBAYES_TEAMWORK void sweep_down(Line<Value> from, Line<Value> to) const {
    Value above = splat(0);
    for (int i = 0; i < height_; ++i) to.first[i * to.stride] = above = MulAdd(stored(multipliers)[i], above, from[i]);
  }

  /// Multiplies a column by L^-T times the diagonal `scales`.
  MANYBAYES_TEAMWORK void sweep_up(Line<Value> from, Line<Value> to, const Value* scales) const {
    Value carried = splat(0);
    for (int i = height_ - 1; i >= 0; --i) {
      const Value solved = MulAdd(from[i], scales[i], carried);
      to.first[i * to.stride] = solved;
      carried = solved * stored(multipliers)[i];
    }
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Team& team() const { return team_; }
  [[nodiscard]] MANYBAYES_TEAMWORK const PopulationIn& population() const { return population_; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value term(PoolTerm name) const { return splat(population_[name]); }
  [[nodiscard]] MANYBAYES_TEAMWORK bool common() const { return population_[PoolTerm::inverse_shape] == 0; }
  /// Those whose squares make E, from e on.
  [[nodiscard]] MANYBAYES_TEAMWORK int squared_columns() const {
    return population_[PoolTerm::has_errors] != 0 ? d_ + 2 : 1;
  }
  [[nodiscard]] MANYBAYES_TEAMWORK int height() const { return height_; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value rows() const { return rows_; }
  /// u'u, b'x and c^2.
  [[nodiscard]] MANYBAYES_TEAMWORK Value weight() const { return weight_; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value trend() const { return trend_; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value trend_variance() const { return trend_variance_; }

  // Row i of the main matrix is a scratch row of `features` entries, then those of A, u, e, A D and c u. Row -1 is
  // spare.
  [[nodiscard]] MANYBAYES_TEAMWORK int pitch() const { return pitch_for(d_); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* scratch(int i) const { return memory_ + (i + 1) * pitch(); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* a(int i) const { return scratch(i) + d_; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value& u(int i) const { return a(i)[d_]; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value& e(int i) const { return a(i)[d_ + 1]; }
  [[nodiscard]] MANYBAYES_TEAMWORK Line<Value> column(Value* top) const { return {top, pitch()}; }
  /// Row i of a second matrix, with features + 2 columns.
  [[nodiscard]] MANYBAYES_TEAMWORK Value* work(int i) const { return scratch(d_) + i * (d_ + 2); }
  [[nodiscard]] MANYBAYES_TEAMWORK Line<Value> work_column(int j) const { return {work(0) + j, d_ + 2}; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* stored(Stored which) const { return work(d_) + which * d_; }

 private:
  /// A column of a packed triangle.
  struct PackedColumn {
    const double* triangle;
    int order;
    int j;

    MANYBAYES_TEAMWORK Value operator[](int i) const { return splat(triangle[packed_index(order, i, j)]); }
  };

  MANYBAYES_TEAMWORK void standardise() const {
    for (int j = 0; j <= d_; ++j) {
      Value* const top = j < d_ ? a(0) + j : &e(0);
      for_each_dot<Team>(Line{work(0)}, d_ + 2, height_, PackedColumn{population_.columns(), d_ + 1, j}, j + 1,
                         [&](int i, Value sum) MANYBAYES_TEAMWORK_LAMBDA { top[i * pitch()] = sum; });
    }
    Team::sync();
    for (int j = Team::rank(); j < d_; j += Team::size) {
      stored(unseen)[j] = splat(0);
      if (population_.idle_pivots()[j] == 0) continue;
      const auto rounding = dot(column(a(0) + j), column(a(0) + j), height_) <= rows_ * term(PoolTerm::idle_noise);
      stored(unseen)[j] = select(rounding, splat(1), splat(0));
      for (int i = 0; i < height_; ++i) a(i)[j] = select(rounding, splat(0), a(i)[j]);
    }
    Team::sync();
  }

  MANYBAYES_TEAMWORK void follow_trend(Value near) {
    for_each_dot<Team>(Line{a(0)}, pitch(), height_, Line{population_.intercept()}, d_,
                       [&](int i, Value sum) MANYBAYES_TEAMWORK_LAMBDA { u(i) = sum; });
    Team::sync();
    weight_ = dot(column(&u(0)), column(&u(0)), height_);
    const Value scale = near * inverse_or_zero(weight_);
    Value* const x = stored(means);
    for_each_dot<Team>(column(a(0)), 1, d_, column(&u(0)), height_,
                       [&](int j, Value sum) MANYBAYES_TEAMWORK_LAMBDA { x[j] = sum * scale; });
    Team::sync();
    trend_ = dot(Line{x}, Line{population_.trend()}, d_);
    for (int i = Team::rank(); i < height_; i += Team::size) e(i) = e(i) - u(i) * trend_;
    for_each_dot<Team>(Line{population_.joint_error(), d_}, 1, d_, Line{x}, d_,
                       [&](int j, Value sum) MANYBAYES_TEAMWORK_LAMBDA { stored(mean_errors)[j] = sum; });
    Value variance = splat(0);
    for_each_dot<Team>(Line{population_.trend_error(), d_}, 1, d_, Line{x}, d_,
                       [&](int /*j*/, Value sum) MANYBAYES_TEAMWORK_LAMBDA { variance = MulAdd(sum, sum, variance); });
    trend_variance_ = team_.sum(variance);
  }

  /// The reflections from the right touch only a copy of A. Those from the left turn A, u and e too.
  MANYBAYES_TEAMWORK void bidiagonalise() const {
    for (int i = 0; i < height_; ++i) {
      for (int j = Team::rank(); j < d_; j += Team::size) scratch(i)[j] = a(i)[j];
    }
    Team::sync();
    Value below = splat(0);
    for (int i = 0; i < height_; ++i) {
      const int later = height_ - i - 1;
      const Value on = reflect<Team>({scratch(i) + i}, d_ - i, pitch(), later);
      if (Team::rank() == 0) {
        stored(diagonal)[i] = on;
        stored(subdiagonal)[i] = below;
      }
      if (later > 0) below = reflect<Team>(column(scratch(i + 1) + i), later, 1, 2 * d_ + 1 - i);
    }
    Team::sync();
  }

  /// With the bidiagonal's row [b a], a pivot is t + k a^2, where t is 1 + k b^2 times the last row's share t / pivot.
  /// No term is negative. The first two derivatives of log|M| in log k, which are edf and tr(M^-1 - M^-2), come along.
  MANYBAYES_TEAMWORK void factor(GroupNoise& at, Value& bend) const {
    Value share = splat(0);
    Value share_slope = share;
    Value share_bend = share;
    Value passed = share;
    at.edf = bend = share;
    Team::sync();
    for (int i = 0; i < height_; ++i) {
      const Value on = stored(diagonal)[i];
      const Value below = stored(subdiagonal)[i];
      const Value own = at.k * on * on;
      const Value link = at.k * below * below;
      const Value t = MulAdd(link, share, splat(1));
      const Value t_slope = link * (share + share_slope);
      const Value t_bend = MulAdd(link, share_slope + share_bend, t_slope);
      const Value inverse = splat(1) / (t + own);
      const Value slope = (t_slope + own) * inverse;
      const Value curve = (t_bend + own) * inverse;
      if (Team::rank() == 0) {
        stored(multipliers)[i] = splat(0) - below * passed;
        stored(inverse_pivots)[i] = inverse;
      }
      at.edf = at.edf + slope;
      bend = bend + (curve - slope * slope);
      passed = at.k * on * inverse;
      // 1 - share is own / pivot, whose derivatives do not cancel where the share is tiny.
      const Value growth = (t - t_slope) * inverse;
      const Value taken = own * inverse;
      share = t * inverse;
      share_slope = splat(0) - taken * growth;
      share_bend = taken * (growth * (slope + slope - splat(1)) + (t_bend - t_slope) * inverse);
    }
    Team::sync();
  }

  MANYBAYES_TEAMWORK GroupNoise evaluate(Value x, Value power, Value spread) const {
    const Value rest = splat(1) - power;
    GroupNoise at;  // NOLINT(cppcoreguidelines-pro-type-member-init): clearing it first is slow.
    at.log_noise = x;
    at.noise = Exp(x);
    at.k = spread * Exp(splat(0) - rest * x);
    Value bend = splat(0);
    factor(at, bend);
    Value squares = splat(0);
    Value rss = splat(0);
    for (int c = Team::rank(); c < squared_columns(); c += Team::size) {
      const Line<Value> solved = work_column(c);
      sweep_down(column(&e(0) + c), solved);
      Value own = splat(0);
      for (int i = 0; i < height_; ++i) own = MulAdd(solved[i] * stored(inverse_pivots)[i], solved[i], own);
      sweep_up(solved, solved, stored(inverse_pivots));
      squares = squares + own;
      rss = rss + dot(solved, solved, height_);
    }
    at.squares = residual_squares_ + team_.sum(squares);
    at.rss = residual_squares_ + team_.sum(rss);
    at.gained = splat(0.5) * at_least(rows_ - rest * at.edf, splat(0));
    at.gap = common() ? splat(0) : GammaSeries(splat(1) / term(PoolTerm::inverse_shape) + at.gained).gap();
    at.h = select(at.gained > splat(0), at.gap, splat(0));
    at.f = at.edf - rest * at.h * bend;
    return at;
  }

  Team& team_;
  PopulationIn population_;
  Value* memory_;
  int d_;
  int height_;
  Value rows_ = splat(0);
  Value residual_squares_ = splat(0);
  Value weight_ = splat(0);
  Value trend_ = splat(0);
  Value trend_variance_ = splat(0);
};
