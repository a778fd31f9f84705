// Copies of a call's arrays, which the reference can read.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "kernels/interface/backend.hpp"
#include "kernels/interface/host_array.hpp"

namespace manybayes::detail::verify {

using kernels::HostArray;

/// Points some of a call's arrays at the host. Copies last as long as the result does.
[[nodiscard]] inline std::vector<HostArray> download(kernels::Backend& backend, std::initializer_list<Array*> arrays) {
  std::vector<HostArray> copies;
  for (Array* array : arrays) *array = copies.emplace_back(backend, *array).array();
  return copies;
}

using Excerpts = std::vector<std::vector<double>>;

/// The same for just some `rows` of arrays of real numbers.
[[nodiscard]] inline Excerpts excerpt(kernels::Backend& backend, std::span<const std::int64_t> rows,
                                      std::initializer_list<Array*> arrays) {
  Excerpts copies;
  for (Array* array : arrays) {
    if (!array->given()) continue;
    const HostArray whole(backend, *array);
    std::vector<double>& values = copies.emplace_back();
    for (const std::int64_t i : rows) {
      for (std::int64_t j = 0; j < array->shape[1]; ++j) values.push_back(kernels::real_at(whole.array(), i, j));
    }
    *array = View<const Real, 2>(values.data(), {rows.size(), array->shape[1]});
  }
  return copies;
}

/// Some rows of a call, of which the ith belongs to model `ids[i]`. Those must outlive this.
struct SampledRows {
  SampledRows(kernels::Backend& backend, const Rows& all, std::span<const std::int64_t> which,
              const std::vector<std::int64_t>& ids)
      : rows(all),
        excerpts(excerpt(backend, which, {&rows.x, &rows.y, &rows.weights, &rows.counts, &rows.logit_offsets})) {
    rows.groups = Groups::ids(ids);
  }

  Rows rows;
  Excerpts excerpts;
};

}  // namespace manybayes::detail::verify
