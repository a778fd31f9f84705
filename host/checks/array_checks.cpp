// Checks the shapes, memory and indices of a call's arrays.
#include "host/checks/array_checks.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

namespace manybayes::detail {
namespace {

using kernels::index_at;

/// A quick look, without branches, at several stretches at once: they come from memory faster than one does.
template <class Id>
bool surely_within(const Id* ids, std::int64_t count, std::int64_t lowest, std::int64_t highest) {
  using Bits = std::make_unsigned_t<Id>;
  constexpr std::int64_t stretches = 4;
  const auto low = static_cast<Bits>(lowest);
  const auto high = static_cast<Bits>(std::min<std::int64_t>(highest, std::numeric_limits<Id>::max() / 2));
  const auto signs = [=](Bits id) { return (id - low) | (high - id); };
  const std::int64_t each = count / stretches;
  Bits found = 0;
  for (std::int64_t i = 0; i < each; ++i) {
    for (std::int64_t stretch = 0; stretch < stretches; ++stretch) found |= signs(ids[stretch * each + i]);
  }
  for (std::int64_t i = stretches * each; i < count; ++i) found |= signs(ids[i]);
  return static_cast<Id>(found) >= 0;
}

template <class Id>
void check_id_range(const Callee& callee, const Array& ids, std::int64_t lowest) {
  if (ids.strides[0] == 1 && surely_within(static_cast<const Id*>(ids.data), ids.shape[0], lowest, callee.models - 1))
    return;
  for (std::int64_t i = 0; i < ids.shape[0]; ++i) {
    const std::int64_t id = kernels::at<Id>(ids, i);
    if (id >= lowest && id < callee.models) continue;
    if (callee.models == 0) misuse(callee.call, "ids[{}] is {}, but there are no models yet", i, id);
    misuse(callee.call, "ids[{}] is {}, but must be from {} to {}", i, id, lowest, callee.models - 1);
  }
}

std::int64_t check_uniform(const Callee& callee, std::optional<std::int64_t> stated, std::int64_t rows) {
  if (stated && *stated < 0) misuse(callee.call, "uniform groups have {} rows, but need 0 or more", *stated);
  const std::int64_t each = callee.models == 0 ? 0 : rows / callee.models;
  const bool even = each * callee.models == rows;
  if (stated && (!even || (callee.models > 0 && each != *stated))) {
    misuse(callee.call, "x has {} rows, but the groups are {} models of {} rows", rows, callee.models, *stated);
  }
  if (!even) {
    misuse(callee.call, "x has {} rows, which {} models cannot share equally; give offsets or ids as the groups", rows,
           callee.models);
  }
  return each;
}

}  // namespace

Axis feature_axis(const Callee& callee) { return {callee.features, "features", "the models have"}; }

void check_layout(const Callee& callee, const char* name, const Array& array, std::initializer_list<Axis> axes,
                  bool output) {
  bool empty = false;
  bool repeats = false;
  int dimension = 0;
  for (const Axis& axis : axes) {
    const std::int64_t length = array.shape[dimension];
    if (length < 0) misuse(callee.call, "{} has {} {}, but a length cannot be negative", name, length, axis.unit);
    if (length != axis.length) {
      misuse(callee.call, "{} has {} {}, but {} {}", name, length, axis.unit, axis.authority, axis.length);
    }
    repeats = repeats || (length > 1 && array.strides[dimension] == 0);
    empty = empty || length == 0;
    ++dimension;
  }
  if (output && repeats && !empty)
    misuse(callee.call, "{} has a stride of 0, but each result needs a place of its own", name);
  if (array.data == nullptr && !empty) misuse(callee.call, "{} is a null pointer, but is not empty", name);
  if (array.memory == Memory::device && !callee.backend.device()) {
    misuse(callee.call, "{} is in device memory, but the {} backend needs it on the host", name, callee.backend.name());
  }
}

Axis check_design(const Callee& callee, const View<const Real, 2>& x) {
  const Axis rows{x.shape[0], "rows", "x has"};
  check_required(callee, "x", x, {rows, feature_axis(callee)});
  return rows;
}

void check_ids(const Callee& callee, const View<const Index, 1>& ids, const Axis& rows, std::int64_t lowest) {
  check_required(callee, "ids", ids, {rows});
  if (ids.memory == Memory::device) return;
  if (ids.element == Element::int64) {
    check_id_range<std::int64_t>(callee, ids, lowest);
  } else {
    check_id_range<std::int32_t>(callee, ids, lowest);
  }
}

Axis check_named_models(const Callee& callee, const View<const Index, 1>& ids, std::int64_t lowest, const char* unit,
                        const char* name, const char* authority) {
  if (!ids.given()) return {callee.models, unit, "there are"};
  const Axis axis{ids.shape[0], unit, authority};
  check_if_given(callee, name, ids, {axis});
  check_ids(callee, ids, axis, lowest);
  return axis;
}

void check_family_columns(const Callee& callee, const View<const Real, 1>& weights,
                          const View<const Real, 1>& exposures, const View<const Real, 1>& logit_offsets,
                          const Axis& each_row) {
  const Outcome outcome = callee.likelihood.outcome;
  if (outcome != Outcome::number && weights.given()) {
    misuse(callee.call, "weights were given, but {} models have no noise to weigh; repeat rows with counts",
           callee.family_name());
  }
  if (outcome != Outcome::count && exposures.given()) {
    misuse(callee.call, "exposures were given, but {} models are not of counts", callee.family_name());
  }
  if (!callee.likelihood.iterated() && logit_offsets.given()) {
    misuse(callee.call, "logit_offsets were given, but the models are linear; subtract an offset from y instead");
  }
  check_if_given(callee, "exposures", exposures, {each_row});
  check_if_given(callee, "weights", weights, {each_row});
  check_if_given(callee, "logit_offsets", logit_offsets, {each_row});
}

void check_offsets(const Callee& callee, const View<const Index, 1>& offsets, std::int64_t rows) {
  check_required(callee, "offsets", offsets, {{callee.models + 1, "entries", "one more than the models is"}});
  if (offsets.memory == Memory::device) return;
  std::int64_t previous = index_at(offsets, 0);
  if (previous != 0) misuse(callee.call, "offsets[0] is {}, but must be 0", previous);
  for (std::int64_t i = 1; i <= callee.models; ++i) {
    const std::int64_t offset = index_at(offsets, i);
    if (offset < previous) {
      misuse(callee.call, "offsets[{}] is {} after {}, but offsets must not fall", i, offset, previous);
    }
    previous = offset;
  }
  if (previous != rows) misuse(callee.call, "offsets end at {}, but x has {} rows", previous, rows);
}

Groups check_groups(const Callee& callee, const Groups& groups, const Axis& rows, std::int64_t lowest_id) {
  switch (groups.kind()) {
    case Groups::Kind::uniform:
      return Groups::uniform(check_uniform(callee, groups.rows_per_model(), rows.length));
    case Groups::Kind::offsets:
      check_offsets(callee, groups.indices(), rows.length);
      break;
    case Groups::Kind::ids:
      check_ids(callee, groups.indices(), rows, lowest_id);
      break;
  }
  return groups;
}

}  // namespace manybayes::detail
