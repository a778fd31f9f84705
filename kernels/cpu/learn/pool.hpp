// Takes some models through a pooling pass, or conditions them on its result, with one in each lane.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

struct PoolTeam : LoneThread {
  HWY_INLINE static Vec sum(Vec value) { return value; }
};

class Pooler {
  using Fit = GroupFit<PoolTeam>;

 public:
  static std::size_t scratch_bytes(int features) {
    const std::size_t values = Fit::values(features) + PoolAnswer::size(features) + triangle_size(features + 1);
    return (values + features + 1) * sizeof(Vec) + 4 * cache_line;
  }

  Pooler(const Records& summaries, const std::vector<double>& population, const std::vector<std::int64_t>* ids,
         Arena& scratch)
      : summaries_(summaries),
        ids_(ids),
        size_(triangle_size(summaries.order)),
        population_{population.data(), summaries.features()},
        values_(scratch.take<Vec>(Fit::values(summaries.features()))),
        sums_(scratch.take<Vec>(PoolAnswer::size(summaries.features()))),
        triangles_(scratch.take<double>(std::int64_t{lanes} * size_)),
        room_(scratch.take<double>(summaries.order)) {}

  HWY_FLATTEN void sum(Range entries, double* totals) {
    const int size = PoolAnswer::size(summaries_.features());
    for (int i = 0; i < size; ++i) sums_[i] = zero();
    while (take_group(entries, summaries_, false)) {
      Fit fit = prepared();
      GroupSums<PoolTeam>(fit, sums_).add(load(near_.data()), load(log_weights_.data()));
    }
    for (int i = 0; i < size; ++i) {
      totals[i] = 0;
      for (const double lane : lanes_of(sums_[i])) totals[i] += lane;
    }
  }

  void shrink(Range entries, const Store& batch, const double* inverse) {
    while (take_group(entries, batch.records, true)) {
      Fit fit = prepared();
      GroupPosterior<PoolTeam> posterior(fit, load(near_.data()), inverse, batch.records.state);
      for (int lane = 0; lane < taken_; ++lane) {
        posterior.store(lane, batch.records, models_[lane], batch.priors.terms.data());
        batch.verdicts[models_[lane]] = Verdict::unknown;
      }
    }
  }

 private:
  /// It is a local, as a member's fields would be read again after every store of a vector.
  HWY_INLINE Fit prepared() {
    Fit fit(team_, values_, population_, height_);
    fit.prepare(load(rows_.data()), load(ranks_.data()), load(residuals_.data()), load(near_.data()));
    return fit;
  }

  /// Enters the next models that have rows in `counted`. Returns false if there are none.
  HWY_NOINLINE bool take_group(Range& entries, const Records& counted, bool even_far) {
    if (take_usual_group(entries, counted)) return true;
    rows_ = ranks_ = residuals_ = near_ = log_weights_ = {};
    height_ = 0;
    for (taken_ = 0; taken_ < lanes && !entries.empty(); ++entries.begin) {
      const std::int64_t model = model_at(entries.begin);
      if (counted.tally(model).rows == 0) continue;
      double* const triangle = triangles_ + taken_ * size_;
      load_triangle(summaries_, model, triangle);
      const bool far = is_far(triangle, summaries_.tally(model).rows, population_);
      if (far && !even_far) continue;
      const int rank = make_rank_plain<LoneThread>(triangle, summaries_.order, summaries_.state, room_);
      height_ = std::max(height_, rank);
      note(taken_++, model, far, rank, triangle);
    }
    Fit fit(team_, values_, population_);
    fit.begin(height_);
    for (int lane = 0; lane < taken_; ++lane) fit.enter(lane, triangles_ + lane * size_);
    return taken_ > 0;
  }

  /// The same in all lanes at once, if the next models clearly have full rank, and clearly are not far.
  HWY_INLINE bool take_usual_group(Range& entries, const Records& counted) {
    const int d = population_.features;
    if (entries.end - entries.begin < lanes || summaries_.state != Element::float64) return false;
    PerLane<const double*> triangles;
    for (int lane = 0; lane < lanes; ++lane) {
      const std::int64_t model = model_at(entries.begin + lane);
      if (counted.tally(model).rows == 0 || summaries_.tally(model).rows < d) return false;
      note(lane, model, false, d, triangles[lane] = summaries_.triangle<double>(model));
    }
    const Fit fit(team_, values_, population_);
    for (int i = 0, at = 0; i < d; at += d + 1 - i++) {
      for (int j = 0; j < i; ++j) fit.work(i)[j] = zero();
      transpose_in(triangles, at, d + 1 - i, fit.work(i) + i);
    }
    if (!are_usual(fit)) return false;
    height_ = d;
    taken_ = lanes;
    entries.begin += lanes;
    return true;
  }

  /// With a margin of two, so that rounding cannot make it disagree with `is_far` and `make_rank_plain`.
  HWY_INLINE bool are_usual(const Fit& fit) const {
    const int d = population_.features;
    const int intercept = static_cast<int>(population_[PoolTerm::intercept]);
    const Vec share = splat(2 * rounded_pivot(Element::float64) * rounded_pivot(Element::float64));
    const Line<Vec> ones = fit.work_column(std::max(intercept, 0));
    const Vec weight = intercept < 0 ? load(rows_.data()) : dot(ones, ones, d);
    Mask usual = weight > zero();
    for (int j = 0; j <= d; ++j) {
      const Line<Vec> column = fit.work_column(j);
      const Vec centre = splat(population_.centres()[j]);
      const Vec residual = j < d ? zero() : load(residuals_.data());
      Vec squares = zero();
      Vec distance = MulAdd(residual, residual, intercept < 0 ? weight * centre * centre : zero());
      for (int i = 0; i < d && i <= std::max(j, intercept); ++i) {
        const Vec apart = intercept < 0 ? column[i] : NegMulAdd(centre, ones[i], column[i]);
        squares = MulAdd(column[i], column[i], squares);
        distance = MulAdd(apart, apart, distance);
      }
      const Vec nearness = splat(population_.nearnesses()[j]);
      usual = both(usual, splat(2) * distance * nearness * nearness < weight);
      if (j < d) usual = both(usual, column[j] * column[j] > share * squares);
    }
    return all(usual);
  }

  [[nodiscard]] std::int64_t model_at(std::int64_t entry) const { return ids_ != nullptr ? (*ids_)[entry] : entry; }

  HWY_INLINE void note(int lane, std::int64_t model, bool far, int rank, const double* triangle) {
    models_[lane] = model;
    near_[lane] = far ? 0 : 1;
    log_weights_[lane] = summaries_.tally(model).log_weights;
    rows_[lane] = summaries_.tally(model).rows;
    ranks_[lane] = rank;
    residuals_[lane] = triangle[size_ - 1];
  }

  const Records& summaries_;
  const std::vector<std::int64_t>* ids_;
  int size_;
  PoolTeam team_;
  PopulationIn population_;
  Vec* values_;
  Vec* sums_;
  double* triangles_;
  double* room_;
  int taken_ = 0;
  int height_ = 0;
  PerLane<std::int64_t> models_ = {};
  PerLane<double> near_ = {};
  PerLane<double> log_weights_ = {};
  PerLane<double> rows_ = {};
  PerLane<double> ranks_ = {};
  PerLane<double> residuals_ = {};
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
