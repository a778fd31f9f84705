// One pass over each lane's rows: forget, predict, absorb. `Walking` states the rules.

template <class Team, class Cursor>
class Backtester {
 public:
  MANYBAYES_TEAMWORK Backtester(const Walk& walk, Cursor& cursor, Value* memory)
      : walk_(walk), cursor_(cursor), model_(memory, walk.records.order, walk.records.state) {}

  MANYBAYES_TEAMWORK void run(const Stretches& stretches) {
    for (int lane = 0; lane < lanes; ++lane) {
      const Tally& tally = walk_.records.tally(stretches[lane].model);
      priors_[lane] = tally.prior;
      terms_.load(lane, tally, walk_.terms[tally.prior]);
      cell(log_weights_, lane) = tally.log_weights;
      refusals_[lane] = {};
      model_.load(lane, triangles_of(walk_.records), stretches[lane].model);
    }
    model_.prepare();
    const Value lengths = lengths_of(stretches);
    for (std::int64_t step = 0;; ++step) {
      const Flag live = splat(static_cast<double>(step)) < lengths;
      if (!any(live)) break;
      cursor_.move(stretches, step);
      if (walk_.factors.given()) forget(select(live, cursor_.read(walk_.factors), splat(1)));
      cursor_.copy_to(model_.entering());
      const Value count = cursor_.read(walk_.counts);
      const Flag regular = model_.regular();
      Projections found = model_.project(model_.noises(terms_, regular), regular);
      found.mean = select(is_count(count), found.mean, splat(not_a_number));
      cursor_.put(stretches, step, found);
      absorb(live, cursor_.read(walk_.weights), count);
    }
    for (int lane = 0; lane < lanes; ++lane) {
      if (stretches[lane].count > 0) commit(lane, stretches[lane]);
    }
  }

 private:
  MANYBAYES_TEAMWORK void forget(Value factor) {
    if (!any(factor < splat(1))) return;
    const Flag ends = both(factor < splat(1), terms_.rows * factor < splat(fewest_rows(walk_.records.state)));
    factor = select(ends, splat(0), factor);
    terms_.rows = terms_.rows * factor;
    terms_.extra_dof = terms_.extra_dof * factor;
    log_weights_ = log_weights_ * factor;
    model_.decay(factor);
    const Value prior_factor = Sqrt(splat(1) - factor);
    for (int i = 0; i < walk_.records.order; ++i) {
      for (int lane = 0; lane < lanes; ++lane) model_.enter_row_of(lane, walk_.priors, priors_[lane], i);
      model_.absorb(prior_factor, i);
    }
  }

  /// Counts the rows as `Intake::take` does.
  MANYBAYES_TEAMWORK void absorb(Flag live, Value weight, Value count) {
    const Flag taken =
        model_.accepts(live, walk_.judge, weight, count,
                       [&](int lane, Fate fate) MANYBAYES_TEAMWORK_LAMBDA { refusals_[lane].take(fate, 0, 0); });
    terms_.rows = select(taken, terms_.rows + count, terms_.rows);
    const Flag weighted = unless(taken, weight == splat(1));
    if (any(weighted)) log_weights_ = select(weighted, log_weights_ + count * Log(weight), log_weights_);
    const Value factor = walk_.weights.given() || walk_.counts.given() ? Sqrt(weight * count) : splat(1);
    model_.absorb(select(taken, factor, splat(0)));
  }

  MANYBAYES_TEAMWORK void commit(int lane, const Stretch& stretch) {
    Intake total = refusals_[lane];
    total.rows = cell(terms_.rows, lane);
    total.log_weights = cell(log_weights_, lane);
    Tally sums;  // The totals began at the tally's own, as both decay.
    const bool accepted = settle(sums, total, stretch.count, model_.fits(lane));
    if (accepted) model_.store(lane, triangles_of(walk_.records), stretch.model);
    if (Team::rank() != 0) return;
    Tally& tally = walk_.records.tally(stretch.model);
    tally.rejected_rows += sums.rejected_rows;
    tally.latest_rejected = sums.latest_rejected;
    if (!accepted) return cursor_.reject(stretch);
    tally.rows = sums.rows;
    tally.log_weights = sums.log_weights;
    tally.extra_dof = cell(terms_.extra_dof, lane);
  }

  NoiseTerms terms_{};
  Value log_weights_ = splat(0);
  const Walk& walk_;
  Cursor& cursor_;
  WorkingModel<Team> model_;
  std::array<std::int32_t, lanes> priors_{};
  /// Of the rows that were not absorbed.
  std::array<Intake, lanes> refusals_;
};
