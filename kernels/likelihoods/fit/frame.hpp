// The columns in which a model is fitted, and all of its objective but the new rows: its prior and its revived sites.
//
// A point u of the frame stands for the coefficients w with `basis * w = origin + u`. The frame starts as a Normal that
// is near the result, so the curvature is well conditioned in it, whatever the caller's columns are like.

template <class Team>
class Frame {
 public:
  /// `models` has one for each lane.
  MANYBAYES_TEAMWORK Frame(Team& team, const Fitting& fit, const Fitted* models, Value* memory)
      : algebra{team, fit.features()}, fit_(fit), models_(models), memory_(memory) {}

  Algebra<Team> algebra;
  /// The frozen part is `constant + slope'u - u'(precision)u / 2`.
  Value constant = splat(0);
  /// How many of the model's and its source's sites there are, and 1 if the source's is one.
  Value sites = splat(0);
  Value source_site = splat(0);
  /// 1 if the prior has a flat direction.
  Value improper = splat(0);

  [[nodiscard]] MANYBAYES_TEAMWORK Square basis() const { return square(0); }
  [[nodiscard]] MANYBAYES_TEAMWORK Square precision() const { return square(1); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* origin() const { return vector(0); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* slope() const { return vector(1); }
  /// Room, which `begin` spoils.
  [[nodiscard]] MANYBAYES_TEAMWORK Square spare_square(int i) const { return square(2 + i); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* spare_vector(int i) const { return vector(2 + i); }
  [[nodiscard]] MANYBAYES_TEAMWORK Sheet<Team> revived() const { return sheet().part(0, revived_rows_); }

  /// Returns log|U0|.
  MANYBAYES_TEAMWORK_APART Value begin() {
    load([&](const Fitted& one) MANYBAYES_TEAMWORK_LAMBDA { return start_of(one); }, basis(), origin(), true);
    const Square ratio = spare_square(0);
    Value* const miss = spare_vector(0);
    load([&](const Fitted& one) MANYBAYES_TEAMWORK_LAMBDA { return fit_.own.prior_of(one.model); }, ratio, miss, false);
    const Value log_determinant = algebra.log_determinant(ratio);
    improper = algebra.sum(
        [&](int j) MANYBAYES_TEAMWORK_LAMBDA { return select(ratio(j, j) > splat(0), splat(0), splat(1)); });
    constant = splat(-0.5) * relate(ratio, miss, basis(), origin());
    algebra.each([&](int j)
                     MANYBAYES_TEAMWORK_LAMBDA { slope()[j] = splat(0) - algebra.transposed_times(ratio, miss, j); });
    algebra.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA { precision()(i, j) = algebra.inner(ratio, i, j); });
    MANYBAYES_NOT_UNROLLED
    for (int place = fit_.how.restart ? 1 : 0; place < (fit_.sources.given() ? 2 : 1); ++place) add_site(place == 1);
    return log_determinant;
  }

  /// Takes up the columns in which T'T is the identity. `inverse` is T's.
  MANYBAYES_TEAMWORK void rebase(Square t, Square inverse, Square work, Value* work_vector) const {
    algebra.to_basis(precision(), inverse, work);
    algebra.template apply<true>(inverse, slope(), work_vector);
    algebra.template apply<false>(t, origin(), work_vector);
    algebra.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA { work(i, j) = algebra.product(t, basis(), i, j); });
    algebra.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA { basis()(i, j) = work(i, j); });
  }

 private:
  /// What a tally says of its site, in lanes.
  struct Site {
    Value given = splat(0);
    Value log_evidence = splat(0);
    Value wide = splat(0);
    /// Zero if it stays frozen.
    Value rows = splat(0);
    Value exposure = splat(0);
  };

  [[nodiscard]] MANYBAYES_TEAMWORK int size() const { return algebra.size; }
  [[nodiscard]] MANYBAYES_TEAMWORK int room() const { return Team::most_features > 0 ? Team::most_features : size(); }
  [[nodiscard]] MANYBAYES_TEAMWORK Square square(int i) const {
    return {memory_ + std::int64_t{i} * room() * square_pitch(room()), square_pitch(room())};
  }
  [[nodiscard]] MANYBAYES_TEAMWORK Value* vector(int i) const { return square(frame_squares).entries + i * room(); }
  [[nodiscard]] MANYBAYES_TEAMWORK Sheet<Team> sheet() const {
    const int places = (fit_.how.restart ? 0 : 1) + (fit_.sources.given() ? 1 : 0);
    return {algebra.team, vector(frame_vectors), size(), places * whole_blocks(revived_rows(size()))};
  }

  /// The site with more rows is the nearer to the result.
  [[nodiscard]] MANYBAYES_TEAMWORK TriangleAt start_of(const Fitted& one) const {
    if (fit_.starts.has_site(one.model)) return fit_.starts.model(one.model);
    const double own = !fit_.how.restart && fit_.own.has_site(one.model) ? fit_.own.records.tally(one.model).rows : 0;
    if (fit_.sources.has_site(one.source) && fit_.sources.records.tally(one.source).rows > own) {
      return fit_.sources.model(one.source);
    }
    return own > 0 ? fit_.own.model(one.model) : fit_.own.prior_of(one.model);
  }

  /// Reads each lane's [U z]. If it is to be `regular`, a flat direction gets the pivot 1.
  template <class Which>
  MANYBAYES_TEAMWORK void load(Which which, Square u, Value* z, bool regular) const {
    TriangleAt from[lanes];  // NOLINT(*-avoid-c-arrays)
    bool all_one = true;
    for (int lane = 0; lane < lanes; ++lane) {
      from[lane] = which(models_[lane]);
      all_one = all_one && from[lane].triangles == from[0].triangles && from[lane].index == from[0].index;
    }
    Algebra<Team>{algebra.team, size() + 1}.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
      if (i == size()) return;
      const int place = packed_index(size() + 1, i, j);
      Value& entry = j < size() ? u(i, j) : z[i];
      entry = splat(real_at(*from[0].triangles, from[0].index, place));
      for (int lane = 1; !all_one && lane < lanes; ++lane) {
        cell(entry, lane) = real_at(*from[lane].triangles, from[lane].index, place);
      }
      if (regular && i == j) entry = select(entry > splat(0), entry, splat(1));
    });
  }

  /// Puts the rows [U z] into the columns of another Normal, about its mean: they become M and the miss M z' - z.
  /// Returns that miss's squared length.
  MANYBAYES_TEAMWORK Value relate(Square u, Value* z, Square other, const Value* other_z) const {
    algebra.divide(u, other);
    return algebra.sum([&](int i) MANYBAYES_TEAMWORK_LAMBDA {
      z[i] = algebra.times(u, other_z, i) - z[i];
      return z[i] * z[i];
    });
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Site site_of(const HeldModels& held, bool is_source) const {
    Site site{};
    for (int lane = 0; lane < lanes; ++lane) {
      const std::int64_t id = is_source ? models_[lane].source : models_[lane].model;
      if (!held.has_site(id)) continue;
      const Tally& tally = held.records.tally(id);
      cell(site.given, lane) = 1;
      cell(site.log_evidence, lane) = tally.log_weights;
      cell(site.wide, lane) = (tally.site & site_at_mode) != 0 ? 0 : 1;
      if ((tally.site & site_lacks_intercept) != 0) continue;
      cell(site.rows, lane) = tally.rows;
      cell(site.exposure, lane) = tally.extra_dof / tally.rows;
    }
    return site;
  }

  /// It works in the columns in which the site's own posterior is standard, and then brings the result to the frame's.
  MANYBAYES_TEAMWORK void add_site(bool is_source) {
    const HeldModels& held = is_source ? fit_.sources : fit_.own;
    const Site site = site_of(held, is_source);
    const Flag given = site.given > splat(0);
    if (!algebra.any_model(given)) return;
    sites = sites + site.given;
    if (is_source) source_site = site.given;

    const Square posterior = spare_square(0);
    const Square ratio = spare_square(1);
    const Square frozen = spare_square(2);
    const Square root = spare_square(3);
    const Square work = spare_square(4);
    Value* const z = spare_vector(0);
    Value* const miss = spare_vector(1);
    Value* const gradient = spare_vector(2);
    const auto id = [&](const Fitted& one) MANYBAYES_TEAMWORK_LAMBDA { return is_source ? one.source : one.model; };
    load([&](const Fitted& one) MANYBAYES_TEAMWORK_LAMBDA { return held.model(id(one)); }, posterior, z, true);
    load([&](const Fitted& one) MANYBAYES_TEAMWORK_LAMBDA { return held.prior_of(id(one)); }, ratio, miss, false);
    Value value = site.log_evidence - algebra.log_determinant(ratio) + algebra.log_determinant(posterior);
    value = select(given, MulAdd(splat(0.5), relate(ratio, miss, posterior, z), value), splat(0));
    algebra.each([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      gradient[j] = select(given, algebra.transposed_times(ratio, miss, j), splat(0));
    });
    algebra.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
      frozen(i, j) = select(given, splat(i == j ? 1 : 0) - algebra.inner(ratio, i, j), splat(0));
    });
    algebra.factor(frozen, root, work, least_site_square(held.records.state));
    const Likelihood& likelihood = fit_.keeps_weights ? held.likelihood : fit_.own.likelihood;
    if (likelihood.dispersion != held.likelihood.dispersion)
      reweigh(held.likelihood, site, root, posterior(0, 0), z, gradient);
    algebra.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA { frozen(i, j) = algebra.inner(root, i, j); });

    const Sheet<Team> rows = sheet().part(revived_rows_, whole_blocks(revived_rows(size())));
    const bool revives = algebra.any_model(site.rows > splat(0));
    if (revives) {
      revived_rows_ += rows.rows();
      solve_transposed(root, gradient, miss);
      value = value - revive(likelihood, site, root, posterior(0, 0), z, miss, rows);
      rows.add_products(frozen, gradient);
    }

    // A point u of the frame is `posterior * u + z` here.
    relate(posterior, z, basis(), origin());
    value = value + algebra.sum([&](int i) MANYBAYES_TEAMWORK_LAMBDA {
      const Value pull = algebra.symmetric_times(frozen, z, i);
      miss[i] = gradient[i] - pull;
      return z[i] * MulAdd(splat(-0.5), pull, gradient[i]);
    });
    algebra.to_basis(frozen, posterior, work);
    constant = constant + select(given, value, splat(0));
    algebra.each([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      slope()[j] = slope()[j] + select(given, algebra.transposed_times(posterior, miss, j), splat(0));
    });
    algebra.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
      precision()(i, j) = precision()(i, j) + select(given, frozen(i, j), splat(0));
    });
    if (!revives) return;
    rows.move_origin(z);
    rows.rebase(posterior);
  }

  /// Gives a site the weight that its rows would have had under the models' own dispersion.
  MANYBAYES_TEAMWORK void reweigh(const Likelihood& earlier, const Site& site, Square root, Value pivot, const Value* z,
                                  Value* gradient) const {
    const Value before = splat(earlier.dispersion);
    const Value now = splat(fit_.own.likelihood.dispersion);
    Value ratio = before / now;
    if (earlier.outcome == Outcome::count) {
      const Value centre = algebra.times(root, z, 0) / at_least(root(0, 0) * pivot, splat(1e-300));
      const Value mean = site.exposure * Exp(within(centre, -600, 36));
      ratio =
          select(root(0, 0) > splat(0), Sqrt(MulAdd(before, mean, splat(1)) / MulAdd(now, mean, splat(1))), splat(1));
    }
    Team::sync();
    algebra.each_entry([&](int i, int j) MANYBAYES_TEAMWORK_LAMBDA {
      root(i, j) = root(i, j) * ratio;
      if (i == j) gradient[j] = gradient[j] * ratio * ratio;
    });
  }

  /// T^-T v, with zero where T's row is.
  MANYBAYES_TEAMWORK void solve_transposed(Square t, const Value* v, Value* solved) const {
    MANYBAYES_NOT_UNROLLED
    for (int j = 0; j < size() && Team::rank() == 0; ++j) {
      solved[j] = (v[j] - dot(t.column(j), solved, j)) * inverse_or_zero(t(j, j));
    }
    Team::sync();
  }

  /// Fills `rows`, and leaves minus their slopes and curvatures there. Returns the value of their quadratics at the
  /// site's mean. `root` is that of its precision, `pivot` the posterior's for the intercept, and `leans` its slope
  /// along each row of the root.
  MANYBAYES_TEAMWORK Value revive(const Likelihood& likelihood, const Site& site, Square root, Value pivot,
                                  const Value* z, const Value* leans, const Sheet<Team>& rows) const {
    const double axes = size() > 4 ? size() - 1 : 3;
    const Value weight = root(0, 0) * pivot;
    const Flag revives = both(site.rows > splat(0), weight > splat(0));
    const Value unit = select(revives, splat(1) / weight, splat(0));
    const Value exposure = select(revives, at_least(site.exposure, splat(1e-300)), splat(1));
    const bool weighs = likelihood.outcome == Outcome::number;
    const Value offset = weighs ? splat(0) : likelihood.outcome == Outcome::count ? Log(exposure) : site.exposure;
    Value value = splat(0);
    rows.each_row([&](auto i) MANYBAYES_TEAMWORK_LAMBDA {
      const int axis = static_cast<int>(i + 1) / 2;
      const double share = i == 0 ? 1 - (size() - 1) / axes : axis < size() ? 0.5 / axes : 0;
      const double arm = i == 0 ? 0 : i % 2 == 0 ? std::sqrt(axes) : -std::sqrt(axes);
      const Flag used = both(revives, splat(share) > splat(0));
      Value t = offset;
      Value v = splat(0);
      MANYBAYES_NOT_UNROLLED
      for (int j = 0; j < size(); ++j) {
        const Value x = MulAdd(splat(arm), axis <= j ? root(axis, j) : splat(0), root(0, j)) * unit;
        rows.x(i, j) = select(used, x, splat(0));
        t = MulAdd(rows.x(i, j), z[j], t);
        v = MulAdd(rows.x(i, j), rows.x(i, j) * site.wide, v);
      }
      const Value lean = select(used, MulAdd(splat(arm), leans[axis < size() ? axis : 0], leans[0]) * unit, splat(0));
      with_likelihood(likelihood.family, [&](auto family) MANYBAYES_TEAMWORK_LAMBDA {
        using Own = decltype(family);
        const Prepared row =
            Own::prepare(Own::typical(t, v, lean), weighs ? &exposure : nullptr, likelihood.dispersion);
        for (int j = 0; weighs && j < size(); ++j) rows.x(i, j) = rows.x(i, j) * row.scale;
        t = select(used, MulAdd(row.scale, t, row.shift), splat(0));
        v = v * row.scale * row.scale;
        const Terms terms = Own::terms(row.datum, t, v);
        const Value needed =
            weight * weight / at_least((splat(0) - terms.curvature) * row.scale * row.scale, splat(1e-300));
        const Value most = splat(most_revived) * site.rows;
        const Value count = select(used, splat(share) * select(needed < most, needed, most), splat(0));
        rows.side(Side::predictor, i) = t;
        rows.side(Side::first, i) = count * row.datum.first;
        rows.side(Side::second, i) = count * row.datum.second;
        rows.side(Side::variance, i) = rows.side(Side::widening, i) = splat(0);
        rows.side(Side::slope, i) = (splat(0) - count) * terms.slope;
        rows.side(Side::curvature, i) = (splat(0) - count) * terms.curvature;
        value = MulAdd(count, MulAdd(splat(-0.5) * v, terms.curvature, terms.value), value);
      });
    });
    return algebra.team.sum(value);
  }

  const Fitting& fit_;
  const Fitted* models_;
  Value* memory_;
  std::int64_t revived_rows_ = 0;
};
