// Makes aged copies of the models that a const call names.
#include "host/time/as_of.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "host/models/host_groups.hpp"
#include "host/models/idle.hpp"
#include "host/models/renumbering.hpp"
#include "host/models/vague_counts.hpp"
#include "host/time/timeline.hpp"
#include "kernels/interface/upkeep.hpp"

namespace manybayes::detail {
namespace {

using kernels::real_at;

bool any_ages(const std::vector<double>& factors) {
  return std::ranges::any_of(factors, [](double factor) { return factor < 1; });
}

View<const Real, 1> repeated(const double& value, std::int64_t count) { return {&value, {count}, {0}}; }

}  // namespace

AsOf::AsOf(std::string_view call, const Models& models, const View<const Index, 1>& ids, std::optional<double> time)
    : batch_(&models.batch(call)), ids_(ids) {
  if (!time) return;
  const Clock& clock = models.clock();
  check_time(call, clock, *time);
  if (ids.given()) {
    if (renumber(models.callee(call), clock, Groups::ids(ids), repeated(*time, ids.shape[0]))) ids_ = copy_of_row_;
    return;
  }
  const std::vector<std::int64_t> all = all_ids(models.size());
  std::vector<double> factors(all.size());
  for (const std::int64_t model : all) factors[model] = clock.forgetting(clock.times[model], *time);
  if (any_ages(factors)) age_copies(all, factors);
}

AsOf::AsOf(std::string_view call, const Models& models, const Queries& queries, std::optional<double> time)
    : batch_(&models.batch(call)), queries_(queries) {
  age_for_queries(call, models, time);
  if (models.has_idle_features() || may_have_vague_counts(models)) divert_stray_rows(models.callee(call), models);
}

void AsOf::divert_stray_rows(const Callee& callee, const Models& models) {
  const std::int64_t rows = queries_.x.shape[0];
  if (!copies_) {
    model_of_row_.resize(rows);
    HostGroups(callee, queries_.groups, rows, -1)
        .for_each_run([&](std::int64_t model, std::int64_t first, std::int64_t end) {
          std::fill(model_of_row_.begin() + first, model_of_row_.begin() + end, model);
        });
    copy_of_row_ = model_of_row_;
  }
  std::vector<std::int64_t> strays = vague_counts(models, *batch_, queries_.x, copy_of_row_);
  if (models.has_idle_features())
    std::ranges::copy(stray_rows(models, *batch_, queries_.x, copy_of_row_), std::back_inserter(strays));
  if (strays.empty()) return;

  Renumbering named(rows, std::max(rows, callee.models));
  for (std::int64_t& id : copy_of_row_) id = id < 0 ? id : named.number_of(id);
  std::vector<std::int64_t> ids = named.ids();
  const std::int64_t blank = std::ssize(ids);
  ids.push_back(-1);
  copies_ = batch_->select(ids);
  const int size = kernels::triangle_size(static_cast<int>(callee.features) + 1);
  copies_->write(blank, {{kernels::Tally{}}, std::vector<double>(size)});
  for (const std::int64_t row : strays) copy_of_row_[row] = blank;
  batch_ = copies_.get();
  queries_.groups = Groups::ids(copy_of_row_);
  true_ids_ = model_of_row_;
}

void AsOf::age_for_queries(std::string_view call, const Models& models, std::optional<double> time) {
  const Queries queries = queries_;
  if (!time && !queries.times.given()) return;
  const Callee callee = models.callee(call);
  const std::int64_t rows = queries.x.shape[0];
  if (time && queries.times.given()) misuse(call, "both as_of and times were given; give one of them");
  if (time) {
    check_time(call, models.clock(), *time);
  } else {
    check_times(callee, models.clock(), queries.times, rows);
  }

  const HostArray times(callee.backend, time ? repeated(*time, rows) : queries.times);
  queries_.times = {};
  if (!time) spoil_rows_without_a_time(callee, times.array());
  if (renumber(callee, models.clock(), queries.groups, times.array())) queries_.groups = Groups::ids(copy_of_row_);
}

bool AsOf::renumber(const Callee& callee, const Clock& clock, const Groups& groups, const Array& times) {
  // A row shares the copy of its model's previous row, if they are for the same time.
  struct Previous {
    double time = std::numeric_limits<double>::quiet_NaN();
    std::int64_t copy = -1;
  };
  const std::int64_t rows = times.shape[0];
  Renumbering named(rows, callee.models);
  std::vector<Previous> previous;
  std::vector<std::int64_t> ids;
  std::vector<double> factors;
  copy_of_row_.assign(rows, -1);
  model_of_row_.assign(rows, -1);

  HostGroups(callee, groups, rows, -1).for_each_run([&](std::int64_t model, std::int64_t first, std::int64_t end) {
    if (model < 0) return;
    const std::int64_t number = named.number_of(model);
    previous.resize(named.ids().size());
    for (std::int64_t row = first; row < end; ++row) {
      const double time = std::max(clock.times[model], real_at(times, row));
      if (time != previous[number].time) {
        previous[number] = {time, std::ssize(ids)};
        ids.push_back(model);
        factors.push_back(clock.forgetting(clock.times[model], time));
      }
      copy_of_row_[row] = previous[number].copy;
      model_of_row_[row] = model;
    }
  });
  if (!any_ages(factors)) return false;
  age_copies(ids, factors);
  true_ids_ = model_of_row_;
  return true;
}

void AsOf::age_copies(const std::vector<std::int64_t>& ids, const std::vector<double>& factors) {
  copies_ = batch_->select(ids);
  kernels::Commit unneeded;
  copies_->combine({.factors = factors}, unneeded);
  batch_ = copies_.get();
}

// Backends know nothing of times, so such a row is made bad in a way that they do know.
void AsOf::spoil_rows_without_a_time(const Callee& callee, const Array& times) {
  const std::int64_t rows = times.shape[0];
  std::int64_t good_rows = 0;
  while (good_rows < rows && std::isfinite(real_at(times, good_rows))) ++good_rows;
  if (good_rows == rows) return;

  const bool by_offset = callee.likelihood.iterated();
  View<const Real, 1>& carrier = by_offset ? queries_.logit_offsets : queries_.weights;
  const HostArray given(callee.backend, carrier);
  spoiled_.assign(rows, by_offset ? 0 : 1);
  for (std::int64_t row = 0; row < rows; ++row) {
    if (carrier.given()) spoiled_[row] = real_at(given.array(), row);
    if (!std::isfinite(real_at(times, row))) spoiled_[row] = std::numeric_limits<double>::quiet_NaN();
  }
  carrier = spoiled_;
}

}  // namespace manybayes::detail
