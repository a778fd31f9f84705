// Fits of one long or wide model. Its rows are cut into pieces for the threads, and each piece is dealt to the lanes.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

/// Has the passes of a `Sheet`. The pieces depend only on the model's size, and their sums are added in order.
class SpreadRows {
 public:
  static int pieces_of(int features, std::int64_t rows) {
    const int affordable = std::clamp((1 << 23) / (features * features), 1, most_pieces);
    return static_cast<int>(std::clamp<std::int64_t>(4 * rows / fewest_rows_for_threads, 1, affordable));
  }

  /// Each piece has sums of its own, which also serve to load it.
  static std::int64_t sums_size(int features) { return std::int64_t{features} * (features + 1 + lanes) + 8; }

  SpreadRows(const FitCall& call, const Segment& segment, Threads* threads, Arena& scratch)
      : call_(call),
        segment_(segment),
        threads_(threads),
        features_(call.fit.features()),
        pieces_(pieces_of(features_, segment.count)),
        height_((segment.count + std::int64_t{pieces_} * lanes - 1) / (std::int64_t{pieces_} * lanes)),
        sheets_(scratch.take<Vec>(pieces_ * sheet_values(features_, height_))),
        sums_(scratch.take<double>(pieces_ * sums_size(features_))) {}

  void take_in(const Fitting& fit, single::Intaking& pass) const {
    std::array<single::Intaking, most_pieces> parts;
    each_piece([&](int piece, const Sheet<ThreadTeam>& sheet) HWY_ATTR {
      PerLane<Range> runs;
      for (int lane = 0; lane < lanes; ++lane) {
        const auto start = [&](int run) { return segment_.first + std::min(segment_.count, run * height_); };
        runs[lane] = {start(piece * lanes + lane), start(piece * lanes + lane + 1)};
      }
      load_sheet(call_, runs, sheet, vector_of(piece));
      sheet.take_in(fit, parts[piece] = {pass.inverse, pass.origin});
    });
    for (const single::Intaking& part : std::span(parts).first(pieces_)) {
      pass.rows += part.rows;
      pass.exposure += part.exposure;
      pass.constant += part.constant;
      pass.skipped += part.skipped;
      pass.bad += part.bad;
      pass.without_intercept += part.without_intercept;
    }
  }

  void survey(Family family, single::Surveying& pass) const {
    std::array<double, most_pieces> values = {};
    each_piece([&](int piece, const Sheet<ThreadTeam>& sheet) HWY_ATTR {
      std::fill_n(vector_of(piece), features_ * (features_ + 1), 0.0);
      single::Surveying part{pass.point, pass.share, pass.guessing, pass.wide, matrix_of(piece), vector_of(piece)};
      sheet.survey(family, part);
      values[piece] = part.value;
    });
    for (int piece = 0; piece < pieces_; ++piece) {
      pass.value += values[piece];
      for (int j = 0; j < features_; ++j) {
        pass.gradient[j] += vector_of(piece)[j];
        for (int k = j; k < features_; ++k) pass.curvature(j, k) += matrix_of(piece)(j, k);
      }
    }
  }

  void probe(single::Probing& pass) const {
    std::array<single::Probing, most_pieces> parts;
    each_piece([&](int piece, const Sheet<ThreadTeam>& sheet) HWY_ATTR {
      std::fill_n(vector_of(piece), features_, 0.0);
      sheet.probe(parts[piece] = {pass.step, pass.accepted, pass.share, pass.wide, pass.root, vector_of(piece)});
    });
    for (const single::Probing& part : std::span(parts).first(pieces_)) {
      pass.bend += part.bend;
      ThreadTeam::raise(pass.reach, part.reach);
      ThreadTeam::raise(pass.widest, part.widest);
      for (int j = 0; j < features_; ++j) pass.skew[j] += part.skew[j];
    }
  }

  void rebase(const single::Square& w) const {
    each_piece([&](int /*piece*/, const Sheet<ThreadTeam>& sheet) HWY_ATTR { sheet.rebase(w); });
  }

  void set_variances(double factor) const {
    each_piece([&](int /*piece*/, const Sheet<ThreadTeam>& sheet) HWY_ATTR { sheet.set_variances(factor); });
  }

 private:
  static constexpr int most_pieces = 64;

  [[nodiscard]] double* vector_of(int piece) const { return sums_ + piece * sums_size(features_); }
  [[nodiscard]] single::Square matrix_of(int piece) const { return {vector_of(piece) + features_, features_}; }

  template <class Visit>
  void each_piece(const Visit& visit) const {
    const auto visit_one = [&](std::int64_t piece) HWY_ATTR {
      ThreadTeam team;
      visit(static_cast<int>(piece), {team, sheets_ + piece * sheet_values(features_, height_), features_, height_});
    };
    if (threads_ != nullptr) return threads_->for_each({pieces_, 1}, visit_one);
    stop_if_interrupted();
    for (int piece = 0; piece < pieces_; ++piece) visit_one(piece);
  }

  const FitCall& call_;
  Segment segment_;
  Threads* threads_;
  int features_;
  int pieces_;
  std::int64_t height_;  // Of each piece's sheet.
  Vec* sheets_;
  double* sums_;
};

inline std::size_t spread_bytes(const Fitting& fit, std::int64_t longest) {
  const std::int64_t pieces = SpreadRows::pieces_of(fit.features(), longest);
  return sheet_values(fit.features(), longest / lanes + pieces * (rows_in_block + 2)) * sizeof(Vec) +
         (pieces * SpreadRows::sums_size(fit.features()) + frame_values(fit)) * sizeof(double) + 3 * cache_line;
}

inline void fit_spread(const FitCall& call, const Segment& segment, Threads* threads, Arena scratch) {
  if (segment.count == 0 && !call.fit.sources.given()) return call.destination.pass_over(segment.model);
  ThreadTeam team;
  const SpreadRows rows(call, segment, threads, scratch);
  const Fitted model{segment.model, segment.record, segment.count};
  call.destination.verdicts[segment.model] = Verdict::unknown;
  single::Ascent<ThreadTeam, SpreadRows>(team, call.fit, &model, rows, scratch.take<double>(frame_values(call.fit)))
      .run(1);
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
