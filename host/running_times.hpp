#pragma once

#include <cstdint>
#include <vector>

#include "host/clock.hpp"
#include "host/host_groups.hpp"

namespace manybayes::detail {

/// The times of the models that a call names, while it works out where they move to.
class RunningTimes {
 public:
  RunningTimes(const Clock& clock, std::int64_t most_named, bool restart)
      : clock_(clock), restart_(restart), named_(most_named, std::ssize(clock.times)) {
    times_.reserve(named_.ids().capacity());
  }

  double& operator[](std::int64_t model) {
    const std::int64_t number = named_.number_of(model);
    if (number == std::ssize(times_)) times_.push_back(start(model));
    return times_[number];
  }

  [[nodiscard]] Moves moves() const {
    Moves moves;
    moves.ids.reserve(times_.size());
    moves.times.reserve(times_.size());
    for (std::size_t number = 0; number < times_.size(); ++number) {
      if (times_[number] == start(named_.ids()[number])) continue;
      moves.ids.push_back(named_.ids()[number]);
      moves.times.push_back(times_[number]);
    }
    return moves;
  }

 private:
  [[nodiscard]] double start(std::int64_t model) const { return restart_ ? never : clock_.times[model]; }

  const Clock& clock_;
  bool restart_;
  Renumbering named_;
  std::vector<double> times_;
};

}  // namespace manybayes::detail
