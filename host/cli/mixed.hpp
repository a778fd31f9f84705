// The subcommands, for a job whose model is a mixed one.
#pragma once

#include "host/cli/commands.hpp"

namespace manybayes::cli::mixed {

/// By its options if it fits, and else by its first model file. Throws if its options need the other kind.
bool is_wanted(const Job& job);

void fit(const Job& job);
void update(const Job& job);
void merge(const Job& job);
void drop(const Job& job);
void predict(const Job& job);
void show(const Job& job);
void population(const Job& job);

}  // namespace manybayes::cli::mixed
