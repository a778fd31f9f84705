// Each row's prediction by its model without it. `Walking` states the rules.
//
// With W the row's weight times its count, h its leverage, e its residual and k = 1 - W h, the model without it has
//
//     leverage h / k,      residual e / k,      and r^2 - W e^2 / k.

template <class Team, class Port>
class LeaverOut {
 public:
  MANYBAYES_TEAMWORK LeaverOut(const Walk& walk, Port& port, Value* memory)
      : walk_(walk), port_(port), model_(memory, walk.records.order, walk.records.state) {}

  /// Answers for the rows of `parts`. Each lies within its entry of `wholes`, which has all that its model was given.
  MANYBAYES_TEAMWORK void run(const Stretches& parts, const Stretches& wholes) {
    std::int64_t longest = 0;
    for (int lane = 0; lane < lanes; ++lane) {
      longest = std::max(longest, parts[lane].count);
      incomplete_[lane] = false;
    }
    Lanes regular{};
    bool loaded = false;
    for (std::int64_t step = 0; step < longest; ++step) {
      if (!loaded) regular = load(parts);
      for (int lane = 0; lane < lanes; ++lane) {
        rows_[lane] = port_.row_at(parts[lane].first + (step < parts[lane].count ? step : 0));
        model_.enter(lane, walk_.x, rows_[lane], real_at(walk_.y, rows_[lane]));
      }
      const auto solution = model_.solve(regular);
      entering_squares_ = model_.entering_squares();
      bool any_in_doubt = false;
      for (int lane = 0; lane < lanes; ++lane) {
        answers_[lane] =
            take_out(lane, parts[lane].model, regular[lane] == 0, solution.mean[lane], solution.leverage[lane]);
        answers_[lane].in_doubt = answers_[lane].in_doubt && step < parts[lane].count && !incomplete_[lane];
        any_in_doubt = any_in_doubt || answers_[lane].in_doubt;
      }
      Team::sync();  // Everyone has judged the rows before others enter.
      if (any_in_doubt) refit(wholes);
      loaded = !any_in_doubt;
      for (int lane = 0; lane < lanes; ++lane) {
        if (step >= parts[lane].count || Team::rank() != 0) continue;
        port_.put(rows_[lane], parts[lane].model, answers_[lane].noise, answers_[lane].mean, answers_[lane].leverage);
      }
    }
  }

 private:
  /// By default, that of an unidentified model.
  struct Answer {
    Noise noise = {};
    double mean = 0;
    double leverage = 0;
    bool in_doubt = false;
  };

  MANYBAYES_TEAMWORK Lanes load(const Stretches& parts) {
    Team::sync();
    for (int lane = 0; lane < lanes; ++lane) model_.load(lane, triangles_of(walk_.records), parts[lane].model);
    model_.prepare();
    return model_.regular();
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Answer take_out(int lane, std::int64_t model, bool singular, double mean,
                                                   double leverage) const {
    const Tally& tally = walk_.records.tally(model);
    const PriorTerms& prior = walk_.terms[tally.prior];
    const double r = model_.response(lane).residual();
    const double y = real_at(walk_.y, rows_[lane]);
    const double weight = real_or_one(walk_.weights, rows_[lane]);
    const double count = real_or_one(walk_.counts, rows_[lane]);
    if (!(count >= 0 && count < infinity) || (tally.latest_rejected & rejected_call) != 0)
      return {.mean = not_a_number};
    const bool absorbed = model_.fate(lane, walk_.judge, weight, count, entering_squares_[lane]) == Fate::absorbed;
    const Noise whole = noise_of(tally, prior, model_.response(lane), singular);
    if (!whole.identified() || !absorbed || !std::isfinite(mean + leverage)) return {whole, mean, leverage};

    const double dof = 2 * prior.shape +
                       (rows_without(tally.rows, count, prior.flat_directions) - prior.flat_directions) +
                       tally.extra_dof;
    if (is_short_of_dof(tally, dof)) return {.in_doubt = true};
    if (!prior.noise_known() && dof <= 0) return {};
    const double taken = weight * count * leverage;
    const double growth = 1 / (1 - taken);
    const double miss = y - mean;
    const bool rounding = std::fabs(miss) <= rounded_residual(walk_.records.state) * std::fabs(y);
    const double squares = 2 * prior.scale + prior.noise_variance + r * r;
    const double squares_left = squares - (rounding ? 0 : weight * count * miss * miss * growth);
    const double least = least_share_kept(walk_.records.state);
    if (!(1 - taken >= least && squares_left >= least * squares * growth)) return {.in_doubt = true};
    const Noise noise = prior.noise_known() ? Noise{prior.noise_variance, infinity} : Noise{squares_left / dof, dof};
    return {noise, mean - miss * taken * growth, leverage * growth};
  }

  /// Fits the lanes that are in doubt to their other rows, in place of the models that were loaded.
  MANYBAYES_TEAMWORK void refit(const Stretches& wholes) {
    std::array<Intake, lanes> intakes;
    std::int64_t longest = 0;
    Team::sync();
    for (int lane = 0; lane < lanes; ++lane) {
      model_.load(lane, walk_.priors, walk_.records.tally(wholes[lane].model).prior);
      if (answers_[lane].in_doubt) longest = std::max(longest, wholes[lane].count);
    }
    model_.prepare();
    for (std::int64_t step = 0; step < longest; ++step) absorb_other(wholes, step, intakes);

    for (int lane = 0; lane < lanes; ++lane) model_.enter(lane, walk_.x, rows_[lane], 0);
    const Lanes regular = model_.regular();
    const auto solution = model_.solve(regular);
    for (int lane = 0; lane < lanes; ++lane) {
      if (!answers_[lane].in_doubt) continue;
      const Tally& tally = walk_.records.tally(wholes[lane].model);
      incomplete_[lane] = !are_all_rows(intakes[lane].rows + real_or_one(walk_.counts, rows_[lane]), tally.rows);
      if (incomplete_[lane]) continue;
      const Noise noise =
          noise_of({.rows = intakes[lane].rows}, walk_.terms[tally.prior], model_.response(lane), regular[lane] == 0);
      answers_[lane] = {noise, solution.mean[lane], solution.leverage[lane]};
    }
  }

  MANYBAYES_TEAMWORK void absorb_other(const Stretches& wholes, std::int64_t step, std::array<Intake, lanes>& intakes) {
    Lanes factors{};
    for (int lane = 0; lane < lanes; ++lane) {
      if (!answers_[lane].in_doubt || step >= wholes[lane].count) continue;
      const std::int64_t row = port_.row_at(wholes[lane].first + step);
      const double y = real_at(walk_.y, row);
      if (row == rows_[lane]) continue;
      const double weight = real_or_one(walk_.weights, row);
      const double count = real_or_one(walk_.counts, row);
      factors[lane] = intakes[lane].take(fate_in(walk_.judge, weight, count, walk_.x, row, y), weight, count);
      model_.enter(lane, walk_.x, row, y);
    }
    model_.absorb(factors);
  }

  const Walk& walk_;
  Port& port_;
  WorkingModel<Team> model_;
  std::array<std::int64_t, lanes> rows_{};
  Lanes entering_squares_{};
  std::array<Answer, lanes> answers_;
  /// Whether the call has turned out to lack some of the model's rows, so that no refit can help.
  std::array<bool, lanes> incomplete_{};
};
