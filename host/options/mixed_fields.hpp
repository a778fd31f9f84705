// The fields of a mixed model's structs, as fields.hpp lists the others.
#pragma once

#include "host/options/fields.hpp"
#include "manybayes/mixed_model.hpp"

namespace manybayes::detail {

MANYBAYES_FIELDS(MixedFit, converged, steps, log_likelihood);
MANYBAYES_FIELDS(MixedReport, level, grouping, contrasts);
MANYBAYES_FIELDS(MixedSettings, formula, family, columns, common, noise, method);

}  // namespace manybayes::detail
