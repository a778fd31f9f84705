// Absorbs rows by their Gram matrix: sum it in registers, factor it there, and keep the factor if it passes the gate.
#include <bit>
#include <type_traits>

#include "kernels/cuda/absorb/absorb.hpp"
#include "kernels/cuda/algebra/describe.cuh"
#include "kernels/cuda/algebra/fragment_gram.cuh"
#include "kernels/cuda/algebra/gram.cuh"
#include "kernels/cuda/algebra/weigh.cuh"
#include "kernels/cuda/algebra/working_record.cuh"

namespace manybayes::kernels::cuda {
namespace {

struct GramArguments {
  Update update;
  JobList retries;
};

// How many of a model's first rows `looks_collinear` reads.
constexpr int sampled_rows = 4;

constexpr int side_of(int square) { return 1 << (std::countr_zero(static_cast<unsigned>(square)) / 2); }

// The sums of a model that is narrow enough for a few threads' registers.
template <int B>
struct ThreadSums {
  static constexpr int side = side_of(buckets[B].gram.threads);
  static constexpr int blocks = share_of(buckets[B].features + 1, side);
  using Own = TeamShape<buckets[B].features, side * side, Pace::warp>;
  using Tiles = RowTiles<side * side, Own::features, buckets[B].gram.tile_rows, side * blocks>;

  // While rows arrive the triangle is in registers, so the tile takes its place.
  static constexpr Layout layout(int /*order*/) {
    Layout parts;
    parts.record = Tiles::book_words;
    parts.tile = parts.record + tally_words;
    const int words = std::max(triangle_size(Own::features + 1), int{Tiles::tile_words});
    parts.pitch = Layout::conflict_free(parts.tile + words, side);
    return parts;
  }

  __device__ __forceinline__ ThreadSums(Triangle<double> r, double* /*memory*/) : gram(r) {}

  __device__ __forceinline__ void add(const Tiles& tiles) {
    constexpr int fewest_blocks = share_of(fewest_features_in(B) + 1, side);
    gram.template add_rows<fewest_blocks>(tiles.row(0), Tiles::pitch, tiles.rows(), tiles.features() + 1);
  }

  Gram<side, blocks, Pace::warp> gram;
};

// Those of a wider one, which tensor cores hold.
template <int B>
struct TensorSums {
  static constexpr int side = side_of(buckets[B].gram.threads / warp_threads);
  using Sums =
      FragmentGram<side, share_of(fewest_features_in(B) + 1, 8 * side), share_of(buckets[B].features + 1, 8 * side)>;
  using Own = TeamShape<buckets[B].features, side * side * warp_threads, Pace::warp>;
  using Tiles = RowTiles<Own::Team::size, Own::features, buckets[B].gram.tile_rows, Sums::pitch>;

  static constexpr int aligned(int words) { return share_of(words, Sums::alignment) * Sums::alignment; }

  // As above, with the panel after the exchange.
  static constexpr Layout layout(int order) {
    Layout parts;
    parts.bookkeeping = Sums::panel_words + aligned(Own::Team::exchange_words());
    parts.record = parts.bookkeeping + aligned(Tiles::book_words + tally_words) - tally_words;
    parts.tile = parts.record + tally_words;
    parts.pitch = parts.tile + std::max(triangle_size(order), int{Tiles::tile_words});
    return parts;
  }

  __device__ __forceinline__ TensorSums(Triangle<double> r, double* memory)
      : gram(r, memory + aligned(Own::Team::exchange_words())) {}

  __device__ __forceinline__ void add(const Tiles& tiles) { gram.add_rows(tiles.row(0), tiles.rows()); }

  Sums gram;
};

template <int B>
using SumsOf = std::conditional_t<buckets[B].features <= most_narrow_features, ThreadSums<B>, TensorSums<B>>;

// Spots the commonest reason for failing the gate before the rows have all been read: see `hardly`. The first
// tile clears most models. For the others, the middle row and the last must agree.
template <class Own, class Tiles>
__device__ __forceinline__ bool looks_collinear(typename Own::Team& team, const Tiles& tiles, const Job& job) {
  static_assert(Tiles::height >= sampled_rows);
  const RowSource& source = tiles.source();
  const int features = tiles.rows() < sampled_rows ? 0 : tiles.features();
  const double* const first = tiles.row(0);
  int steady = 0;
  for_own_columns<typename Own::Team, Own::slots>(0, features, [&](int, int j) {
    steady += hardly_moves(first[j], std::fabs(tiles.row(1)[j] - first[j])) ? 1 : 0;
  });
  steady = team.sum(steady);
  if (!team.any_in_step(steady >= 2)) return false;

  const int columns = steady >= 2 ? features : 0;
  const std::int64_t middle = columns > 0 ? source.order[job.first_row + job.rows / 2] : 0;
  const std::int64_t last = columns > 0 ? source.order[job.first_row + job.rows - 1] : 0;
  steady = 0;
  bool drifts = false;
#pragma unroll 2
  for (int j = team.rank(); j < columns; j += Own::Team::size) {
    double move =
        std::fmax(std::fabs(real_at(source.x, middle, j) - first[j]), std::fabs(real_at(source.x, last, j) - first[j]));
    for (int i = 1; i < sampled_rows; ++i) move = std::fmax(move, std::fabs(tiles.row(i)[j] - first[j]));
    steady += hardly_moves(first[j], move) ? 1 : 0;
    drifts = drifts || (hardly_moves(first[j], move) && move > 0);
  }
  steady = team.sum(steady);
  drifts = team.any(drifts);
  return drifts && steady >= 2;
}

// The gate is one long chain of dependent steps, so a block leaves it to its first warp, which needs no barriers.
// The thread of rank 0 learns the verdict.
template <class Own>
__device__ __forceinline__ bool first_warp_passes_gate(Triangle<double> r, Element state) {
  constexpr int size = Own::Team::is_block ? warp_threads : Own::Team::size;
  if (Own::Team::rank() >= size) return false;
  Team<size, Pace::warp> team;
  return passes_gate<share_of(Own::features + 1, size)>(team, r, state);
}

template <int B>
__global__ void __launch_bounds__(SumsOf<B>::Own::Crew::block_threads,
                                  SumsOf<B>::Own::Crew::blocks_for(buckets[B].gram.registers))
    gram_kernel(const __grid_constant__ GramArguments arguments) {
  using Own = typename SumsOf<B>::Own;
  const Update& update = arguments.update;
  const Destination& destination = update.destination;
  const int order = destination.records.order;
  const Layout layout = SumsOf<B>::layout(order);
  const typename Own::Crew crew(layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, layout, destination.records);

  crew.for_each_job(update.jobs, [&](const Job& next) {
    record.start_load(destination.origins(), destination.origin(next));
    typename SumsOf<B>::Tiles tiles(crew, layout, update.source, order - 1, next);
    record.finish_load();
    const Job& job = tiles.books().job;  // There it takes no registers from the sums.
    SumsOf<B> sums(record.triangle(), crew.memory());

    Intake intake;
    while (tiles.request()) {
      tiles.receive();
      if (tiles.at_first()) {
        const bool hopeless = looks_collinear<Own>(team, tiles, job);
        if (hopeless && team.rank() == 0) append(arguments.retries, job);
        tiles.abandon(hopeless);
      }
      weigh(tiles, intake);
      sums.add(tiles);
    }
    if (!crew.any_team(!job.idle())) return;

    sums.gram.factor(record.triangle());
    // The shuffle changes nothing, but keeps the compiler from working out all the addresses below once for every job,
    // and holding them in registers that the sums need.
    const Triangle<double> r{record.triangle().values, __shfl_sync(~0U, order, 0)};
    const bool passed = first_warp_passes_gate<Own>(r, destination.records.state);
    const Intake total = total_of(team, intake, update.source);
    const bool accepted = settle_gram_as(team, record.tally(), total, job.rows, passed);
    if (!accepted && !job.idle() && team.rank() == 0) append(arguments.retries, job);
    record.store(destination.records, job.target, accepted);
    if (!update.description.wanted) return;
    put_description<Own::slots, Doubt::none>(team, update.description.models, job.target, record.tally(), r,
                                             update.description.out, accepted ? job.target : no_entry);
  });
}

}  // namespace

void absorb_by_gram(const Device& device, const Update& update, const JobList& retries) {
  with_bucket(update.destination.records.features(), [&]<int B>() {
    if constexpr (buckets[B].fused()) {
      const Layout layout = SumsOf<B>::layout(update.destination.records.order);
      launch(device, gram_kernel<B>, SumsOf<B>::Own::Crew::grid(update.jobs.most, layout), {update, retries});
    }
  });
}

}  // namespace manybayes::kernels::cuda
