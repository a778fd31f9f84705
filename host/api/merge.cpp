// A backend merges only another summary of its own, at the same times. This brings any other to that.
#include <algorithm>

#include "host/models/host_groups.hpp"
#include "host/models/models.hpp"
#include "host/time/ages.hpp"
#include "host/time/running_times.hpp"
#include "kernels/interface/upkeep.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace detail {
namespace {

using kernels::Batch;
using kernels::Commit;

void check_merge(const Callee& callee, const Models& ours, const Models& other, const View<const Index, 1>& into) {
  if (other.features() != ours.features()) {
    misuse(callee.call, "the other summary has {} features, but this one has {}", other.features(), ours.features());
  }
  if (other.clock().half_life != ours.clock().half_life) {
    const auto words = [](const Clock& clock) {
      return clock.half_life ? fmt::format("a half-life of {}", *clock.half_life) : "no half-life";
    };
    misuse(callee.call, "the other summary has {}, but this one has {}", words(other.clock()), words(ours.clock()));
  }
  if (other.state() == Element::float32 && ours.state() == Element::float64) {
    misuse(callee.call,
           "the other summary has float32 state, whose rounding errors this float64 one would take for data; merge "
           "into a float32 summary");
  }
  if (!into.given() && other.size() != ours.size()) {
    misuse(callee.call, "the other summary has {} models, but this one has {}; say where they go with into",
           other.size(), ours.size());
  }
  check_if_given(callee, "into", into, {{other.size(), "entries", "the other summary's number of models is"}});
}

void check_targets(const Callee& callee, const Array& into) {
  for (std::int64_t i = 0; into.given() && i < into.shape[0]; ++i) {
    const std::int64_t id = kernels::index_at(into, i);
    if (id >= -1 && id < callee.models) continue;
    misuse(callee.call, "into[{}] is {}, but must be from -1 to {}", i, id, callee.models - 1);
  }
}

// Ages our models and `sources`, which are copies, to the latest time among each of ours and those that go into it.
void merge_timed(std::string_view call, Models& ours, Models& sources, const std::vector<std::int64_t>& targets) {
  Clock& clock = ours.clock();
  const std::vector<double>& theirs = sources.clock().times;
  RunningTimes latest(clock, sources.size(), false);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    double& now = latest[targets[i]];
    now = std::max(now, theirs[i]);
  }
  std::vector<double> factors(targets.size());
  for (std::size_t i = 0; i < targets.size(); ++i) factors[i] = clock.forgetting(theirs[i], latest[targets[i]]);
  Commit unneeded;
  sources.batch(call).combine({.factors = factors}, unneeded);

  const Moves moves = latest.moves();
  ours.commit(call, Start::itself, [&](Batch& batch, Commit& progress) {
    Aging aging(clock, batch, moves, progress);
    std::vector<std::int64_t> overflowed;
    batch.combine({.ids = targets, .sources = &sources.batch(call), .overflowed = &overflowed}, progress);
    aging.settle(std::move(overflowed));
  });
}

void merge(std::string_view call, Models& ours, const Models& other, const View<const Index, 1>& into) {
  const Callee callee = ours.callee(call);
  check_merge(callee, ours, other, into);
  if (&other != &ours && &other.backend() == &ours.backend() && other.state() == ours.state() &&
      !ours.clock().half_life) {
    if (into.memory == Memory::host) check_targets(callee, into);
    return ours.combine(call, {.ids = into, .sources = &other.batch(call)});
  }

  const HostArray on_host(callee.backend, into);
  check_targets(callee, on_host.array());
  std::vector<std::int64_t> moving;
  std::vector<std::int64_t> targets;
  for (std::int64_t i = 0; i < other.size(); ++i) {
    const std::int64_t target = into.given() ? kernels::index_at(on_host.array(), i) : i;
    if (target < 0) continue;
    moving.push_back(i);
    targets.push_back(target);
  }
  const std::unique_ptr<Models> sources = other.copy(call, moving, ours.context(), ours.state());
  if (ours.clock().half_life) return merge_timed(call, ours, *sources, targets);
  ours.combine(call, {.ids = targets, .sources = &sources->batch(call)});
}

}  // namespace
}  // namespace detail

void Summary::merge(const Summary& other, const MergeOptions& options) {
  constexpr std::string_view call = "Summary::merge";
  if (!other.models_) detail::misuse(call, "the other summary was moved from");
  const std::vector<detail::Ages> ages = other.models_->clock().ages;  // The other may be this one.
  detail::merge(call, detail::held(call, models_), *other.models_, options.into);
  detail::note_merged_ages(call, *models_, ages, options.into);
  if (other.models_->has_forgotten()) models_->set_forgotten();
}

}  // namespace manybayes
