#include "kernels/cuda/assess.cuh"
#include "kernels/cuda/queries.hpp"
#include "kernels/cuda/working_record.cuh"

namespace manybayes::kernels::cuda {
namespace {

struct ManyArguments {
  Prediction prediction;
  Layout layout;
};

// One model's queries, `team_size` at a time.
//
// The triangle is copied into one of the bucket's order, with zeros for the missing features and reciprocals on the
// diagonal. Every address in the solve is then a constant, and the whole team reads the same one.
template <int Features, class State>
class Solver {
 public:
  static constexpr int team_size = std::max(Features, fewest_of_many_queries);
  static constexpr std::size_t slots = share_of(Features + 1, team_size);
  using OwnTeam = Team<team_size>;

  static Layout layout(const Records& records) {
    constexpr int per_word = element_of<State> == Element::float64 ? 1 : 2;
    Layout parts;
    parts.record = share_of(triangle_size(Features + 1), per_word);
    parts.tile = parts.record;  // The record is not needed once it has been padded.
    const int tile_words = share_of(team_size * tile_pitch, per_word);
    parts.pitch = Layout::conflict_free(parts.record + std::max(record_words(records), tile_words), 8);
    return parts;
  }

  __device__ __forceinline__ Solver(double* memory, const Layout& parts, Triangle<State> r,
                                    const Dealt<State, slots>& reciprocals)
      : padded_{words_as<State>(memory), Features + 1},
        tile_(words_as<State>(memory + parts.tile)),
        features_(r.order - 1) {
    const int j = OwnTeam::rank();
    if (j < Features) {
      for (int i = 0; i < j; ++i) padded_(i, j) = j < features_ ? r(i, j) : 0;
      padded_(j, j) = reciprocals[0];
      padded_(j, Features) = j < features_ ? r(j, features_) : 0;
    }
  }

  // The team reads the rows as they lie in memory, and each thread takes one from the tile.
  __device__ __forceinline__ void stage(const Prediction& prediction, std::int64_t position, std::int64_t rows) const {
    constexpr int rows_per_pass = team_size / Features;
    const int column = OwnTeam::rank() % Features;
    const int first = OwnTeam::rank() / Features;
    OwnTeam::sync();
    with_input_type(prediction.queries.x, [&]<class Input>(Input) {
      std::array<Input, Features> loaded;
#pragma unroll
      for (int pass = 0; pass < Features; ++pass) {
        const int i = first + pass * rows_per_pass;
        const bool real = i < rows && column < features_;
        loaded[pass] = real ? at<Input>(prediction.queries.x, prediction.row_at(position + i), column) : 0;
      }
#pragma unroll
      for (int pass = 0; pass < Features; ++pass) {
        tile_[(first + pass * rows_per_pass) * tile_pitch + column] = static_cast<State>(loaded[pass]);
      }
    });
    OwnTeam::sync();
  }

  struct Answer {
    State mean;
    State leverage;
  };

  [[nodiscard]] __device__ __forceinline__ Answer solve_own_query() const {
    std::array<State, Features + 1> x{};
#pragma unroll
    for (int j = 0; j < Features; ++j) x[j] = tile_[OwnTeam::rank() * tile_pitch + j];
    State leverage = 0;
#pragma unroll
    for (int k = 0; k < Features; ++k) {
      if (k >= features_) break;
      const State v = x[k] * padded_(k, k);
      leverage = std::fma(v, v, leverage);
#pragma unroll
      for (int j = 0; j <= Features; ++j) {
        if (j > k) x[j] = std::fma(-v, padded_(k, j), x[j]);
      }
    }
    return {0 - x[Features], leverage};
  }

 private:
  static constexpr int tile_pitch = Features + 1;  // Odd, so that the threads' rows start in different banks.

  Triangle<State> padded_;
  State* tile_;
  int features_;
};

// This many blocks leave a thread 168 registers. Two more would cost a third of the resident warps.
[[maybe_unused]] constexpr int resident_query_blocks = 6;

template <int Features, class State>
__global__ void __launch_bounds__(Crew<Solver<Features, State>::team_size>::block_threads, resident_query_blocks)
    predict_many_kernel(const __grid_constant__ ManyArguments arguments) {
  using Own = Solver<Features, State>;
  const Prediction& prediction = arguments.prediction;
  const Crew<Own::team_size> crew(arguments.layout);
  typename Own::OwnTeam team;
  const WorkingRecord<Own::team_size, Features> record(crew, arguments.layout, prediction.models.records);
  const Triangle<State> r = record.template triangle<State>();

  crew.for_each_job(prediction.jobs, [&](const Job& job) {
    record.start_load(prediction.models.records, job.target, !job.idle());
    record.finish_load();
    if (job.idle()) return;

    const auto model = assess<Own::slots>(team, prediction.models, record.tally(), r);
    const Forecast forecast = forecast_of(job.target, model.noise, prediction.out, prediction.request);
    const Own solver(crew.memory(), arguments.layout, r, model.reciprocals);
    for (std::int64_t first = 0; first < job.rows; first += Own::team_size) {
      solver.stage(prediction, job.first_row + first, job.rows - first);
      if (first + team.rank() >= job.rows) continue;
      const auto answer = solver.solve_own_query();
      put_prediction(prediction.queries, prediction.out, prediction.row_at(job.first_row + first + team.rank()),
                     forecast, answer.mean, answer.leverage, prediction.request);
    }
  });
}

}  // namespace

void predict_many(const Device& device, const Prediction& prediction) {
  const Records& records = prediction.models.records;
  with_bucket_and_state(records.features(), records.state, [&]<int B, class State> {
    constexpr int features = buckets[B].features;
    if constexpr (features <= most_features_for_many) {
      using Own = Solver<features, State>;
      const Layout layout = Own::layout(records);
      launch(device, predict_many_kernel<features, State>, Crew<Own::team_size>::grid(prediction.jobs.most, layout),
             {prediction, layout});
    }
  });
}

}  // namespace manybayes::kernels::cuda
