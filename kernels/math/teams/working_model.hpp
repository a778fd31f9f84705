// A copy of a model in each lane, in float64, that answers for one row at a time and absorbs it by Givens rotations.

namespace MANYBAYES_TEAM_NAMESPACE {

/// Each method leaves the team in step, but those that fill one lane: the next of the others waits for them.
template <class Team>
class WorkingModel {
 public:
  using Value = typename Team::Value;
  using Lanes = std::array<double, Team::lanes>;

  MANYBAYES_TEAMWORK WorkingModel(Value* memory, int order, Element state)
      : r_(memory), order_(order), features_(order - 1), state_(state) {}

  /// Gives a lane row `index` of `triangles`. Call `prepare` once all have theirs.
  MANYBAYES_TEAMWORK void load(int lane, const Array& triangles, std::int64_t index) {
    for (int i = Team::rank(); i < triangle_size(order_); i += Team::size) {
      cell(r_ + i, lane) = real_at(triangles, index, i);
    }
  }

  MANYBAYES_TEAMWORK void store(int lane, const Array& triangles, std::int64_t index) const {
    for (int i = Team::rank(); i < triangle_size(order_); i += Team::size) {
      put_real(triangles, cell(r_ + i, lane), index, i);
    }
  }

  MANYBAYES_TEAMWORK void prepare() {
    Team::sync();
    for (int j = Team::rank(); j < order_; j += Team::size) {
      Value sum = Team::splat(0);
      for (int i = 0; i <= j; ++i) sum = Team::multiply_add(row_of(i)[j], row_of(i)[j], sum);
      squares()[j] = sum;
      inverse_pivots()[j] = Team::splat(1) / row_of(j)[j];
    }
    Team::sync();
  }

  /// Makes [x y] a lane's entering row.
  MANYBAYES_TEAMWORK void enter(int lane, const Array& x, std::int64_t row, double y) {
    for (int j = Team::rank(); j < features_; j += Team::size) cell(entering() + j, lane) = real_at(x, row, j);
    if (Team::rank() == 0) cell(entering() + features_, lane) = y;
  }

  /// The same with row i of a packed triangle. What lies before its diagonal is left alone.
  MANYBAYES_TEAMWORK void enter_row_of(int lane, const Array& triangles, std::int64_t index, int i) {
    for (int j = i + Team::rank(); j < order_; j += Team::size) {
      cell(entering() + j, lane) = real_at(triangles, index, packed_index(order_, i, j));
    }
  }

  /// The squared lengths of the entering rows, once the team has waited for them.
  [[nodiscard]] MANYBAYES_TEAMWORK Lanes entering_squares() const {
    Value sum = Team::splat(0);
    for (int j = 0; j < order_; ++j) sum = Team::multiply_add(entering()[j], entering()[j], sum);
    return lanes_in(sum);
  }

  /// Of a lane's entering row. Its `square` clears all but a few without another look.
  [[nodiscard]] MANYBAYES_TEAMWORK Fate fate(int lane, const RowJudge& judge, double weight, double count,
                                             double square) const {
    const int size = weight * count * square <= limits_of(state_).largest_square ? 0 : order_;
    const double* const values = &cell(entering(), lane);
    return judge.of_row(weight, count, size, [values](int j) { return values[j * Team::lanes]; });
  }

  [[nodiscard]] MANYBAYES_TEAMWORK ResponseColumn<double> response(int lane) const {
    return {&cell(r_, lane), order_, state_, Team::lanes};
  }

  [[nodiscard]] MANYBAYES_TEAMWORK bool fits(int lane) const {
    bool all = true;
    for (int j = 0; j < order_; ++j) all = all && cell(squares() + j, lane) <= limits_of(state_).largest_square;
    return all;
  }

  /// 1 where U is regular, and 0 where it is singular.
  MANYBAYES_TEAMWORK Lanes regular() {
    const double limit = identification_limit(state_);
    const Value zero = Team::splat(0);
    const Value one = Team::splat(1);
    Value inverse_volume = one;
    Value long_enough = one;
    for (int j = 0; j < features_; ++j) {
      long_enough = Team::select(squares()[j] < Team::splat(limits_of(state_).smallest_square), zero, long_enough);
      inverse_volume = inverse_volume * (squares()[j] * inverse_pivots()[j] * inverse_pivots()[j]);
    }
    Value verdict = Team::select(inverse_volume < Team::splat(1 / squared_volume_within(limit)), one, zero);
    if (!Team::all(verdict == one)) verdict = Team::select(squared_inverse_norm() < Team::splat(limit), one, verdict);
    return lanes_in(verdict * long_enough);
  }

  struct Solution {
    Lanes mean;
    Lanes leverage;
  };

  /// v'z and v'v, where U'v is the entering x. As `put_prediction` asks, v is zero where U is singular.
  MANYBAYES_TEAMWORK Solution solve(const Lanes& regular) {
    const Value zero = Team::splat(0);
    const Value verdict = Team::load(regular.data());
    Value* const rest = first_work();
    Team::sync();
    for (int j = Team::rank(); j < order_; j += Team::size) rest[j] = j < features_ ? entering()[j] : zero;
    Team::sync();
    Value leverage = zero;
    for (int j = 0; j < features_; ++j) {
      const Value v = rest[j] * Team::select(verdict == zero, zero, inverse_pivots()[j]);
      leverage = Team::multiply_add(v, v, leverage);
      subtract(rest, v, j, order_);
    }
    const Value mean = zero - rest[features_];
    Team::sync();
    return {lanes_in(mean), lanes_in(leverage)};
  }

  /// Absorbs the entering row from its column `first` on, times a factor. A factor of zero changes no bit.
  MANYBAYES_TEAMWORK void absorb(const Lanes& factors, int first = 0) {
    const Value zero = Team::splat(0);
    const Value factor = Team::load(factors.data());
    Value* const x = entering();
    Team::sync();
    for (int j = first + Team::rank(); j < order_; j += Team::size) {
      x[j] = Team::select(factor == zero, zero, x[j] * factor);
      squares()[j] = Team::multiply_add(x[j], x[j], squares()[j]);
    }
    Team::sync();
    for (int j = first; j < order_; ++j) rotate(j);
    Team::sync();
  }

  /// Multiplies R'R by the factors. A column of U whose squared length would be subnormal becomes zero.
  MANYBAYES_TEAMWORK void decay(const Lanes& factors) {
    const Value factor = Team::load(factors.data());
    const Value root = Team::root(factor);
    const Value smallest = Team::select(factor < Team::splat(1), Team::splat(smallest_normal(state_)), Team::splat(0));
    Team::sync();
    for (int j = Team::rank(); j < order_; j += Team::size) {
      const Value kept = j == features_ ? root : Team::select(squares()[j] * factor < smallest, Team::splat(0), root);
      for (int i = 0; i <= j; ++i) row_of(i)[j] = row_of(i)[j] * kept;
      squares()[j] = squares()[j] * (kept * kept);
      inverse_pivots()[j] = Team::splat(1) / row_of(j)[j];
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

  MANYBAYES_TEAMWORK static double& cell(Value* value, int lane) {
    return static_cast<double*>(static_cast<void*>(value))[lane];
  }

  MANYBAYES_TEAMWORK static Lanes lanes_in(Value value) {
    Lanes each;
    Team::store(value, each.data());
    return each;
  }

  /// Takes `multiple` of row j from `rest`, between the diagonal and `end`.
  MANYBAYES_TEAMWORK void subtract(Value* rest, Value multiple, int j, int end) const {
    const Value* const row = row_of(j);
    const Value negated = Team::splat(0) - multiple;
    for (int k = j + 1 + Team::rank(); k < end; k += Team::size) rest[k] = Team::multiply_add(negated, row[k], rest[k]);
    Team::sync();
  }

  /// Folds column j of the entering row into its pivot. Nothing turns if nothing enters, or if the new pivot's square
  /// is subnormal, where the rotation would not be orthogonal.
  MANYBAYES_TEAMWORK void rotate(int j) {
    const Value zero = Team::splat(0);
    Value* const row = row_of(j);
    Value* const x = entering();
    const Value old = row[j];
    const Value square = Team::select(x[j] * x[j] == zero, zero, Team::multiply_add(x[j], x[j], old * old));
    const auto idle = square < Team::splat(smallest_normal(Element::float64));
    const Value pivot = Team::select(idle, old, Team::root(square));
    const Value inverse = Team::splat(1) / pivot;
    const Value cosine = Team::select(idle, Team::splat(1), old * inverse);
    const Value sine = Team::select(idle, zero, x[j] * inverse);
    const Value negated_sine = zero - sine;
    for (int k = j + 1 + Team::rank(); k < order_; k += Team::size) {
      const Value above = row[k];
      const Value below = x[k];
      row[k] = Team::multiply_add(sine, below, cosine * above);
      x[k] = Team::multiply_add(negated_sine, above, cosine * below);
    }
    Team::sync();  // Everyone has read the old pivot.
    if (Team::rank() != 0) return;
    row[j] = pivot;
    inverse_pivots()[j] = inverse;
  }

  /// LINPACK's estimate of |S^-1|^2, where S is U with its columns scaled to unit length.
  MANYBAYES_TEAMWORK Value squared_inverse_norm() {
    const Value zero = Team::splat(0);
    Value* const rest = first_work();
    Value* const w = second_work();
    for (int j = Team::rank(); j < features_; j += Team::size) rest[j] = zero;
    Team::sync();
    Value before = zero;
    for (int j = 0; j < features_; ++j) {
      const Value length = Team::root(squares()[j]);
      const Value solved = Team::select(rest[j] < zero, rest[j] - length, rest[j] + length) * inverse_pivots()[j];
      if (Team::rank() == 0) w[j] = solved;
      before = Team::multiply_add(solved, solved, before);
      subtract(rest, solved, j, features_);
    }
    Value after = zero;
    for (int j = features_ - 1; j >= 0; --j) {
      const Value negated = zero - w[j] * inverse_pivots()[j];
      after = Team::multiply_add(negated * squares()[j], negated, after);
      for (int i = Team::rank(); i < j; i += Team::size) w[i] = Team::multiply_add(negated, row_of(i)[j], w[i]);
      Team::sync();
    }
    return after / before;
  }

  Value* r_;
  int order_;
  int features_;
  Element state_;
};

}  // namespace MANYBAYES_TEAM_NAMESPACE
