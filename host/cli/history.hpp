// Choosing the half-life for a job.
#pragma once

#include "host/cli/commands.hpp"

namespace manybayes::cli {

/// If the job leaves the half-life to be chosen, this reads its table for that.
TableSettings with_half_life(const Context& context, const Job& job, TableSettings settings);

}  // namespace manybayes::cli
