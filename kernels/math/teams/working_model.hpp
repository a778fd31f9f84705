// A copy of a model in each lane, in float64, that answers for one row at a time and absorbs it by Givens rotations.

using Lanes = std::array<double, lanes>;
using Stretches = std::array<Stretch, lanes>;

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

  /// Makes [x y] a lane's entering row.
  MANYBAYES_TEAMWORK void enter(int lane, const Array& x, std::int64_t row, double y) {
    for (int j = Team::rank(); j < features_; j += Team::size) cell(entering()[j], lane) = real_at(x, row, j);
    if (Team::rank() == 0) cell(entering()[features_], lane) = y;
  }

  /// The same with row i of a packed triangle. What lies before its diagonal is left alone.
  MANYBAYES_TEAMWORK void enter_row_of(int lane, const Array& triangles, std::int64_t index, int i) {
    for (int j = i + Team::rank(); j < order_; j += Team::size) {
      cell(entering()[j], lane) = real_at(triangles, index, packed_index(order_, i, j));
    }
  }

  /// The squared lengths of the entering rows, once the team has waited for them.
  [[nodiscard]] MANYBAYES_TEAMWORK Lanes entering_squares() const {
    Value sum = splat(0);
    for (int j = 0; j < order_; ++j) sum = MulAdd(entering()[j], entering()[j], sum);
    return lanes_in(sum);
  }

  /// Of a lane's entering row. Its `square` clears all but a few without another look.
  [[nodiscard]] MANYBAYES_TEAMWORK Fate fate(int lane, const RowJudge& judge, double weight, double count,
                                             double square) const {
    const bool ordinary = weight > 0 && count > 0 && count <= most_count;
    if (ordinary && weight * count * square <= limits_of(state_).largest_square) return Fate::absorbed;
    const double* const values = &cell(*entering(), lane);
    return judge.of_row(weight, count, order_, [values](int j) { return values[j * lanes]; });
  }

  [[nodiscard]] MANYBAYES_TEAMWORK ResponseColumn<double> response(int lane) const {
    return {&cell(*r_, lane), order_, state_, lanes};
  }

  [[nodiscard]] MANYBAYES_TEAMWORK bool fits(int lane) const {
    bool all = true;
    for (int j = 0; j < order_; ++j) all = all && cell(squares()[j], lane) <= limits_of(state_).largest_square;
    return all;
  }

  /// 1 where U is regular, and 0 where it is singular.
  MANYBAYES_TEAMWORK Lanes regular() {
    const double limit = identification_limit(state_);
    const Value zero = splat(0);
    const Value one = splat(1);
    Value inverse_volume = one;
    Value long_enough = one;
    for (int j = 0; j < features_; ++j) {
      long_enough = select(squares()[j] < splat(limits_of(state_).smallest_square), zero, long_enough);
      inverse_volume = inverse_volume * (squares()[j] * inverse_pivots()[j] * inverse_pivots()[j]);
    }
    Value verdict = select(inverse_volume < splat(1 / squared_volume_within(limit)), one, zero);
    if (any(verdict == zero)) verdict = select(squared_inverse_norm() < splat(limit), one, verdict);
    return lanes_in(verdict * long_enough);
  }

  struct Solution {
    Lanes mean;
    Lanes leverage;
  };

  /// v'z and v'v, where U'v is the entering x. As `put_prediction` asks, v is zero where U is singular.
  MANYBAYES_TEAMWORK Solution solve(const Lanes& regular) {
    const Value zero = splat(0);
    const Value verdict = value_of(regular);
    Value* const rest = first_work();
    Team::sync();
    for (int j = Team::rank(); j < order_; j += Team::size) rest[j] = j < features_ ? entering()[j] : zero;
    Team::sync();
    Value leverage = zero;
    for (int j = 0; j < features_; ++j) {
      const Value v = rest[j] * select(verdict == zero, zero, inverse_pivots()[j]);
      leverage = MulAdd(v, v, leverage);
      subtract(rest, v, j, order_);
    }
    const Value mean = zero - rest[features_];
    Team::sync();
    return {lanes_in(mean), lanes_in(leverage)};
  }

  /// Absorbs the entering row from its column `first` on, times a factor. A factor of zero changes no bit.
  MANYBAYES_TEAMWORK void absorb(const Lanes& factors, int first = 0) {
    const Value zero = splat(0);
    const Value factor = value_of(factors);
    Value* const x = entering();
    Team::sync();
    for (int j = first + Team::rank(); j < order_; j += Team::size) {
      x[j] = select(factor == zero, zero, x[j] * factor);
      squares()[j] = MulAdd(x[j], x[j], squares()[j]);
    }
    Team::sync();
    for (int j = first; j < order_; ++j) rotate(j);
    Team::sync();
  }

  /// Multiplies R'R by the factors. A column of U whose squared length would be subnormal becomes zero.
  MANYBAYES_TEAMWORK void decay(const Lanes& factors) {
    const Value factor = value_of(factors);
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
  [[nodiscard]] MANYBAYES_TEAMWORK Value* entering() const { return vector(2); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* first_work() const { return vector(3); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* second_work() const { return vector(4); }

  MANYBAYES_TEAMWORK static Lanes lanes_in(Value value) { return __builtin_bit_cast(Lanes, value); }
  MANYBAYES_TEAMWORK static Value value_of(const Lanes& each) { return __builtin_bit_cast(Value, each); }

  /// Takes `multiple` of row j from `rest`, between the diagonal and `end`.
  MANYBAYES_TEAMWORK void subtract(Value* rest, Value multiple, int j, int end) const {
    const Value* const row = row_of(j);
    const Value negated = splat(0) - multiple;
    for (int k = j + 1 + Team::rank(); k < end; k += Team::size) rest[k] = MulAdd(negated, row[k], rest[k]);
    Team::sync();
  }

  /// Folds column j of the entering row into its pivot. Nothing turns if nothing enters, or if the new pivot's square
  /// is subnormal, where the rotation would not be orthogonal.
  MANYBAYES_TEAMWORK void rotate(int j) {
    const Value zero = splat(0);
    Value* const row = row_of(j);
    Value* const x = entering();
    const Value old = row[j];
    const Value square = select(x[j] * x[j] == zero, zero, MulAdd(x[j], x[j], old * old));
    const auto idle = square < splat(smallest_normal(Element::float64));
    const Value pivot = select(idle, old, Sqrt(square));
    const Value inverse = splat(1) / pivot;
    const Value cosine = select(idle, splat(1), old * inverse);
    const Value sine = select(idle, zero, x[j] * inverse);
    const Value negated_sine = zero - sine;
    for (int k = j + 1 + Team::rank(); k < order_; k += Team::size) {
      const Value above = row[k];
      const Value below = x[k];
      row[k] = MulAdd(sine, below, cosine * above);
      x[k] = MulAdd(negated_sine, above, cosine * below);
    }
    Team::sync();  // Everyone has read the old pivot.
    if (Team::rank() != 0) return;
    row[j] = pivot;
    inverse_pivots()[j] = inverse;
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
