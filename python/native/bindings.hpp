// The parts of the native module that have files of their own.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "manybayes/pooling.hpp"

namespace manybayes::python {

void bind_keys(nanobind::module_& module);
void bind_models(nanobind::module_& module);
void bind_tables(nanobind::module_& module);

std::string path_of(const nanobind::bytes& name);
/// Puts each question to a Python function, which must outlive the result.
AskShards asking(nanobind::handle ask);

}  // namespace manybayes::python
