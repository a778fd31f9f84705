// What a walk finds of each lane's row, before that becomes a prediction.

/// A `Noise` for each lane.
struct Noises {
  Value squared_scale;
  Value dof;

  /// Those of the other lanes become unidentified.
  [[nodiscard]] MANYBAYES_TEAMWORK Noises only(Flag identified) const {
    return {select(identified, squared_scale, splat(not_a_number)), select(identified, dof, splat(not_a_number))};
  }
};

/// What `put_prediction` takes, for each lane.
struct Projections {
  Noises noises;
  Value mean;
  Value leverage;

  MANYBAYES_TEAMWORK void replace(Flag where, const Projections& other) {
    noises = {select(where, other.noises.squared_scale, noises.squared_scale),
              select(where, other.noises.dof, noises.dof)};
    mean = select(where, other.mean, mean);
    leverage = select(where, other.leverage, leverage);
  }
};

/// What a model's noise depends on beside its triangle.
struct NoiseTerms {
  Value rows;
  Value extra_dof;
  // Those of the prior.
  Value noise_variance;
  Value twice_shape;
  Value twice_scale;
  Value flat_directions;

  MANYBAYES_TEAMWORK void load(int lane, const Tally& tally, const PriorTerms& prior) {
    cell(rows, lane) = tally.rows;
    cell(extra_dof, lane) = tally.extra_dof;
    cell(noise_variance, lane) = prior.noise_variance;
    cell(twice_shape, lane) = 2 * prior.shape;
    cell(twice_scale, lane) = 2 * prior.scale;
    cell(flat_directions, lane) = prior.flat_directions;
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Value dof_with(Value some_rows) const {
    return twice_shape + (some_rows - flat_directions) + extra_dof;
  }

  /// If it is not known, the noise is the `squares` over their `dof`.
  [[nodiscard]] MANYBAYES_TEAMWORK Noises noises(Value squares, Value dof) const {
    const Flag known = noise_variance > splat(0);
    const Noises any_dof{select(known, noise_variance, squares / dof), select(known, splat(infinity), dof)};
    return any_dof.only(any_dof.dof > splat(0));
  }
};
