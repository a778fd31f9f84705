// A model's posterior under a population, as `Shrinking` defines it. lane_algebra.hpp says how to include this.
//
// With Y'Y = I + k A'A, the scale over tau is Y^-1 N N' Y^-T, where N N' = k I + F F' and F is Y^-T times the errors of
// the prior mean, over sqrt(tau). Both Y and N are upper triangles, so N^-1 Y is the posterior's.

template <class Team>
class GroupPosterior {
  using Fit = GroupFit<Team>;

 public:
  /// Uses up a prepared fit. `inverse` is that of the population's columns.
  MANYBAYES_TEAMWORK GroupPosterior(Fit& fit, Value near, const double* inverse, Element state)
      : fit_(fit), d_(fit.population().features) {
    const GroupNoise at = choose_spread(near);
    const Value own_rows = near * at_least(fit.rows() - at.edf, splat(0));
    const Value others = at_least(fit.term(PoolTerm::spare_rows) - own_rows, splat(0.1));
    const Value doubt = MulAdd(splat(0.5), fit.term(PoolTerm::inverse_shape), splat(1) / others);
    dof_ = at.gained + at.gained + splat(1) / (doubt + splat(1 / Shrinking::most_dof));
    const double unit = inverse[triangle_size(d_ + 1) - 1];
    const Value root = Sqrt(at.noise * dof_);
    residual_ = root * splat(unit);
    evidence_ = evidence_ - fit.rows() * splat(std::log(unit) + std::log(2 * std::numbers::pi) / 2);

    const Line<Value> e = fit.column(&fit.e(0));
    faults_ = select(dot(e, e, fit.height()) > splat(Shrinking::most_squares) * at.noise, splat(1), splat(0));
    const Value balance = near * fit.term(PoolTerm::balance) * Sqrt(at.noise);
    absorb_rows(Sqrt(at.k), balance);
    solve_errors(splat(1) / Sqrt(at.noise), Sqrt(MulAdd(balance, balance, fit.trend_variance())));
    widen(Sqrt(at.k));
    restore_units(inverse);
    check_columns(state);
  }

  /// Replaces a model, which holds its summary's tally.
  MANYBAYES_TEAMWORK void store(int lane, const Records& records, std::int64_t model, const PriorTerms* priors) {
    Tally tally = records.tally(model);
    const PriorTerms& prior = priors[tally.prior];
    const double r = cell(residual_, lane);
    tally.extra_dof = cell(dof_, lane) - (2 * prior.shape + tally.rows);
    tally.log_weights += 2 * cell(evidence_, lane);
    const Tally unweighted{.rows = tally.rows, .extra_dof = tally.extra_dof};
    tally.log_weights -= 2 * log_evidence(unweighted, prior, r, cell(log_determinant_, lane));
    Team::sync();
    if (cell(faults_, lane) != 0 || !std::isfinite(tally.log_weights)) return;
    if (Team::rank() == 0) records.tally(model) = tally;
    for (int i = 0; i <= d_; ++i) {
      for (int j = i + Team::rank(); j <= d_; j += Team::size) {
        const double entry = i < d_ ? cell(fit_.work(i)[j], lane) : r;
        if (records.state == Element::float64) {
          records.triangle<double>(model)[packed_index(d_ + 1, i, j)] = entry;
        } else {
          records.triangle<float>(model)[packed_index(d_ + 1, i, j)] = static_cast<float>(entry);
        }
      }
    }
  }

 private:
  /// A loop, so that a kernel holds one copy of the search. A far model takes all three turns: under the population,
  /// under the wide prior, and under the better of them.
  MANYBAYES_TEAMWORK GroupNoise choose_spread(Value near) {
    constexpr double wide_handicap = 7;
    const auto far = near == splat(0);
    Value wide = splat(0);
    Value usual_evidence = splat(0);
    Value usual_log_noise = splat(0);
    MANYBAYES_NOT_UNROLLED
    for (int turn = 0;; ++turn) {
      const auto alone = wide > splat(0);
      GroupNoise at = fit_.solve(select(alone, splat(0), fit_.term(PoolTerm::power)), select(alone, wide, splat(1)));
      evidence_ = fit_.evidence(at);
      if (!any(far)) return at;
      if (turn == 2) {
        // Without a spare row, an exact fit says nothing of the noise.
        const Value unknown = at_least(splat(1) - at.gained - at.gained, splat(0));
        const Value raise = unknown * at_least(usual_log_noise - at.log_noise, splat(0));
        at.noise = select(alone, Exp(at.log_noise + raise), at.noise);
        return at;
      }
      if (turn == 0) {
        usual_evidence = evidence_;
        usual_log_noise = at.log_noise;
        wide = select(far, far_spread(), splat(0));
      } else {
        wide = select(evidence_ > usual_evidence + splat(wide_handicap), wide, splat(0));
      }
    }
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Value far_spread() const {
    Value size = splat(0);
    for (int i = 0; i < fit_.height(); ++i) size = size + dot(Line{fit_.a(i)}, Line{fit_.a(i)}, d_);
    const Line<Value> e = fit_.column(&fit_.e(0));
    return MulAdd(splat(FarSpread::reach * d_), dot(e, e, fit_.height()) * inverse_or_zero(size),
                  splat(FarSpread::least));
  }

  /// Leaves Y in the scratch, with Y times the mean as one more column. Each row of the identity in turn stands above A
  /// and the miss, and takes in a column of A.
  MANYBAYES_TEAMWORK void absorb_rows(Value root_k, Value balance) const {
    Team::sync();
    for (int i = 0; i < fit_.height(); ++i) {
      for (int j = Team::rank(); j < d_; j += Team::size) fit_.a(i)[j] = fit_.a(i)[j] * root_k;
      if (Team::rank() == 0) fit_.u(i) = (fit_.e(i) - fit_.u(i) * balance) * root_k;
    }
    Value* const head = fit_.a(-1);
    for (int i = 0; i < d_; ++i) {
      Team::sync();
      for (int j = i + Team::rank(); j <= d_; j += Team::size) head[j] = splat(j == i ? 1 : 0);
      Team::sync();
      const Value pivot = reflect<Team>(fit_.column(head + i), fit_.height() + 1, 1, d_ - i);
      for (int j = i + Team::rank(); j <= d_; j += Team::size) y(i)[j] = sign_of(pivot) * (j == i ? pivot : head[j]);
    }
    Team::sync();
    const Value level = fit_.trend() + balance;
    for (int i = Team::rank(); i < d_; i += Team::size) {
      y(i)[d_] = MulAdd(level, dot(Line{y(i) + i}, Line{fit_.population().intercept() + i}, d_ - i), y(i)[d_]);
    }
  }

  /// Leaves F in the work matrix, from its column 1 on.
  MANYBAYES_TEAMWORK void solve_errors(Value scale, Value level_error) const {
    const PopulationIn& population = fit_.population();
    for (int i = 0; i < d_; ++i) {
      const Value inverse = splat(1) / y(i)[i];
      const Value intercept = splat(population.intercept()[i]);
      Value* const row = fit_.work(i) + 1;
      for_each_dot<Team>(
          fit_.work_column(1), 1, d_ + 1, fit_.column(y(0) + i), i, [&](int c, Value known) MANYBAYES_TEAMWORK_LAMBDA {
            const Value error =
                c < d_ ? MulAdd(intercept, fit_.stored(Fit::mean_errors)[c], splat(population.mean_error()[i * d_ + c]))
                       : intercept * level_error;
            row[c] = (error * scale - known) * inverse;
          });
    }
  }

  /// A reflection clears row i of F, which leaves column i of N in column 0. That is at once used for a step of back
  /// substitution in Y, so N is never stored.
  MANYBAYES_TEAMWORK void widen(Value root_k) const {
    for (int i = d_ - 1; i >= 0; --i) {
      Team::sync();
      for (int above = Team::rank(); above <= i; above += Team::size)
        *fit_.work(above) = above == i ? root_k : splat(0);
      Team::sync();
      const Value pivot = reflect<Team>({fit_.work(i)}, d_ + 2, -(d_ + 2), i);
      for (int j = i + Team::rank(); j <= d_; j += Team::size) {
        const Value solved = y(i)[j] / pivot;
        for (int above = 0; above < i; ++above) y(above)[j] = y(above)[j] - *fit_.work(above) * solved;
        y(i)[j] = sign_of(pivot) * solved;
      }
    }
    Team::sync();
  }

  /// Leaves all but the last row of the model's triangle in the work matrix.
  MANYBAYES_TEAMWORK void restore_units(const double* inverse) const {
    for (int i = 0; i < d_; ++i) {
      for (int j = i + Team::rank(); j <= d_; j += Team::size) {
        Value sum = splat(0);
        for (int k = i; k <= j; ++k) sum = MulAdd(y(i)[k], splat(inverse[packed_index(d_ + 1, k, j)]), sum);
        fit_.work(i)[j] = sum;
      }
    }
    Team::sync();
  }

  MANYBAYES_TEAMWORK void check_columns(Element state) {
    Value faults = splat(0);
    Value logs = splat(0);
    for (int j = Team::rank(); j <= d_; j += Team::size) {
      const Value above = dot(fit_.work_column(j), fit_.work_column(j), j);
      Value pivot = residual_;
      if (j < d_) {
        const Value idle =
            at_least(splat(idle_pivot(0, 1, state)) * Sqrt(above), splat(fit_.population().idle_pivots()[j]));
        pivot = fit_.work(j)[j] = select(fit_.stored(Fit::unseen)[j] == splat(0), fit_.work(j)[j], idle);
        logs = logs + Log(pivot);
      }
      const Value fits = select(MulAdd(pivot, pivot, above) <= splat(limits_of(state).largest_square), pivot, splat(0));
      faults = faults + select(fits >= splat(smallest_normal(state)), splat(0), splat(1));
    }
    faults_ = faults_ + fit_.team().sum(faults);
    log_determinant_ = fit_.team().sum(logs);
    Team::sync();
  }

  /// Its last entry lies in the first column of A, which is used up by then.
  [[nodiscard]] MANYBAYES_TEAMWORK Value* y(int i) const { return fit_.scratch(i); }

  Fit& fit_;
  int d_;
  Value dof_ = splat(0);
  Value residual_ = splat(0);
  /// In the caller's units, but without the weights' part.
  Value evidence_ = splat(0);
  Value log_determinant_ = splat(0);
  Value faults_ = splat(0);
};
