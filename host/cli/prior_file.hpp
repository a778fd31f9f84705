// The JSON form of a prior.
#pragma once

#include <cstdint>
#include <string>

#include "manybayes/prior.hpp"

namespace manybayes::cli {

/// For models of this family, with this many features, the intercept included.
Prior read_prior_file(const std::string& path, Family family, std::int64_t features);

/// Reading it gives exactly this prior again.
std::string prior_text(const Prior& prior);

/// Replaces the file with that text, whole or not at all.
void write_prior_file(const std::string& path, const Prior& prior);

}  // namespace manybayes::cli
