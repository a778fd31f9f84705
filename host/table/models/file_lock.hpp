// Makes the writers of one model file take turns.
#pragma once

#include <memory>
#include <string>

#include "manybayes/table_reader.hpp"

namespace manybayes::table {

/// Keeps other writers from replacing a model file, so that none saves over rows that it has not loaded. Readers need
/// no lock, as a file is replaced whole.
///
/// It waits for its turn, unless this thread has that already. It holds nothing if there is no such file.
std::shared_ptr<void> lock_file(const std::string& path, const TableListener& listener);

}  // namespace manybayes::table
