// The JSON form of a prior.
#pragma once

#include <cstdint>
#include <string>

#include "manybayes/prior.hpp"

namespace manybayes::cli {

/// For models of this family, with this many features, the intercept included.
Prior read_prior_file(const std::string& path, Family family, std::int64_t features);

/// Replaces the file whole or not at all. Reading it gives exactly this prior again.
void write_prior_file(const std::string& path, const Prior& prior);

}  // namespace manybayes::cli
