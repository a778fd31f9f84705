#pragma once

#include <cstdint>
#include <string>

#include "manybayes/prior.hpp"

namespace manybayes::cli {

/// Reads the JSON form of a prior for models of this many features, the intercept included.
Prior read_prior_file(const std::string& path, std::int64_t features);

}  // namespace manybayes::cli
