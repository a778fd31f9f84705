#include "host/checks.hpp"

#include <algorithm>
#include <initializer_list>

#include "manybayes/prior.hpp"

namespace manybayes::detail {
namespace {

using kernels::index_at;

/// The length that an axis must have, and the words for saying so: "y has 99 rows, but x has 100".
struct Axis {
  std::int64_t length;
  const char* unit;
  const char* authority;
};

Axis feature_axis(const Callee& callee) { return {callee.features, "features", "the models have"}; }

template <class Kind>
bool holds(Element element) {
  if constexpr (std::same_as<const Kind, const Real>) return element == Element::float64 || element == Element::float32;
  if constexpr (std::same_as<const Kind, const Index>) return element == Element::int64 || element == Element::int32;
  return element == Element::status;
}

template <class Kind>
constexpr const char* elements_of = std::same_as<const Kind, const Real>    ? "float32 or float64"
                                    : std::same_as<const Kind, const Index> ? "int32 or int64"
                                                                            : "Status";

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
  if (array.memory == Memory::device && !callee.backend.takes_device_arrays()) {
    misuse(callee.call, "{} is in device memory, but the {} backend needs it on the host", name, callee.backend.name());
  }
}

template <class Kind, int Rank>
void check_if_given(const Callee& callee, const char* name, const View<Kind, Rank>& view,
                    std::initializer_list<Axis> axes) {
  if (!view.given()) return;
  if (!holds<Kind>(view.element)) misuse(callee.call, "{} must hold {}", name, elements_of<Kind>);
  check_layout(callee, name, view, axes, !std::is_const_v<Kind>);
}

template <class Kind, int Rank>
void check_required(const Callee& callee, const char* name, const View<Kind, Rank>& view,
                    std::initializer_list<Axis> axes) {
  if (!view.given()) misuse(callee.call, "{} was left out, but is required", name);
  check_if_given(callee, name, view, axes);
}

/// Checks x, and returns the axis that everything given row by row must match.
Axis check_design(const Callee& callee, const View<const Real, 2>& x) {
  const Axis rows{x.shape[0], "rows", "x has"};
  check_required(callee, "x", x, {rows, feature_axis(callee)});
  return rows;
}

template <class Id>
void check_id_range(const Callee& callee, const Array& ids, std::int64_t lowest) {
  for (std::int64_t i = 0; i < ids.shape[0]; ++i) {
    const std::int64_t id = kernels::at<Id>(ids, i);
    if (id >= lowest && id < callee.models) continue;
    if (callee.models == 0) misuse(callee.call, "ids[{}] is {}, but there are no models yet", i, id);
    misuse(callee.call, "ids[{}] is {}, but must be from {} to {}", i, id, lowest, callee.models - 1);
  }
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

}  // namespace

void check_features(std::string_view call, std::int64_t features) {
  if (features < 1 || features > max_features) {
    misuse(call, "there are {} features, but there must be from 1 to {}", features, max_features);
  }
}

Groups check_rows(const Callee& callee, const Rows& rows) {
  const Axis each_row = check_design(callee, rows.x);
  check_required(callee, "y", rows.y, {each_row});
  check_if_given(callee, "weights", rows.weights, {each_row});
  check_if_given(callee, "counts", rows.counts, {each_row});
  return check_groups(callee, rows.groups, each_row, 0);
}

void check_shared_rows(const Callee& callee, const SharedRows& rows) {
  const Axis each_row = check_design(callee, rows.x);
  check_required(callee, "y", rows.y, {each_row, {callee.models, "columns", "the number of models is"}});
  check_if_given(callee, "weights", rows.weights, {each_row});
  check_if_given(callee, "counts", rows.counts, {each_row});
}

Groups check_queries(const Callee& callee, const Queries& queries, const Predictions& out,
                     const PredictOptions& options) {
  if (!(options.level > 0 && options.level < 1)) {
    misuse(callee.call, "level is {}, but must be strictly between 0 and 1", options.level);
  }
  const Axis each_row = check_design(callee, queries.x);
  check_if_given(callee, "y", queries.y, {each_row});
  check_if_given(callee, "weights", queries.weights, {each_row});
  if (out.log_density.given() && !queries.y.given()) misuse(callee.call, "log_density needs y, which was left out");
  check_if_given(callee, "mean", out.mean, {each_row});
  check_if_given(callee, "variance", out.variance, {each_row});
  check_if_given(callee, "epistemic_variance", out.epistemic_variance, {each_row});
  check_if_given(callee, "aleatoric_variance", out.aleatoric_variance, {each_row});
  check_if_given(callee, "lower", out.lower, {each_row});
  check_if_given(callee, "upper", out.upper, {each_row});
  check_if_given(callee, "log_density", out.log_density, {each_row});
  check_if_given(callee, "status", out.status, {each_row});
  return check_groups(callee, queries.groups, each_row, -1);
}

void check_description(const Callee& callee, const Description& out, const DescribeOptions& options) {
  const Axis each_model = options.ids.given() ? Axis{options.ids.shape[0], "models", "ids has"}
                                              : Axis{callee.models, "models", "there are"};
  const Axis each_feature = feature_axis(callee);
  if (options.ids.given()) check_ids(callee, options.ids, each_model, -1);
  check_if_given(callee, "mean", out.mean, {each_model, each_feature});
  check_if_given(callee, "standard_error", out.standard_error, {each_model, each_feature});
  check_if_given(callee, "covariance", out.covariance, {each_model, each_feature, each_feature});
  check_if_given(callee, "scale_matrix", out.scale_matrix, {each_model, each_feature, each_feature});
  check_if_given(callee, "noise_sd", out.noise_sd, {each_model});
  check_if_given(callee, "dof", out.dof, {each_model});
  check_if_given(callee, "log_evidence", out.log_evidence, {each_model});
  check_if_given(callee, "rows", out.rows, {each_model});
  check_if_given(callee, "rejected_rows", out.rejected_rows, {each_model});
  check_if_given(callee, "status", out.status, {each_model});
}

}  // namespace manybayes::detail
