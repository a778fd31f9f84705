// Each row's prediction by its model without it. `Walking` states the rules.
//
// With W the row's weight times its count, h its leverage, e its residual and k = 1 - W h, the model without it has
//
//     leverage h / k,      residual e / k,      and r^2 - W e^2 / k.

template <class Team, class Cursor>
class LeaverOut {
 public:
  MANYBAYES_TEAMWORK LeaverOut(const Walk& walk, Cursor& cursor, Value* memory)
      : walk_(walk), cursor_(cursor), model_(memory, walk.records.order, walk.records.state) {}

  /// Answers for the rows of `parts`. Each lies within its entry of `wholes`, which has all that its model was given.
  MANYBAYES_TEAMWORK void run(const Stretches& parts, const Stretches& wholes) {
    for (int lane = 0; lane < lanes; ++lane)
      terms_.load(lane, tally_of(parts, lane), walk_.terms[tally_of(parts, lane).prior]);
    const Flag rejected = splat(0) < by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA {
                            return tally_of(parts, lane).latest_rejected & rejected_call;
                          });
    const Value lengths = lengths_of(parts);
    incomplete_ = no_lane();
    counted_ = splat(not_a_number);
    bool loaded = false;
    for (std::int64_t step = 0;; ++step) {
      const Flag live = splat(static_cast<double>(step)) < lengths;
      if (!any(live)) break;
      if (!loaded) load(parts);
      cursor_.move(parts, step);
      cursor_.copy_to(model_.entering());
      const Value count = cursor_.read(walk_.counts);
      if (any(negate(count == counted_))) count_without(parts, count);
      const Flag valid = unless(is_count(count), rejected);
      Projections found = model_.project(whole_, regular_);
      found.mean = select(valid, found.mean, splat(not_a_number));
      const Flag in_doubt = unless(take_out(both(live, valid), count, found), incomplete_);
      Team::sync();  // Everyone has judged the rows before others enter.
      loaded = !any(in_doubt);
      if (!loaded) refit(in_doubt, count, wholes, found);
      cursor_.put(parts, step, found);
    }
  }

 private:
  [[nodiscard]] MANYBAYES_TEAMWORK const Tally& tally_of(const Stretches& stretches, int lane) const {
    return walk_.records.tally(stretches[lane].model);
  }

  MANYBAYES_TEAMWORK void load(const Stretches& parts) {
    Team::sync();
    for (int lane = 0; lane < lanes; ++lane) model_.load(lane, triangles_of(walk_.records), parts[lane].model);
    model_.prepare();
    regular_ = model_.regular();
    whole_ = model_.noises(terms_, regular_);
  }

  MANYBAYES_TEAMWORK void count_without(const Stretches& parts, Value count) {
    counted_ = count;
    dof_left_ = terms_.dof_with(by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA {
      return rows_without(cell(terms_.rows, lane), cell(counted_, lane), cell(terms_.flat_directions, lane));
    }));
    short_of_dof_ = splat(0) < by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA {
                      return is_short_of_dof(tally_of(parts, lane), cell(dof_left_, lane));
                    });
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Flag accepts(Flag asked, Value weight, Value count) const {
    return model_.accepts(asked, walk_.judge, weight, count, [](int, Fate) {});
  }

  /// Takes the entering rows out of what was `found` with them. Returns the lanes in which that would lose too many
  /// digits, and leaves those unidentified.
  MANYBAYES_TEAMWORK Flag take_out(Flag asked, Value count, Projections& found) const {
    const Element state = walk_.records.state;
    const Value weight = cursor_.read(walk_.weights);
    const Flag answered = both(whole_.dof > splat(0), magnitude(found.mean + found.leverage) < splat(infinity));
    const Flag absorbed = both(accepts(asked, weight, count), answered);

    const Value y = model_.entering()[walk_.records.features()];
    const Value taken = weight * count * found.leverage;
    const Value growth = splat(1) / (splat(1) - taken);
    const Value miss = y - found.mean;
    const Flag rounding = magnitude(miss) <= splat(rounded_residual(state)) * magnitude(y);
    const Value squares = terms_.twice_scale + terms_.noise_variance + model_.residual_square();
    const Value squares_left = squares - select(rounding, splat(0), weight * count * miss * miss * growth);
    const Value least = splat(least_share_kept(state));
    const Flag sound = both(splat(1) - taken >= least, squares_left >= least * squares * growth);
    const Noises noises = terms_.noises(squares_left, dof_left_);
    const Flag in_doubt = both(absorbed, either(short_of_dof_, unless(noises.dof > splat(0), sound)));
    const Flag kept = unless(noises.dof > splat(0), in_doubt);
    found.replace(absorbed, {noises.only(kept), select(kept, found.mean - miss * taken * growth, splat(0)),
                             select(kept, found.leverage * growth, splat(0))});
    return in_doubt;
  }

  /// Fits the lanes that are in doubt to their other rows, in place of the models that were loaded.
  MANYBAYES_TEAMWORK_APART void refit(Flag in_doubt, Value own_count, const Stretches& wholes, Projections& found) {
    for (int lane = 0; lane < lanes; ++lane) model_.load(lane, walk_.priors, tally_of(wholes, lane).prior);
    model_.prepare();
    NoiseTerms terms = terms_;
    terms.rows = terms.extra_dof = splat(0);
    const Value lengths = select(in_doubt, lengths_of(wholes), splat(0));
    Cursor other = cursor_;
    for (std::int64_t step = 0;; ++step) {
      const Flag live = splat(static_cast<double>(step)) < lengths;
      if (!any(live)) break;
      other.move(wholes, step);
      other.copy_to(model_.entering());
      const Value own =
          by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA { return other.row(lane) == cursor_.row(lane); });
      const Value weight = other.read(walk_.weights);
      const Value count = other.read(walk_.counts);
      const Flag taken = accepts(unless(live, own > splat(0)), weight, count);
      terms.rows = select(taken, terms.rows + count, terms.rows);
      model_.absorb(select(taken, Sqrt(weight * count), splat(0)));
    }

    const Flag complete = splat(0) < by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA {
                            return are_all_rows(in_lane(terms.rows + own_count, lane), cell(terms_.rows, lane));
                          });
    incomplete_ = either(incomplete_, unless(in_doubt, complete));
    cursor_.copy_to(model_.entering());
    const Flag regular = model_.regular();
    found.replace(both(in_doubt, complete), model_.project(model_.noises(terms, regular), regular));
  }

  NoiseTerms terms_{};
  /// Of the models with all their rows.
  Noises whole_{};
  /// The count for which `dof_left_` and `short_of_dof_` hold. Most calls have only one.
  Value counted_{};
  Value dof_left_{};
  Flag short_of_dof_{};
  Flag regular_{};
  /// Whether the call has turned out to lack some of the model's rows, so that no refit can help.
  Flag incomplete_{};
  const Walk& walk_;
  Cursor& cursor_;
  WorkingModel<Team> model_;
};
