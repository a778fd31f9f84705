// `sample` and `sample_predictions`.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class CoefficientSampler final : public Drawer {
 public:
  CoefficientSampler(const Store& batch, const Sampling& what, Arena& scratch)
      : Drawer(batch, true, scratch), batch_(batch), what_(what) {}

  void run(Range entries, Range draws) {
    for (std::int64_t entry = entries.begin; entry < entries.end; ++entry) {
      if (const std::int64_t ahead = entry + lanes; ahead < entries.end) {
        prefetcher().want_record(size(), batch_, index_or(what_.ids, ahead, ahead));
      }
      const std::int64_t model = index_or(what_.ids, entry, entry);
      for (std::int64_t column = draws.begin; column < draws.end; ++column) {
        push({model, draw_name(what_.random, entry, model, column), entry, column, {}});
      }
    }
  }

 private:
  void deliver() override {
    const Samples& out = what_.out;
    const bool plain = out.coefficients.element == Element::float64 && out.coefficients.strides[2] == 1;
    for (int lane = 0; lane < size(); ++lane) {
      const Drawn draw = drawn(lane);
      const std::int64_t entry = draw.ticket.place;
      const std::int64_t column = draw.ticket.column;
      if (column == 0) put_status(out.status, draw.status, entry);
      put_real(out.noise_variance, draw.noise_variance, entry, column);
      if (plain && draw.identified) {
        std::copy_n(draw.coefficients, features(), &at<double>(out.coefficients, entry, column));
        continue;
      }
      for (int j = 0; j < features(); ++j) {
        put_real(out.coefficients, draw.identified ? draw.coefficients[j] : not_a_number, entry, column, j);
      }
    }
  }

  const Store& batch_;
  const Sampling& what_;
};

/// A lane takes any row with any draw, so the lanes are full whether there are many rows or many draws.
class PredictionSampler final : public Drawer {
 public:
  PredictionSampler(const Store& batch, const Sampling& what, const SortedRows& sorted, Arena& scratch)
      : Drawer(batch, true, scratch), what_(what), sorted_(sorted), x_(what.x, scratch) {}

  void run(Range positions, Range draws) {
    while (!positions.empty()) {
      const std::int64_t row = sorted_.row(positions.begin);
      const std::int64_t model = sorted_.words != nullptr ? sorted_.model(positions.begin) : what_.model_of(row);
      const Range sharing{positions.begin, end_of_sharing(model, positions)};
      for (std::int64_t column = draws.begin; column < draws.end; ++column) {
        push({model, draw_name(what_.random, row, model, column), row, column, sharing});
      }
      positions.begin = sharing.end;
    }
  }

 private:
  /// Where the rows end that have the model and the stream of the first.
  [[nodiscard]] std::int64_t end_of_sharing(std::int64_t model, Range positions) const {
    const bool by_id = sorted_.words != nullptr;
    if (!by_id) {
      positions.end = std::min(positions.end, index_or(what_.offsets, model + 1, (model + 1) * what_.rows_per_model));
    }
    const auto stream = [&](std::int64_t at) { return index_or(what_.random.streams, sorted_.row(at), model); };
    std::int64_t end = positions.begin + 1;
    while (end < positions.end && (!by_id || sorted_.model(end) == model) && stream(end) == stream(positions.begin)) {
      ++end;
    }
    return end;
  }

  void deliver() override {
    int filled = 0;
    for (int lane = 0; lane < size(); ++lane) {
      const Drawn draw = drawn(lane);
      for (std::int64_t position = draw.ticket.rows.begin; position < draw.ticket.rows.end; ++position) {
        rows_[filled] = sorted_.row(position);
        coefficients_[filled] = draw.coefficients;
        names_[filled] = draw.ticket.name;
        models_[filled] = {draw.ticket.column, draw.status, draw.noise_sd};
        if (++filled == lanes) observe(std::exchange(filled, 0));
      }
    }
    if (filled > 0) observe(filled);
  }

  HWY_NOINLINE void observe(int filled) {
    PerLane<const double*> x;
    PerLane<const double*> w;
    for (int lane = 0; lane < lanes; ++lane) {
      x[lane] = lane < filled ? x_.row(rows_[lane], lane) : x[0];
      w[lane] = coefficients_[lane < filled ? lane : 0];
    }
    const PerLane<double> products = lanes_of(row_products(
        x, [&](int lane) MANYBAYES_INLINED { return w[lane]; }, features()));
    const PerLane<double> chances = lanes_of(what_.out.y.given() ? draw_chances(filled) : zero());
    for (int lane = 0; lane < filled; ++lane) {
      const std::int64_t row = rows_[lane];
      const Observed observed = observe_row(what_, row, models_[lane], products[lane], chances[lane]);
      put_observed(what_.out, row, models_[lane].column,
                   what_.likelihood.iterated() ? linked(what_, row, observed) : observed);
    }
  }

  [[nodiscard]] HWY_INLINE Vec draw_chances(int filled) const {
    PerLane<std::uint64_t> streams = {};
    PerLane<std::uint64_t> numbers = {};
    PerLane<std::uint64_t> positions = {};
    for (int lane = 0; lane < filled; ++lane) {
      streams[lane] = names_[lane].stream;
      numbers[lane] = names_[lane].number;
      positions[lane] = block_position(Purpose::observation, index_or(what_.row_numbers, rows_[lane], rows_[lane]));
    }
    const VecPair uniform = LaneDraws(what_.random.seed, words(streams), words(numbers)).uniforms(words(positions));
    return what_.likelihood.iterated() ? uniform.first : first_normal_of(uniform);
  }

  const Sampling& what_;
  const SortedRows sorted_;
  const LaneRows x_;
  PerLane<std::int64_t> rows_ = {};
  PerLane<const double*> coefficients_ = {};
  PerLane<DrawName> names_;
  PerLane<DrawnModel> models_;
};

template <class Sampler>
HWY_INLINE void sample_blocks(Sampler&& sampler, const Blocks& blocks, Tasks& tasks) {
  for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
    for (std::int64_t block = task.begin; block < task.end; ++block) {
      sampler.run(blocks.rows_of(block), blocks.draws_of(block));
    }
  }
  sampler.flush();
}

inline void sample(const Store& batch, const Sampling& what, const SortedRows& sorted, const Blocks& blocks,
                   Tasks& tasks, Arena scratch) {
  if (what.x.given()) return sample_blocks(PredictionSampler(batch, what, sorted, scratch), blocks, tasks);
  sample_blocks(CoefficientSampler(batch, what, scratch), blocks, tasks);
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
