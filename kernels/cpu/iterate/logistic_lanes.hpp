// Logistic fits with a model in each lane. A group's rows are read from memory once, and stay in the cache until its
// last model has converged.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class LaneFitter {
 public:
  /// Pages that no long segment touches take no memory.
  static std::size_t scratch_bytes(int order) {
    return ((longest_whole(order) + 128) * (order + 3) + 8 * triangle_size(order) + 2048) * sizeof(Vec);
  }

  LaneFitter(const LogisticFit& fit, Arena& scratch)
      : fit_(fit),
        features_(fit.source.features()),
        size_(triangle_size(features_)),
        loader_(fit, scratch),
        pass_(fit, scratch),
        steps_(features_, scratch),
        buffers_(scratch.take<double>(std::int64_t{lanes} * triangle_size(features_ + 1))),
        start_(scratch.take<Vec>(triangle_size(features_ + 1))),
        result_(scratch.take<Vec>(triangle_size(features_ + 1))),
        start_gram_(scratch.take<Vec>(size_)),
        factor_(scratch.take<Vec>(size_)),
        reflected_(scratch.take<Vec>(size_)),
        gradient_(scratch.take<Vec>(features_)),
        inverse_pivots_(scratch.take<Vec>(features_)),
        squares_(scratch.take<Vec>(features_)),
        work_(scratch.take<Vec>(std::int64_t{3} * features_)),
        tile_(LogisticTile::take(longest_whole(features_ + 1) + rows_in_step, features_ + 1, scratch)) {}

  void run(Segments& segments) {
    const auto advance = [this](const Group* next) MANYBAYES_INLINED {
      ahead_.push(next, [this](const Group& group, const Group* after) MANYBAYES_INLINED { fit(group, after); });
    };
    Segments::Reader reader(segments);
    for (Segment segment{}; reader.next(segment);) {
      if (segment.count == 0) {
        fit_.destination.pass_over(segment.record);
      } else if (const Group* const group = queue_.push(segment)) {
        advance(group);
      }
    }
    while (const Group* const group = queue_.drain()) advance(group);
    advance(nullptr);
  }

 private:
  // These take the number of features so that it can be a constant.
  [[nodiscard]] HWY_INLINE LaneFactors start(int features) const { return {start_, features + 1}; }
  [[nodiscard]] HWY_INLINE Pivoted<LaneFactors> u(int features) const {
    return {{factor_, features}, features, inverse_pivots_, squares_};
  }

  HWY_NOINLINE void fit(const Group& group, const Group* next) {
    prefetcher_.flush();
    PerLane<Intake> intakes;
    for (height_ = 0; height_ < group.longest;)
      height_ += loader_.load_rows(group, height_, tile_.from(height_), intakes);
    load_start(group);
    if (next != nullptr) {
      loader_.prefetch(*next, prefetcher_);
      for (int lane = 0; lane < next->size; ++lane) {
        prefetch_record(fit_.destination.records, next->segments[lane].record, prefetcher_);
      }
    }

    steps_.begin(start(features_), fit_.how.max_steps);
    reflecting_ = 0;
    while (steps_.lanes_that(&Newton::running) != 0) {
      const Vec objective = survey();
      with_features(features_, [&](int features) MANYBAYES_INLINED {
        steps_.advance(u(features), objective, gradient_, intakes.data());
      });
    }
    commit(group, intakes);
  }

  /// In a fit the starts are mostly one prior's, which need not be loaded again.
  HWY_INLINE void load_start(const Group& group) {
    const int size = triangle_size(features_ + 1);
    PerLane<const double*> starts;
    for (int lane = 0; lane < lanes; ++lane) {
      starts[lane] = fit_.destination.start(group.segments[lane].record, buffers_ + lane * size);
    }
    if (fit_.destination.restart_from != nullptr && starts == last_starts_) return;
    last_starts_ = starts;
    transpose_in(starts, 0, size, start_);
    copy_start_factor(start_gram_);
    square_factor(start_gram_, features_);
  }

  /// U0, without z0.
  HWY_INLINE void copy_start_factor(Vec* to) const {
    const Vec* from = start_;
    for (int length = features_; length > 0; --length, ++from) {
      for (int j = 0; j < length; ++j) *to++ = *from++;
    }
  }

  /// Finds the gradient and the factor at the point, and returns the objective. A model whose Gram matrix once fails
  /// the gate takes reflections from then on.
  HWY_INLINE Vec survey() {
    constexpr unsigned every_lane = (1U << lanes) - 1;
    const unsigned reflected = reflecting_;
    const Vec objective = pass(reflected != every_lane, reflected != 0);
    if (reflected != every_lane) {
      reflecting_ |= steps_.lanes_that(&Newton::running) & ~factor_gram();
      if (reflecting_ != 0 && reflected == 0) pass(false, true);
    }
    if (reflecting_ != 0) adopt_reflected();
    return objective;
  }

  /// Returns a bit for each lane that passes the gate.
  HWY_NOINLINE unsigned factor_gram() const {
    Mask passed;
    with_features(features_, [&](auto features) MANYBAYES_INLINED {
      for (int j = 0; j < features; ++j) squares_[j] = factor_[packed_index(features, j, j)];
      cholesky(factor_, features, inverse_pivots_);
      passed = passes_gate(u(features), Element::float64, work_);
    });
    return bits_of(passed);
  }

  HWY_NOINLINE Vec pass(bool by_gram, bool by_reflections) {
    if (by_reflections) copy_start_factor(reflected_);
    Vec objective;
    with_features(features_, [&](int features) MANYBAYES_INLINED {
      // Without `held`, these loops would become string instructions, which are slow to start.
      Vec* const gradient = gradient_;
      Vec* const factor = factor_;
      const Vec* const start_gram = start_gram_;
      for (int i = 0; by_gram && i < triangle_size(features); ++i) factor[i] = held(start_gram[i]);
      for (int j = 0; j < features; ++j) gradient[j] = held(zero());
      objective = steps_.add_prior(start(features), gradient);
    });
    const unsigned cautious = steps_.lanes_that(&Newton::cautious);
    const int depth = LogisticPass::depth(features_);
    for (int first = 0; first < height_; first += depth) {
      const int height = std::min(depth, height_ - first);
      prefetcher_.during(3 * height * features_ / 4);
      objective = objective + pass_.take(tile_.from(first), height, steps_.point(), cautious, gradient_);
      prefetcher_.during(3 * height * features_ / 4);
      if (by_gram) pass_.add_products(tile_.from(first), height, factor_);
      if (by_reflections)
        TileReflector(pass_.scaled_rows(tile_.from(first), height), reflected_, features_, work_)
            .absorb(height, false, prefetcher_);
    }
    return objective;
  }

  HWY_NOINLINE void adopt_reflected() const {
    const Mask adopts = mask_of(reflecting_);
    for (int i = 0; i < size_; ++i) factor_[i] = select(adopts, reflected_[i], factor_[i]);
    column_squares(LaneFactors{reflected_, features_}, features_, work_);
    for (int j = 0; j < features_; ++j) {
      squares_[j] = select(adopts, work_[j], squares_[j]);
      inverse_pivots_[j] = select(adopts, splat(1) / reflected_[packed_index(features_, j, j)], inverse_pivots_[j]);
    }
  }

  HWY_INLINE void commit(const Group& group, const PerLane<Intake>& intakes) {
    Vec* const z = work_;
    const auto [log_shrinkage, largest_square] = steps_.end(start(features_), u(features_), z);
    Vec* to = result_;
    for (int i = 0; i < features_; ++i) {
      for (int j = i; j < features_; ++j) *to++ = factor_[packed_index(features_, i, j)];
      *to++ = z[i];
    }
    *to = zero();

    const int size = triangle_size(features_ + 1);
    PerLane<double*> results;
    for (int lane = 0; lane < lanes; ++lane) results[lane] = buffers_ + lane * size;
    transpose_out(result_, size, results);
    for (int lane = 0; lane < group.size; ++lane) {
      if (conclude(fit_.destination, group.segments[lane], steps_.newton(lane), intakes[lane],
                   lanes_of(log_shrinkage)[lane], lanes_of(largest_square)[lane])) {
        store_triangle(fit_.destination.records, group.segments[lane].record, results[lane]);
      }
    }
  }

  const LogisticFit& fit_;
  const int features_;
  const int size_;  // Of U.
  const LogisticLoader loader_;
  const LogisticPass pass_;
  NewtonSteps<LaneFactors> steps_;
  double* const buffers_;  // A triangle for each lane.
  Vec* const start_;
  Vec* const result_;
  Vec* const start_gram_;
  Vec* const factor_;
  Vec* const reflected_;
  Vec* const gradient_;
  Vec* const inverse_pivots_;
  Vec* const squares_;
  Vec* const work_;
  const LogisticTile tile_;
  PerLane<const double*> last_starts_ = {};
  int height_ = 0;
  unsigned reflecting_ = 0;  // A bit for each lane.
  Prefetcher prefetcher_;
  LaneQueue<lanes> queue_;
  Lookahead ahead_;
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
