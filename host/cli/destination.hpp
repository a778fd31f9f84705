// The files that a job will replace. They are checked before its work, which may take long.
#pragma once

#include <string>

#include "host/cli/commands.hpp"

namespace manybayes::cli {

/// By any links. Neither need exist, and "-" is standard input.
bool is_same_file(const std::string& first, const std::string& second);

/// Throws unless each can be replaced, is none of the job's other files, and holds nothing that is worth more.
/// `model` is where the models are saved, if they are.
void check_destinations(const Job& job, const std::string& model);

}  // namespace manybayes::cli
