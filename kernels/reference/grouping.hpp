// Lists each model's rows, whatever the grouping.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "kernels/interface/grouping.hpp"

namespace manybayes::kernels::reference {

/// The rows of each model that has any, in their order.
inline std::map<std::int64_t, std::vector<std::int64_t>> rows_by_model(const Groups& groups, std::int64_t rows) {
  std::map<std::int64_t, std::vector<std::int64_t>> grouped;
  for_each_run(groups, rows, [&](std::int64_t model, std::int64_t row, std::int64_t end) {
    while (row < end) grouped[model].push_back(row++);
  });
  return grouped;
}

}  // namespace manybayes::kernels::reference
