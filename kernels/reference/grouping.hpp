#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "manybayes/rows.hpp"

namespace manybayes::kernels::reference {

/// The rows of each model that has any, in their order. The offsets or ids are in host memory.
std::map<std::int64_t, std::vector<std::int64_t>> rows_by_model(const Groups& groups, std::int64_t rows);

}  // namespace manybayes::kernels::reference
