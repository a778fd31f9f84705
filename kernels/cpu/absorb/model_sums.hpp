// Gram sums that rows by id are added to as they come, and the kernels that add them.
//
// A model's rows go one after another into blocks of a fixed number, and the blocks' sums are added up in order, with
// compensation. So the rounding does not grow with its length, and its bits do not depend on who summed which block.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "kernels/cpu/runtime/row_source.hpp"

namespace manybayes::kernels::cpu {

/// Up to this order, rows by id are summed so. A wider model's sums cost more to fetch for each row than its rows do to
/// gather.
inline constexpr int widest_summed_order = 21;
inline constexpr int rows_in_a_block = 128;

/// Below this many rows, reflections are cheaper than a Gram matrix and its factor, as well as safer.
constexpr bool is_short(std::int64_t rows, int order) { return rows < std::max(order - 1, 4); }

/// Kahan's summation, of `size` numbers side by side.
inline void add_compensated(const double* __restrict block, double* __restrict total, double* __restrict lost,
                            int size) {
  for (int i = 0; i < size; ++i) {
    const double step = block[i] + lost[i];
    const double after = total[i] + step;
    lost[i] = step - (after - total[i]);
    total[i] = after;
  }
}

/// An `Intake` as a cache line of numbers to add up.
using IntakeSums = std::array<double, 8>;

/// Leaves the spare numbers as they are.
inline void put_intake(const Intake& intake, IntakeSums& sums) {
  sums[0] = intake.rows;
  sums[1] = intake.log_weights;
  sums[2] = static_cast<double>(intake.skipped_rows);
  sums[3] = intake.invalid ? 1 : 0;
  sums[4] = intake.dropped ? 1 : 0;
}

inline Intake intake_from(const double* sums) {
  return {sums[0], sums[1], static_cast<std::int64_t>(sums[2]), sums[3] > 0, sums[4] > 0};
}

/// How one model's products lie. The last place holds the number of its rows instead.
struct SumLayout {
  static constexpr std::int16_t spare = -1;

  int size = 0;
  /// Where each belongs in a packed triangle.
  std::array<std::int16_t, 272> places = {};
};

/// Stripes of neighbouring models go to the ranges in turn, so that busy ones with low ids do not all share a range.
/// Within its range, a model has a slot.
struct ModelRanges {
  std::int64_t models = 0;
  int range_bits = 0;
  int stripe_bits = 0;

  [[nodiscard]] std::int64_t count() const { return std::int64_t{1} << range_bits; }
  [[nodiscard]] std::int64_t stripe() const { return std::int64_t{1} << stripe_bits; }
  [[nodiscard]] std::int64_t range_of(std::int64_t model) const { return model >> stripe_bits & (count() - 1); }

  [[nodiscard]] std::int64_t slot_of(std::int64_t model) const {
    return (model >> range_bits & -stripe()) | (model & (stripe() - 1));
  }

  [[nodiscard]] std::int64_t model_at(std::int64_t range, std::int64_t slot) const {
    return (slot & -stripe()) << range_bits | range << stripe_bits | (slot & (stripe() - 1));
  }

  /// No range has more than the first.
  [[nodiscard]] std::int64_t slots_in(std::int64_t range) const {
    const std::int64_t in_whole_turns = models >> range_bits & -stripe();
    return in_whole_turns + std::clamp<std::int64_t>(models - model_at(range, in_whole_turns), 0, stripe());
  }
};

/// A row's number, above its model's slot.
using Pick = std::uint64_t;
inline constexpr int slot_bits = 32;

constexpr Pick pick_of(std::int64_t row, std::int64_t slot) { return static_cast<Pick>(row) << slot_bits | slot; }
constexpr std::int64_t row_of(Pick pick) { return static_cast<std::int64_t>(pick >> slot_bits); }
constexpr std::int64_t slot_of(Pick pick) { return static_cast<std::uint32_t>(pick); }

/// A kernel looks this many picks past those that it was given, to ask for their rows. They may be any of the call's.
inline constexpr int picks_ahead = 112;

/// The open block of each slot of a range.
class OpenBlocks {
 public:
  /// Products, and then `IntakeSums` unless every row counts once.
  static int pitch_for(const RowSource& source, const SumLayout& layout) {
    return layout.size + (source.weighted() || source.screens ? static_cast<int>(IntakeSums().size()) : 0);
  }

  OpenBlocks(const RowSource& source, const SumLayout& its_layout, std::int64_t its_slots, double* memory)
      : layout(its_layout), pitch(pitch_for(source, its_layout)), slots(its_slots), sums(memory) {}

  [[nodiscard]] double* block(std::int64_t slot) const { return sums + slot * pitch; }
  [[nodiscard]] std::int64_t rows_in(std::int64_t slot) const {
    return static_cast<std::int64_t>(block(slot)[layout.size - 1]);
  }
  [[nodiscard]] bool has_intakes() const { return pitch > layout.size; }

  /// Puts a block away, and leaves zeros.
  virtual void close(std::int64_t slot) = 0;

  const SumLayout& layout;
  const int pitch;
  const std::int64_t slots;
  double* const sums;

 protected:
  ~OpenBlocks() = default;
};

/// Some slots whose blocks have come to hold their models' whole sums.
struct WholeSums {
  const OpenBlocks& blocks;
  const ModelRanges& ranges;
  std::int64_t range = 0;
  Range slots;
  /// Gets each model's number of rows if it is short or fails the gate, and else zero.
  std::uint32_t* unsettled = nullptr;
};

struct RangeKernels {
  SumLayout (*sum_layout)(int order);
  /// Picks a range's own from among some rows, and returns how many. `picks` needs room for all.
  std::int64_t (*pick_rows)(const Array& ids, Range rows, const ModelRanges& ranges, std::int64_t range, Pick* picks);
  void (*add_rows)(const RowSource& source, const Array& ids, std::span<const Pick> picks, OpenBlocks& to);
  /// For one range of all the models, it may add some rows from the first on without picks. Returns how many.
  std::int64_t (*add_run)(const RowSource& source, const Array& ids, Range rows, OpenBlocks& to);
};

RangeKernels best_range_kernels();

}  // namespace manybayes::kernels::cpu
