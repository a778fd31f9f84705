// Chooses how to absorb rows by id, from the size of the call.
#include <algorithm>
#include <bit>

#include "kernels/cpu/absorb/by_range.hpp"
#include "kernels/cpu/absorb/still_columns.hpp"

namespace manybayes::kernels::cpu {
namespace {

constexpr std::int64_t fewest_rows_to_sum = 2048;
constexpr std::int64_t fewest_rows_to_share = 2048;

/// A share also reads about a block of each model's rows from the next, which must be little beside its own.
constexpr std::int64_t fewest_blocks_in_a_share = 3;

/// Each range is a pass over the ids, and over much of the rows' memory. With more, gathering the rows costs less.
/// That is least so where each column is a cache line of its own, and most where sums are large beside their rows.
std::int64_t most_ranges_for_a_worker(const Array& x) {
  if (x.strides[1] != 1) return 4;
  return x.shape[1] < 8 ? 2 : 1;
}

/// Sums may take the memory that sorting the ids would have, and a little for each worker.
constexpr std::int64_t sum_bytes_for_a_row = 15;
constexpr std::int64_t sum_bytes_for_a_worker = 4 << 20;

int bits_to_count(std::int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

}  // namespace

std::optional<RangePlan> plan_ranges(const Machine& machine, const RowSource& source, std::int64_t models) {
  const std::int64_t rows = source.x.shape[0];
  const int order = source.features() + 1;
  if (source.summing != Summing::in_order || rows < fewest_rows_to_sum || rows > UINT32_MAX) return std::nullopt;
  const std::int64_t rows_each = rows / models;
  if (is_short(rows_each, order)) return std::nullopt;
  // The rows of models that fail the gate must be gathered anyway.
  const auto entry = [&](int which, int j) { return real_at(source.x, which * (rows - 1) / 2, j); };
  if (two_hardly_move(order - 1, entry)) return std::nullopt;

  const int workers = machine.threads.workers_for(rows / fewest_rows_to_share);
  const std::int64_t block_bytes = OpenBlocks::pitch_for(source, machine.simd.sum_layout(order)) * sizeof(double);
  const std::int64_t most_blocks = (rows * sum_bytes_for_a_row + workers * sum_bytes_for_a_worker) / block_bytes;
  constexpr int blocks_in_a_total = 2;

  const std::int64_t shares = std::min<std::int64_t>(workers, rows_each / (fewest_blocks_in_a_share * rows_in_a_block));
  if (shares > 1 && 2 * shares > workers) {
    const std::int64_t kept = rows / rows_in_a_block * (shares - 1) / shares;
    if (models * (shares + blocks_in_a_total) + kept <= most_blocks)
      return RangePlan{{models}, static_cast<int>(shares)};
  }

  const bool many_have_totals = rows_each > rows_in_a_block * 7 / 8;
  const std::int64_t blocks = models * (many_have_totals ? 1 + blocks_in_a_total : 1);
  const std::int64_t ranges = (blocks * workers + most_blocks - 1) / most_blocks;
  if (ranges > most_ranges_for_a_worker(source.x) * workers) return std::nullopt;
  const int range_bits = bits_to_count(std::max<std::int64_t>(ranges, workers));
  // A stripe's records fill whole cache lines, but each range needs many stripes to get an even share of the rows.
  const int stripe_bits = std::clamp(bits_to_count(models) - range_bits - 5, 0, 6);
  return RangePlan{{models, range_bits, stripe_bits}};
}

}  // namespace manybayes::kernels::cpu
