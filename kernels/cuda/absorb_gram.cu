#include "kernels/cuda/absorb.hpp"
#include "kernels/cuda/gram.cuh"
#include "kernels/cuda/row_tiles.cuh"
#include "kernels/cuda/solve.cuh"
#include "kernels/cuda/working_record.cuh"

namespace manybayes::kernels::cuda {
namespace {

template <int B>
struct GramShape {
  static constexpr int features = buckets[B].features;
  static constexpr int side = buckets[B].gram_side;
  static constexpr int team = side * side;
  using Sums = Gram<side, share_of(features + 1, side)>;
  using Tiles = RowTiles<double, team, features, buckets[B].gram_tile_rows, Sums::padded_order>;

  // While rows arrive the triangle is in registers, so the tile takes its place.
  static constexpr Layout layout() {
    Layout parts;
    parts.bookkeeping = Team<team>::exchange_words();
    parts.record = parts.bookkeeping + Tiles::bookkeeping_words;
    parts.tile = parts.record + tally_words;
    parts.pitch =
        Layout::conflict_free(parts.tile + std::max(triangle_size(features + 1), int{Tiles::tile_words}), side);
    return parts;
  }
};

struct GramArguments {
  Update update;
  JobList retries;
};

// The gate is one long chain of dependent steps, so a block leaves it to its first warp, which needs no barriers.
// The thread of rank 0 learns the verdict.
template <int Features, int TeamSize>
__device__ __forceinline__ bool first_warp_passes_gate(Triangle<double> r) {
  constexpr int size = TeamSize < warp_threads ? TeamSize : warp_threads;
  if (Team<TeamSize>::rank() >= size) return false;
  Team<size> team;
  return passes_gate<share_of(Features + 1, size)>(team, r);
}

template <int B>
__global__ void __launch_bounds__(Crew<GramShape<B>::team>::block_threads, 1)
    gram_kernel(const __grid_constant__ GramArguments arguments) {
  using Own = GramShape<B>;
  const Destination& destination = arguments.update.destination;
  constexpr Layout layout = Own::layout();
  const Crew<Own::team> crew(layout);
  Team<Own::team> team(crew.memory());
  const WorkingRecord<Own::team, Own::features> record(crew, layout, destination.records);
  const Triangle<double> r = record.template triangle<double>();

  crew.for_each_job(arguments.update.jobs, [&](const Job& job) {
    record.start_load(destination.origins(), job.idle() ? 0 : destination.origin(job.target), !job.idle());
    typename Own::Tiles tiles(crew, layout, arguments.update.source, r.order - 1, job);
    bool more = tiles.fetch();
    record.finish_load();

    typename Own::Sums gram(r);
    Intake intake;
    while (more) {
      tiles.deposit();
      more = tiles.fetch();
      tiles.weigh(intake);
#pragma unroll 2
      for (int i = 0; i < tiles.rows(); ++i) gram.add_row(tiles.row(i));
    }
    team.sync();  // The factor is about to overwrite the last tile.

    bool accepted = false;
    if (!job.idle()) {
      gram.factor(r);
      const bool passed = first_warp_passes_gate<Own::features, Own::team>(r);
      accepted = settle_gram_as(team, record.tally(), tiles.total(team, intake), job.rows, passed);
      if (!accepted && team.rank() == 0) append(arguments.retries, job);
    }
    record.store(destination.records, job.target, accepted);
  });
}

}  // namespace

void absorb_by_gram(const Device& device, const Update& update, const JobList& retries) {
  const Records& records = update.destination.records;
  with_bucket(records.features(), [&]<int B> {
    if constexpr (buckets[B].fused()) {
      using Own = GramShape<B>;
      launch(device, gram_kernel<B>, Crew<Own::team>::grid(update.jobs.most, Own::layout()), {update, retries});
    }
  });
}

}  // namespace manybayes::kernels::cuda
