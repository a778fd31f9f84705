// Where the kernels find models.
#pragma once

#include <cstdint>

#include "kernels/cuda/jobs.hpp"
#include "kernels/interface/record.hpp"

namespace manybayes::kernels::cuda {

// Kernels copy records as 8-byte words, whatever they hold.
inline constexpr int tally_words = sizeof(Tally) / sizeof(double);

constexpr int record_words(const Records& records) { return static_cast<int>(records.pitch() / 8); }

/// Of a record whose triangle has been widened to float64.
constexpr int working_words(int order) { return tally_words + triangle_size(order); }

constexpr double* words_of(const Records& records, std::int64_t index) {
  return static_cast<double*>(static_cast<void*>(records.zeroth + index * records.pitch()));
}

/// A batch's priors, each as the record of a model that has seen no rows.
struct PriorRecords {
  Records records;
  const PriorTerms* terms = nullptr;
  std::int64_t count = 0;

  /// This record is all zeros.
  static constexpr std::int64_t blank = -1;
};

/// The records that an update writes, and what each starts from.
struct Destination {
  enum class Start : std::uint8_t { itself, its_prior, blank };

  Records records;
  PriorRecords priors;
  Start start = Start::itself;

  [[nodiscard]] constexpr const Records& origins() const { return start == Start::itself ? records : priors.records; }

  /// The place in `origins` that `target` starts from.
  [[nodiscard]] constexpr std::int64_t origin(std::int64_t target) const {
    if (start == Start::itself) return target;
    if (start == Start::blank) return PriorRecords::blank;
    return priors.count == 1 ? 0 : records.tally(target).prior;
  }
  [[nodiscard]] constexpr std::int64_t origin(const Job& job) const { return job.idle() ? -1 : origin(job.target); }
};

/// Room for blocks to work on models that are too large for shared memory, one for each.
struct Spares {
  double* memory = nullptr;
  std::int64_t count = 0;
  int words_each = 0;

  [[nodiscard]] constexpr double* of_block(std::int64_t block) const { return memory + block * words_each; }
};

/// A batch, as a query sees it.
struct ModelSource {
  Records records;
  const PriorTerms* terms = nullptr;
  std::int64_t models = 0;
  unsigned* faults = nullptr;
};

}  // namespace manybayes::kernels::cuda
