// A copy of a model in each lane, in float64, that answers for one row at a time and absorbs it by Givens rotations.

/// Each method leaves the team in step, but those that fill one lane: the next of the others waits for them.
template <class Team>
class WorkingModel {
 public:
  MANYBAYES_TEAMWORK WorkingModel(Value* memory, int order, Element state)
      : r_(memory), order_(order), features_(order - 1), state_(state) {}

  /// Gives a lane row `index` of `triangles`. Call `prepare` once all have theirs.
  MANYBAYES_TEAMWORK void load(int lane, const Array& triangles, std::int64_t index) {
    for (int i = Team::rank(); i < triangle_size(order_); i += Team::size) {
      cell(r_[i], lane) = real_at(triangles, index, i);
    }
  }

  MANYBAYES_TEAMWORK void store(int lane, const Array& triangles, std::int64_t index) const {
    for (int i = Team::rank(); i < triangle_size(order_); i += Team::size) {
      put_real(triangles, cell(r_[i], lane), index, i);
    }
  }

  MANYBAYES_TEAMWORK_APART void prepare() {
    Team::sync();
    for (int j = Team::rank(); j < order_; j += Team::size) {
      Value sum = splat(0);
      for (int i = 0; i <= j; ++i) sum = MulAdd(row_of(i)[j], row_of(i)[j], sum);
      squares()[j] = sum;
      inverse_pivots()[j] = splat(1) / row_of(j)[j];
    }
    Team::sync();
  }

  /// The row [x y] that is next answered for or absorbed.
  [[nodiscard]] MANYBAYES_TEAMWORK Value* entering() const { return vector(2); }

  /// Makes row i of a packed triangle a lane's entering row. What lies before its diagonal is left alone.
  MANYBAYES_TEAMWORK void enter_row_of(int lane, const Array& triangles, std::int64_t index, int i) {
    for (int j = i + Team::rank(); j < order_; j += Team::size) {
      cell(entering()[j], lane) = real_at(triangles, index, packed_index(order_, i, j));
    }
  }

  /// Those of the `asked` lanes whose entering rows an update would absorb. Each other one gets `refuse(lane, fate)`.
  template <class Refuse>
  [[nodiscard]] MANYBAYES_TEAMWORK Flag accepts(Flag asked, const RowJudge& judge, Value weight, Value count,
                                                Refuse refuse) const {
    Team::sync();
    Value square = splat(0);
    with_known(order_, [&]<int Order>() MANYBAYES_TEAMWORK_LAMBDA {
      square = dot<Order>(entering(), entering(), of<Order>().order_);
    });
    const Flag ordinary = both(both(weight > splat(0), count > splat(0)), count <= splat(most_count));
    const Flag cleared = both(ordinary, weight * count * square <= splat(limits_of(state_).largest_square));
    if (!any(unless(asked, cleared))) return asked;
    return splat(0) < by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA {
             if (!holds(asked, lane)) return false;
             const double* const values = &cell(*entering(), lane);
             const Fate fate = judge.of_row(in_lane(weight, lane), in_lane(count, lane), order_,
                                            [values](int j) { return values[j * lanes]; });
             if (fate != Fate::absorbed) refuse(lane, fate);
             return fate == Fate::absorbed;
           });
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Value residual_square() const {
    return row_of(features_)[features_] * row_of(features_)[features_];
  }

  /// As `noise_of`.
  [[nodiscard]] MANYBAYES_TEAMWORK Noises noises(const NoiseTerms& terms, Flag regular) const {
    const Value smallest = splat(limits_of(state_).smallest_square);
    const Flag faint = both(terms.twice_scale + terms.noise_variance < smallest, residual_square() < smallest);
    if (any(both(regular, faint))) {
      const Value underflows = by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA {
        return ResponseColumn<double>{&cell(*r_, lane), order_, state_, lanes}.underflows();
      });
      regular = unless(regular, both(faint, underflows > splat(0)));
    }
    return terms.noises(terms.twice_scale + residual_square(), terms.dof_with(terms.rows)).only(regular);
  }

  [[nodiscard]] MANYBAYES_TEAMWORK bool fits(int lane) const {
    bool all = true;
    for (int j = 0; j < order_; ++j) all = all && cell(squares()[j], lane) <= limits_of(state_).largest_square;
    return all;
  }

  /// Whether U is not singular.
  MANYBAYES_TEAMWORK Flag regular() {
    constexpr double limit64 = identification_limit(Element::float64);
    constexpr double limit32 = identification_limit(Element::float32);
    const double limit = state_ == Element::float64 ? limit64 : limit32;
    Value inverse_volume = splat(1);
    Flag too_short = no_lane();
    with_known(order_, [&]<int Order>() MANYBAYES_TEAMWORK_LAMBDA {
      const WorkingModel m = of<Order>();
      up_to<Order>(m.features_, [&](int j) MANYBAYES_TEAMWORK_LAMBDA {
        too_short = either(too_short, m.squares()[j] < splat(limits_of(state_).smallest_square));
        inverse_volume = inverse_volume * (m.squares()[j] * m.inverse_pivots()[j] * m.inverse_pivots()[j]);
      });
    });
    Flag verdict = inverse_volume * splat(squared_volume_within(1)) < splat(limit);
    if (any(negate(either(verdict, too_short)))) verdict = either(verdict, squared_inverse_norm() < splat(limit));
    return unless(verdict, too_short);
  }

  /// With v'z and v'v, where U'v is the entering x. As `put_prediction` asks, v is zero where U is singular.
  MANYBAYES_TEAMWORK Projections project(const Noises& noises, Flag regular) {
    Projections found{noises, splat(0), splat(0)};
    with_known(order_, [&]<int Order>() MANYBAYES_TEAMWORK_LAMBDA { solve<Order>(found); });
    if (!any(negate(regular))) return found;
    Value nothing = splat(0);  // Or NaN, for a bad x.
    for (int j = 0; j < features_; ++j) nothing = MulAdd(entering()[j], splat(0), nothing);
    found.replace(negate(regular), {noises, nothing, nothing});
    return found;
  }

  /// Absorbs the entering row from its column `first` on, times a factor. A factor of zero changes no bit.
  MANYBAYES_TEAMWORK void absorb(Value factor, int first = 0) {
    if (first > 0) return rotate_in<0>(factor, first);
    with_known(order_, [&]<int Order>() MANYBAYES_TEAMWORK_LAMBDA { rotate_in<Order>(factor, 0); });
  }

  /// Multiplies R'R by the factors. A column of U whose squared length would be subnormal becomes zero.
  MANYBAYES_TEAMWORK void decay(Value factor) {
    const Value root = Sqrt(factor);
    const Value smallest = select(factor < splat(1), splat(smallest_normal(state_)), splat(0));
    Team::sync();
    for (int j = Team::rank(); j < order_; j += Team::size) {
      const Value kept = j == features_ ? root : select(squares()[j] * factor < smallest, splat(0), root);
      for (int i = 0; i <= j; ++i) row_of(i)[j] = row_of(i)[j] * kept;
      squares()[j] = squares()[j] * (kept * kept);
      inverse_pivots()[j] = splat(1) / row_of(j)[j];
    }
    Team::sync();
  }

 private:
  /// Indexed by column, from `i` on.
  [[nodiscard]] MANYBAYES_TEAMWORK Value* row_of(int i) const { return r_ + packed_index(order_, i, 0); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* vector(int i) const { return r_ + triangle_size(order_) + i * order_; }
  /// Of the columns' lengths.
  [[nodiscard]] MANYBAYES_TEAMWORK Value* squares() const { return vector(0); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* inverse_pivots() const { return vector(1); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* first_work() const { return vector(3); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* second_work() const { return vector(4); }

  /// The same model, with its order where the compiler can see it.
  template <int Order>
  [[nodiscard]] MANYBAYES_TEAMWORK WorkingModel of() const {
    return {r_, Order > 0 ? Order : order_, state_};
  }

  /// Takes `multiple` of row j from `rest`, between the diagonal and `end`, and leaves the team in step.
  template <int Order = 0>
  MANYBAYES_TEAMWORK static void subtract(Value* rest, Value multiple, const Value* row, int j, int end) {
    const Value negated = splat(-1) * multiple;
    share_out<Team, Order>(j + 1, end,
                           [&](int k) MANYBAYES_TEAMWORK_LAMBDA { rest[k] = MulAdd(negated, row[k], rest[k]); });
    Team::sync();
  }

  template <int Order>
  MANYBAYES_TEAMWORK_APART void solve(Projections& found) const {
    const WorkingModel m = of<Order>();
    const Value zero = splat(0);
    Value held[Order + 1];
    Value* const rest = Order > 0 ? held : m.first_work();
    Team::sync();
    share_out<Team, Order>(
        0, m.order_, [&](int j) MANYBAYES_TEAMWORK_LAMBDA { rest[j] = j < m.features_ ? m.entering()[j] : zero; });
    Team::sync();
    Value leverage = zero;
    up_to<Order>(m.features_, [&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      const Value v = rest[j] * m.inverse_pivots()[j];
      leverage = MulAdd(v, v, leverage);
      subtract<Order>(rest, v, m.row_of(j), j, m.order_);
    });
    found.mean = zero - rest[m.features_];
    found.leverage = leverage;
    Team::sync();
  }

  template <int Order>
  MANYBAYES_TEAMWORK_APART void rotate_in(Value factor, int first) const {
    const WorkingModel m = of<Order>();
    const int from = Order > 0 ? 0 : first;
    Value held[Order + 1];
    Value* const x = Order > 0 ? held : m.entering();
    Team::sync();
    share_out<Team, Order>(from, m.order_, [&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      x[j] = select(factor == splat(0), splat(0), m.entering()[j] * factor);
      m.squares()[j] = MulAdd(x[j], x[j], m.squares()[j]);
    });
    Team::sync();
    Value excess = splat(1);
    up_to<Order>(m.order_ - from,
                 [&](int j) MANYBAYES_TEAMWORK_LAMBDA { m.template rotate<Order>(x, from + j, excess); });
    Team::sync();
  }

  /// Folds column j of the entering row x into its pivot.
  ///
  /// A rotation leaves cosine * (x - x[j] / pivot * row) of x. If the cosine is put off, the next rotation need not
  /// wait for this one's root and division, which would take most of a narrow model's time. So lanes keep x too long by
  /// the root of `excess`. One in which that would come near the ends of the range shortens x, and takes the cosine at
  /// once.
  template <int Order>
  MANYBAYES_TEAMWORK void rotate(Value* x, int j, Value& excess) const {
    if constexpr (lanes == 1) {
      const Turn turn = turn_of(j, x[j], excess);
      apply<Order>(turn, x, j, turn.cosine, turn.sine);
    } else {
      constexpr double most_excess = 1e16;
      constexpr double largest_square = 1e270;
      constexpr double smallest_square = 1e-280;
      const Value one = splat(1);
      const Value old = row_of(j)[j];
      const Value ratio = x[j] * inverse_pivots()[j];
      const Value grown = MulAdd(ratio, ratio, excess);
      const Flag puts_off =
          both(grown < splat(most_excess), both(old * old > splat(smallest_square), old * old < splat(largest_square)));
      if (__builtin_expect(!any(negate(puts_off)), 1)) {
        apply<Order>(turn_of(j, x[j], excess), x, j, one, ratio);
        excess = grown;
        return;
      }
      const Value shortening = select(puts_off, one, one / Sqrt(excess));
      share_out<Team, Order>(j, order_, [&](int k) MANYBAYES_TEAMWORK_LAMBDA { x[k] = x[k] * shortening; });
      const Turn turn = turn_of(j, x[j], select(puts_off, excess, one));
      apply<Order>(turn, x, j, select(puts_off, one, turn.cosine), select(puts_off, ratio, turn.sine));
      excess = select(puts_off, grown, one);
    }
  }

  struct Turn {
    Value pivot;
    Value inverse_pivot;
    Value cosine;
    /// Over the root of the excess.
    Value sine;
  };

  /// Nothing turns if nothing enters, or if the new pivot's square is subnormal, where the rotation would not be
  /// orthogonal.
  MANYBAYES_TEAMWORK Turn turn_of(int j, Value entry, Value excess) const {
    const Value old = row_of(j)[j];
    const Value square = MulAdd(old * old, excess, entry * entry);
    const Flag idle = either(entry * entry == splat(0), square < splat(smallest_normal(Element::float64)));
    const Value scale = splat(1) / Sqrt(square * excess);
    const Value inverse = scale * excess;
    return {select(idle, old, square * scale), select(idle, inverse_pivots()[j], inverse),
            select(idle, splat(1), old * inverse), select(idle, splat(0), entry * scale)};
  }

  /// Turns row j, and leaves `kept` * x - `taken` * row of x.
  template <int Order>
  MANYBAYES_TEAMWORK void apply(const Turn& turn, Value* x, int j, Value kept, Value taken) const {
    Value* const row = row_of(j);
    const Value negated = splat(-1) * taken;
    share_out<Team, Order>(j + 1, order_, [&](int k) MANYBAYES_TEAMWORK_LAMBDA {
      const Value above = row[k];
      row[k] = MulAdd(turn.sine, x[k], turn.cosine * above);
      x[k] = MulAdd(negated, above, kept * x[k]);
    });
    Team::sync();  // Everyone has read the old pivot.
    if (Team::rank() != 0) return;
    row[j] = turn.pivot;
    inverse_pivots()[j] = turn.inverse_pivot;
  }

  /// LINPACK's estimate of |S^-1|^2, where S is U with its columns scaled to unit length.
  MANYBAYES_TEAMWORK_APART Value squared_inverse_norm() {
    const Value zero = splat(0);
    Value* const rest = first_work();
    Value* const w = second_work();
    for (int j = Team::rank(); j < features_; j += Team::size) rest[j] = zero;
    Team::sync();
    Value before = zero;
    for (int j = 0; j < features_; ++j) {
      const Value length = Sqrt(squares()[j]);
      const Value solved = select(rest[j] < zero, rest[j] - length, rest[j] + length) * inverse_pivots()[j];
      if (Team::rank() == 0) w[j] = solved;
      before = MulAdd(solved, solved, before);
      subtract(rest, solved, row_of(j), j, features_);
    }
    Value after = zero;
    for (int j = features_ - 1; j >= 0; --j) {
      const Value negated = zero - w[j] * inverse_pivots()[j];
      after = MulAdd(negated * squares()[j], negated, after);
      for (int i = Team::rank(); i < j; i += Team::size) w[i] = MulAdd(negated, row_of(i)[j], w[i]);
      Team::sync();
    }
    return after / before;
  }

  Value* r_;
  int order_;
  int features_;
  Element state_;
};
