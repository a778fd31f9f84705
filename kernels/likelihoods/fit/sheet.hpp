// A working copy of some rows, and the passes over them.
//
// The lanes may hold a model each, or share one model's rows. So a pass is any struct with the fields that it reads,
// whose numbers are Values or, where the lanes share a model, doubles. A row that is left out is all zeros.

/// Judges the rows, and puts them into a frame's columns.
struct Intaking {
  /// The inverse of the frame's basis, and its origin.
  Square inverse;
  const Value* origin;
  Value rows = splat(0);
  Value exposure = splat(0);
  Value constant = splat(0);
  Value skipped = splat(0);
  Value bad = splat(0);
  Value without_intercept = splat(0);
};

/// Adds the rows' terms at a trial point.
struct Surveying {
  const Value* point;
  /// Of each row's `widening`.
  Value share;
  /// 1 to take each row's quadratic at its own guess, and else 0.
  Value guessing;
  /// Whether any lane needs the rows' variances.
  bool wide;
  /// Minus the Hessian.
  Square curvature;
  Value* gradient;
  Value value = splat(0);
};

/// Finds what the next step would do to the rows. Where `accepted` is 0, the latest trial is given up instead.
struct Probing {
  const Value* step;
  Value accepted;
  Value share;
  bool wide;
  /// Of the covariance to step toward.
  Square root;
  /// The change of the gradient with a whole step in the covariance, and minus that step's own curvature.
  Value* skew;
  Value bend = splat(0);
  /// The largest move of a predictor, squared and over its room, and the largest variance after a whole step.
  Value reach = splat(0);
  Value widest = splat(0);
};

template <class Number>
MANYBAYES_TEAMWORK Value in_lanes(const Number& number) {
  if constexpr (std::is_same_v<Number, double>) {
    return splat(number);
  } else {
    return number;
  }
}

template <class Team>
class Sheet {
 public:
  /// `memory` has `sheet_values` for `rows`. A lone thread keeps each row together, and a team each column.
  MANYBAYES_TEAMWORK Sheet(Team& team, Value* memory, int features, std::int64_t rows)
      : team_(team),
        features_(features),
        rows_(Team::size == 1 ? whole_blocks(rows) : rows),
        pitch_(whole_blocks(rows) + 1),
        x_(memory),
        sides_(memory + features * pitch_) {}

  [[nodiscard]] MANYBAYES_TEAMWORK std::int64_t rows() const { return rows_; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value& x(std::int64_t i, int j) const {
    return x_[Team::size == 1 ? i * features_ + j : j * pitch_ + i];
  }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* side(Side column) const { return sides_ + static_cast<int>(column) * pitch_; }

  /// Only the rows from `first`, and so many.
  [[nodiscard]] MANYBAYES_TEAMWORK Sheet part(std::int64_t first, std::int64_t rows) const {
    Sheet some = *this;
    some.x_ = &x(first, 0);
    some.sides_ += first;
    some.rows_ = rows;
    return some;
  }

  template <class Visit>
  MANYBAYES_TEAMWORK void each_row(Visit visit) const {
    MANYBAYES_NOT_UNROLLED
    for (std::int64_t i = Team::rank(); i < rows_; i += Team::size) visit(i);
  }

  /// The backend has loaded each row's x, y, count, offset and any weight. Rows beyond a model's have a count of zero.
  template <class Pass>
  MANYBAYES_TEAMWORK_APART void take_in(const Fitting& fit, Pass& pass) const {
    judge(fit, pass);
    Value constant = splat(0);
    const Likelihood& likelihood = fit.own.likelihood;
    with_likelihood(likelihood.family, [&](auto family) MANYBAYES_TEAMWORK_LAMBDA {
      each_row([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
        const Value count = side(Side::count)[i];
        const Prepared row = decltype(family)::prepare(
            side(Side::y)[i], fit.weights.given() ? side(Side::weight) + i : nullptr, likelihood.dispersion);
        for (int j = 0; likelihood.outcome == Outcome::number && j < features_; ++j) x(i, j) = x(i, j) * row.scale;
        side(Side::predictor)[i] =
            select(count > splat(0), MulAdd(row.scale, side(Side::offset)[i], row.shift), splat(0));
        side(Side::first)[i] = count * row.datum.first;
        side(Side::second)[i] = count * row.datum.second;
        side(Side::variance)[i] = side(Side::widening)[i] = splat(0);
        constant = MulAdd(count, row.constant, constant);
      });
    });
    team_.add(pass.constant, constant);
    rebase(pass.inverse);
    move_origin(pass.origin);
  }

  /// Replaces each x by W'x, for an upper triangle.
  template <class Matrix>
  MANYBAYES_TEAMWORK_APART void rebase(const Matrix& w) const {
    each_block([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
      MANYBAYES_NOT_UNROLLED
      for (int k = features_ - 1; k >= 0; --k) {
        const Block images = dots(i, w.column(k), k + 1);
        for (int r = 0; r < block; ++r) x(i + r, k) = images.at[r];
      }
    });
    Team::sync();
  }

  template <class Number>
  MANYBAYES_TEAMWORK void move_origin(const Number* move) const {
    each_block([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
      const Block moves = dots(i, move, features_);
      for (int r = 0; r < block; ++r) side(Side::predictor)[i + r] = side(Side::predictor)[i + r] + moves.at[r];
    });
    Team::sync();
  }

  /// Gives the rows the variances of a standard Normal, times 1 or 0.
  template <class Number>
  MANYBAYES_TEAMWORK void set_variances(const Number& factor) const {
    each_row([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
      Value square = splat(0);
      MANYBAYES_NOT_UNROLLED
      for (int j = 0; j < features_; ++j) square = MulAdd(x(i, j), x(i, j), square);
      side(Side::variance)[i] = select(in_lanes(factor) > splat(0), square, splat(0));
    });
  }

  template <class Pass>
  MANYBAYES_TEAMWORK_APART void survey(Family family, Pass& pass) const {
    each_run([&](const Sheet& run) MANYBAYES_TEAMWORK_LAMBDA {
      run.each_block([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
        const Block moves = run.dots(i, pass.point, features_);
        for (int r = 0; r < block; ++r) run.side(Side::room)[i + r] = run.side(Side::predictor)[i + r] + moves.at[r];
      });
      team_.add(pass.value, with_likelihood(family, [&](auto likelihood) MANYBAYES_TEAMWORK_LAMBDA {
                  return run.template find_terms<decltype(likelihood)>(in_lanes(pass.share), in_lanes(pass.guessing),
                                                                       pass.wide);
                }));
      run.add_products(pass.curvature, pass.gradient);
    });
  }

  template <class Pass>
  MANYBAYES_TEAMWORK_APART void probe(Pass& pass) const {
    // The largest ratio is kept as a fraction, which spares each row a division.
    Value move = splat(0);
    Value room = splat(1);
    each_run([&](const Sheet& run) MANYBAYES_TEAMWORK_LAMBDA {
      run.each_block([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
        const Block moves = run.dots(i, pass.step, features_);
        for (int r = 0; r < block; ++r) {
          const Value own_move = moves.at[r] * moves.at[r];
          const Flag further = own_move * room > move * run.side(Side::room)[i + r];
          move = select(further, own_move, move);
          room = select(further, run.side(Side::room)[i + r], room);
        }
      });
      if (pass.wide) run.widen(pass);
    });
    team_.raise(pass.reach, move / room);
  }

  /// Adds the `slope` times x to a vector, and takes the `curvature` times x x' from a matrix.
  template <class Matrix, class Number>
  MANYBAYES_TEAMWORK void add_products(const Matrix& matrix, Number* vector) const {
    Team::sync();
    if (shares_rows()) {
      MANYBAYES_NOT_UNROLLED
      for (int j = 0; j < features_; j += 3) {
        add_tile<true>(j, j, matrix, vector);
        MANYBAYES_NOT_UNROLLED
        for (int k = j + 3; k < features_; k += 3) add_tile<false>(j, k, matrix, vector);
      }
    } else if constexpr (Team::size > 1) {
      Algebra<Team>{team_, features_}.each_entry([&](int j, int k) MANYBAYES_TEAMWORK_LAMBDA {
        Value sum = splat(0);
        for (int i = 0; i < rows_; ++i) sum = MulAdd(side(Side::curvature)[i] * x(i, j), x(i, k), sum);
        matrix(j, k) = matrix(j, k) - sum;
      });
      add_slopes(vector);
    }
    Team::sync();
  }

 private:
  static constexpr int block = Team::size == 1 ? rows_in_block : 1;

  struct Block {
    Value at[block];  // NOLINT(*-avoid-c-arrays): std::array's methods would lack the instruction set.
  };

  /// Whether each thread sums its own rows. With few, it is cheaper to give each a sum over all.
  [[nodiscard]] MANYBAYES_TEAMWORK bool shares_rows() const { return Team::size == 1 || rows_ > 8 * Team::size; }

  template <class Visit>
  MANYBAYES_TEAMWORK void each_block(Visit visit) const {
    MANYBAYES_NOT_UNROLLED
    for (std::int64_t i = Team::rank(); i < rows_; i += block * Team::size) visit(i);
  }

  /// A lone thread takes the rows in runs that stay in its first cache.
  template <class Visit>
  MANYBAYES_TEAMWORK void each_run(Visit visit) const {
    if constexpr (Team::size > 1) {
      visit(*this);
    } else {
      constexpr std::int64_t length = 32;
      for (std::int64_t i = 0; i < rows_; i += length) visit(part(i, rows_ - i < length ? rows_ - i : length));
    }
  }

  template <class Vector>
  [[nodiscard]] MANYBAYES_TEAMWORK Block dots(std::int64_t i, Vector vector, int length) const {
    Block sums;
    for (int r = 0; r < block; ++r) sums.at[r] = splat(0);
    MANYBAYES_NOT_UNROLLED
    for (int j = 0; j < length; ++j) {
      const Value factor = in_lanes(vector[j]);
      MANYBAYES_UNROLLED
      for (int r = 0; r < block; ++r) sums.at[r] = MulAdd(x(i + r, j), factor, sums.at[r]);
    }
    return sums;
  }

  /// `RowRules`, in lanes.
  template <class Pass>
  MANYBAYES_TEAMWORK void judge(const Fitting& fit, Pass& pass) const {
    const Value zero = splat(0);
    const Value one = splat(1);
    const Outcome outcome = fit.own.likelihood.outcome;
    const Value limit = splat(limits_of(fit.own.records.state).largest_square);
    Intaking sums{};
    each_row([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
      const Value y = side(Side::y)[i];
      const Value count = side(Side::count)[i];
      const Value weight = fit.weights.given() ? side(Side::weight)[i] : one;
      const Value multiple = count * weight;
      const auto fits = [&](Value value) MANYBAYES_TEAMWORK_LAMBDA { return multiple * value * value <= limit; };
      const Flag sound = both(both(both(count >= zero, weight >= zero), weight < splat(infinity)),
                              either(count <= splat(most_count), both(weight >= one, count < splat(infinity))));
      const Flag positive = both(sound, both(count > zero, weight > zero));
      Flag taken = both(positive, both(fits(y), fits(side(Side::offset)[i])));
      if (outcome == Outcome::share) taken = both(taken, both(y >= zero, y <= one));
      if (outcome == Outcome::count) taken = both(taken, both(within(y, 0, largest_count) == y, Floor(y) == y));
      MANYBAYES_NOT_UNROLLED
      for (int j = 0; j < features_; ++j) taken = both(taken, fits(x(i, j)));
      if (any(negate(taken))) leave_out(i, taken, either(positive, negate(sound)), positive, fit, sums);

      const Value kept = side(Side::count)[i];
      sums.rows = sums.rows + kept;
      sums.without_intercept = select(both(taken, negate(x(i, 0) == one)), one, sums.without_intercept);
      Value exposure = outcome == Outcome::share ? side(Side::offset)[i] : select(taken, weight, zero);
      if (outcome == Outcome::count && fit.offsets.given())
        exposure = exposure * Exp(within(side(Side::offset)[i], -600, 600));
      sums.exposure = MulAdd(kept, exposure, sums.exposure);
    });
    team_.add(pass.rows, sums.rows);
    team_.add(pass.exposure, sums.exposure);
    team_.add(pass.skipped, sums.skipped);
    team_.raise(pass.bad, sums.bad);
    team_.raise(pass.without_intercept, sums.without_intercept);
  }

  MANYBAYES_TEAMWORK void leave_out(std::int64_t i, Flag taken, Flag meant, Flag positive, const Fitting& fit,
                                    Intaking& sums) const {
    const auto clear = [&](Value& value, double blank = 0) MANYBAYES_TEAMWORK_LAMBDA {
      const Flag is_nan = negate(value >= splat(-infinity));
      value = select(taken, value, splat(blank));
      return is_nan;
    };
    Flag missing = either(clear(side(Side::y)[i]), clear(side(Side::offset)[i]));
    MANYBAYES_NOT_UNROLLED
    for (int j = 0; j < features_; ++j) missing = either(missing, clear(x(i, j)));
    missing = either(both(missing, positive), clear(side(Side::count)[i]));
    if (fit.weights.given()) missing = either(missing, clear(side(Side::weight)[i], 1));
    const Flag rejected = both(meant, negate(taken));
    sums.skipped = sums.skipped + select(rejected, splat(1), splat(0));
    sums.bad = select(fit.how.rules.skip_nan_rows ? both(rejected, negate(missing)) : rejected, splat(1), sums.bad);
  }

  /// `room` holds the trial's predictors. Returns the thread's part of the value.
  template <class Likelihood>
  [[nodiscard]] MANYBAYES_TEAMWORK_APART Value find_terms(Value share, Value guessing, bool wide) const {
    const Flag guesses = guessing > splat(0);
    const bool any_guess = any(guesses);
    const Sheet own = *this;  // No store can alias a copy.
    Value value = splat(0);
    own.each_row([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
      const Datum datum{own.side(Side::first)[i], own.side(Side::second)[i]};
      const Value t = own.side(Side::room)[i];
      const Value v = wide ? MulAdd(share, own.side(Side::widening)[i], own.side(Side::variance)[i]) : splat(0);
      const Value at = any_guess ? select(guesses, Likelihood::guess(datum, t), t) : t;
      const Terms terms = Likelihood::terms(datum, at, v);
      value = value + terms.value;
      own.side(Side::slope)[i] = MulAdd(terms.curvature, t - at, terms.slope);
      own.side(Side::curvature)[i] = terms.curvature;
      own.side(Side::room)[i] = MulAdd(t, t, v + splat(9));
      if (!wide) return;
      own.side(Side::third)[i] = terms.third;
      own.side(Side::fourth)[i] = terms.fourth;
    });
    return value;
  }

  template <class Pass>
  MANYBAYES_TEAMWORK void widen(Pass& pass) const {
    const Flag accepted = in_lanes(pass.accepted) > splat(0);
    Value bend = splat(0);
    Value widest = splat(0);
    each_block([&](std::int64_t first) MANYBAYES_TEAMWORK_LAMBDA {
      Block goals;
      for (int r = 0; r < block; ++r) goals.at[r] = splat(0);
      MANYBAYES_NOT_UNROLLED
      for (int k = 0; k < features_; ++k) {
        const Block images = dots(first, pass.root.column(k), k + 1);
        for (int r = 0; r < block; ++r) goals.at[r] = MulAdd(images.at[r], images.at[r], goals.at[r]);
      }
      for (int r = 0; r < block; ++r) {
        Value& variance = side(Side::variance)[first + r];
        Value& widening = side(Side::widening)[first + r];
        variance = select(accepted, MulAdd(in_lanes(pass.share), widening, variance), variance);
        widening = select(both(accepted, goals.at[r] < splat(infinity)), goals.at[r] - variance, widening);
        const Value halved = splat(0.5) * widening;
        side(Side::slope)[first + r] = side(Side::third)[first + r] * halved;
        bend = bend - side(Side::fourth)[first + r] * halved * halved;
        widest = at_least(goals.at[r], widest);
      }
    });
    team_.add(pass.bend, bend);
    team_.raise(pass.widest, widest);
    Team::sync();
    add_slopes(pass.skew);
    Team::sync();
  }

  template <class Number>
  MANYBAYES_TEAMWORK void add_slopes(Number* vector) const {
    const bool shared = shares_rows() || rows_ > 4 * features_;
    MANYBAYES_NOT_UNROLLED
    for (int j = shared ? 0 : Team::rank(); j < features_; j += shared ? 1 : Team::size) {
      Value sum = splat(0);
      MANYBAYES_NOT_UNROLLED
      for (std::int64_t i = shared ? Team::rank() : 0; i < rows_; i += shared ? Team::size : 1) {
        sum = MulAdd(side(Side::slope)[i], x(i, j), sum);
      }
      if (shared) {
        team_.add_once(vector[j], sum);
      } else if constexpr (Team::size > 1) {
        vector[j] = vector[j] + sum;
      }
    }
  }

  /// Three rows and columns of the matrix. Those beyond the last repeat it, and are dropped.
  template <bool Diagonal, class Matrix, class Number>
  MANYBAYES_TEAMWORK void add_tile(int j, int k, const Matrix& matrix, Number* vector) const {
    const auto column = [&](int place) MANYBAYES_TEAMWORK_LAMBDA { return place < features_ ? place : features_ - 1; };
    Value sums[3][4];  // NOLINT(*-avoid-c-arrays): as in `Block`.
    MANYBAYES_UNROLLED
    for (int entry = 0; entry < 12; ++entry) sums[entry / 4][entry % 4] = splat(0);
    each_row([&](std::int64_t i) MANYBAYES_TEAMWORK_LAMBDA {
      MANYBAYES_UNROLLED
      for (int a = 0; a < 3; ++a) {
        const Value left = x(i, column(j + a));
        const Value weighted = left * side(Side::curvature)[i];
        if constexpr (Diagonal) sums[a][3] = MulAdd(left, side(Side::slope)[i], sums[a][3]);
        MANYBAYES_UNROLLED
        for (int b = Diagonal ? a : 0; b < 3; ++b) sums[a][b] = MulAdd(weighted, x(i, column(k + b)), sums[a][b]);
      }
    });
    MANYBAYES_UNROLLED
    for (int a = 0; a < 3; ++a) {
      if (Diagonal && j + a < features_) team_.add_once(vector[j + a], sums[a][3]);
      MANYBAYES_UNROLLED
      for (int b = Diagonal ? a : 0; b < 3; ++b) {
        if (k + b < features_) team_.add_once(matrix(j + a, k + b), splat(0) - sums[a][b]);
      }
    }
  }

  Team& team_;
  int features_;
  std::int64_t rows_;
  std::int64_t pitch_;
  Value* x_;
  Value* sides_;
};
