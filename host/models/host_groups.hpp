// Groups and ids as the host sees them, wherever the caller keeps them.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "host/checks/array_checks.hpp"
#include "kernels/interface/grouping.hpp"
#include "kernels/interface/host_array.hpp"

namespace manybayes::detail {

using kernels::HostArray;

/// Checked groups, downloaded and checked again if they were on the device.
class HostGroups {
 public:
  HostGroups(const Callee& callee, const Groups& groups, std::int64_t rows, std::int64_t lowest_id)
      : indices_(callee.backend, groups.indices()),
        groups_(kernels::with_indices(groups, indices_.array())),
        rows_(rows) {
    if (groups.indices().memory != Memory::host) check_groups(callee, groups_, {rows, "rows", "x has"}, lowest_id);
  }

  template <class Visit>
  void for_each_run(Visit visit, kernels::Direction direction = kernels::Direction::forward) const {
    kernels::for_each_run(groups_, rows_, visit, direction);
  }

 private:
  HostArray indices_;
  Groups groups_;
  std::int64_t rows_;
};

inline std::vector<std::int64_t> all_ids(std::int64_t models) {
  std::vector<std::int64_t> ids(models);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

/// A checked copy of ids that may be anywhere.
inline std::vector<std::int64_t> read_ids(const Callee& callee, const View<const Index, 1>& ids, std::int64_t lowest) {
  const Axis each{ids.shape[0], "entries", "ids has"};
  check_ids(callee, ids, each, lowest);
  const HostArray on_host(callee.backend, ids);
  if (ids.memory == Memory::device) check_ids(callee, on_host.indices(), each, lowest);
  std::vector<std::int64_t> copy(each.length);
  for (std::int64_t i = 0; i < each.length; ++i) copy[i] = kernels::index_at(on_host.array(), i);
  return copy;
}

}  // namespace manybayes::detail
