// Updating, selecting, copying, resetting and forgetting, which are the same for a `Posterior` and a `Summary`.
#include <algorithm>

#include "host/models/host_groups.hpp"
#include "host/models/renumbering.hpp"
#include "host/time/ages.hpp"
#include "host/time/timeline.hpp"
#include "kernels/interface/upkeep.hpp"
#include "manybayes/posterior.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace detail {
namespace {

using kernels::Combining;

bool on_device(const Array& array) { return array.given() && array.memory == Memory::device; }
bool on_host(const Array& array) { return array.given() && array.memory == Memory::host; }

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

}  // namespace

}  // namespace detail

using namespace detail;

// A method's name in messages.
#define MANYBAYES_NAME(method) (std::same_as<Self, Posterior> ? "Posterior::" #method : "Summary::" #method)

template <class Self>
ModelSet<Self>::ModelSet(std::unique_ptr<detail::Models> models) : models_(std::move(models)) {}
template <class Self>
ModelSet<Self>::ModelSet(ModelSet&& other) noexcept = default;
template <class Self>
ModelSet<Self>& ModelSet<Self>::operator=(ModelSet&& other) noexcept = default;
template <class Self>
ModelSet<Self>::~ModelSet() = default;
template <class Self>
void ModelSet<Self>::update(const Rows& rows, const UpdateOptions& options) {
  constexpr std::string_view call = MANYBAYES_NAME(update);
  held(call, models_).absorb(call, rows, absorption(options, Start::itself));
  if (std::same_as<Self, Summary>) note_ages(call, *models_, rows);
}

template <class Self>
void ModelSet<Self>::update_shared(const SharedRows& rows, const UpdateOptions& options) {
  constexpr std::string_view call = MANYBAYES_NAME(update_shared);
  held(call, models_).absorb_shared(call, rows, absorption(options, Start::itself));
  if (std::same_as<Self, Summary>) note_ages(call, *models_, rows);
}

template <class Self>
void ModelSet<Self>::forget(double factor, const ForgetOptions& options) {
  constexpr std::string_view call = MANYBAYES_NAME(forget);
  detail::forget(call, held(call, models_), {.ids = options.ids, .factor = factor});
}

template <class Self>
void ModelSet<Self>::forget(const View<const Real, 1>& factors, const ForgetOptions& options) {
  constexpr std::string_view call = MANYBAYES_NAME(forget);
  if (!factors.given()) misuse(call, "factors was left out, but is required");
  detail::forget(call, held(call, models_), {.ids = options.ids, .factors = factors});
}

template <class Self>
void ModelSet<Self>::advance(double time) {
  constexpr std::string_view call = MANYBAYES_NAME(advance);
  Models& models = held(call, models_);
  Clock& clock = models.clock();
  check_time(call, clock, time);
  std::vector<double> factors(clock.times.size());
  std::ranges::transform(clock.times, factors.begin(), [&](double then) { return clock.forgetting(then, time); });
  models.combine(call, {.factors = factors});
  for (double& own : clock.times) own = std::max(own, time);
}

template <class Self>
void ModelSet<Self>::reset(const View<const Index, 1>& ids) {
  constexpr std::string_view call = MANYBAYES_NAME(reset);
  Models& models = held(call, models_);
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

template <class Self>
Self ModelSet<Self>::select(const View<const Index, 1>& ids) const {
  constexpr std::string_view call = MANYBAYES_NAME(select);
  const Models& models = held(call, models_);
  return Self(models.copy(call, read_ids(models.callee(call), ids, -1), models.context(), models.state()));
}

template <class Self>
Self ModelSet<Self>::copy_to(const Context& context) const {
  constexpr std::string_view call = MANYBAYES_NAME(copy_to);
  const Models& models = held(call, models_);
  Self copy(models.copy(call, all_ids(models.size()), context, models.state()));
  models.backend().wait();
  return copy;
}

template <class Self>
std::int64_t ModelSet<Self>::add_models(std::int64_t count) {
  constexpr std::string_view call = MANYBAYES_NAME(add_models);
  return held(call, models_).add_models(call, count);
}

template <class Self>
std::int64_t ModelSet<Self>::models() const {
  return held(MANYBAYES_NAME(models), models_).size();
}

template <class Self>
std::int64_t ModelSet<Self>::features() const {
  return held(MANYBAYES_NAME(features), models_).features();
}

template <class Self>
const Context& ModelSet<Self>::context() const {
  return held(MANYBAYES_NAME(context), models_).context();
}

template <class Self>
Element ModelSet<Self>::state() const {
  return held(MANYBAYES_NAME(state), models_).state();
}

template <class Self>
std::optional<double> ModelSet<Self>::half_life() const {
  return held(MANYBAYES_NAME(half_life), models_).clock().half_life;
}

template <class Self>
const std::vector<double>& ModelSet<Self>::times() const {
  return held(MANYBAYES_NAME(times), models_).clock().times;
}

template class ModelSet<Posterior>;
template class ModelSet<Summary>;

}  // namespace manybayes
