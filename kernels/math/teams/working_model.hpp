// A copy of a model in each lane, in float64, that answers for one row at a time and absorbs it by Givens rotations.

/// What a model's noise depends on beside its triangle.
struct NoiseTerms {
  Value rows;
  Value extra_dof;
  // Those of the prior.
  Value noise_variance;
  Value twice_shape;
  Value twice_scale;
  Value flat_directions;

  MANYBAYES_TEAMWORK void load(int lane, const Tally& tally, const PriorTerms& prior) {
    cell(rows, lane) = tally.rows;
    cell(extra_dof, lane) = tally.extra_dof;
    cell(noise_variance, lane) = prior.noise_variance;
    cell(twice_shape, lane) = 2 * prior.shape;
    cell(twice_scale, lane) = 2 * prior.scale;
    cell(flat_directions, lane) = prior.flat_directions;
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Value dof_with(Value some_rows) const {
    return twice_shape + (some_rows - flat_directions) + extra_dof;
  }

  /// If it is not known, the noise is the `squares` over their `dof`.
  [[nodiscard]] MANYBAYES_TEAMWORK Noises noises(Value squares, Value dof) const {
    const Flag known = noise_variance > splat(0);
    const Noises any_dof{select(known, noise_variance, squares / dof), select(known, splat(infinity), dof)};
    return any_dof.only(any_dof.dof > splat(0));
  }
};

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

  MANYBAYES_TEAMWORK void prepare() {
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
    const Value square = dot(entering(), entering(), order_);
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
    const double limit = identification_limit(state_);
    Value inverse_volume = splat(1);
    Flag too_short = no_lane();
    for (int j = 0; j < features_; ++j) {
      too_short = either(too_short, squares()[j] < splat(limits_of(state_).smallest_square));
      inverse_volume = inverse_volume * (squares()[j] * inverse_pivots()[j] * inverse_pivots()[j]);
    }
    Flag verdict = inverse_volume < splat(1 / squared_volume_within(limit));
    if (any(negate(either(verdict, too_short)))) verdict = either(verdict, squared_inverse_norm() < splat(limit));
    return unless(verdict, too_short);
  }

  /// With v'z and v'v, where U'v is the entering x. As `put_prediction` asks, v is zero where U is singular.
  MANYBAYES_TEAMWORK Projections project(const Noises& noises, Flag regular) {
    const Value zero = splat(0);
    Value* const rest = first_work();
    Team::sync();
    for (int j = Team::rank(); j < order_; j += Team::size) rest[j] = j < features_ ? entering()[j] : zero;
    Team::sync();
    Value leverage = zero;
    for (int j = 0; j < features_; ++j) {
      const Value v = rest[j] * select(regular, inverse_pivots()[j], zero);
      leverage = MulAdd(v, v, leverage);
      subtract(rest, v, j, order_);
    }
    const Value mean = zero - rest[features_];
    Team::sync();
    return {noises, mean, leverage};
  }

  /// Absorbs the entering row from its column `first` on, times a factor. A factor of zero changes no bit.
  MANYBAYES_TEAMWORK void absorb(Value factor, int first = 0) {
    const Value zero = splat(0);
    Value* const x = entering();
    Team::sync();
    for (int j = first + Team::rank(); j < order_; j += Team::size) {
      x[j] = select(factor == zero, zero, x[j] * factor);
      squares()[j] = MulAdd(x[j], x[j], squares()[j]);
    }
    Team::sync();
    Value excess = splat(1);
    for (int j = first; j < order_; ++j) excess = rotate(j, excess);
    Team::sync();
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

  /// Takes `multiple` of row j from `rest`, between the diagonal and `end`.
  MANYBAYES_TEAMWORK void subtract(Value* rest, Value multiple, int j, int end) const {
    const Value* const row = row_of(j);
    const Value negated = splat(0) - multiple;
    for (int k = j + 1 + Team::rank(); k < end; k += Team::size) rest[k] = MulAdd(negated, row[k], rest[k]);
    Team::sync();
  }

  /// Folds column j of the entering row into its pivot. Nothing turns if nothing enters, or if the new pivot's square
  /// is subnormal, where the rotation would not be orthogonal.
  ///
  /// A rotation leaves cosine * (x - x[j] / pivot * row) of the entering row. If the cosine is put off, the next
  /// rotation need not wait for this one's root and division, which would take most of a narrow model's time. So the
  /// row is kept too long by the root of `excess`, which this returns anew. A pivot near zero cannot afford that.
  MANYBAYES_TEAMWORK Value rotate(int j, Value excess) {
    constexpr bool puts_off = lanes > 1;
    constexpr double most_excess = 1e16;
    const Value zero = splat(0);
    const Value one = splat(1);
    Value* const row = row_of(j);
    Value* const x = entering();
    const Value old = row[j];
    const Value weighted = puts_off ? x[j] * (one / excess) : x[j];
    const Value square = MulAdd(weighted, x[j], old * old);
    const Flag idle = either(weighted * x[j] == zero, square < splat(smallest_normal(Element::float64)));
    const Value pivot = select(idle, old, Sqrt(square));
    const Value inverse = one / pivot;
    const Value cosine = select(idle, one, old * inverse);
    const Value sine = select(idle, zero, weighted * inverse);

    Value kept = cosine;
    Value taken = zero - sine;
    if constexpr (puts_off) {
      const Value ratio = x[j] * inverse_pivots()[j];
      const Value grown = MulAdd(ratio, ratio, excess);
      const Flag affords =
          both(grown<splat(most_excess), old * old> splat(limits_of(Element::float64).smallest_square));
      if (__builtin_expect(any(negate(affords)), 0)) {
        kept = select(affords, one, cosine);
        taken = zero - select(affords, ratio, select(idle, zero, x[j] * inverse));
        excess = select(affords, grown, excess);
      } else {
        kept = one;
        taken = zero - ratio;
        excess = grown;
      }
    }
    for (int k = j + 1 + Team::rank(); k < order_; k += Team::size) {
      const Value above = row[k];
      const Value below = x[k];
      row[k] = MulAdd(sine, below, cosine * above);
      x[k] = MulAdd(taken, above, kept * below);
    }
    Team::sync();  // Everyone has read the old pivot.
    if (Team::rank() == 0) {
      row[j] = pivot;
      inverse_pivots()[j] = inverse;
    }
    return excess;
  }

  /// LINPACK's estimate of |S^-1|^2, where S is U with its columns scaled to unit length.
  MANYBAYES_TEAMWORK Value squared_inverse_norm() {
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
      subtract(rest, solved, j, features_);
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
