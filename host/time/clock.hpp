// The times of models that have a half-life.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/interface/backend.hpp"

namespace manybayes::detail {

/// The time of a model that has none yet, and so has no rows.
inline constexpr double never = -std::numeric_limits<double>::infinity();

/// Later times for some models, each named once.
struct Moves {
  std::vector<std::int64_t> ids;
  std::vector<double> times;
};

/// Sums over a model's rows, as of the latest of them. See ages.hpp.
struct Ages {
  double time = never;
  double counts = 0;   ///< Of count * decay.
  double squares = 0;  ///< Of count * decay^2.
};

/// Those of `ids` whose latest rows were all rejected, in rising order. Waits for the device.
std::vector<std::int64_t> rejected_among(const kernels::Batch& batch, std::span<const std::int64_t> ids);

/// The models' times. They are bookkeeping, so they stay on the host and the backends see only counts and factors.
struct Clock {
  std::optional<double> half_life;
  /// Each model's latest time, or `never`. Empty without a half-life.
  std::vector<double> times;
  /// Of the first models, where they can be pooled. The others have none yet.
  std::vector<Ages> ages = {};

  /// What is left at `now` of a row from `then`: all of it, unless `now` is later.
  [[nodiscard]] double decay(double then, double now) const;
  /// What ages a model from `then` until `now`.
  [[nodiscard]] double forgetting(double then, double now) const { return then == never ? 1 : decay(then, now); }

  /// Makes the moves, but for some models, which come in rising order.
  void keep(const Moves& moves, std::span<const std::int64_t> rejected);
};

/// Ages models ahead of a change that may reject some of them, and can take that back.
class Aging {
 public:
  /// Forgets as much as the moves imply. The arguments must outlive this.
  Aging(Clock& clock, kernels::Batch& batch, const Moves& moves, kernels::Commit& commit);

  /// Returns the rejected models to how they were, and gives the others their new times.
  void settle(std::vector<std::int64_t> rejected);

 private:
  Clock& clock_;
  kernels::Batch& batch_;
  const Moves& moves_;
  std::vector<std::int64_t> aged_;
  std::unique_ptr<kernels::Batch> originals_;
};

}  // namespace manybayes::detail
