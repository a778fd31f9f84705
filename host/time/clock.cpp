// Ages models, and moves their times unless a change rejects them.
#include "host/time/clock.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/interface/upkeep.hpp"

namespace manybayes::detail {

std::vector<std::int64_t> rejected_among(const kernels::Batch& batch, std::span<const std::int64_t> ids) {
  if (ids.empty()) return {};
  const std::vector<kernels::Tally> tallies = batch.read(ids, kernels::Parts::tallies).tallies;
  std::vector<std::int64_t> rejected;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if ((tallies[i].latest_rejected & kernels::rejected_call) != 0) rejected.push_back(ids[i]);
  }
  std::ranges::sort(rejected);
  return rejected;
}

double Clock::decay(double then, double now) const {
  return now > then && half_life ? std::exp2((then - now) / *half_life) : 1;
}

void Clock::keep(const Moves& moves, std::span<const std::int64_t> rejected) {
  for (std::size_t i = 0; i < moves.ids.size(); ++i) {
    if (!std::ranges::binary_search(rejected, moves.ids[i])) times[moves.ids[i]] = moves.times[i];
  }
}

Aging::Aging(Clock& clock, kernels::Batch& batch, const Moves& moves, kernels::Commit& commit)
    : clock_(clock), batch_(batch), moves_(moves) {
  std::vector<double> factors;
  factors.reserve(moves.ids.size());
  aged_.reserve(moves.ids.size());
  for (std::size_t i = 0; i < moves.ids.size(); ++i) {
    const double then = clock.times[moves.ids[i]];
    if (then == never) continue;
    aged_.push_back(moves.ids[i]);
    factors.push_back(clock.decay(then, moves.times[i]));
  }
  if (aged_.empty()) return;
  originals_ = batch.select(aged_);
  batch.combine({.ids = aged_, .factors = factors}, commit);
}

void Aging::settle(std::vector<std::int64_t> rejected) {
  std::ranges::sort(rejected);
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> places;
  for (std::int64_t place = 0; !rejected.empty() && place < std::ssize(aged_); ++place) {
    if (!std::ranges::binary_search(rejected, aged_[place])) continue;
    ids.push_back(aged_[place]);
    places.push_back(place);
  }
  if (!ids.empty()) batch_.restore(ids, *originals_, places);
  clock_.keep(moves_, rejected);
}

}  // namespace manybayes::detail
