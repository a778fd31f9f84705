// One pass over each lane's rows: forget, predict, absorb. `Walking` states the rules.

template <class Team, class Port>
class Backtester {
 public:
  MANYBAYES_TEAMWORK Backtester(const Walk& walk, Port& port, Value* memory)
      : walk_(walk), port_(port), model_(memory, walk.records.order, walk.records.state) {}

  MANYBAYES_TEAMWORK void run(const Stretches& stretches) {
    std::int64_t longest = 0;
    for (int lane = 0; lane < lanes; ++lane) {
      const Tally& tally = walk_.records.tally(stretches[lane].model);
      priors_[lane] = tally.prior;
      totals_[lane] = {.rows = tally.rows, .log_weights = tally.log_weights};
      extra_dofs_[lane] = tally.extra_dof;
      model_.load(lane, triangles_of(walk_.records), stretches[lane].model);
      longest = std::max(longest, stretches[lane].count);
    }
    model_.prepare();
    for (std::int64_t step = 0; step < longest; ++step) {
      if (walk_.factors.given()) forget(stretches, step);
      take_row(stretches, step);
    }
    for (int lane = 0; lane < lanes; ++lane) {
      if (stretches[lane].count > 0) commit(lane, stretches[lane]);
    }
  }

 private:
  MANYBAYES_TEAMWORK void forget(const Stretches& stretches, std::int64_t step) {
    Lanes factors;
    Lanes prior_factors;
    bool any = false;
    for (int lane = 0; lane < lanes; ++lane) {
      Intake& total = totals_[lane];
      double factor =
          step < stretches[lane].count ? real_at(walk_.factors, port_.row_at(stretches[lane].first + step)) : 1;
      if (factor < 1 && total.rows * factor < fewest_rows(walk_.records.state)) factor = 0;
      total.rows *= factor;
      total.log_weights *= factor;
      extra_dofs_[lane] *= factor;
      factors[lane] = factor;
      prior_factors[lane] = std::sqrt(1 - factor);
      any = any || factor < 1;
    }
    if (!any) return;
    model_.decay(factors);
    for (int i = 0; i < walk_.records.order; ++i) {
      for (int lane = 0; lane < lanes; ++lane) model_.enter_row_of(lane, walk_.priors, priors_[lane], i);
      model_.absorb(prior_factors, i);
    }
  }

  MANYBAYES_TEAMWORK void take_row(const Stretches& stretches, std::int64_t step) {
    std::array<std::int64_t, lanes> rows{};
    for (int lane = 0; lane < lanes; ++lane) {
      rows[lane] = port_.row_at(stretches[lane].first + (step < stretches[lane].count ? step : 0));
      model_.enter(lane, walk_.x, rows[lane], real_at(walk_.y, rows[lane]));
    }
    const Lanes regular = model_.regular();
    const auto solution = model_.solve(regular);
    const Lanes squares = model_.entering_squares();

    Lanes factors{};
    for (int lane = 0; lane < lanes; ++lane) {
      if (step >= stretches[lane].count) continue;
      const double weight = real_or_one(walk_.weights, rows[lane]);
      const double count = real_or_one(walk_.counts, rows[lane]);
      if (Team::rank() == 0) {
        const Noise noise = noise_of({.rows = totals_[lane].rows, .extra_dof = extra_dofs_[lane]},
                                     walk_.terms[priors_[lane]], model_.response(lane), regular[lane] == 0);
        const double mean = count >= 0 && count < infinity ? solution.mean[lane] : not_a_number;
        port_.put(rows[lane], stretches[lane].model, noise, mean, solution.leverage[lane]);
      }
      const Fate fate = model_.fate(lane, walk_.judge, weight, count, squares[lane]);
      factors[lane] = totals_[lane].take(fate, weight, count);
    }
    model_.absorb(factors);
  }

  MANYBAYES_TEAMWORK void commit(int lane, const Stretch& stretch) {
    Tally sums;  // The totals began at the tally's own, as both decay.
    const bool accepted = settle(sums, totals_[lane], stretch.count, model_.fits(lane));
    if (accepted) model_.store(lane, triangles_of(walk_.records), stretch.model);
    if (Team::rank() != 0) return;
    for (std::int64_t i = 0; !accepted && i < stretch.count; ++i) port_.reject(port_.row_at(stretch.first + i));
    Tally& tally = walk_.records.tally(stretch.model);
    tally.rejected_rows += sums.rejected_rows;
    tally.latest_rejected = sums.latest_rejected;
    if (!accepted) return;
    tally.rows = sums.rows;
    tally.log_weights = sums.log_weights;
    tally.extra_dof = extra_dofs_[lane];
  }

  const Walk& walk_;
  Port& port_;
  WorkingModel<Team> model_;
  std::array<std::int32_t, lanes> priors_{};
  std::array<Intake, lanes> totals_;
  Lanes extra_dofs_{};
};
