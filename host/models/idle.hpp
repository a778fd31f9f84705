// What models answer about an idle feature: one that the rows of their pooled prior never varied.
//
// Such a prior is nearly flat in that feature, so a model learns it from the first rows that do vary it. Until then the
// model has not *seen* it, and its finite variance there means nothing. Both calls wait for the device.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/models/models.hpp"

namespace manybayes::detail {

/// Describes the models as if the features that they have not seen were left out. Those get the mean 0 and an infinite
/// variance. `batch` holds the models, or copies of them.
void describe_beside_idle(std::string_view call, const Models& models, const kernels::Batch& batch,
                          const View<const Index, 1>& ids, const Description& out);

/// The rows of `x` that vary a feature which their model, `model_of_row` in `batch`, has not seen.
std::vector<std::int64_t> stray_rows(const Models& models, const kernels::Batch& batch, const Array& x,
                                     std::span<const std::int64_t> model_of_row);

}  // namespace manybayes::detail
