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
        fit_(team_, scratch.take<Vec>(Fit::values(summaries.features())), {population.data(), summaries.features()}),
        sums_(scratch.take<Vec>(PoolAnswer::size(summaries.features()))),
        triangles_(scratch.take<double>(std::int64_t{lanes} * size_)),
        room_(scratch.take<double>(summaries.order)) {}

  void sum(Range entries, double* totals) {
    const int size = PoolAnswer::size(summaries_.features());
    for (int i = 0; i < size; ++i) sums_[i] = zero();
    while (take_group(entries, summaries_, false)) {
      GroupSums<PoolTeam>(fit_, sums_).add(load(near_.data()), load(log_weights_.data()));
    }
    for (int i = 0; i < size; ++i) {
      totals[i] = 0;
      for (const double lane : lanes_of(sums_[i])) totals[i] += lane;
    }
  }

  void shrink(Range entries, const Store& batch, const double* inverse) {
    while (take_group(entries, batch.records, true)) {
      GroupPosterior<PoolTeam> posterior(fit_, load(near_.data()), inverse, batch.records.state);
      for (int lane = 0; lane < taken_; ++lane) {
        posterior.store(lane, batch.records, models_[lane], batch.priors.terms.data());
        batch.verdicts[models_[lane]] = Verdict::unknown;
      }
    }
  }

 private:
  /// Prepares the next models that have rows in `counted`. Returns false if there are none.
  HWY_NOINLINE bool take_group(Range& entries, const Records& counted, bool even_far) {
    PerLane<double> rows = {};
    PerLane<double> ranks = {};
    PerLane<double> residuals = {};
    near_ = log_weights_ = {};
    int height = 0;
    for (taken_ = 0; taken_ < lanes && !entries.empty(); ++entries.begin) {
      const std::int64_t model = ids_ != nullptr ? (*ids_)[entries.begin] : entries.begin;
      if (counted.tally(model).rows == 0) continue;
      const Tally& tally = summaries_.tally(model);
      double* const triangle = triangles_ + taken_ * size_;
      load_triangle(summaries_, model, triangle);
      const bool far = is_far(triangle, tally.rows, fit_.population());
      if (far && !even_far) continue;
      const int rank = make_rank_plain<LoneThread>(triangle, summaries_.order, summaries_.state, room_);
      height = std::max(height, rank);
      models_[taken_] = model;
      near_[taken_] = far ? 0 : 1;
      log_weights_[taken_] = tally.log_weights;
      rows[taken_] = tally.rows;
      ranks[taken_] = rank;
      residuals[taken_++] = triangle[size_ - 1];
    }
    if (taken_ == 0) return false;
    fit_.begin(height);
    for (int lane = 0; lane < taken_; ++lane) fit_.enter(lane, triangles_ + lane * size_);
    fit_.prepare(load(rows.data()), load(ranks.data()), load(residuals.data()), load(near_.data()));
    return true;
  }

  const Records& summaries_;
  const std::vector<std::int64_t>* ids_;
  int size_;
  PoolTeam team_;
  Fit fit_;
  Vec* sums_;
  double* triangles_;
  double* room_;
  int taken_ = 0;
  PerLane<std::int64_t> models_ = {};
  PerLane<double> near_ = {};
  PerLane<double> log_weights_ = {};
};

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
