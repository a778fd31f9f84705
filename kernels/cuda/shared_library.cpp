#include "kernels/cuda/shared_library.hpp"

#include <dlfcn.h>

#include <string>

#include "manybayes/status.hpp"

namespace manybayes::kernels::cuda {

void* library_function(const char* library, const char* name) {
  // The Toolkit that built us is tried second, as its folder is often not on the loader's path.
  void* handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) handle = dlopen((std::string(MANYBAYES_TOOLKIT_LIBRARIES "/") + library).c_str(), RTLD_LAZY);
  if (handle == nullptr) {
    throw DeviceError(std::string(library) +
                      " could not be loaded; shared designs and more than 128 features need it on the library path");
  }
  void* const function = dlsym(handle, name);
  if (function == nullptr) throw DeviceError(std::string(library) + " has no function " + name);
  return function;
}

}  // namespace manybayes::kernels::cuda
