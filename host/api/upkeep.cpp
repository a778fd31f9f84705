// Selecting, copying, resetting and forgetting, which are the same for a `Posterior` and a `Summary`.
#include "kernels/interface/upkeep.hpp"

#include <algorithm>

#include "host/models/host_groups.hpp"
#include "host/models/renumbering.hpp"
#include "host/time/timeline.hpp"
#include "manybayes/posterior.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace detail {
namespace {

using kernels::Batch;
using kernels::Combining;

bool on_device(const Array& array) { return array.given() && array.memory == Memory::device; }
bool on_host(const Array& array) { return array.given() && array.memory == Memory::host; }

void reset(std::string_view call, Models& models, const View<const Index, 1>& ids) {
  const Callee callee = models.callee(call);
  if (on_device(ids) && !models.clock().half_life) {
    check_named_models(callee, ids, 0);
    return models.combine(call, {.ids = ids, .restart = true});
  }
  const std::vector<std::int64_t> named = read_ids(callee, ids, 0);
  Renumbering distinct(std::ssize(named), models.size());
  for (const std::int64_t id : named) distinct.number_of(id);
  models.combine(call, {.ids = distinct.ids(), .restart = true});
  if (!models.clock().half_life) return;
  Clock& clock = models.clock();
  for (const std::int64_t id : distinct.ids()) {
    clock.times[id] = never;
    if (id < std::ssize(clock.ages)) clock.ages[id] = {};
  }
}

bool is_factor(double factor) { return factor >= 0 && factor <= 1; }

void check_distinct(const Callee& callee, const Array& ids) {
  Renumbering named(ids.shape[0], callee.models);
  for (std::int64_t i = 0; i < ids.shape[0]; ++i) {
    const std::int64_t id = kernels::index_at(ids, i);
    const std::int64_t first = named.number_of(id);
    if (first < i) misuse(callee.call, "ids[{}] and ids[{}] are both {}, but name each model only once", first, i, id);
  }
}

void forget(std::string_view call, Models& models, Combining what) {
  const Callee callee = models.callee(call);
  const Axis each_model = check_named_models(callee, what.ids, 0);
  check_if_given(callee, "factors", what.factors, {each_model});
  if (!is_factor(what.factor)) misuse(call, "factor is {}, but must be from 0 to 1", what.factor);
  const auto run = [&](bool shrinks_counts) {
    models.combine(call, what);
    if (shrinks_counts) models.set_forgotten();
  };
  if (!on_host(what.ids) && !on_host(what.factors)) return run(what.factors.given() || what.factor < 1);

  // The call must wait anyway, so all that it was given can be checked before anything changes.
  const HostArray ids(callee.backend, what.ids);
  const HostArray factors(callee.backend, what.factors);
  if (on_device(what.ids)) check_ids(callee, ids.indices(), each_model, 0);
  if (what.ids.given()) check_distinct(callee, ids.array());
  double least = what.factors.given() ? 1 : what.factor;
  for (std::int64_t i = 0; what.factors.given() && i < each_model.length; ++i) {
    const double factor = kernels::real_at(factors.array(), i);
    if (!is_factor(factor)) misuse(call, "factors[{}] is {}, but must be from 0 to 1", i, factor);
    least = std::min(least, factor);
  }
  what.ids = ids.indices();
  what.factors = View<const Real, 1>(factors.array());
  run(least < 1);
}

void forget_each(std::string_view call, Models& models, const View<const Real, 1>& factors,
                 const ForgetOptions& options) {
  if (!factors.given()) misuse(call, "factors was left out, but is required");
  forget(call, models, {.ids = options.ids, .factors = factors});
}

void advance(std::string_view call, Models& models, double time) {
  Clock& clock = models.clock();
  check_time(call, clock, time);
  std::vector<double> factors(clock.times.size());
  std::ranges::transform(clock.times, factors.begin(), [&](double then) { return clock.forgetting(then, time); });
  models.combine(call, {.factors = factors});
  for (double& own : clock.times) own = std::max(own, time);
}

std::unique_ptr<Models> copy_all(std::string_view call, const Models& models, const Context& context) {
  std::unique_ptr<Models> copy = models.copy(call, all_ids(models.size()), context, models.state());
  models.backend().wait();
  return copy;
}

}  // namespace

std::unique_ptr<Models> Models::select(std::string_view call, const View<const Index, 1>& ids) const {
  return copy(call, read_ids(callee(call), ids, -1), context_, state_);
}

std::unique_ptr<Models> Models::copy(std::string_view call, std::span<const std::int64_t> ids, const Context& context,
                                     Element state) const {
  const Batch& originals = batch(call);
  std::unique_ptr<Batch> copies;
  if (&context.backend() == &backend() && state == state_) {
    copies = originals.select(ids);
  } else {
    constexpr std::size_t slab_bytes = std::size_t{8} << 20;
    const std::size_t slab = slab_bytes / kernels::Records{.order = static_cast<int>(features()) + 1}.pitch();
    const PriorChoice choice{.models = std::ssize(ids), .priors = priors(), .default_prior = default_prior_};
    copies = context.backend().create(batch_spec(call, choice, state));
    for (std::size_t first = 0; first < ids.size(); first += slab) {
      const auto some = ids.subspan(first, std::min(slab, ids.size() - first));
      copies->write(static_cast<std::int64_t>(first), originals.read(some, kernels::Parts::all));
    }
  }
  return std::unique_ptr<Models>(new Models(*this, ids, context, state, std::move(copies)));
}

}  // namespace detail

using detail::held;

void Posterior::forget(double factor, const ForgetOptions& options) {
  constexpr std::string_view call = "Posterior::forget";
  detail::forget(call, held(call, models_), {.ids = options.ids, .factor = factor});
}

void Posterior::forget(const View<const Real, 1>& factors, const ForgetOptions& options) {
  constexpr std::string_view call = "Posterior::forget";
  detail::forget_each(call, held(call, models_), factors, options);
}

void Posterior::advance(double time) {
  constexpr std::string_view call = "Posterior::advance";
  detail::advance(call, held(call, models_), time);
}

void Posterior::reset(const View<const Index, 1>& ids) {
  constexpr std::string_view call = "Posterior::reset";
  detail::reset(call, held(call, models_), ids);
}

Posterior Posterior::select(const View<const Index, 1>& ids) const {
  constexpr std::string_view call = "Posterior::select";
  return Posterior(held(call, models_).select(call, ids));
}

Posterior Posterior::copy_to(const Context& context) const {
  constexpr std::string_view call = "Posterior::copy_to";
  return Posterior(detail::copy_all(call, held(call, models_), context));
}

void Summary::forget(double factor, const ForgetOptions& options) {
  constexpr std::string_view call = "Summary::forget";
  detail::forget(call, held(call, models_), {.ids = options.ids, .factor = factor});
}

void Summary::forget(const View<const Real, 1>& factors, const ForgetOptions& options) {
  constexpr std::string_view call = "Summary::forget";
  detail::forget_each(call, held(call, models_), factors, options);
}

void Summary::advance(double time) {
  constexpr std::string_view call = "Summary::advance";
  detail::advance(call, held(call, models_), time);
}

void Summary::reset(const View<const Index, 1>& ids) {
  constexpr std::string_view call = "Summary::reset";
  detail::reset(call, held(call, models_), ids);
}

Summary Summary::select(const View<const Index, 1>& ids) const {
  constexpr std::string_view call = "Summary::select";
  return Summary(held(call, models_).select(call, ids));
}

Summary Summary::copy_to(const Context& context) const {
  constexpr std::string_view call = "Summary::copy_to";
  return Summary(detail::copy_all(call, held(call, models_), context));
}

}  // namespace manybayes
