// The parts of the native module that have files of their own.
#pragma once

#include <nanobind/nanobind.h>

namespace manybayes::python {

void bind_keys(nanobind::module_& module);
void bind_models(nanobind::module_& module);
void bind_tables(nanobind::module_& module);

}  // namespace manybayes::python
