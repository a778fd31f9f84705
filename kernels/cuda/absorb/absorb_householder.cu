// Absorbs rows by reflections, which settles every job: its rows are either accepted or rejected.
#include "kernels/cuda/absorb/absorb.hpp"
#include "kernels/cuda/algebra/describe.cuh"
#include "kernels/cuda/algebra/householder.cuh"
#include "kernels/cuda/algebra/weigh.cuh"
#include "kernels/cuda/algebra/working_record.cuh"

namespace manybayes::kernels::cuda {
namespace {

struct HouseholderArguments {
  Update update;
  Spares spares;
};

template <int B>
using TilesOf = RowTiles<buckets[B].reflect.threads, buckets[B].features, buckets[B].reflect.tile_rows>;

template <int B>
constexpr Layout householder_layout(int order) {
  return RowShape<B>::template tiled_layout<TilesOf<B>>(order, reflector_size(buckets[B].reflect.tile_rows));
}

// Online updates mostly bring a model a row or two. Rows of zeros change no sum, so a sweep of just these many gives
// the bits of a whole one.
constexpr int few_rows = 2;

template <int Rows, class Own, class Tiles>
__device__ __forceinline__ void reflect_tile(typename Own::Team& team, Triangle<double> r, const Tiles& tiles) {
  Columns<Rows, Own::slots> columns{};
  for_own_columns<typename Own::Team, Own::slots>(0, r.order, [&](int slot, int j) {
#pragma unroll
    for (int i = 0; i < Rows; ++i) columns[slot][i] = i < tiles.rows() ? tiles.row(i)[j] : 0;
  });
  reflect(team, r, columns);
}

template <int B>
__global__ void __launch_bounds__(RowShape<B>::Crew::block_threads,
                                  RowShape<B>::Crew::blocks_for(buckets[B].reflect.registers))
    householder_kernel(const __grid_constant__ HouseholderArguments arguments) {
  using Own = RowShape<B>;
  const Update& update = arguments.update;
  const Destination& destination = update.destination;
  const Layout layout = householder_layout<B>(destination.records.order);
  const typename Own::Crew crew(layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, layout, destination.records, arguments.spares);
  const Triangle<double> r = record.triangle();

  crew.for_each_job(update.jobs, [&](const Job& job) {
    const std::int64_t origin = destination.origin(job);
    record.start_load(destination.origins(), origin);
    TilesOf<B> tiles(crew, layout, update.source, r.order - 1, job);

    Intake intake;
    bool screens = false;
    bool in_range = false;
    for (bool first = true;; first = false) {
      const bool requested = tiles.request();
      if (first) record.finish_load();
      if (!requested) {
        in_range = fits<Own::slots>(team, r, destination.records.state);
        if (screens || update.source.judge.rules.all_or_nothing || !crew.any_team(!in_range)) break;
        // The whole crew starts again, and leaves out bad rows. The teams that had none get the same bits.
        record.restore_triangle(destination.origins(), origin);
        tiles.rewind();
        intake = {};
        screens = true;
        continue;
      }
      tiles.receive();
      weigh(tiles, intake, screens);
      if (crew.any_team(tiles.rows() > few_rows)) {
        reflect_tile<buckets[B].reflect.tile_rows, Own>(team, r, tiles);
      } else {
        reflect_tile<few_rows, Own>(team, r, tiles);
      }
    }

    const Intake total = total_of(team, intake, update.source, screens);
    if (!settle_as(team, record.tally(), total, job.rows, in_range)) {
      record.restore_triangle(destination.origins(), origin);
    }
    record.store(destination.records, job.target, !job.idle());
    if constexpr (Own::fused) {
      if (update.description.wanted) {
        put_description<Own::slots>(team, update.description.models, job.target, record.tally(), r,
                                    update.description.out, job.idle() ? no_entry : job.target);
      }
    }
  });
}

}  // namespace

void absorb_by_householder(const Device& device, const Update& update, const Spares& spares) {
  const Records& records = update.destination.records;
  with_bucket(records.features(), [&]<int B>() {
    const Layout layout = householder_layout<B>(records.order);
    launch(device, householder_kernel<B>, RowShape<B>::grid(update.jobs.most, layout, spares), {update, spares});
  });
}

}  // namespace manybayes::kernels::cuda
