// A backend merges only other models of its own, at the same times. This brings any other to that.
#include <algorithm>

#include "host/models/host_groups.hpp"
#include "host/models/models.hpp"
#include "host/models/renumbering.hpp"
#include "host/time/ages.hpp"
#include "host/time/running_times.hpp"
#include "kernels/interface/iteration.hpp"
#include "kernels/interface/upkeep.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace detail {
namespace {

using kernels::Batch;
using kernels::Commit;

void check_merge(const Callee& callee, const Models& ours, const Models& other, const View<const Index, 1>& into) {
  const char* const kind = callee.likelihood.iterated() ? "posterior" : "summary";
  if (other.features() != ours.features()) {
    misuse(callee.call, "the other {} has {} features, but this one has {}", kind, other.features(), ours.features());
  }
  if (other.clock().half_life != ours.clock().half_life) {
    const auto words = [](const Clock& clock) {
      return clock.half_life ? fmt::format("a half-life of {}", *clock.half_life) : "no half-life";
    };
    misuse(callee.call, "the other {} has {}, but this one has {}", kind, words(other.clock()), words(ours.clock()));
  }
  if (other.state() == Element::float32 && ours.state() == Element::float64) {
    misuse(callee.call,
           "the other {0} has float32 state, whose rounding errors this float64 one would take for data; merge "
           "into a float32 {0}",
           kind);
  }
  if (!into.given() && other.size() != ours.size()) {
    misuse(callee.call, "the other {} has {} models, but this one has {}; say where they go with into", kind,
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

// A backend takes one site into each model at a time, so targets that repeat need rounds.
void merge_sites(Batch& ours, const Batch& sources, const std::vector<std::int64_t>& targets, std::int64_t models,
                 const MergeOptions& options, Commit& progress) {
  Renumbering named(std::ssize(targets), models);
  std::vector<std::size_t> turns(targets.size());
  std::vector<std::vector<std::int64_t>> rounds;
  for (std::int64_t entry = 0; entry < std::ssize(targets); ++entry) {
    const std::size_t round = turns[named.number_of(targets[entry])]++;
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(entry);
  }
  for (std::vector<std::int64_t>& entries : rounds) {
    const std::unique_ptr<Batch> some = rounds.size() > 1 ? sources.select(entries) : nullptr;
    for (std::int64_t& entry : entries) entry = targets[entry];
    ours.iterate({.how = absorption({.laplace = options.laplace}, Start::itself),
                  .sources = some ? some.get() : &sources,
                  .into = entries},
                 progress);
  }
}

// Ages our models and `sources`, which are copies, to the latest time among each of ours and those that go into it.
void merge_timed(std::string_view call, Models& ours, Models& sources, const std::vector<std::int64_t>& targets,
                 const MergeOptions& options) {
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
    if (ours.family() != Family::gaussian) {
      merge_sites(batch, sources.batch(call), targets, ours.size(), options, progress);
      return aging.settle(rejected_among(batch, moves.ids));
    }
    std::vector<std::int64_t> overflowed;
    batch.combine({.ids = targets, .sources = &sources.batch(call), .overflowed = &overflowed}, progress);
    aging.settle(std::move(overflowed));
  });
}

void merge(std::string_view call, Models& ours, const Models& other, const MergeOptions& options) {
  const View<const Index, 1>& into = options.into;
  const Callee callee = ours.callee(call);
  check_merge(callee, ours, other, into);
  if (&other != &ours && &other.backend() == &ours.backend() && other.state() == ours.state() &&
      !ours.clock().half_life && !callee.likelihood.iterated()) {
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
  if (ours.clock().half_life) return merge_timed(call, ours, *sources, targets, options);
  if (callee.likelihood.iterated()) {
    return ours.commit(call, Start::itself, [&](Batch& batch, Commit& progress) {
      merge_sites(batch, sources->batch(call), targets, ours.size(), options, progress);
    });
  }
  ours.combine(call, {.ids = targets, .sources = &sources->batch(call)});
}

}  // namespace
}  // namespace detail

void Summary::merge(const Summary& other, const MergeOptions& options) {
  constexpr std::string_view call = "Summary::merge";
  if (!other.models_) detail::misuse(call, "the other summary was moved from");
  if (options.laplace) detail::misuse(call, "laplace was asked for, but linear models are exact");
  const std::vector<detail::Ages> ages = other.models_->clock().ages;  // The other may be this one.
  detail::merge(call, detail::held(call, models_), *other.models_, options);
  detail::note_merged_ages(call, *models_, ages, options.into);
  if (other.models_->has_forgotten()) models_->set_forgotten();
}

void Posterior::merge(const Posterior& other, const MergeOptions& options) {
  constexpr std::string_view call = "Posterior::merge";
  if (!other.models_) detail::misuse(call, "the other posterior was moved from");
  detail::Models& ours = detail::held(call, models_);
  detail::require_sites(ours.callee(call));
  if (other.family() != family()) {
    detail::misuse(call, "the other models are {}, but these are {}", facts_of(other.family()).name,
                   facts_of(family()).name);
  }
  static_cast<void>(ours.known_likelihood(call));
  const std::vector<detail::Ages> ages = other.models_->clock().ages;
  detail::merge(call, ours, *other.models_, options);
  detail::note_merged_ages(call, ours, ages, options.into);
  ours.take_units_of(*other.models_);
}

}  // namespace manybayes
