// Draws of coefficients, one in each lane. The lanes may be for different models if those are narrow, and for different
// draws of one model in any case. A draw's bits do not depend on its neighbours.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// A different triangle in each lane, read where it lies.
struct RecordFactors {
  PerLane<const double*> triangles;

  HWY_INLINE Vec operator[](int index) const { return gather(triangles, index); }
};

HWY_INLINE VecPair pair_at(const RecordFactors& r, int index) { return gather_pair(r.triangles, index); }

template <class Factor>
HWY_INLINE VecPair pair_at(const Factor& r, int index) {
  return {r[index], r[index + 1]};
}

/// Overwrites `w` with U^-1 (z + w), in the same bits for any kind of factor. Returns the sum of U's squares.
template <class Factor, class Invert>
HWY_INLINE Vec add_z_and_solve(const Factor r, int features, Vec* w, LanePrefetcher& prefetcher, const Invert& invert) {
  Vec squares[2] = {zero(), zero()};
  for (int i = features - 1; i >= 0; --i) {
    if (i % 2 != 0) prefetcher.fetch(1);
    const int row = packed_index(features + 1, i, 0);
    Vec sums[2] = {w[i] + r[row + features], zero()};
    const auto take = [&](int way, Vec entry, int j) MANYBAYES_INLINED {
      sums[way] = NegMulAdd(entry, w[j], sums[way]);
      squares[way] = MulAdd(entry, entry, squares[way]);
    };
    int j = features - 2;
    for (; j > i; j -= 2) {
      const auto [left, right] = pair_at(r, row + j);
      take(0, left, j);
      take(1, right, j + 1);
    }
    const auto [pivot, beside] = pair_at(r, row + i);
    if (j == i) take(1, beside, i + 1);
    squares[0] = MulAdd(pivot, pivot, squares[0]);
    w[i] = (sums[0] + sums[1]) * invert(i, pivot);
  }
  return squares[0] + squares[1];
}

/// A draw that is wanted, and what for.
struct Ticket {
  std::int64_t model;
  DrawName name;
  /// The entry or the request, and which of its draws this is.
  std::int64_t place;
  std::int64_t column;
  /// The rows that it will be multiplied by.
  Range rows;
};

/// Collects tickets until the lanes are full, draws them, and then calls `deliver`.
class Drawer {
 public:
  /// Without `random`, every draw is the mean.
  Drawer(const Store& batch, bool random, Arena& scratch)
      : batch_(batch),
        features_(batch.records.features()),
        random_(random),
        normals_(scratch.take<Vec>(features_ + 3)),
        w_(scratch.take<Vec>(features_)),
        pivots_(scratch.take<Vec>(features_)),
        coefficients_(scratch.take<double>(std::int64_t{lanes} * features_)) {
    if (batch.records.order > widest_narrow_order) {
      wide_.emplace(batch, scratch);
    } else {
      narrow_.emplace(batch, scratch);
    }
    prepared_.fill(no_model);
    latest_ = prepared_;
    std::fill_n(normals_, features_, zero());
  }

  HWY_INLINE void push(const Ticket& ticket) {
    if (wide_ && size_ > 0 && ticket.model != tickets_[0].model) flush();
    tickets_[size_++] = ticket;
    if (size_ == lanes) flush();
  }

  HWY_NOINLINE void flush() {
    if (size_ == 0) return;
    for (int lane = size_; lane < lanes; ++lane) tickets_[lane] = tickets_[0];
    draw();
    deliver();
    prefetcher_.finish();
    size_ = 0;
  }

 protected:
  ~Drawer() = default;

  virtual void deliver() = 0;

  /// What each lane drew, for `deliver`. An unidentified model's coefficients are finite, and mean nothing.
  struct Drawn {
    const Ticket& ticket;
    const double* coefficients;
    double noise_variance;
    double noise_sd;
    Status status;
    bool identified;
  };

  /// The tickets so far, which is also the lane of the next.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int features() const { return features_; }
  [[nodiscard]] LanePrefetcher& prefetcher() { return prefetcher_; }

  [[nodiscard]] HWY_INLINE Drawn drawn(int lane) const {
    const Noise noise{squared_scales_[lane], dofs_[lane],
                      batch_.records.tally(tickets_[lane].model).not_converged == 0};
    return {tickets_[lane],
            coefficients_ + lane * features_,
            variances_[lane],
            noise.identified() ? sds_[lane] : not_a_number,
            forecast_status(tickets_[lane].model, noise),
            noise.identified()};
  }

 private:
  static constexpr std::int64_t no_model = -2;

  HWY_INLINE void draw() {
    PerLane<std::int64_t> models;
    PerLane<std::uint64_t> streams;
    PerLane<std::uint64_t> numbers;
    PerLane<double*> places;
    for (int lane = 0; lane < lanes; ++lane) {
      models[lane] = tickets_[lane].model;
      streams[lane] = tickets_[lane].name.stream;
      numbers[lane] = tickets_[lane].name.number;
      places[lane] = coefficients_ + lane * features_;
    }
    const LaneDraws random(tickets_[0].name.seed, words(streams), words(numbers));
    if (random_) random.coefficient_normals(features_, normals_, prefetcher_);

    const bool repeated = std::exchange(latest_, models) == models;
    if (wide_) {
      draw_prepared(*wide_, models, random);
    } else if (repeated || batch_.records.state != Element::float64 || !draw_from_records(models, random)) {
      draw_prepared(*narrow_, models, random);
    }
    transpose_out(w_, features_, places);
  }

  /// Sets w to the normals times the noise's standard deviation.
  HWY_INLINE void scale_normals(const LaneDraws& random) {
    Vec sd = zero();
    if (random_) {
      const Vec variance = random.noise_variance(load(squared_scales_.data()), load(dofs_.data()));
      sd = noise_sd_of(variance);
      variances_ = lanes_of(variance);
      sds_ = lanes_of(sd);
    }
    for (int j = 0; j < features_; ++j) w_[j] = sd * normals_[j];
  }

  /// Spares models that are drawn once a transposed copy and a verdict. Declines unless all are plainly regular.
  HWY_INLINE bool draw_from_records(const PerLane<std::int64_t>& models, const LaneDraws& random) {
    const Records& records = batch_.records;
    RecordFactors r;
    for (int lane = 0; lane < lanes; ++lane) {
      const Tally& tally = records.tally(models[lane]);
      r.triangles[lane] = records.triangle<double>(models[lane]);
      const ResponseColumn<double> response{r.triangles[lane], records.order};
      const Noise noise = noise_of(tally, batch_.priors.terms[tally.prior], response, false);
      squared_scales_[lane] = noise.squared_scale;
      dofs_[lane] = noise.dof;
    }
    prepared_.fill(no_model);
    scale_normals(random);

    Vec* const pivots = pivots_;
    const Vec squares = add_z_and_solve(r, features_, w_, prefetcher_, [&](int j, Vec pivot) MANYBAYES_INLINED {
      pivots[j] = pivot;
      return splat(1) / pivot;
    });
    // The columns' squared lengths have a product of at most their mean to the power d. That bounds the volume of
    // `surely_within` from below, and the factor of 2 leaves room for rounding.
    const Vec inverse_mean = splat(features_) / squares;
    Vec squared_volume = splat(1);
    for (int j = 0; j < features_; ++j) squared_volume = squared_volume * (pivots[j] * inverse_mean * pivots[j]);
    const Vec least = splat(2 * squared_volume_within(identification_limit(Element::float64)));
    // Each squared pivot is then above a third of `least` times that mean, so this makes the columns `long_enough`.
    const Vec least_squares = splat(3 * features_ * limits_of(Element::float64).smallest_square) / least;
    return all(both(squared_volume > least, squares > least_squares));
  }

  template <class Factor>
  HWY_NOINLINE void draw_prepared(Solver<Factor>& solver, const PerLane<std::int64_t>& models,
                                  const LaneDraws& random) {
    const int order = features_ + 1;
    if (models != prepared_) {
      prefetcher_.fetch(4);
      solver.prepare(order, models);
      prepared_ = models;
      for (int lane = 0; lane < lanes; ++lane) {
        squared_scales_[lane] = solver.noise(lane % Factor::models).squared_scale;
        dofs_[lane] = solver.noise(lane % Factor::models).dof;
      }
    }
    scale_normals(random);
    const Pivoted<Factor> u = solver.u(order);
    add_z_and_solve(u.r, features_, w_, prefetcher_, [&](int j, Vec) MANYBAYES_INLINED { return u.inverse_pivots[j]; });
  }

  const Store& batch_;
  const int features_;
  const bool random_;
  Vec* const normals_;
  Vec* const w_;
  Vec* const pivots_;
  double* const coefficients_;
  std::optional<Solver<LaneFactors>> narrow_;
  std::optional<Solver<OneFactor>> wide_;
  PerLane<Ticket> tickets_;
  int size_ = 0;
  PerLane<std::int64_t> latest_;
  PerLane<std::int64_t> prepared_;
  PerLane<double> squared_scales_ = {};
  PerLane<double> dofs_ = {};
  PerLane<double> variances_ = {};
  PerLane<double> sds_ = {};
  LanePrefetcher prefetcher_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
