// The damped steps that take a model to the maximum of its bound, and into its record.
//
// They start with each row at its own guess, go on by Newton's method toward the mode, and once near it become *wide*:
// the covariance C then steps toward the inverse of the curvature H, by a share that is solved for with the mean's
// step. Each lane, or each team of a warp, goes its own way. One that has ended repeats its last point, so its
// neighbours cannot change its bits.

/// `Given` has the passes of a `Sheet`, for the model's new rows.
template <class Team, class Given>
class Ascent {
 public:
  MANYBAYES_TEAMWORK Ascent(Team& team, const Fitting& fit, const Fitted* models, const Given& given, Value* memory)
      : fit_(fit), models_(models), given_(given), frame_(team, fit, models, memory) {}

  /// Fits the models, and stores the first `count` of them.
  MANYBAYES_TEAMWORK void run(int count) {
    const Intaking intake = begin();
    MANYBAYES_NOT_UNROLLED
    for (int steps = 0; any_model(running()); ++steps) advance(steps >= fit_.how.max_steps);
    end(intake, count);
  }

 private:
  /// A bound that gains less is at its top, to within 1e-4 standard errors.
  static constexpr double least_gain = 1e-8;
  /// So is a mode whose step moves no predictor by more than this share of its room.
  static constexpr double least_reach = 3e-8;
  /// A step that reaches less is too short to overshoot, and if the next is no shorter, it is made of rounding.
  static constexpr double safe_reach = 1e-5;
  /// A wide trial that promised less and yet fell has met the error of the quadrature.
  static constexpr double least_seen_gain = 1e-6;
  /// If a pivot of the curvature keeps less of its square, the frame moves to the columns in which that is the
  /// identity.
  static constexpr double least_kept = 1e-4;

  [[nodiscard]] MANYBAYES_TEAMWORK const Algebra<Team>& algebra() const { return frame_.algebra; }
  [[nodiscard]] MANYBAYES_TEAMWORK Square curvature() const { return frame_.spare_square(0); }
  [[nodiscard]] MANYBAYES_TEAMWORK Square root() const { return frame_.spare_square(1); }
  [[nodiscard]] MANYBAYES_TEAMWORK Square inverse_root() const { return frame_.spare_square(2); }
  [[nodiscard]] MANYBAYES_TEAMWORK Square covariance() const { return frame_.spare_square(3); }
  [[nodiscard]] MANYBAYES_TEAMWORK Square widening() const { return frame_.spare_square(4); }
  [[nodiscard]] MANYBAYES_TEAMWORK Square work() const { return frame_.spare_square(5); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* base() const { return frame_.spare_vector(0); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* move() const { return frame_.spare_vector(1); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* point() const { return frame_.spare_vector(2); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* gradient() const { return frame_.spare_vector(3); }
  /// Newton's step, and the same in the columns in which the curvature is the identity. The skew is put into those too.
  [[nodiscard]] MANYBAYES_TEAMWORK Value* step() const { return frame_.spare_vector(4); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* half_step() const { return frame_.spare_vector(5); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* skew() const { return frame_.spare_vector(6); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* work_vector() const { return frame_.spare_vector(7); }

  MANYBAYES_TEAMWORK static bool any_model(Flag flag) { return Algebra<Team>::any_model(flag); }
  MANYBAYES_TEAMWORK static Value number_of(Flag flag) { return select(flag, splat(1), splat(0)); }
  MANYBAYES_TEAMWORK static Flag is_set(Value number) { return number > splat(0); }
  MANYBAYES_TEAMWORK static Value code_of(Ending ending) { return splat(static_cast<int>(ending)); }
  [[nodiscard]] MANYBAYES_TEAMWORK bool is_number() const { return fit_.own.likelihood.outcome == Outcome::number; }
  [[nodiscard]] MANYBAYES_TEAMWORK Flag running() const { return ending_ == code_of(Ending::running); }
  MANYBAYES_TEAMWORK void stop(Flag lanes_to_stop, Ending ending) {
    ending_ = select(both(lanes_to_stop, running()), code_of(ending), ending_);
  }

  /// Calls `pass(rows, is_given)` for the new rows and the revived ones.
  template <class Pass>
  MANYBAYES_TEAMWORK void over_rows(Pass pass) const {
    if constexpr (std::is_same_v<Given, Sheet<Team>>) {  // A loop, so that a kernel holds one copy of the pass.
      MANYBAYES_NOT_UNROLLED
      for (int i = 0; i < (frame_.revived().rows() > 0 ? 2 : 1); ++i) pass(i == 0 ? given_ : frame_.revived(), i == 0);
    } else {
      pass(given_, true);
      pass(frame_.revived(), false);
    }
  }

  MANYBAYES_TEAMWORK_APART Intaking begin() {
    log_prior_ = frame_.begin();
    algebra().each([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      inverse_root()(j, j) = splat(1) / frame_.basis()(j, j);
      base()[j] = move()[j] = splat(0);
    });
    algebra().invert(frame_.basis(), inverse_root());
    Intaking intake{inverse_root(), frame_.origin()};
    given_.take_in(fit_, intake);
    if (fit_.how.rules.all_or_nothing) stop(is_set(intake.bad), Ending::invalid);
    stop(negate(is_set(intake.rows + frame_.source_site)), Ending::nothing_new);

    least_decrement_ = splat(1e-13) * within(intake.rows + frame_.sites, 0, 1);

    // A frame that is one site's own posterior, or a start, is as good a first point as any.
    Value warm = number_of(both(negate(is_set(intake.rows)), frame_.sites == splat(1)));
    for (int lane = 0; fit_.starts.given() && lane < lanes; ++lane) {
      cell(warm, lane) = fit_.starts.has_site(models_[lane].model) ? 1 : 0;
    }
    guessing_ = number_of(both(is_set(intake.rows), negate(is_set(warm))));
    wide_ = fit_.how.laplace ? splat(0) : warm;
    if (any(is_set(wide_)))
      over_rows([&](const auto& rows, bool) MANYBAYES_TEAMWORK_LAMBDA { rows.set_variances(wide_); });
    algebra().each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
      covariance()(i, j) = i == j ? wide_ : splat(0);
      widening()(i, j) = splat(0);
    });
    radius_ = with_likelihood(fit_.own.likelihood.family, [](auto family) MANYBAYES_TEAMWORK_LAMBDA {
      return splat(decltype(family)::first_radius);
    });
    return intake;
  }

  struct Height {
    Value value;
    /// Of its terms, which sets its rounding. It is not finite if the curvature is not.
    Value size;
  };

  /// Finds the gradient and the curvature at the trial point. The bound lacks the terms that stay as they are.
  MANYBAYES_TEAMWORK_APART Height survey(bool wide) const {
    algebra().each([&](int j) MANYBAYES_TEAMWORK_LAMBDA { point()[j] = MulAdd(length_, move()[j], base()[j]); });
    const Value frozen = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      gradient()[j] = frame_.slope()[j] - algebra().symmetric_times(frame_.precision(), point(), j);
      return splat(0.5) * point()[j] * (frame_.slope()[j] + gradient()[j]);
    });
    algebra().each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA { curvature()(i, j) = frame_.precision()(i, j); });
    Surveying pass{point(), length_ * share_, splat(0), wide, curvature(), gradient()};
    over_rows([&](const auto& rows, bool is_given) MANYBAYES_TEAMWORK_LAMBDA {
      pass.guessing = is_given ? guessing_ : splat(0);
      rows.survey(fit_.own.likelihood.family, pass);
    });
    const Value trace = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA { return curvature()(j, j); });
    return {frozen + pass.value, MulAdd(splat(0), trace, magnitude(frozen) + magnitude(pass.value))};
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Value trial_covariance(int i, int j) const {
    return MulAdd(length_ * share_, widening()(i, j), covariance()(i, j));
  }

  /// The covariance's own part of the bound, at the trial. It leaves the inverse of that covariance in `work`.
  MANYBAYES_TEAMWORK_APART Value weigh_covariance() const {
    const Value trace = algebra().sum_of_entries([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
      work()(i, j) = trial_covariance(i, j);
      return work()(i, j) * frame_.precision()(i, j);
    });
    algebra().factor(work(), root(), inverse_root());
    algebra().invert(root(), inverse_root());
    algebra().each_entry([&](int i, int j)
                             MANYBAYES_TEAMWORK_LAMBDA { work()(i, j) = algebra().outer(inverse_root(), i, j); });
    return select(is_set(wide_), MulAdd(splat(0.5), splat(algebra().size) - trace, algebra().log_determinant(root())),
                  splat(0));
  }

  /// Takes or gives up the trial point, and plans the next.
  MANYBAYES_TEAMWORK void advance(bool is_last) {
    const Flag was_wide = is_set(wide_);
    const bool skews = fit_.skews != nullptr;
    const bool any_was_wide = any_model(was_wide);
    Height height = survey(any_was_wide || skews);
    if (any_was_wide) height.value = height.value + weigh_covariance();
    const Flag in_place = length_ == splat(0);
    const Flag finite = height.size < splat(infinity);
    const Flag safe = both(negate(was_wide), length_ * reach_ < splat(safe_reach));
    const Flag holds_up = height.value >= value_ - MulAdd(splat(1e-13), height.size, splat(1e-9) * wide_);
    const Flag accepted = either(in_place, both(finite, either(safe, holds_up)));
    stop(both(in_place, negate(finite)), Ending::invalid);
    value_ = select(accepted, height.value, value_);

    const Value kept = algebra().factor(curvature(), root(), inverse_root());
    algebra().invert(root(), inverse_root());
    Value onward = splat(0);
    const Value decrement = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      base()[j] = select(accepted, point()[j], base()[j]);
      half_step()[j] = algebra().transposed_times(inverse_root(), gradient(), j);
      skew()[j] = splat(0);
      onward = MulAdd(gradient()[j], move()[j], onward);
      return half_step()[j] * half_step()[j];
    });
    algebra().each([&](int j)
                       MANYBAYES_TEAMWORK_LAMBDA { step()[j] = algebra().times(inverse_root(), half_step(), j); });

    // With a flat direction, only a mode shows that there is a posterior at all.
    const Flag improper = is_set(frame_.improper);
    const Flag conditioned = kept > splat(least_kept);
    const Flag near = either(both(negate(improper), decrement < splat(1 + 0.25 * algebra().size)),
                             both(negate(in_place), reach_ < splat(1e-3)));
    const Flag planning = both(accepted, both(conditioned, running()));
    const Flag widens =
        both(both(planning, near), negate(is_set(wide_ + guessing_ + splat(fit_.how.laplace || is_last ? 1 : 0))));
    const Plan plan = plan_step(accepted, widens, any_model(either(was_wide, widens)) || skews, decrement);

    const Flag at_mode =
        either(plan.reach < splat(least_reach), both(both(safe, length_ == splat(1)), plan.reach >= reach_));
    // A number's steps can fall far short, so it goes on until they are much smaller, or are rounding.
    const Flag creeps = both(is_set(splat(is_number() ? 1 : 0)), either(plan.gain<gain_, length_> splat(1)));
    const Flag arrived = either(both(was_wide, plan.gain < select(creeps, splat(least_gain / 1000), splat(least_gain))),
                                both(splat(fit_.how.laplace ? 1 : 0) > guessing_, at_mode));
    const Flag strides = both(plan.reach > splat(1e-4), negate(is_set(wide_ + guessing_)));
    const Flag runs_off = both(strides, decrement < least_decrement_);
    stop(both(both(accepted, improper), either(runs_off, negate(is_set(kept)))), Ending::no_mode);
    stop(both(planning, either(arrived, is_set(stalled_))), Ending::converged);
    if (is_last) stop(accepted, Ending::out_of_steps);

    onward = algebra().team.sum(onward);
    const Value secant = select(length_ == splat(1), rise_ / at_least(rise_ - onward, splat(1e-3) * rise_), splat(0));
    choose_length(accepted, widens, plan, both(onward > splat(0), negate(improper)));
    if (is_number()) {  // Its curvature is a stand-in, so a whole step shows how long the next should be.
      const Flag leaps = both(both(accepted, was_wide), secant > splat(4));
      length_ = select(leaps, secant, length_);
      share_ = select(leaps, share_ / length_, share_);
      rise_ = select(accepted, decrement, rise_);
    }
    const Flag rebases = both(both(accepted, running()), negate(conditioned));
    length_ =
        select(both(running(), negate(either(rebases, is_set(stalled_ + splat(is_last ? 1 : 0))))), length_, splat(0));
    guessing_ = select(both(planning, running()), splat(0), guessing_);
    wide_ = select(both(widens, running()), splat(1), wide_);
    if (any_model(rebases)) rebase(rebases);
  }

  struct Plan {
    Value reach;
    /// Twice what the step promises.
    Value gain;
  };

  /// Sets the move and the share, in the lanes that have accepted their trial.
  MANYBAYES_TEAMWORK_APART Plan plan_step(Flag accepted, Flag widens, bool wide, Value decrement) {
    Probing pass{step(), number_of(accepted), length_ * share_, wide, inverse_root(), skew()};
    over_rows([&](const auto& rows, bool) MANYBAYES_TEAMWORK_LAMBDA { rows.probe(pass); });
    const Flag was_wide = is_set(wide_);
    Value gain = splat(0);
    Value share = splat(0);
    if (wide) {
      gain = splat(0.5) * algebra().sum_of_entries([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
        covariance()(i, j) = select(accepted, trial_covariance(i, j), covariance()(i, j));
        const Value change = algebra().outer(inverse_root(), i, j) - covariance()(i, j);
        widening()(i, j) = select(both(accepted, magnitude(change) < splat(infinity)), change, widening()(i, j));
        return any(was_wide) ? (work()(i, j) - curvature()(i, j)) * change : splat(0);
      });
      gain = select(was_wide, at_least(gain, splat(1e-300)), splat(0));
      algebra().template apply<true>(inverse_root(), skew(), work_vector());
      const Value along = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA { return skew()[j] * half_step()[j]; });
      const Value square = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA { return skew()[j] * skew()[j]; });
      share = (gain + along) / at_least(gain + pass.bend - square, splat(0.5) * gain);
      share = select(both(was_wide, share > splat(0)), within(share, 0, 1), splat(0));
    }
    algebra().each([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      const Value both_steps = wide ? MulAdd(share, algebra().times(inverse_root(), skew(), j), step()[j]) : step()[j];
      const Value chosen = select(is_set(share), both_steps, step()[j]);
      move()[j] = select(accepted, select(magnitude(chosen) < splat(infinity), chosen, splat(0)), move()[j]);
    });
    // The first covariance is narrow: a variance grows quickly, but an exponential falls slowly.
    share = select(widens, splat(2) / at_least(pass.widest, splat(2)), share);
    share_ = select(accepted, share, share_);
    widest_ = select(accepted, pass.widest, widest_);
    return {Sqrt(pass.reach), decrement + gain};
  }

  /// The trust radius doubles with each success. Newton's steps down an exponential all have one length, so steps that
  /// keep their length and their direction are doubled too.
  MANYBAYES_TEAMWORK void choose_length(Flag accepted, Flag widens, const Plan& plan, Flag may_hurry) {
    const Value moved = length_ * reach_;
    const Flag hurries = both(both(may_hurry, negate(either(widens, is_set(wide_ + guessing_)))),
                              both(length_ >= splat(1), plan.reach > at_least(splat(0.6) * reach_, splat(1e-3))));
    radius_ = select(accepted, at_least(splat(2) * moved, radius_), moved * splat(1.0 / 3));
    const Value wanted = select(both(hurries, value_seen_ > splat(0)), splat(2) * length_, splat(1));
    const Value allowed =
        select(either(is_set(guessing_), wanted * plan.reach <= radius_), wanted, radius_ / plan.reach);
    stalled_ =
        select(both(both(negate(accepted), length_ <= splat(1)), gain_ < splat(least_seen_gain)), wide_, stalled_);
    length_ = select(accepted, select(allowed > splat(0), allowed, splat(0)), length_ * splat(1.0 / 3));
    reach_ = select(accepted, select(is_set(guessing_), splat(1), plan.reach), reach_);
    gain_ = select(accepted, plan.gain, gain_);
    // A guess has no value to compare the next trial with, and nor has a point without a covariance.
    const Flag afresh = both(both(accepted, running()), either(widens, is_set(guessing_)));
    value_ = select(afresh, splat(-infinity), value_);
    gain_ = select(afresh, splat(infinity), gain_);
    value_seen_ = select(accepted, number_of(negate(afresh)), value_seen_);
  }

  MANYBAYES_TEAMWORK_APART void rebase(Flag rebases) {
    // A row that rounding has cleared stays as it is.
    algebra().each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
      work()(i, j) = select(both(rebases, is_set(root()(i, i))), root()(i, j), splat(i == j ? 1 : 0));
      if (i == j) inverse_root()(j, j) = splat(1) / work()(j, j);
    });
    algebra().invert(work(), inverse_root());
    over_rows([&](const auto& rows, bool) MANYBAYES_TEAMWORK_LAMBDA { rows.rebase(inverse_root()); });
    frame_.rebase(work(), inverse_root(), curvature(), work_vector());
    algebra().from_basis(covariance(), work(), curvature());
    algebra().template apply<false>(work(), base(), work_vector());
    const Value singular = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      const Value pivot = frame_.basis()(j, j) * splat(1 / limits_of(Element::float64).smallest_singular_value);
      return number_of(pivot * pivot < algebra().inner(frame_.basis(), j, j));
    });
    stop(both(rebases, both(is_set(frame_.improper), is_set(singular))), Ending::no_mode);
  }

  /// Sets `root` to that of the precision after the planned step.
  MANYBAYES_TEAMWORK void take_covariance(Flag takes, Flag steps_on) {
    algebra().each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA { curvature()(i, j) = root()(i, j); });
    length_ = number_of(steps_on);
    weigh_covariance();
    algebra().factor(work(), root(), inverse_root());
    algebra().each_entry(
        [&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA { root()(i, j) = select(takes, root()(i, j), curvature()(i, j)); });
  }

  /// A model that has converged takes its planned step unseen.
  MANYBAYES_TEAMWORK_APART void end(Intaking intake, int count) {
    const Flag converged = ending_ == code_of(Ending::converged);
    const Flag moved = either(converged, ending_ == code_of(Ending::out_of_steps));
    Value log_evidence = splat(0);
    if (any_model(moved)) {
      const Flag steps_on = both(converged, negate(is_set(stalled_)));
      const Flag very_wide = both(converged, wide_ * widest_ > splat(widest_for_curvature));
      if (any_model(very_wide)) take_covariance(very_wide, steps_on);
      algebra().each([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
        point()[j] = frame_.origin()[j] + (base()[j] + select(steps_on, move()[j], splat(0)));
      });
      algebra().template apply<false>(root(), point(), work_vector());
      algebra().each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
        work()(i, j) = algebra().product(root(), frame_.basis(), i, j);
      });
      const Value limit = splat(limits_of(fit_.own.records.state).largest_square);
      const Value last_square = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA { return point()[j] * point()[j]; });
      const Value overflows = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
        return number_of(negate(both(algebra().inner(work(), j, j) <= limit, last_square <= limit)));
      });
      ending_ = select(both(moved, is_set(overflows)), code_of(Ending::invalid), ending_);
      const Value log_volume = algebra().sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
        return Log(at_least(select(is_set(wide_), frame_.basis()(j, j), work()(j, j)), splat(1e-300)));
      });
      log_evidence = value_ + select(steps_on, splat(0.5) * gain_, splat(0)) + frame_.constant + intake.constant +
                     (log_prior_ - log_volume);
    }
    for (int lane = 0; lane < lanes; ++lane) {
      const bool bad = cell(intake.bad, lane) > 0;
      const int site = (cell(wide_, lane) > 0 ? 0 : site_at_mode) |
                       (cell(intake.without_intercept, lane) > 0 ? site_lacks_intercept : 0);
      store(lane, lane < count,
            {.ending = static_cast<Ending>(static_cast<int>(cell(ending_, lane))),
             .intake = {.rows = cell(intake.rows, lane),
                        .skipped_rows = static_cast<std::int64_t>(cell(intake.skipped, lane)),
                        .dropped = bad},
             .exposure = cell(intake.exposure, lane),
             .log_evidence = cell(log_evidence, lane),
             .site = static_cast<std::uint8_t>(site)});
    }
  }

  MANYBAYES_TEAMWORK void store(int lane, bool wanted, const FitReport& report) const {
    const Fitted& one = models_[lane];
    const TriangleAt prior = fit_.own.prior_of(one.model);
    Team::sync();  // Everyone has read the tally.
    const bool keeps = algebra().team.any(wanted && Team::rank() == 0 && settle_fit(fit_, one, report));
    const bool writes = keeps || (wanted && fit_.how.restart);
    if (!Team::any_in_step(writes)) return;
    const int features = algebra().size;
    Algebra<Team>{algebra().team, features + 1}.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
      const int place = packed_index(features + 1, i, j);
      const double entry = !keeps          ? real_at(*prior.triangles, prior.index, place)
                           : i == features ? 0
                           : j == features ? cell(point()[i], lane)
                                           : cell(work()(i, j), lane);
      if (writes) put_real(fit_.own.triangles, entry, one.model, place);
    });
    if (keeps && Team::rank() == 0 && fit_.own.likelihood.family == Family::student_t) {
      Tally& tally = fit_.own.records.tally(one.model);
      if (StudentT::has_mostly_outliers(tally, cell(work()(0, 0), lane), real_at(*prior.triangles, prior.index, 0),
                                        fit_.own.likelihood.dispersion)) {
        tally.not_converged = 1;
      }
    }
    if (fit_.skews == nullptr) return;
    algebra().each([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      if (keeps) fit_.skews[one.model * features + j] = cell(skew()[j], lane);
    });
  }

  const Fitting& fit_;
  const Fitted* models_;
  const Given& given_;
  Frame<Team> frame_;
  Value log_prior_ = splat(0);
  /// Below it, a step that is still long shows that there is no mode.
  Value least_decrement_ = splat(0);
  Value ending_ = code_of(Ending::running);
  // Each of these is 1 or 0.
  Value guessing_ = splat(0);
  Value wide_ = splat(0);
  Value stalled_ = splat(0);
  Value value_seen_ = splat(0);
  // The trial is the base point plus `length_` times its move, and times `share_` of the widening.
  Value length_ = splat(0);
  Value share_ = splat(0);
  // At the base point.
  Value value_ = splat(-infinity);
  Value reach_ = splat(0);
  Value gain_ = splat(0);
  Value rise_ = splat(0);
  Value widest_ = splat(0);
  Value radius_ = splat(1);
};
