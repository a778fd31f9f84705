// Which of a call's rows an update absorbs, for the calls that must know on the host.
#pragma once

#include <cstdint>
#include <vector>

#include "host/checks/checks.hpp"
#include "kernels/interface/host_array.hpp"
#include "kernels/math/row_weight.hpp"

namespace manybayes::detail {

/// The count of each checked row, or zero for one that is left out. It downloads the rows if they are on the device.
inline std::vector<double> good_counts(const Callee& callee, const Rows& rows, Element state) {
  const kernels::HostArray x(callee.backend, rows.x);
  const kernels::HostArray y(callee.backend, rows.y);
  const kernels::HostArray weights(callee.backend, rows.weights);
  const kernels::HostArray counts(callee.backend, rows.counts);
  const kernels::HostArray offsets(callee.backend, rows.logit_offsets);
  std::vector<double> good(rows.x.shape[0]);
  for (std::int64_t row = 0; row < std::ssize(good); ++row) {
    const double count = kernels::real_or_one(counts.array(), row);
    const double response = kernels::real_at(y.array(), row);
    const double weight = kernels::real_or_one(weights.array(), row);
    const kernels::RowJudge judge{.state = state};
    if (!callee.likelihood.allows(response)) continue;
    if (offsets.array().given() && judge.overflows(weight * count, kernels::real_at(offsets.array(), row))) continue;
    if (kernels::fate_in(judge, weight, count, x.array(), row, response) == kernels::Fate::absorbed) good[row] = count;
  }
  return good;
}

}  // namespace manybayes::detail
