// The features that a table's columns make.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "manybayes/attachments.hpp"

namespace manybayes::files {

/// The categories of a categorical column that have a feature each, which are all but its baseline.
inline std::span<const std::string> indicated_categories(const ColumnRoles& roles, const std::string& column) {
  const auto is_categorical = [&](const std::string& name) { return roles.categories.contains(name); };
  const bool has_baseline = roles.intercept || *std::ranges::find_if(roles.features, is_categorical) != column;
  return std::span(roles.categories.at(column)).subspan(has_baseline ? 1 : 0);
}

/// With the intercept.
inline std::int64_t feature_count(const ColumnRoles& roles) {
  std::int64_t count = roles.intercept ? 1 : 0;
  for (const std::string& column : roles.features) {
    count += roles.categories.contains(column) ? std::ssize(indicated_categories(roles, column)) : 1;
  }
  return count;
}

/// The first role that has a column although the family takes none, or null.
inline const char* role_unfit_for(Family family, const ColumnRoles& roles) {
  const Outcome outcome = facts_of(family).outcome;
  if (!roles.weights.empty() && outcome != Outcome::number) return "weights";
  if (!roles.trials.empty() && outcome != Outcome::share) return "trials";
  if (!roles.exposure.empty() && outcome != Outcome::count) return "exposure";
  return !roles.logit_offsets.empty() && family == Family::gaussian ? "logit_offsets" : nullptr;
}

}  // namespace manybayes::files
