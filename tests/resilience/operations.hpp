// Every public operation, as a table. A new one needs only a line in it to be tested under failures and threads.
#pragma once

#include <cstdint>
#include <span>

#include "tests/resilience/scene.hpp"

namespace manybayes::tests {

struct Operation {
  /// What it does to the models, and what it needs of a setting.
  enum Trait : std::uint8_t {
    reads = 0,
    changes = 1,
    linear = 2,
    logistic = 4,
    timed = 8,
    /// What differs between the settings is code that it shares with another operation, so the basic ones will do.
    twin = 16,
    /// It asks the backend hundreds of questions, so it too gets only the basic settings.
    searches = 32,
    /// Any family but the Gaussian.
    iterated = 64,
  };

  /// One that begins with "Posterior_" or "Summary_" is called on such models.
  const char* name;
  unsigned traits;
  void (*run)(const Inputs& in, Subjects& it, Results& out);

  [[nodiscard]] bool is(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] bool suits(const Setting& setting) const;
};

std::span<const Operation> operations();

struct Platform {
  const char* name;
  Context (*make_context)();
  /// Between them they take each grouping and each kind of model down the paths that this platform has.
  std::span<const Setting> settings;
  /// If not, it is too slow for searches from many threads, and for failures unless all of them are asked for.
  bool routine = true;
};

/// The three backends, and a verifying context on each tuned one.
std::span<const Platform> platforms();

}  // namespace manybayes::tests
