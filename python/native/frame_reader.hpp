// Python's tables, for the table engine.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "manybayes/table_reader.hpp"

namespace manybayes::python {

/// Takes the capsule of an Arrow stream, or a `Frame` of manybayes/_tables/frames.py. Making and destroying the reader
/// need the GIL, and its calls are made without.
std::unique_ptr<TableReader> reader_of(nanobind::handle source);

}  // namespace manybayes::python
