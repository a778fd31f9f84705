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

template <int Count>
struct Values {
  Value at[Count];  // NOLINT(*-avoid-c-arrays): std::array's methods would lack the instruction set.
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
  static constexpr int most = Team::most_features;
  static constexpr bool small = most > 0;
  using Index = std::conditional_t<small, int, std::int64_t>;

 public:
  /// `memory` has `sheet_values` for `rows`. A lone thread keeps each row's x together. A team interleaves each block
  /// of rows, so that its threads read whole sectors, and the columns lie at constant distances.
  MANYBAYES_TEAMWORK Sheet(Team& team, Value* memory, int features, std::int64_t rows)
      : team_(team),
        features_(features),
        rows_(static_cast<Index>(Team::size == 1 ? whole_blocks(rows) : rows)),
        pitch_(whole_blocks(rows) + 1),
        x_(memory),
        sides_(memory + features * pitch_) {}

  [[nodiscard]] MANYBAYES_TEAMWORK Index rows() const { return rows_; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value& x(Index i, int j) const {
    return Team::size == 1 ? x_[i * features_ + j] : interleaved(i)[(side_columns + j) * rows_in_block];
  }
  [[nodiscard]] MANYBAYES_TEAMWORK Value& side(Side column, Index i) const {
    const auto place = static_cast<int>(column);
    return Team::size == 1 ? sides_[place * pitch_ + i] : interleaved(i)[place * rows_in_block];
  }

  /// Only the rows from `first`, and so many.
  [[nodiscard]] MANYBAYES_TEAMWORK Sheet part(std::int64_t first, std::int64_t rows) const {
    Sheet some = *this;
    if constexpr (Team::size == 1) {
      some.x_ += first * features_;
      some.sides_ += first;
    } else {
      some.x_ += (first + skipped_) / rows_in_block * rows_in_block * sheet_columns(features_);
      some.skipped_ = static_cast<int>((first + skipped_) % rows_in_block);
    }
    some.rows_ = static_cast<Index>(rows);
    return some;
  }

  template <class Visit>
  MANYBAYES_TEAMWORK void each_row(Visit visit) const {
    MANYBAYES_NOT_UNROLLED
    for (Index i = Team::rank(); i < rows_; i += Team::size) visit(i);
  }

  /// The backend has loaded each row's x, y, count, offset and any weight. Rows beyond a model's have a count of zero.
  template <class Pass>
  MANYBAYES_TEAMWORK_APART void take_in(const Fitting& fit, Pass& pass) const {
    judge(fit, pass);
    Value constant = splat(0);
    const Likelihood& likelihood = fit.own.likelihood;
    with_likelihood(likelihood.family, [&](auto family) MANYBAYES_TEAMWORK_LAMBDA {
      each_row([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
        const Value count = side(Side::count, i);
        const Prepared row = decltype(family)::prepare(
            side(Side::y, i), fit.weights.given() ? &side(Side::weight, i) : nullptr, likelihood.dispersion);
        for (int j = 0; likelihood.outcome == Outcome::number && j < features_; ++j) x(i, j) = x(i, j) * row.scale;
        side(Side::predictor, i) =
            select(count > splat(0), MulAdd(row.scale, side(Side::offset, i), row.shift), splat(0));
        side(Side::first, i) = count * row.datum.first;
        side(Side::second, i) = count * row.datum.second;
        side(Side::variance, i) = side(Side::widening, i) = splat(0);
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
    each_block([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
      const auto rows = take_up(i);
      up_to<most>(width(), [&](int from_last) MANYBAYES_TEAMWORK_LAMBDA {
        const int k = width() - 1 - from_last;
        const Block images = dots(rows, w.column(k), k + 1);
        for (int r = 0; r < block && k < features_; ++r) x(i + r, k) = images.at[r];
      });
    });
    Team::sync();
  }

  template <class Number>
  MANYBAYES_TEAMWORK void move_origin(const Number* move) const {
    each_block([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
      const Block moves = dots(take_up(i), move, width());
      for (int r = 0; r < block; ++r) side(Side::predictor, i + r) = side(Side::predictor, i + r) + moves.at[r];
    });
    Team::sync();
  }

  /// Gives the rows the variances of a standard Normal, times 1 or 0.
  template <class Number>
  MANYBAYES_TEAMWORK void set_variances(const Number& factor) const {
    each_row([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
      Value square = splat(0);
      up_to<most>(features_, [&](int j) MANYBAYES_TEAMWORK_LAMBDA { square = MulAdd(x(i, j), x(i, j), square); });
      side(Side::variance, i) = select(in_lanes(factor) > splat(0), square, splat(0));
    });
  }

  template <class Pass>
  MANYBAYES_TEAMWORK_APART void survey(Family family, Pass& pass) const {
    each_run([&](const Sheet& run) MANYBAYES_TEAMWORK_LAMBDA {
      run.each_block([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
        const Block moves = run.dots(run.take_up(i), pass.point, width());
        for (int r = 0; r < block; ++r) run.side(Side::room, i + r) = run.side(Side::predictor, i + r) + moves.at[r];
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
    Value bend = splat(0);
    Value widest = splat(0);
    each_run([&](const Sheet& run) MANYBAYES_TEAMWORK_LAMBDA {
      run.each_block([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
        const auto rows = run.take_up(i);
        const Block moves = run.dots(rows, pass.step, width());
        for (int r = 0; r < block; ++r) {
          const Value own_move = moves.at[r] * moves.at[r];
          const Flag further = own_move * room > move * run.side(Side::room, i + r);
          move = select(further, own_move, move);
          room = select(further, run.side(Side::room, i + r), room);
        }
        if (pass.wide) run.widen(i, run.squared_images(rows, pass.root), pass, bend, widest);
      });
      if (!pass.wide) return;
      Team::sync();
      run.add_slopes(pass.skew);
      Team::sync();
    });
    team_.raise(pass.reach, move / room);
    if (!pass.wide) return;
    team_.add(pass.bend, bend);
    team_.raise(pass.widest, widest);
  }

  /// Adds the `slope` times x to a vector, and takes the `curvature` times x x' from a matrix.
  template <class Matrix, class Number>
  MANYBAYES_TEAMWORK void add_products(const Matrix& matrix, Number* vector) const {
    Team::sync();
    if (shares_rows()) {
      MANYBAYES_NOT_UNROLLED
      for (int j = 0; j < features_; j += tile) {
        add_tile<true>(j, j, matrix, vector);
        MANYBAYES_NOT_UNROLLED
        for (int k = j + tile; k < features_; k += tile) add_tile<false>(j, k, matrix, vector);
      }
    } else if constexpr (Team::size > 1 && !small) {
      Algebra<Team>{team_, features_}.each_entry([&](int j, int k) MANYBAYES_TEAMWORK_LAMBDA {
        Value sum = splat(0);
        for (int i = 0; i < rows_; ++i) sum = MulAdd(side(Side::curvature, i) * x(i, j), x(i, k), sum);
        matrix(j, k) = matrix(j, k) - sum;
      });
      add_slopes(vector);
    }
    Team::sync();
  }

 private:
  static constexpr int block = Team::size == 1 ? rows_in_block : 1;

  /// The most rows and columns of a matrix whose sums fit in the registers.
  static constexpr int tile = small ? 5 : 3;

  using Block = Values<block>;

  [[nodiscard]] MANYBAYES_TEAMWORK Value* interleaved(Index i) const {
    const Index place = (i + skipped_) & (rows_in_block - 1);
    return x_ + ((i + skipped_ - place) * sheet_columns(features_) + place);
  }

  [[nodiscard]] MANYBAYES_TEAMWORK int width() const { return small ? most : features_; }

  /// Whether each thread sums its own rows. With few, it is cheaper to give each a sum over all.
  [[nodiscard]] MANYBAYES_TEAMWORK bool shares_rows() const {
    return Team::size == 1 || small || rows_ > 8 * Team::size;
  }

  template <class Visit>
  MANYBAYES_TEAMWORK void each_block(Visit visit) const {
    MANYBAYES_NOT_UNROLLED
    for (Index i = Team::rank(); i < rows_; i += block * Team::size) visit(i);
  }

  /// A lone thread takes the rows in runs that stay in its first cache.
  template <class Visit>
  MANYBAYES_TEAMWORK void each_run(Visit visit) const {
    if constexpr (Team::size > 1) {
      visit(*this);
    } else {
      constexpr Index length = 32;
      for (Index i = 0; i < rows_; i += length) visit(part(i, rows_ - i < length ? rows_ - i : length));
    }
  }

  /// Stands for the x of the block at `i`. A small team reads it once, into registers.
  [[nodiscard]] MANYBAYES_TEAMWORK auto take_up(Index i) const {
    if constexpr (small) {
      Values<most> row;
      up_to<most>(most, [&](int j) MANYBAYES_TEAMWORK_LAMBDA { row.at[j] = j < features_ ? x(i, j) : splat(0); });
      return row;
    } else {
      return i;
    }
  }

  template <class Rows, class Vector>
  [[nodiscard]] MANYBAYES_TEAMWORK Block dots(const Rows& rows, Vector vector, int length) const {
    if constexpr (small) {
      return {{dot<most>(&rows.at[0], vector, length)}};
    } else {
      Block sums;
      for (int r = 0; r < block; ++r) sums.at[r] = splat(0);
      MANYBAYES_NOT_UNROLLED
      for (int j = 0; j < length; ++j) {
        const Value factor = in_lanes(vector[j]);
        MANYBAYES_UNROLLED
        for (int r = 0; r < block; ++r) sums.at[r] = MulAdd(x(rows + r, j), factor, sums.at[r]);
      }
      return sums;
    }
  }

  /// |W'x|^2, for an upper triangle.
  template <class Rows, class Matrix>
  [[nodiscard]] MANYBAYES_TEAMWORK Block squared_images(const Rows& rows, const Matrix& w) const {
    Block squares;
    for (int r = 0; r < block; ++r) squares.at[r] = splat(0);
    up_to<most>(width(), [&](int k) MANYBAYES_TEAMWORK_LAMBDA {
      const Block images = dots(rows, w.column(k), k + 1);
      for (int r = 0; r < block; ++r) squares.at[r] = MulAdd(images.at[r], images.at[r], squares.at[r]);
    });
    return squares;
  }

  /// `RowRules`, in lanes.
  template <class Pass>
  MANYBAYES_TEAMWORK void judge(const Fitting& fit, Pass& pass) const {
    const Value zero = splat(0);
    const Value one = splat(1);
    const Outcome outcome = fit.own.likelihood.outcome;
    const Value limit = splat(limits_of(fit.own.records.state).largest_square);
    Intaking sums{};
    each_row([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
      const Value y = side(Side::y, i);
      const Value count = side(Side::count, i);
      const Value weight = fit.weights.given() ? side(Side::weight, i) : one;
      const Value multiple = count * weight;
      const auto fits = [&](Value value) MANYBAYES_TEAMWORK_LAMBDA { return multiple * value * value <= limit; };
      const Flag sound = both(both(both(count >= zero, weight >= zero), weight < splat(infinity)),
                              either(count <= splat(most_count), both(weight >= one, count < splat(infinity))));
      const Flag positive = both(sound, both(count > zero, weight > zero));
      Flag taken = both(positive, both(fits(y), fits(side(Side::offset, i))));
      if (outcome == Outcome::share) taken = both(taken, both(y >= zero, y <= one));
      if (outcome == Outcome::count) taken = both(taken, both(within(y, 0, largest_count) == y, Floor(y) == y));
      up_to<most>(features_, [&](int j) MANYBAYES_TEAMWORK_LAMBDA { taken = both(taken, fits(x(i, j))); });
      if (any(negate(taken))) leave_out(i, taken, either(positive, negate(sound)), positive, fit, sums);

      const Value kept = side(Side::count, i);
      sums.rows = sums.rows + kept;
      sums.without_intercept = select(both(taken, negate(x(i, 0) == one)), one, sums.without_intercept);
      Value exposure = outcome == Outcome::share ? side(Side::offset, i) : select(taken, weight, zero);
      if (outcome == Outcome::count && fit.offsets.given())
        exposure = exposure * Exp(within(side(Side::offset, i), -600, 600));
      sums.exposure = MulAdd(kept, exposure, sums.exposure);
    });
    team_.add(pass.rows, sums.rows);
    team_.add(pass.exposure, sums.exposure);
    team_.add(pass.skipped, sums.skipped);
    team_.raise(pass.bad, sums.bad);
    team_.raise(pass.without_intercept, sums.without_intercept);
  }

  MANYBAYES_TEAMWORK void leave_out(Index i, Flag taken, Flag meant, Flag positive, const Fitting& fit,
                                    Intaking& sums) const {
    const auto clear = [&](Value& value, double blank = 0) MANYBAYES_TEAMWORK_LAMBDA {
      const Flag is_nan = negate(value >= splat(-infinity));
      value = select(taken, value, splat(blank));
      return is_nan;
    };
    Flag missing = either(clear(side(Side::y, i)), clear(side(Side::offset, i)));
    MANYBAYES_NOT_UNROLLED
    for (int j = 0; j < features_; ++j) missing = either(missing, clear(x(i, j)));
    missing = either(both(missing, positive), clear(side(Side::count, i)));
    if (fit.weights.given()) missing = either(missing, clear(side(Side::weight, i), 1));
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
    own.each_row([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
      const Datum datum{own.side(Side::first, i), own.side(Side::second, i)};
      const Value t = own.side(Side::room, i);
      const Value v = wide ? MulAdd(share, own.side(Side::widening, i), own.side(Side::variance, i)) : splat(0);
      const Value at = any_guess ? select(guesses, Likelihood::guess(datum, t), t) : t;
      const Terms terms = Likelihood::terms(datum, at, v);
      value = value + terms.value;
      own.side(Side::slope, i) = MulAdd(terms.curvature, t - at, terms.slope);
      own.side(Side::curvature, i) = terms.curvature;
      own.side(Side::room, i) = MulAdd(t, t, v + splat(9));
      if (!wide) return;
      own.side(Side::third, i) = terms.third;
      own.side(Side::fourth, i) = terms.fourth;
    });
    return value;
  }

  /// Aims the block at `first` at these variances.
  template <class Pass>
  MANYBAYES_TEAMWORK void widen(Index first, const Block& goals, const Pass& pass, Value& bend, Value& widest) const {
    const Flag accepted = in_lanes(pass.accepted) > splat(0);
    for (int r = 0; r < block; ++r) {
      const Index i = first + r;
      const Value third = side(Side::third, i);
      const Value fourth = side(Side::fourth, i);
      Value variance = side(Side::variance, i);
      Value widening = side(Side::widening, i);
      variance = select(accepted, MulAdd(in_lanes(pass.share), widening, variance), variance);
      widening = select(both(accepted, goals.at[r] < splat(infinity)), goals.at[r] - variance, widening);
      const Value halved = splat(0.5) * widening;
      side(Side::variance, i) = variance;
      side(Side::widening, i) = widening;
      side(Side::slope, i) = third * halved;
      bend = bend - fourth * halved * halved;
      widest = at_least(goals.at[r], widest);
    }
  }

  template <class Number>
  MANYBAYES_TEAMWORK void add_slopes(Number* vector) const {
    if (shares_rows() || rows_ > 4 * features_) {
      MANYBAYES_NOT_UNROLLED
      for (int j = 0; j < features_; j += tile) {
        Values<tile> sums;
        up_to<tile>(tile, [&](int a) MANYBAYES_TEAMWORK_LAMBDA { sums.at[a] = splat(0); });
        each_row([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
          up_to<tile>(tile, [&](int a) MANYBAYES_TEAMWORK_LAMBDA {
            sums.at[a] = MulAdd(side(Side::slope, i), x(i, column(j + a)), sums.at[a]);
          });
        });
        team_.share_out(sums, [&](int a, Value sum) MANYBAYES_TEAMWORK_LAMBDA {
          if (j + a < features_) add_to(vector[j + a], sum);
        });
      }
    } else if constexpr (Team::size > 1 && !small) {
      MANYBAYES_NOT_UNROLLED
      for (int j = Team::rank(); j < features_; j += Team::size) {
        Value sum = splat(0);
        for (int i = 0; i < rows_; ++i) sum = MulAdd(side(Side::slope, i), x(i, j), sum);
        vector[j] = vector[j] + sum;
      }
    }
  }

  /// In a tile, the columns beyond the last repeat it, and their sums are dropped.
  [[nodiscard]] MANYBAYES_TEAMWORK int column(int place) const { return place < features_ ? place : features_ - 1; }

  template <class Number>
  MANYBAYES_TEAMWORK void add_to(Number& sum, Value part) const {
    if constexpr (Team::size == 1) {
      team_.add(sum, part);
    } else {
      sum = sum + part;
    }
  }

  /// A tile on the diagonal has the vector as a last column. Its upper half is folded into a rectangle, in which line a
  /// has all of row a, and then the end of the row that is as far from the last.
  template <bool Diagonal>
  struct Tile {
    static constexpr int line = Diagonal ? tile + 3 : tile;
    static constexpr int sums = Diagonal ? tile * line / 2 : tile * line;

    MANYBAYES_TEAMWORK explicit Tile(int place) : row(place / line), column(place % line) {
      if (!Diagonal) return;
      const bool folded = column > tile - row;
      column = folded ? column - 2 : column + row;
      row = folded ? tile - 1 - row : row;
    }

    int row;
    int column;
  };

  template <bool Diagonal, class Matrix, class Number>
  MANYBAYES_TEAMWORK void add_tile(int j, int k, const Matrix& matrix, Number* vector) const {
    constexpr int count = Tile<Diagonal>::sums;
    Values<count> sums;
    up_to<count>(count, [&](int place) MANYBAYES_TEAMWORK_LAMBDA { sums.at[place] = splat(0); });
    each_row([&](Index i) MANYBAYES_TEAMWORK_LAMBDA {
      up_to<count>(count, [&](int place) MANYBAYES_TEAMWORK_LAMBDA {
        const Tile<Diagonal> entry(place);
        const Value right =
            entry.column == tile ? side(Side::slope, i) : side(Side::curvature, i) * x(i, column(k + entry.column));
        sums.at[place] = MulAdd(x(i, column(j + entry.row)), right, sums.at[place]);
      });
    });
    team_.share_out(sums, [&](int place, Value sum) MANYBAYES_TEAMWORK_LAMBDA {
      const Tile<Diagonal> entry(place);
      const bool in_vector = entry.column == tile;
      if ((in_vector ? j + entry.row : k + entry.column) >= features_) return;
      add_to(in_vector ? vector[j + entry.row] : matrix(j + entry.row, k + entry.column),
             in_vector ? sum : splat(0) - sum);
    });
  }

  Team& team_;
  int features_;
  Index rows_;
  std::int64_t pitch_;
  Value* x_;
  Value* sides_;
  /// The rows of a team's first block that are not its own.
  int skipped_ = 0;
};
