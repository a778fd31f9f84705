// Stands in for kernels/cuda/runtime/shared_library.cpp. The executable exports the stand-ins under the libraries'
// names.
#include <dlfcn.h>
#include <fmt/format.h>

#include "manybayes/status.hpp"
#include "tests/emulator/runtime/device.hpp"

namespace manybayes::kernels::cuda {

void* library_function(const char* library, const char* name) {
  if (!emulator::device().has_libraries) throw DeviceError(fmt::format("{} could not be loaded", library));
  void* const function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr) emulator::fault(fmt::format("{} of {} is not emulated", name, library));
  return function;
}

}  // namespace manybayes::kernels::cuda
