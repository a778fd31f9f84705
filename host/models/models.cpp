// The checked calls that make, fill, describe and grow a batch.
#include "host/models/models.hpp"

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "host/checks/checks.hpp"
#include "host/models/host_groups.hpp"
#include "host/models/idle.hpp"
#include "host/models/learned.hpp"
#include "host/time/timeline.hpp"
#include "kernels/interface/iteration.hpp"
#include "kernels/interface/upkeep.hpp"

namespace manybayes::detail {

Models::Models(std::string_view call, Context context, PriorChoice choice, const ModelOptions& options,
               bool restarts_next)
    : context_(std::move(context)),
      size_(choice.models),
      state_(options.state),
      default_prior_(choice.default_prior),
      clock_{options.half_life, {}},
      has_idle_features_(std::ranges::any_of(
          choice.priors, [](const Prior& prior) { return !learned_by(prior).idle_features().empty(); })) {
  if (options.half_life && !(std::isfinite(*options.half_life) && *options.half_life > 0)) {
    misuse(call, "half_life is {}, but must be positive and finite, or left out", *options.half_life);
  }
  kernels::BatchSpec spec = batch_spec(call, choice, state_);
  spec.restarts_next = restarts_next;
  batch_ = backend().create(spec);
  priors_ = std::make_shared<const PriorList>(std::move(choice.priors), std::move(choice.ridges));
  if (options.half_life) clock_.times.assign(size_, never);
}

Models::Models(const Models& original, std::span<const std::int64_t> ids, Context context, Element state,
               std::unique_ptr<kernels::Batch> batch)
    : context_(std::move(context)),
      size_(std::ssize(ids)),
      state_(state),
      priors_(original.priors_),
      default_prior_(original.default_prior_),
      batch_(std::move(batch)),
      clock_{original.clock_.half_life, {}},
      forgotten_(original.forgotten_),
      has_idle_features_(original.has_idle_features_) {
  if (!clock_.half_life) return;
  clock_.times.reserve(ids.size());
  for (const std::int64_t id : ids) clock_.times.push_back(id < 0 ? never : original.clock_.times[id]);
  const std::vector<Ages>& ages = original.clock_.ages;
  if (ages.empty()) return;
  for (const std::int64_t id : ids) clock_.ages.push_back(id < 0 || id >= std::ssize(ages) ? Ages() : ages[id]);
}

void Models::require_intact(std::string_view call) const {
  if (!damaged_) return;
  throw std::runtime_error(fmt::format(
      "{}: an earlier failure left some models updated and others not; reload them, or fit a Posterior again", call));
}

const kernels::Batch& Models::batch(std::string_view call) const {
  require_intact(call);
  return *batch_;
}

kernels::Batch& Models::batch(std::string_view call) {
  require_intact(call);
  return *batch_;
}

kernels::Likelihood Models::known_likelihood(std::string_view call) const {
  if (facts_of(family()).has_dispersion && !priors_->leading().front().dispersion()) {
    misuse(call, "the prior's dispersion is unknown; give it one, or learn it by update_pooled");
  }
  return likelihood_of(priors_->leading().front());
}

void Models::check_iteration(std::string_view call, const kernels::Absorption& how) const {
  const bool iterates = known_likelihood(call).iterated();
  if (!iterates && how.laplace) misuse(call, "laplace was asked for, but linear models are exact");
  if (iterates && how.max_steps < 1) misuse(call, "max_steps is {}, but must be 1 or more", how.max_steps);
}

void Models::absorb(std::string_view call, const Rows& rows, const kernels::Absorption& how, const Description* out) {
  if (out != nullptr) check_description(callee(call), *out, {});
  const Rows checked = check_rows(callee(call), rows);
  check_times(callee(call), clock_, rows.times, rows.x.shape[0]);
  check_iteration(call, how);
  const bool iterates = family() != Family::gaussian;
  const bool in_one_pass = !iterates && !clock_.half_life && !has_idle_features_;
  if (clock_.half_life) absorb_timed(call, checked, how);
  commit(call, clock_.half_life ? Start::itself : start_of(how),
         [&](kernels::Batch& models, kernels::Commit& progress) {
           if (in_one_pass) return models.absorb({.rows = checked, .how = how, .description = out}, progress);
           if (!clock_.half_life && iterates) models.iterate({checked, how}, progress);
           if (!clock_.half_life && !iterates) models.absorb({checked, how}, progress);
           progress.began = true;
           if (out != nullptr) describe_checked(call, models, {}, *out);
         });
}

void Models::absorb_shared(std::string_view call, const SharedRows& rows, const kernels::Absorption& how) {
  check_shared_rows(callee(call), rows);
  check_times(callee(call), clock_, rows.times, rows.x.shape[0]);
  if (clock_.half_life) return absorb_timed(call, rows, how);
  commit(call, start_of(how), [&](kernels::Batch& models, kernels::Commit& progress) {
    models.absorb({{.x = rows.x, .weights = rows.weights, .counts = rows.counts}, how, rows.y}, progress);
  });
}

void Models::combine(std::string_view call, const kernels::Combining& how) {
  commit(call, Start::itself,
         [&](kernels::Batch& models, kernels::Commit& progress) { models.combine(how, progress); });
}

std::unique_ptr<Models> Models::condition(std::string_view call, PriorChoice choice) const {
  const std::int64_t prior_features = choice.priors.front().features();
  if (prior_features != features()) {
    misuse(call, "the prior has {} features, but the summary has {}", prior_features, features());
  }
  if (const Family family = choice.priors.front().family(); family != Family::gaussian) {
    misuse(call, "the prior is {}, but only linear models have a summary; fit a Posterior to the rows",
           facts_of(family).name);
  }
  if (choice.models != size_) misuse(call, "the table is for {} models, but the summary has {}", choice.models, size_);
  const kernels::Batch& summaries = batch(call);
  const std::vector<std::int32_t> prior_of = choice.prior_of;
  auto posterior = std::make_unique<Models>(call, context_, std::move(choice), ModelOptions{state_}, true);
  posterior->combine(call, {.restart = true, .sources = &summaries});
  shrink_all(*posterior->batch_, summaries, posterior->priors_->leading(), prior_of, posterior->default_prior_);
  posterior->clock_ = {clock_.half_life, clock_.times};
  posterior->forgotten_ = forgotten_;
  return posterior;
}

std::unique_ptr<Models> Models::recondition(std::string_view call, const Prior& prior,
                                            const kernels::Absorption& how) const {
  require_sites(callee(call));
  if (prior.features() != features() || prior.family() != family()) {
    misuse(call, "the prior is {} with {} features, but the models are {} with {}", facts_of(prior.family()).name,
           prior.features(), facts_of(family()).name, features());
  }
  auto moved = std::make_unique<Models>(call, context_, choose_priors(call, size_, prior), ModelOptions{state_});
  moved->check_iteration(call, how);
  const std::vector<std::int64_t> all = all_ids(size_);
  kernels::Commit unneeded;
  if (size_ > 0) moved->batch_->iterate({.how = how, .sources = &batch(call), .into = all}, unneeded);
  moved->clock_ = clock_;
  moved->forgotten_ = forgotten_;
  return moved;
}

void Models::take_units_of(const Models& other) {
  const std::optional<Prior> wider = with_units_of(priors()[default_prior_], other.priors()[other.default_prior_]);
  if (!wider) return;
  // The earlier table lives on, as callers may hold references into it.
  std::vector<Prior> table = priors();
  table[default_prior_] = *wider;
  const auto tables = std::make_shared<std::pair<PriorList, std::shared_ptr<const void>>>(std::move(table), priors_);
  priors_ = {tables, &tables->first};
}

void Models::describe_checked(std::string_view call, const kernels::Batch& models, const View<const Index, 1>& ids,
                              const Description& out) const {
  if (has_idle_features_) return describe_beside_idle(call, *this, models, ids, out);
  models.describe({ids, out});
}

std::unique_ptr<Models> Models::copy(std::string_view call, std::span<const std::int64_t> ids, const Context& context,
                                     Element state) const {
  const kernels::Batch& originals = batch(call);
  std::unique_ptr<kernels::Batch> copies;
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

std::int64_t Models::add_models(std::string_view call, std::int64_t count) {
  if (count < 0 || count >= INT64_MAX - size_) {
    misuse(call, "count is {}, but must be from 0 to {}", count, INT64_MAX - size_ - 1);
  }
  // The room comes first, as nothing may fail once the batch has grown.
  std::vector<double>& times = clock_.times;
  const auto timed = static_cast<std::size_t>(clock_.half_life ? size_ + count : 0);
  if (timed > times.max_size()) throw std::bad_alloc();
  if (timed > times.capacity()) times.reserve(std::max(timed, times.size() + times.size() / 2));
  batch(call).add_models(count);
  times.resize(timed, never);
  return std::exchange(size_, size_ + count);
}

Models& held(std::string_view call, const std::unique_ptr<Models>& models) {
  if (!models) misuse(call, "this object was moved from; assign another to it first");
  return *models;
}

}  // namespace manybayes::detail
