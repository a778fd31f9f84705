// The JSON form of a prior.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "manybayes/prior.hpp"

namespace manybayes::cli {

/// For models of this family, with this many features, the intercept included. `terms` gets the names that the file
/// gives them, if any.
Prior read_prior_file(const std::string& path, Family family, std::int64_t features,
                      std::vector<std::string>* terms = nullptr);
/// Throws if the file has `named` its terms, and they are not the models'.
void check_prior_terms(const std::string& path, const std::vector<std::string>& named,
                       const std::vector<std::string>& terms);

/// Reading it gives exactly this prior again.
std::string prior_text(const Prior& prior, const std::vector<std::string>& terms = {});

/// Replaces the file with that text, whole or not at all.
void write_prior_file(const std::string& path, const Prior& prior, const std::vector<std::string>& terms);

}  // namespace manybayes::cli
