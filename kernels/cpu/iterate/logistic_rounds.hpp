// Logistic fits of wide models and of long ones, some at a time. In each round, threads share the pieces of their rows
// to find each row's curvature; the linear models' kernels absorb the rows with those as counts; and all take a step.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class RoundFitter {
 public:
  /// How many models share rounds. Their triangles and vectors take about 16 MiB.
  static std::int64_t models_at_once(int order, int threads) {
    const auto bytes = static_cast<std::int64_t>(Records{.order = order}.pitch() + state_bytes(order));
    return std::clamp<std::int64_t>((16 << 20) / bytes, threads, std::max(threads, 256));
  }

  RoundFitter(Machine& machine, const LogisticFit& fit, std::int64_t most_models)
      : machine_(machine),
        fit_(fit),
        order_(fit.destination.records.order),
        features_(order_ - 1),
        slots_{.order = order_},
        slot_memory_(machine.threads.scratch(), most_models * slots_.pitch()),
        state_memory_(machine.threads.scratch(), most_models * state_bytes(order_)),
        curvatures_(machine.threads.scratch(), fit.source.x.shape[0] * sizeof(double)),
        crew_(machine.threads, INT64_MAX,
              triangle_size(order_) * sizeof(double) + (256 * order_ + 1024) * sizeof(Vec)) {
    slots_.zeroth = slot_memory_.data<std::byte>();
  }

  void fit(std::span<const Segment> models) {
    Arena states(state_memory_.data<std::byte>(), models.size() * state_bytes(order_));
    for (const Segment& model : models) {
      running_.push_back({model, std::ssize(running_), NewtonSteps<OneFactor>(features_, states), 0, 0});
    }
    share(std::ssize(running_), [this](std::int64_t i, Arena scratch) HWY_ATTR { begin(running_[i], scratch); });
    while (!running_.empty()) {
      cut_pieces();
      share(std::ssize(pieces_), [this](std::int64_t i, Arena scratch) HWY_ATTR { pass(i, scratch); });
      absorb_curvatures();
      share(std::ssize(running_), [this](std::int64_t i, Arena scratch) HWY_ATTR { advance(running_[i], scratch); });
      std::erase_if(running_, [](const Model& model) { return !model.steps.newton(0).running(); });
    }
  }

 private:
  struct Model {
    Segment segment;
    std::int64_t slot;
    NewtonSteps<OneFactor> steps;
    std::int64_t first_piece;
    std::int64_t end_piece;
  };

  struct Piece {
    const Model* model;
    Segment segment;
    double loss;
    Intake intake;
  };

  static std::size_t state_bytes(int order) {
    return whole_lines(NewtonSteps<OneFactor>::vectors * sizeof(Vec) * order);
  }

  template <class Work>
  void share(std::int64_t count, const Work& work) {
    Tasks tasks(count, 1);
    crew_.run(count, [&](Arena scratch) {
      for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) work(task.begin, scratch);
    });
  }

  [[nodiscard]] OneFactor start_of(const Model& model, Arena& scratch) const {
    return {fit_.destination.start(model.segment.record, scratch.take<double>(triangle_size(order_))), order_};
  }

  HWY_NOINLINE void begin(Model& model, Arena scratch) const {
    const OneFactor start = start_of(model, scratch);
    model.steps.begin(start, fit_.how.max_steps);
    restart_slot(model, start);
  }

  /// Only U matters. The last column is made to pass the gate, whatever y is.
  void restart_slot(const Model& model, OneFactor start) const {
    auto* const triangle = slots_.triangle<double>(model.slot);
    slots_.tally(model.slot) = {};
    std::copy_n(start.packed, triangle_size(order_), triangle);
    for (int i = 0; i < features_; ++i) triangle[packed_index(order_, i, features_)] = 0;
    triangle[triangle_size(order_) - 1] = 1e20;
  }

  void cut_pieces() {
    constexpr std::int64_t length = 2048;
    pieces_.clear();
    for (Model& model : running_) {
      const Segment& whole = model.segment;
      model.first_piece = std::ssize(pieces_);
      for (std::int64_t done = 0; done < whole.count; done += length) {
        pieces_.push_back({&model, {whole.model, whole.first + done, std::min(length, whole.count - done), 0}, 0, {}});
      }
      model.end_piece = std::ssize(pieces_);
    }
    gradients_.resize(pieces_.size() * features_);
  }

  /// The piece's rows are dealt to the lanes.
  HWY_NOINLINE void pass(std::int64_t index, Arena scratch) {
    Piece& piece = pieces_[index];
    const Group group = dealt_to_lanes(piece.segment);
    const LogisticLoader loader(fit_, scratch);
    const LogisticPass pass(fit_, scratch);
    const LogisticTile tile = LogisticTile::take(tile_height(order_), order_, scratch);
    Vec* const gradient = scratch.take<Vec>(features_);
    for (int j = 0; j < features_; ++j) gradient[j] = zero();
    const unsigned cautious = piece.model->steps.lanes_that(&Newton::cautious);
    const int depth = LogisticPass::depth(features_);

    Vec loss = zero();
    PerLane<Intake> intakes;
    for (std::int64_t offset = 0; offset < group.longest;) {
      const int loaded = loader.load_rows(group, offset, tile, intakes);
      for (int first = 0; first < loaded; first += depth) {
        const int height = std::min(depth, loaded - first);
        loss = loss + pass.take(tile.from(first), height, piece.model->steps.point(), cautious, gradient);
        put_curvatures(group, offset + first, height, pass.roots());
      }
      offset += loaded;
    }
    const Mask used = hn::FirstN(Tag(), group.size);
    const auto sum = [&](Vec parts)
                         MANYBAYES_INLINED { return hn::GetLane(hn::SumOfLanes(Tag(), select(used, parts, zero()))); };
    piece.loss = sum(loss);
    for (int j = 0; j < features_; ++j) gradients_[index * features_ + j] = sum(gradient[j]);
    for (int lane = 0; lane < group.size; ++lane) piece.intake.add(intakes[lane]);
  }

  HWY_INLINE void put_curvatures(const Group& group, std::int64_t offset, int height, const Vec* roots) const {
    auto* const curvatures = curvatures_.data<double>();
    for (int lane = 0; lane < group.size; ++lane) {
      const Segment& segment = group.segments[lane];
      for (std::int64_t i = 0; i < std::min<std::int64_t>(height, segment.count - offset); ++i) {
        const double root = reinterpret_cast<const double*>(roots + i)[lane];
        curvatures[fit_.source.sorted.row(segment.first + offset + i)] = root * root;
      }
    }
  }

  void absorb_curvatures() {
    list_.clear();
    for (const Model& model : running_) list_.push_back({0, model.segment.first, model.segment.count, model.slot});
    RowSource source = fit_.source;
    source.counts = View<const Real, 1>(curvatures_.data<const double>(), {source.x.shape[0]});
    Segments segments(machine_.threads, list_, order_, longest_whole(order_));
    absorb_segments(machine_, source, {slots_}, segments);
  }

  HWY_NOINLINE void advance(Model& model, Arena scratch) const {
    const OneFactor start = start_of(model, scratch);
    Vec* const gradient = scratch.take<Vec>(features_);
    for (int j = 0; j < features_; ++j) gradient[j] = zero();
    Vec objective = model.steps.add_prior(start, gradient);
    Intake intake;
    for (std::int64_t i = model.first_piece; i < model.end_piece; ++i) {
      objective = objective + splat(pieces_[i].loss);
      intake.add(pieces_[i].intake);
      for (int j = 0; j < features_; ++j) gradient[j] = gradient[j] + splat(gradients_[i * features_ + j]);
    }

    auto* const triangle = slots_.triangle<double>(model.slot);
    const Pivoted<OneFactor> u{
        {triangle, order_}, features_, scratch.take<Vec>(features_), scratch.take<Vec>(features_)};
    column_squares(u.r, features_, u.squares);
    if (slots_.tally(model.slot).latest_rejected != 0) u.squares[0] = splat(infinity);
    for (int j = 0; j < features_; ++j) u.inverse_pivots[j] = splat(1) / u.r[packed_index(order_, j, j)];
    model.steps.advance(u, objective, gradient, &intake);
    if (model.steps.newton(0).running()) return restart_slot(model, start);

    Vec* const z = gradient;
    const auto [log_shrinkage, largest_square] = model.steps.end(start, u, z);
    for (int i = 0; i < order_; ++i)
      triangle[packed_index(order_, i, features_)] = i < features_ ? hn::GetLane(z[i]) : 0;
    if (conclude(fit_.destination, model.segment, model.steps.newton(0), intake, hn::GetLane(log_shrinkage),
                 hn::GetLane(largest_square))) {
      store_triangle(fit_.destination.records, model.segment.record, triangle);
    }
  }

  Machine& machine_;
  const LogisticFit& fit_;
  const int order_;
  const int features_;
  Records slots_;  // Each model's factor at its point.
  const ScratchPool::Lease slot_memory_;
  const ScratchPool::Lease state_memory_;
  const ScratchPool::Lease curvatures_;
  Crew crew_;
  std::vector<Model> running_;
  std::vector<Piece> pieces_;
  std::vector<double> gradients_;  // Of each piece.
  std::vector<Segment> list_;
};

inline void fit_in_rounds(Machine& machine, const LogisticFit& fit, std::span<const Segment> models) {
  if (models.empty()) return;
  const auto most = std::min<std::size_t>(
      models.size(), RoundFitter::models_at_once(fit.destination.records.order, machine.threads.count()));
  RoundFitter fitter(machine, fit, static_cast<std::int64_t>(most));
  for (std::size_t first = 0; first < models.size(); first += most) {
    fitter.fit(models.subspan(first, std::min(most, models.size() - first)));
  }
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
