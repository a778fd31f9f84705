// Means, spreads and evidence, from each model's triangle.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

template <class Factor>
class Describer {
 public:
  Describer(const DescribeCall& call, Arena& scratch)
      : call_(call),
        out_(call.out),
        order_(call.records.order),
        solver_(call.records, call.priors, scratch),
        tile_(scratch.take<Vec>(std::int64_t{columns_at_once} * order_)) {}

  void run(Tasks& entries) {
    for (Range task = entries.claim(); !task.empty(); task = entries.claim()) {
      for (first_ = task.begin; first_ < task.end; first_ += Factor::models) {
        count_ = static_cast<int>(std::min<std::int64_t>(Factor::models, task.end - first_));
        prefetcher_.flush();
        // Models in order are one stream, which the hardware follows by itself.
        for (std::int64_t i = first_ + count_; call_.ids.given() && i < std::min(first_ + 2 * count_, task.end); ++i) {
          prefetch_record(call_.records, model_of(i), prefetcher_);
        }
        describe_group();
      }
    }
  }

 private:
  static constexpr int columns_at_once = 4;

  [[nodiscard]] std::int64_t model_of(std::int64_t entry) const {
    return call_.ids.given() ? index_at(call_.ids, entry) : entry;
  }

  void describe_group() {
    PerLane<std::int64_t> models;
    for (int lane = 0; lane < lanes; ++lane) models[lane] = model_of(first_ + std::min(lane, count_ - 1));
    solver_.prepare(models, prefetcher_);
    if (out_.mean.given()) put_means();
    const PerLane<double> log_determinants = out_.log_evidence.given() ? log_determinant() : PerLane<double>{};
    for (int lane = 0; lane < count_; ++lane) {
      const Tally& tally = call_.records.tally(models[lane]);
      put_scalars(out_, first_ + lane, models[lane], tally, call_.priors.terms[tally.prior], solver_.noise(lane),
                  solver_.residual(lane), log_determinants[lane]);
    }
    if (out_.standard_error.given() || out_.covariance.given() || out_.scale_matrix.given()) put_spreads();
  }

  void put_means() {
    const Pivoted<Factor>& u = solver_.u();
    for (int i = 0; i < u.size; ++i) tile_[i] = u.r[packed_index(order_, i, u.size)];
    u.solve(tile_);
    bool in_place = count_ == lanes && out_.mean.element == Element::float64 && out_.mean.strides[1] == 1;
    for (int lane = 0; lane < count_; ++lane) in_place = in_place && solver_.noise(lane).identified();
    if (in_place) {
      PerLane<double*> places;
      for (int lane = 0; lane < lanes; ++lane) places[lane] = &at<double>(out_.mean, first_ + lane);
      return transpose_out(tile_, u.size, places);
    }
    for (int j = 0; j < u.size; ++j) {
      const PerLane<double> means = lanes_of(tile_[j]);
      for (int lane = 0; lane < count_; ++lane) {
        put_real(out_.mean, solver_.noise(lane).identified() ? means[lane] : not_a_number, first_ + lane, j);
      }
    }
  }

  /// log|U|, with one logarithm where the product of the pivots stays in range.
  [[nodiscard]] PerLane<double> log_determinant() const {
    const Pivoted<Factor>& u = solver_.u();
    Vec product = splat(1);
    Vec least = product;
    for (int j = 0; j < u.size; ++j) {
      product = product * u.r[packed_index(order_, j, j)];
      least = hn::Min(least, product);
    }
    const PerLane<double> in_range = lanes_of(both(least > splat(1e-300), product < splat(infinity)));
    PerLane<double> logs = lanes_of(product);
    for (int lane = 0; lane < count_; ++lane) {
      logs[lane] = in_range[lane] != 0 ? std::log(logs[lane]) : 0;
      if (in_range[lane] != 0 || !solver_.noise(lane).identified()) continue;
      for (int j = 0; j < u.size; ++j) logs[lane] += std::log(lanes_of(u.r[packed_index(order_, j, j)])[lane]);
    }
    return logs;
  }

  /// Column j of (U'U)^-1 is U^-1 v, and its diagonal entry v'v, where U'v is the unit vector j. A wide model has a
  /// different j in each lane.
  void put_spreads() {
    constexpr int columns_in_a_row = lanes / Factor::models;
    const int features = order_ - 1;
    const Vec lane_columns = columns_in_a_row == 1 ? zero() : hn::Iota(Tag(), 0);
    for (int first = 0; first < features; first += columns_at_once * columns_in_a_row) {
      const int height = std::min(columns_at_once, (features - first + columns_in_a_row - 1) / columns_in_a_row);
      for (int row = 0; row < height; ++row) {
        const Vec column = lane_columns + splat(first + row * columns_in_a_row);
        for (int k = 0; k < order_; ++k) tile_[row * order_ + k] = select(column == splat(k), splat(1), zero());
      }
      solver_.solve_rows(tile_, height, first, prefetcher_);
      for (int row = 0; row < height; ++row) {
        const int j = first + row * columns_in_a_row;
        put_columns(tile_ + row * order_, j, columns_in_a_row == 1 ? count_ : std::min(lanes, features - j));
      }
    }
  }

  void put_columns(Vec* v, int first_column, int used_lanes) {
    const auto put = [&](int lane, int k, double value) {
      const int model = Factor::models == 1 ? 0 : lane;
      put_spread(out_, first_ + model, k, first_column + lane - model, solver_.noise(model), value);
    };
    const auto column_in = [&](int lane) { return first_column + (Factor::models == 1 ? lane : 0); };
    const PerLane<double> diagonal = lanes_of(solver_.leverage(v));
    for (int lane = 0; lane < used_lanes; ++lane) put(lane, column_in(lane), diagonal[lane]);
    if (!out_.covariance.given() && !out_.scale_matrix.given()) return;
    solver_.u().solve(v);
    for (int k = 0; k < column_in(used_lanes - 1); ++k) {
      const PerLane<double> entries = lanes_of(v[k]);
      for (int lane = 0; lane < used_lanes; ++lane) {
        if (k < column_in(lane)) put(lane, k, entries[lane]);
      }
    }
  }

  const DescribeCall& call_;
  const Description& out_;
  const int order_;
  Solver<Factor> solver_;
  Vec* const tile_;
  Prefetcher prefetcher_;
  std::int64_t first_ = 0;  // The entries in hand.
  int count_ = 0;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
