// What becomes of a model's blocks as they fill: they are added up, or kept until those before them have been.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/cpu/absorb/model_sums.hpp"

namespace manybayes::kernels::cpu {

/// For a worker that has its models' rows from the first on.
class TotalledBlocks final : public OpenBlocks {
 public:
  /// Of the totals, which `rows` rows mostly touch far less of.
  static std::int64_t room_for(std::int64_t slots, std::int64_t rows, int pitch) {
    return 2 * pitch * std::min(slots, rows / rows_in_a_block);
  }

  TotalledBlocks(const RowSource& source, const SumLayout& its_layout, std::int64_t its_slots, double* memory,
                 std::uint32_t* total_of, double* totals)
      : OpenBlocks(source, its_layout, its_slots, memory), total_of_(total_of), totals_(totals) {}

  void clear() {
    std::fill_n(sums, slots * pitch, 0.0);
    std::fill_n(total_of_, slots, none);
  }

  void close(std::int64_t slot) override {
    if (total_of_[slot] == none) {
      total_of_[slot] = totals_taken_.fetch_add(1, std::memory_order_relaxed);
      std::fill_n(total(slot), 2 * pitch, 0.0);
    }
    add_compensated(block(slot), total(slot), total(slot) + pitch, pitch);
    std::fill_n(block(slot), pitch, 0.0);
  }

  /// For a model's next block, if another worker summed it.
  void append(std::int64_t slot, const double* next) {
    if (rows_in(slot) > 0) close(slot);
    std::copy_n(next, pitch, block(slot));
  }

  /// Leaves the model's whole sums in its block.
  void finish(std::int64_t slot) {
    if (total_of_[slot] == none) return;
    close(slot);
    std::copy_n(total(slot), pitch, block(slot));
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  /// What its rounding lost follows it.
  [[nodiscard]] double* total(std::int64_t slot) const { return totals_ + std::int64_t{2} * pitch * total_of_[slot]; }

  std::uint32_t* total_of_;
  double* totals_;
  std::atomic<std::uint32_t> totals_taken_ = 0;
};

/// For a worker that starts among its models' rows. A block is for the worker that has its first row.
class KeptBlocks final : public OpenBlocks {
 public:
  KeptBlocks(const RowSource& source, const SumLayout& its_layout, std::int64_t its_slots, double* memory,
             std::int64_t* cursors, double* kept)
      : OpenBlocks(source, its_layout, its_slots, memory), cursors_(cursors), kept_(kept) {}

  /// The model has had `earlier` rows. The first block that is this worker's goes to `place` among those kept.
  void start(std::int64_t slot, std::int64_t earlier, std::int64_t place) {
    std::fill_n(block(slot), pitch, 0.0);
    block(slot)[layout.size - 1] = static_cast<double>(earlier % rows_in_a_block);
    cursors_[slot] = rows_in(slot) == 0 ? place : ~place;
  }

  /// Summing the end of another worker's block, and dropping it here, costs less than telling its rows apart.
  void close(std::int64_t slot) override {
    std::int64_t& cursor = cursors_[slot];
    if (cursor >= 0) {
      std::copy_n(block(slot), pitch, kept_ + cursor++ * pitch);
    } else {
      cursor = ~cursor;
    }
    std::fill_n(block(slot), pitch, 0.0);
  }

 private:
  std::int64_t* cursors_;  // Inverted while the open block is not its own.
  double* kept_;
};

}  // namespace manybayes::kernels::cpu
