// A model's terms in a pooling pass. kernels/interface/pooling.hpp defines them, and lane_algebra.hpp says how to
// include this.

/// Adds a prepared model to `sums`, which are laid out as a `PoolAnswer`. It uses up the fit.
template <class Team>
class GroupSums {
  using Fit = GroupFit<Team>;

 public:
  MANYBAYES_TEAMWORK GroupSums(Fit& fit, Value* sums) : fit_(fit), sums_(sums), d_(fit.population().features) {}

  /// `present` is 0 for a lane with no model, and else 1.
  MANYBAYES_TEAMWORK void add(Value present, Value log_weights) {
    present_ = present;
    const GroupNoise at = fit_.solve(fit_.term(PoolTerm::power), fit_.term(PoolTerm::spread));
    add(PoolSum::log_weights, log_weights);
    add_evidence(at);
    if (fit_.population()[PoolTerm::row_spread] > 0) add_totals(at);
    whiten();
    add_vectors(at);
    add_scores(at);
  }

 private:
  MANYBAYES_TEAMWORK void add(PoolSum sum, Value term) const {
    if (Team::rank() == 0) sums_[static_cast<int>(sum)] = MulAdd(present_, term, sums_[static_cast<int>(sum)]);
  }

  MANYBAYES_TEAMWORK static void add(Value& sum, Value multiple, Value term) { sum = MulAdd(multiple, term, sum); }
  template <class Part>
  [[nodiscard]] MANYBAYES_TEAMWORK Value* start(Part part) const {
    return sums_ + PoolAnswer::start(part, d_);
  }

  MANYBAYES_TEAMWORK void add_evidence(const GroupNoise& at) const {
    const Value half = splat(0.5);
    const Value inverse_shape = fit_.term(PoolTerm::inverse_shape);
    const Value by_log_k = half * ((at.squares - at.rss) / at.noise - at.f);
    add(PoolSum::models, splat(1));
    add(PoolSum::rows, fit_.rows());
    add(PoolSum::evidence, fit_.evidence(at));
    add(PoolSum::by_log_noise, half * (at.squares / at.noise - fit_.rows()) - by_log_k);
    if (!fit_.common()) {
      add(PoolSum::by_shape, Fit::noise_fit(at) + (GammaSeries(splat(1) / inverse_shape).gap() - at.gap));
    }
    add(PoolSum::by_power, by_log_k * at.log_noise - half * at.h * at.edf);
    add(PoolSum::noise_information, at.gained / MulAdd(at.gained, inverse_shape, splat(1)));
    add(PoolSum::log_noise, at.log_noise);
    add(PoolSum::log_noise_squared, at.log_noise * at.log_noise);
    add(PoolSum::spare_rows, at_least(fit_.rows() - at.edf, splat(0)));
    add(PoolSum::noise, at.noise);
    add(PoolSum::spread, at.k * at.noise);
  }

  MANYBAYES_TEAMWORK void add_totals(const GroupNoise& at) const {
    const Value inverse_shape = fit_.term(PoolTerm::inverse_shape);
    const Value spread = at.k * at.noise * fit_.term(PoolTerm::row_spread);
    const Value signal = spread + fit_.term(PoolTerm::row_doubt);
    const Value total = signal + at.noise;
    const Value follows = MulAdd(fit_.term(PoolTerm::power), spread, at.noise) / total;
    const Value log_total = Log(total);
    const Value inverse = inverse_shape / MulAdd(at.gained, inverse_shape, splat(1));
    add(PoolSum::log_total, MulAdd(follows, at.gap, log_total));
    add(PoolSum::plain_log_total, log_total);
    add(PoolSum::log_total_squared, log_total * log_total);
    add(PoolSum::log_total_doubt, follows * follows * inverse * MulAdd(splat(0.5), inverse, splat(1)));
    add(PoolSum::signal_share, signal / total);
  }

  /// Multiplies all the columns by C^-1, where C = L D^(1/2). The roots take the inverse pivots' place.
  MANYBAYES_TEAMWORK void whiten() const {
    Value* const roots = fit_.stored(Fit::inverse_pivots);
    Team::sync();
    for (int i = Team::rank(); i < fit_.height(); i += Team::size) roots[i] = Sqrt(roots[i]);
    Team::sync();
    for (int c = Team::rank(); c < d_ + 1 + fit_.squared_columns(); c += Team::size) {
      whiten(fit_.column(fit_.a(0) + c), splat(1));
    }
    Team::sync();
  }

  MANYBAYES_TEAMWORK void whiten(Line<Value> column, Value multiple) const {
    fit_.sweep_down(column, column);
    for (int i = 0; i < fit_.height(); ++i) {
      column.first[i * column.stride] = column[i] * (multiple * fit_.stored(Fit::inverse_pivots)[i]);
    }
  }

  /// And the matrices that need no more than they do.
  MANYBAYES_TEAMWORK void add_vectors(const GroupNoise& at) const {
    const int height = fit_.height();
    const Line<Value> u = fit_.column(&fit_.u(0));
    const Line<Value> e = fit_.column(&fit_.e(0));
    const Value miss = dot(u, e, height);
    const Value certainty = dot(u, u, height);
    const Value precision = splat(1) / at.noise;
    const Value sd = present_ * Sqrt(at.noise);
    add(PoolSum::miss, miss);
    add(PoolSum::chance, at.noise * certainty);
    add(PoolSum::lift, sd * certainty);

    const PopulationIn& population = fit_.population();
    const Value mass = select(fit_.weight() > splat(0), fit_.weight(), fit_.rows());
    const Value weight = population[PoolTerm::each_once] == 0 ? precision : inverse_or_zero(mass);
    const Value* const x = fit_.stored(Fit::means);
    for (int j = 0; j < d_; ++j) {
      const Line<Value> own = fit_.column(fit_.a(0) + j);
      const Value link = dot(own, u, height);
      if (Team::rank() == j % Team::size) {
        const Value score = dot(own, e, height);
        add(start(PoolVector::by_mean)[j], precision, score);
        add(start(PoolVector::by_trend)[j], precision * miss, x[j]);
        add(start(PoolVector::shift)[j], at.k, score);
        add(start(PoolVector::response)[j], sd, splat(population.intercept()[j]) - at.k * link);
      }
      Value* const joint = start(PoolMatrix::joint_precision) + j * d_;
      for (int k = Team::rank(); k < d_; k += Team::size) add(joint[k], weight * link, x[k]);
      const int place = packed_index(d_, j, j);
      const Value trend = weight * certainty * x[j];
      for_each_dot<Team>(own, 1, d_ - j, own, height, [&](int c, Value product) MANYBAYES_TEAMWORK_LAMBDA {
        add(start(PoolMatrix::information)[place + c], at.k, product);
        add(start(PoolMatrix::precision)[place + c], weight, product);
        add(start(PoolMatrix::trend_precision)[place + c], trend, x[j + c]);
      });
    }
  }

  /// With G the whitened A and S the whitened E, the scores are k G'J, for J = (S / tau + (1 - gamma) h C^-1 C^-T) G.
  MANYBAYES_TEAMWORK void add_scores(const GroupNoise& at) const {
    const int height = fit_.height();
    const Value precision = splat(1) / at.noise;
    for (int i = 0; i < height; ++i) {
      for_each_dot<Team>(Line{&fit_.e(0)}, fit_.pitch(), i + 1, Line{&fit_.e(i)}, fit_.squared_columns(),
                         [&](int above, Value sum) MANYBAYES_TEAMWORK_LAMBDA {
                           fit_.scratch(i)[above] = fit_.scratch(above)[i] = sum * precision;
                         });
    }
    const Value multiple = (splat(1) - fit_.term(PoolTerm::power)) * at.h;
    for (int j = Team::rank(); j < d_; j += Team::size) {
      fit_.sweep_up(fit_.column(fit_.a(0) + j), fit_.work_column(j), fit_.stored(Fit::inverse_pivots));
      whiten(fit_.work_column(j), multiple);
    }
    Team::sync();
    for (int i = 0; i < height; ++i) {
      Value* const row = fit_.work(i);
      for_each_dot<Team>(fit_.column(fit_.a(0)), 1, d_, Line{fit_.scratch(i)}, height,
                         [&](int j, Value sum) MANYBAYES_TEAMWORK_LAMBDA { row[j] = row[j] + sum; });
    }
    Team::sync();
    for (int j = 0; j < d_; ++j) {
      Value* const scores = start(PoolMatrix::scores) + packed_index(d_, j, j);
      for_each_dot<Team>(fit_.work_column(j), 1, d_ - j, fit_.column(fit_.a(0) + j), height,
                         [&](int c, Value sum) MANYBAYES_TEAMWORK_LAMBDA { add(scores[c], at.k, sum); });
    }
    Team::sync();
  }

  Fit& fit_;
  Value* sums_;
  int d_;
  Value present_ = splat(0);
};
