// `choose`. The lanes hold a request each while coefficients are drawn, and a candidate each while they are scored.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Takes one request at a time from its scores to its results.
class Ranker {
 public:
  Ranker(const Choosing& what, Arena& scratch)
      : what_(what), room_(scratch.take<Candidate>(what.most_winners())), x_(what.requests.x, scratch) {}

  [[nodiscard]] const LaneRows& x() const { return x_; }

  [[nodiscard]] std::int64_t model_of(std::int64_t request) const { return what_.model_of(request, 0); }
  [[nodiscard]] Range rows_of(std::int64_t request) const {
    return {what_.first_row(request), what_.first_row(request + 1)};
  }

  /// `score(some, scores)` fills whole vectors, in which spare lanes repeat the last of those rows.
  template <class Score>
  HWY_INLINE void rank(std::int64_t request, Status status, bool identified, const Score& score) {
    const Range rows = rows_of(request);
    const std::int64_t kept = std::min(what_.most_winners(), rows.size());
    Winners winners(room_, kept);
    for (std::int64_t first = rows.begin; first < rows.end; first += scored_together) {
      const Range some{first, std::min(first + scored_together, rows.end)};
      const auto count = static_cast<int>(some.size());
      score(some, scores_.data());
      if (what_.requests.logit_offsets.given()) add_offsets(some);

      Vec best = splat(-infinity);
      for (int i = 0; i < count; i += lanes) {
        Vec scores = load(&scores_[i]);
        if (const Mask finite = Abs(scores) < splat(infinity); !all(finite)) {
          status = Status::invalid_data;
          scores = select(finite, scores, splat(-infinity));
          store(scores, &scores_[i]);
        }
        best = hn::Max(best, scores);
      }
      if (!identified) continue;
      if (kept == 1) {  // Offering them all would mispredict a branch at each new leader.
        const int leader = first_with(hn::MaxOfLanes(Tag(), best), count);
        winners.offer(scores_[leader], first - rows.begin + leader);
      } else {
        for (int i = 0; i < count; ++i) winners.offer(scores_[i], first - rows.begin + i);
      }
    }
    winners.put(what_.out, request);
    put_status(what_.out.status, status, request);
  }

 private:
  HWY_NOINLINE void add_offsets(Range some) {
    for (int i = 0; i < round_up(static_cast<int>(some.size()), lanes); ++i) {
      scores_[i] += real_at(what_.requests.logit_offsets, std::min(some.begin + i, some.end - 1));
    }
  }

  [[nodiscard]] HWY_INLINE int first_with(Vec score, int count) const {
    static_assert(scored_together <= 32);
    unsigned equal = 0;
    for (int i = 0; i < count; i += lanes) equal |= bits_of(load(&scores_[i]) == score) << i;
    return std::countr_zero(equal);
  }

  const Choosing& what_;
  Candidate* const room_;
  const LaneRows x_;
  std::array<double, scored_together> scores_;
};

/// For the policies whose scores are x'w.
class ProductChooser final : public Drawer {
 public:
  ProductChooser(const Store& batch, const Choosing& what, Arena& scratch)
      : Drawer(batch, what.scoring.policy == Policy::thompson, scratch),
        batch_(batch),
        what_(what),
        ranker_(what, scratch) {}

  void run(Range requests) {
    for (std::int64_t request = requests.begin; request < requests.end; ++request) {
      if (request + lanes < requests.end) {
        prefetcher().want_record(size(), batch_, ranker_.model_of(request + lanes));
        prefetcher().want_rows(size(), ranker_.x().bytes_of(ranker_.rows_of(request + lanes)));
      }
      const std::int64_t model = ranker_.model_of(request);
      push({model, what_.scoring.draw_of(request, request, model), request, 0, {}});
    }
  }

 private:
  void deliver() override {
    const int size_of_w = features();
    for (int lane = 0; lane < size(); ++lane) {
      const Drawn draw = drawn(lane);
      ranker_.rank(draw.ticket.place, draw.status, draw.identified, [&](Range some, double* scores) MANYBAYES_INLINED {
        const auto w = [shared = draw.coefficients](int) MANYBAYES_INLINED { return shared; };
        std::int64_t first = some.begin;
        if (const std::ptrdiff_t pitch = ranker_.x().pitch_in_place(); pitch != 0) {
          const double* row = ranker_.x().row(first, 0);
          for (; first + 2 * lanes <= some.end; first += 2 * lanes) {
            prefetcher().fetch(2);
            unrolled_for (int half = 0; half < 2; ++half, scores += lanes) {
              PerLane<const double*> rows;
              unrolled_for (int i = 0; i < lanes; ++i, row += pitch) rows[i] = row;
              store(row_products(rows, w, size_of_w), scores);
            }
          }
        }
        for (; first < some.end; first += lanes, scores += lanes) {
          prefetcher().fetch(1);
          store(row_products(ranker_.x().from(first, some.end), w, size_of_w), scores);
        }
      });
    }
  }

  const Store& batch_;
  const Choosing& what_;
  Ranker ranker_;
};

/// Makes one model ready in all the lanes, and returns its noise.
HWY_NOINLINE inline Noise prepare_one(Solver<OneFactor>& solver, int order, std::int64_t model) {
  PerLane<std::int64_t> models;
  models.fill(model);
  solver.prepare(order, models);
  return solver.noise(0);
}

HWY_INLINE Vec multiple_for_bound(double factor, const Noise& noise) {
  return splat(factor) * noise_sd_of(splat(noise.squared_scale));
}

inline void choose_by_bound(const Store& batch, const Choosing& what, Tasks& tasks, Arena& scratch) {
  const int order = batch.records.order;
  Solver<OneFactor> solver(batch, scratch);
  Ranker ranker(what, scratch);
  Vec* const tile = scratch.take<Vec>(std::int64_t{scored_together / lanes} * order);
  Prefetcher prefetcher;
  for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
    for (std::int64_t request = task.begin; request < task.end; ++request) {
      prefetcher.flush();
      if (request + 1 < task.end) {
        constexpr std::int64_t enough_to_start_a_stream = 8192;
        const std::span<const std::byte> rows = ranker.x().bytes_of(ranker.rows_of(request + 1));
        prefetch_record(batch.records, ranker.model_of(request + 1), prefetcher);
        if (!rows.empty()) prefetcher.want(rows.data(), std::min(std::ssize(rows), enough_to_start_a_stream));
      }
      const std::int64_t model = ranker.model_of(request);
      const Noise noise = prepare_one(solver, order, model);
      const auto score = [&](Range some, double* scores) MANYBAYES_INLINED {
        const int height = ranker.x().load_tile(some, tile);
        substitute_tile(solver.u(order), tile, height, 0, prefetcher);
        const Vec multiple = multiple_for_bound(what.scoring.factor, noise);
        for (int i = 0; i < height; ++i) store(beyond_mean(tile + i * order, order - 1, multiple), scores + i * lanes);
      };
      ranker.rank(request, forecast_status(model, noise), noise.identified(), score);
    }
  }
}

inline void choose(const Store& batch, const Choosing& what, Tasks& tasks, Arena scratch) {
  if (what.scoring.policy == Policy::upper_bound) return choose_by_bound(batch, what, tasks, scratch);
  ProductChooser chooser(batch, what, scratch);
  for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) chooser.run(task);
  chooser.flush();
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
