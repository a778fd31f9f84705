#include "kernels/cuda/absorb.hpp"
#include "kernels/cuda/householder.cuh"
#include "kernels/cuda/row_tiles.cuh"
#include "kernels/cuda/working_record.cuh"

namespace manybayes::kernels::cuda {
namespace {

template <int B, class State>
using HouseholderTiles =
    RowTiles<State, buckets[B].team, buckets[B].features, buckets[B].tile_rows, buckets[B].features + 1>;

// For the bucket's largest record, so that the tiles' addresses are constants.
template <int B, class State>
constexpr Layout householder_layout() {
  using Tiles = HouseholderTiles<B, State>;
  const Records largest{.order = Shape<B>::features + 1, .state = element_of<State>};
  return Shape<B>::layout(largest, reflector_size(Shape<B>::tile_rows), Tiles::bookkeeping_words, Tiles::tile_words);
}

struct HouseholderArguments {
  Update update;
  Spares spares;
};

template <int B, class State>
__global__ void __launch_bounds__(Shape<B>::Crew::block_threads, 1)
    householder_kernel(const __grid_constant__ HouseholderArguments arguments) {
  using Own = Shape<B>;
  const Destination& destination = arguments.update.destination;
  constexpr Layout layout = householder_layout<B, State>();
  const typename Own::Crew crew(layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, layout, destination.records, arguments.spares);
  const Triangle<State> r = record.template triangle<State>();

  crew.for_each_job(arguments.update.jobs, [&](const Job& job) {
    const std::int64_t origin = job.idle() ? 0 : destination.origin(job.target);
    record.start_load(destination.origins(), origin, !job.idle());
    HouseholderTiles<B, State> tiles(crew, layout, arguments.update.source, r.order - 1, job);
    Intake intake;
    // The rows' columns fill the registers here, so no tile is fetched ahead.
    while (tiles.fetch()) {
      tiles.deposit();
      record.finish_load();
      tiles.weigh(intake);
      if (tiles.rows() == 0) continue;

      Columns<State, Own::tile_rows, Own::slots> columns{};
      for_own_columns<typename Own::Team, Own::slots>(0, r.order, [&](int slot, int j) {
#pragma unroll
        for (int i = 0; i < Own::tile_rows; ++i) columns[slot][i] = i < tiles.rows() ? tiles.row(i)[j] : 0;
      });
      reflect(team, r, columns);
    }
    record.finish_load();  // If no team had any rows.

    if (!job.idle()) {
      const Intake total = tiles.total(team, intake);
      if (!settle_as(team, record.tally(), total, job.rows, fits<Own::slots>(team, r))) {
        record.restore_triangle(destination.origins(), origin);
      }
    }
    record.store(destination.records, job.target, !job.idle());
  });
}

}  // namespace

void absorb_by_householder(const Device& device, const Update& update, const Spares& spares) {
  const Records& records = update.destination.records;
  with_bucket_and_state(records.features(), records.state, [&]<int B, class State> {
    launch(device, householder_kernel<B, State>,
           Shape<B>::grid(update.jobs.most, householder_layout<B, State>(), spares), {update, spares});
  });
}

}  // namespace manybayes::kernels::cuda
