// Absorbs many rows by id without sorting them.
#pragma once

#include <optional>

#include "kernels/cpu/operations.hpp"

namespace manybayes::kernels::cpu {

/// Workers read the rows in order, where they lie, and add them to sums of their own. Models that turn out short, or
/// fail the gate, have their rows gathered afterwards. No plan changes a bit.
struct RangePlan {
  /// A worker takes a range at a time, and picks its rows from among all.
  ModelRanges ranges;
  /// Or, where models are long, there is one range, and each of several workers has a share of the rows.
  int shares = 1;
};

/// Nothing, if sorting the ids and gathering the rows is the better way.
std::optional<RangePlan> plan_ranges(const Machine& machine, const RowSource& source, std::int64_t models);

/// Each model is described if `description` is not null.
void absorb_by_range(Machine& machine, const RangePlan& plan, const RowSource& source, const Array& ids,
                     const Destination& destination, const DescribeCall* description, Commit& commit);

}  // namespace manybayes::kernels::cpu
