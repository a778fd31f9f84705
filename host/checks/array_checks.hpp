// The checks of single arrays, from which each call's check is composed.
#pragma once

#include <initializer_list>

#include "host/checks/checks.hpp"
#include "host/options/fields.hpp"

namespace manybayes::detail {

/// The length that an axis must have, and the words for saying so: "y has 99 rows, but x has 100".
struct Axis {
  std::int64_t length;
  const char* unit;
  const char* authority;
};

Axis feature_axis(const Callee& callee);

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
                  bool output);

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

/// Checks every array of a struct of outputs. One of rank n has the first n of the axes.
void check_outputs(const Callee& callee, const auto& out, Axis first, Axis second = {}, Axis third = {}) {
  for_each_field(
      [&]<class Kind, int Rank>(const char* name, const View<Kind, Rank>& view) {
        if constexpr (Rank == 1) check_if_given(callee, name, view, {first});
        if constexpr (Rank == 2) check_if_given(callee, name, view, {first, second});
        if constexpr (Rank == 3) check_if_given(callee, name, view, {first, second, third});
      },
      out);
}

/// Checks x, and returns the axis that everything given row by row must match.
Axis check_design(const Callee& callee, const View<const Real, 2>& x);

void check_ids(const Callee& callee, const View<const Index, 1>& ids, const Axis& rows, std::int64_t lowest);
/// Checks the ids that a call may give in place of all the models, and returns the axis that they make.
Axis check_named_models(const Callee& callee, const View<const Index, 1>& ids, std::int64_t lowest,
                        const char* unit = "models", const char* name = "ids", const char* authority = "ids has");
/// Each is only for some families.
void check_family_columns(const Callee& callee, const View<const Real, 1>& weights,
                          const View<const Real, 1>& exposures, const View<const Real, 1>& logit_offsets,
                          const Axis& each_row);
void check_offsets(const Callee& callee, const View<const Index, 1>& offsets, std::int64_t rows);
/// Fills in the length of uniform groups.
Groups check_groups(const Callee& callee, const Groups& groups, const Axis& rows, std::int64_t lowest_id);

}  // namespace manybayes::detail
