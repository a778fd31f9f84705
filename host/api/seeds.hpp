// Gives a seed to a call that has none.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "kernels/interface/sampling.hpp"

namespace manybayes::detail {

/// The system is asked each time, since a generator's state would be copied by a fork or by a snapshot of the machine.
inline std::uint64_t fresh_seed() {
  std::uint64_t seed = 0;
  if (::getentropy(&seed, sizeof seed) == 0) return seed;
  throw std::system_error(errno, std::generic_category(), "manybayes: the system gave no random seed; pass one");
}

/// A call that `draws` nothing needs no seed.
inline kernels::Seeded seeded(const Randomness& random, bool draws = true) {
  const bool fresh = draws && !random.seed;
  return {fresh ? fresh_seed() : random.seed.value_or(0), random.first_draw, random.streams, fresh};
}

}  // namespace manybayes::detail
