// Calls with about one query for each model. Each entry of a triangle is then used once, so the lanes solve straight
// from the records, and ids need no sorting. The bits are those of the general path.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class SingleQueries {
 public:
  /// `fallback` takes the rows whose models are not known to be regular.
  SingleQueries(const PredictCall& call, PredictionWriter& writer, SegmentSink& fallback, Arena& scratch)
      : call_(call),
        records_(call.batch.records),
        ids_(call.queries.groups.indices()),
        shared_noise_(writer.only_dense_moments() && !call.out.status.given() && call.batch.priors.terms.size() == 1
                          ? call.batch.priors.terms[0].noise_variance
                          : 0),
        writer_(writer),
        fallback_(fallback),
        row_(scratch.take<Vec>(records_.order)) {}

  void run(Tasks& rows) {
    for (Range task = rows.claim(); !task.empty(); task = rows.claim()) {
      const std::int64_t steps = task.size() / lanes;
      with_order(records_.order, [&](auto order) MANYBAYES_INLINED { run_steps(order, task.begin, steps); });
      for (std::int64_t row = task.begin + lanes * steps; row < task.end; ++row) decline(row);
    }
    fallback_.finish();
  }

 private:
  [[nodiscard]] std::int64_t model_of(std::int64_t row) const { return ids_.given() ? index_at(ids_, row) : row; }

  HWY_NOINLINE void decline(std::int64_t row) { fallback_.push({model_of(row), row, 1, model_of(row)}); }

  /// Each lane has a stretch of the rows to itself, since several streams come from memory faster than one. Small
  /// records gain more from lanes on neighbouring rows, whose results are stored as vectors.
  template <class Order>
  HWY_NOINLINE void run_steps(Order order, std::int64_t first, std::int64_t steps) {
    constexpr bool neighbours = !std::is_same_v<Order, int>;
    const std::int64_t stretch = neighbours ? 1 : steps;
    const std::int64_t hop = neighbours ? lanes : 1;
    const std::int64_t last_step = first + (steps - 1) * hop;
    const Records records{records_.zeroth, order, Element::float64};
    const bool records_in_turn = neighbours && !ids_.given();
    const bool rows_in_turn = neighbours && call_.source.x_is_compact();
    for (std::int64_t step = first; step <= last_step; step += hop) {
      PerLane<std::int64_t> models;
      PerLane<const double*> triangles;
      PerLane<const double*> x;
      bool regular = true;
      unrolled_for (int lane = 0; lane < lanes; ++lane) {
        const std::int64_t row = step + lane * stretch;
        models[lane] = model_of(row);
        triangles[lane] = records.triangle<double>(models[lane]);
        x[lane] = &at<double>(call_.source.x, row);
        regular &= call_.batch.known_regular(models[lane]);
        if (ids_.given()) prefetch_model(records, std::min(step + 2 * hop, last_step) + lane * stretch);
      }
      if (!regular) {
        for (int lane = 0; lane < lanes; ++lane) decline(step + lane * stretch);
        continue;
      }
      const auto [mean, leverage] = solve(order, triangles, x, [&](int k) MANYBAYES_INLINED {
        if (records_in_turn) prefetch_share(triangles[0], lanes * records.pitch(), k, order - 1);
        if (rows_in_turn) prefetch_share(x[0], (order - 1) * sizeof(Vec), k, order - 1);
      });
      if (put_moments(step, stretch, mean, leverage)) continue;
      const PerLane<double> means = lanes_of(mean);
      const PerLane<double> leverages = lanes_of(leverage);
      for (int lane = 0; lane < lanes; ++lane) {
        const std::int64_t model = model_of(step + lane * stretch);
        const Tally& tally = records.tally(model);
        const Noise noise = noise_of(tally, call_.batch.priors.terms[tally.prior],
                                     ResponseColumn<double>{triangles[lane], order}, false);
        writer_.put(step + lane * stretch, model, noise, means[lane], leverages[lane]);
      }
    }
  }

  /// The usual request in vectors, where all the models have one known noise. It declines anything else.
  HWY_INLINE bool put_moments(std::int64_t row, std::int64_t stretch, Vec mean, Vec leverage) const {
    if (shared_noise_ < limits_of(Element::float64).smallest_square || !all((mean + leverage) * zero() == zero()))
      return false;
    const auto put = [&](double* out, Vec value) MANYBAYES_INLINED {
      if (out == nullptr) return;
      if (stretch == 1) return store_in_turn(value, out + row);
      const PerLane<double> each = lanes_of(value);
      unrolled_for (int lane = 0; lane < lanes; ++lane) out[row + lane * stretch] = each[lane];
    };
    put(static_cast<double*>(call_.out.mean.data), mean);
    put(static_cast<double*>(call_.out.variance.data), splat(shared_noise_) * leverage + splat(shared_noise_));
    return true;
  }

  HWY_INLINE void prefetch_model(const Records& records, std::int64_t row) const {
    constexpr std::int64_t enough_to_start_a_stream = 2048;
    const std::int64_t model = model_of(row);
    prefetch_bytes(address_of(&records.tally(model)),
                   std::min<std::int64_t>(records.pitch() + cache_line - 8, enough_to_start_a_stream));
    prefetch_line(address_of(call_.batch.verdicts + model));
  }

  /// One of the shares of a later step's memory. Asking for it all at once would hold up the arithmetic.
  static HWY_INLINE void prefetch_share(const double* now, std::size_t step_bytes, int share, int shares) {
    const std::size_t lines = whole_lines(step_bytes) / cache_line;
    for (std::size_t line = lines * share / shares; line < lines * (share + 1) / shares; ++line) {
      prefetch_nearest(address_of(now) + small_model_lead + line * cache_line);
    }
  }

  /// Returns v'z and v'v, where U'v = x. It calls `meanwhile(k)` for each feature.
  template <class Order, class Meanwhile>
  HWY_INLINE VecPair solve(Order order, const PerLane<const double*>& triangles, const PerLane<const double*>& x,
                           const Meanwhile& meanwhile) const {
    const int features = order - 1;
    Vec in_registers[most_unrolled_order];
    Vec* const v = std::is_same_v<Order, int> ? row_ : in_registers;
    transpose_in(x, 0, features, v);
    v[features] = zero();
    for_steps<1>(order, [&](int k) MANYBAYES_INLINED {
      if (k == features) return;
      meanwhile(k);
      const int diagonal = packed_index(order, k, k);
      const Vec solved = v[k] = v[k] * (splat(1) / gather(triangles, diagonal));
      for_each_across(triangles, diagonal + 1, features - k, [&](int j, Vec entry) MANYBAYES_INLINED {
        v[k + 1 + j] = NegMulAdd(solved, entry, v[k + 1 + j]);
      });
    });
    return {zero() - v[features], leverage_of(v, features)};
  }

  const PredictCall& call_;
  const Records records_;
  const Array ids_;
  const double shared_noise_;  // Zero unless `put_moments` applies.
  PredictionWriter& writer_;
  SegmentSink& fallback_;
  Vec* const row_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
