#include "kernels/reference/grouping.hpp"

#include "kernels/array.hpp"

namespace manybayes::kernels::reference {

std::map<std::int64_t, std::vector<std::int64_t>> rows_by_model(const Groups& groups, std::int64_t rows) {
  std::map<std::int64_t, std::vector<std::int64_t>> grouped;
  std::int64_t model = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    switch (groups.kind()) {
      case Groups::Kind::uniform:
        model = row / groups.rows_per_model().value_or(rows);
        break;
      case Groups::Kind::offsets:
        while (index_at(groups.indices(), model + 1) <= row) ++model;
        break;
      case Groups::Kind::ids:
        model = index_at(groups.indices(), row);
        break;
    }
    grouped[model].push_back(row);
  }
  return grouped;
}

}  // namespace manybayes::kernels::reference
