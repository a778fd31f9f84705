// Draws of coefficients, one in each lane. The lanes may be for different models if those are narrow, and for different
// draws of one model in any case. A draw's bits do not depend on its neighbours.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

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
      : features_(batch.records.features()),
        random_(random),
        w_(scratch.take<Vec>(features_ + 3)),
        coefficients_(scratch.take<double>(std::int64_t{lanes} * features_)) {
    if (batch.records.order > widest_narrow_order) {
      wide_.emplace(batch, scratch);
    } else {
      narrow_.emplace(batch, scratch);
    }
    prepared_.fill(no_model);
  }

  HWY_INLINE void push(const Ticket& ticket) {
    if (wide_ && size_ > 0 && ticket.model != tickets_[0].model) flush();
    tickets_[size_++] = ticket;
    if (size_ == lanes) flush();
  }

  HWY_NOINLINE void flush() {
    if (size_ == 0) return;
    for (int lane = size_; lane < lanes; ++lane) tickets_[lane] = tickets_[0];
    narrow_ ? draw(*narrow_) : draw(*wide_);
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
    const Noise noise{squared_scales_[lane], dofs_[lane]};
    return {tickets_[lane],
            coefficients_ + lane * features_,
            variances_[lane],
            noise.identified() ? sds_[lane] : not_a_number,
            forecast_status(tickets_[lane].model, noise),
            noise.identified()};
  }

 private:
  static constexpr std::int64_t no_model = -2;

  template <class Factor>
  HWY_INLINE void draw(Solver<Factor>& solver) {
    const int order = features_ + 1;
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
    if (models != prepared_) {
      prefetcher_.fetch(4);
      solver.prepare(order, models);
      prepared_ = models;
      for (int lane = 0; lane < lanes; ++lane) {
        squared_scales_[lane] = solver.noise(lane % Factor::models).squared_scale;
        dofs_[lane] = solver.noise(lane % Factor::models).dof;
      }
    }

    const Pivoted<Factor> u = solver.u(order);
    Vec* const w = w_;
    const auto z = [&](int j) MANYBAYES_INLINED { return u.r[packed_index(order, j, order - 1)]; };
    if (random_) {
      const LaneDraws random(tickets_[0].name.seed, words(streams), words(numbers));
      random.coefficient_normals(u.size, w, prefetcher_);
      const Vec variance = random.noise_variance(load(squared_scales_.data()), load(dofs_.data()));
      const Vec sd = noise_sd_of(variance);
      variances_ = lanes_of(variance);
      sds_ = lanes_of(sd);
      for (int j = 0; j < u.size; ++j) w[j] = MulAdd(sd, w[j], z(j));
    } else {
      for (int j = 0; j < u.size; ++j) w[j] = z(j);
    }
    prefetcher_.fetch(4);
    u.solve(w);
    transpose_out(w, u.size, places);
  }

  const int features_;
  const bool random_;
  Vec* const w_;
  double* const coefficients_;
  std::optional<Solver<LaneFactors>> narrow_;
  std::optional<Solver<OneFactor>> wide_;
  PerLane<Ticket> tickets_;
  int size_ = 0;
  PerLane<std::int64_t> prepared_;
  PerLane<double> squared_scales_ = {};
  PerLane<double> dofs_ = {};
  PerLane<double> variances_ = {};
  PerLane<double> sds_ = {};
  LanePrefetcher prefetcher_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
