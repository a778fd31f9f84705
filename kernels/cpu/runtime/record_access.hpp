// Kernels compute in float64. These functions hide a float32 state from them, at the price of a copy.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/cpu/runtime/prefetcher.hpp"
#include "kernels/interface/absorption.hpp"
#include "kernels/interface/host_records.hpp"
#include "kernels/interface/priors.hpp"
#include "kernels/math/row_weight.hpp"

namespace manybayes::kernels::cpu {

/// A record's triangle in float64: where it lies, or else copied to `buffer`.
inline const double* read_triangle(const Records& records, std::int64_t record, double* buffer) {
  if (records.state == Element::float64) return records.triangle<double>(record);
  load_triangle(records, record, buffer);
  return buffer;
}

inline void prefetch_record(const Records& records, std::int64_t record, Prefetcher& prefetcher) {
  const std::int64_t streams = records.pitch() > 8192 ? 4 : 1;
  const std::int64_t bytes = records.pitch() / streams;
  for (std::int64_t i = 0; i < streams; ++i)
    prefetcher.want(records.zeroth + record * records.pitch() + i * bytes, bytes);
}

/// Asks for a record, or for enough of a large one to start the hardware's own prefetching.
inline void prefetch_head(const Records& records, std::int64_t record) {
  constexpr std::int64_t most_bytes = 1536;
  prefetch_bytes(address_of(&records.tally(record)), std::min(records.pitch(), most_bytes));
}

/// What is known of whether a model's U is singular. Finding out costs more than a prediction, so it is remembered
/// until the model changes. Concurrent const calls may both find it out, and so access it atomically.
enum class Verdict : std::uint8_t { unknown, regular, singular };

/// The records that a call changes, and what they start from.
struct Destination {
  Records records;
  /// Null if models carry on from their own triangles.
  const Priors* restart_from = nullptr;
  /// One for each record, or null.
  Verdict* verdicts = nullptr;
  /// Whose limits the triangles must keep to. For the pieces of a model, it is that model's state.
  Element range = records.state;

  const double* start(std::int64_t record, double* buffer) const {
    if (restart_from == nullptr) return read_triangle(records, record, buffer);
    // With one prior there is no need to wait for the record to arrive from memory.
    return restart_from->triangle(restart_from->terms.size() == 1 ? 0 : records.tally(record).prior);
  }

  /// Settles a record's tally. If this returns true the caller must write the new triangle; if not, all is done.
  [[nodiscard]] bool accept(std::int64_t record, const Intake& intake, std::int64_t given_rows, bool triangle_fits,
                            Verdict verdict = Verdict::unknown) const {
    Tally& tally = records.tally(record);
    if (restart_from != nullptr) tally = {.prior = tally.prior};
    const bool accepted = settle(tally, intake, given_rows, triangle_fits);
    if (verdicts != nullptr) verdicts[record] = accepted ? verdict : Verdict::unknown;
    if (accepted) return true;
    if (restart_from != nullptr) store_triangle(records, record, restart_from->triangle(tally.prior));
    return false;
  }

  /// `largest_square` is the greatest diagonal entry of R'R, or NaN.
  [[nodiscard]] bool fits(double largest_square) const { return largest_square <= limits_of(range).largest_square; }

  /// `accept`, and then the writing.
  void commit(std::int64_t record, const Intake& intake, std::int64_t given_rows, const double* triangle,
              double largest_square) const {
    if (accept(record, intake, given_rows, fits(largest_square))) store_triangle(records, record, triangle);
  }

  /// For a model that got no rows.
  void pass_over(std::int64_t record) const {
    if (restart_from != nullptr) static_cast<void>(accept(record, {}, 0, false));
  }
};

/// A batch, as the operations see it.
struct Store {
  const Records& records;
  const Priors& priors;
  std::int64_t models;
  Verdict* verdicts;  ///< From model -1 on.

  [[nodiscard]] bool known_regular(std::int64_t model) const {
    return std::atomic_ref(verdicts[model]).load(std::memory_order_relaxed) == Verdict::regular;
  }

  [[nodiscard]] Destination destination(bool restart) const { return {records, restart ? &priors : nullptr, verdicts}; }
};

}  // namespace manybayes::kernels::cpu
