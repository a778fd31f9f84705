// Which expected counts are only those of a wide pooled prior, such as the weak one for fewer than three groups.
//
// That one allows any level, so a new key's expected count under it is e^50. So is that of a key whose rows have
// faded, and one whose rows never varied a feature is nearly as far out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/models/models.hpp"

namespace manybayes::detail {

[[nodiscard]] bool may_have_vague_counts(const Models& models);

/// Those rows of `x`, whose models in `batch` are `model_of_row`. It waits for the device.
std::vector<std::int64_t> vague_counts(const Models& models, const kernels::Batch& batch, const Array& x,
                                       std::span<const std::int64_t> model_of_row);

}  // namespace manybayes::detail
