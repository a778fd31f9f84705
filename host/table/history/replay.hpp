// Gives each line of a history the model that there would have been at its time.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "host/table/history/ranges.hpp"

namespace manybayes::table {

/// Some lines, key by key, and in the order of time within each key. Those of one time stay in the table's order.
struct Timelines {
  /// Without `by_key`, all have one key.
  Timelines(const History& history, bool by_key, bool only_usable);

  [[nodiscard]] std::int64_t keys() const { return std::ssize(starts) - 1; }

  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> lines;
};

/// Line `lines[i]` has model `ids[i]`, which has the rows of `ranges[i]` and is as of the latest of them.
struct Moments {
  std::span<const std::int64_t> lines;
  std::span<const Range> ranges;
  std::span<const std::int64_t> ids;
  const Posterior& models;
};

struct Replaying {
  /// With no key columns, all the rows make one model.
  TableSettings settings;
  Reach reach;
  /// A model has its line's own row, and those before it. Otherwise it has only what a forecast may know.
  bool after_row = false;
};

/// Visits each line that has a key and a time once, from several threads. Returns how often it learned the prior.
int replay(const Context& context, const History& history, const Replaying& how,
           const std::function<void(const Moments&)>& visit);
/// To end a note.
std::string learning_in_words(int priors);

}  // namespace manybayes::table
