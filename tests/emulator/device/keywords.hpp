// Lets a host compiler read unchanged CUDA source, when it is included ahead of everything else. Types and prototypes
// are those of NVIDIA's own headers.
#pragma once

#include <cuda_runtime.h>

#include <tuple>
#include <type_traits>
#include <utility>

#include "tests/emulator/device/intrinsics.hpp"
#include "tests/emulator/runtime/launch.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#undef __launch_bounds__
#define __launch_bounds__(...)
// Forced inlining would double the time to compile, and a host has no registers to gain by it.
#undef __forceinline__
#define __forceinline__ inline
#undef __grid_constant__
#define __grid_constant__

// A local variable cannot be weak, so static shared memory, which is not emulated, does not compile.
#undef __shared__
#define __shared__ __attribute__((weak))
// Turns the declaration of the array into that of a pointer to it, so that each block can have its own.
#define manybayes_shared_memory (*manybayes_emulator_shared_memory)

#define cudaLaunchKernelEx ::manybayes::emulator::launch_kernel
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace manybayes::emulator {

template <class Parameter>
void prepare_argument(Parameter& argument) {
  static_assert(std::is_trivially_copyable_v<Parameter>, "a kernel's arguments reach the device as bytes");
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&argument);  // Or what is left of a pointer there could make a small neighbour look like one.
#endif
  spoil_host_pointers(&argument, sizeof(Parameter));
}

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...), Arguments&&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 32764, "the device's limit on a kernel's arguments");
  std::tuple<Parameters...> copies(std::forward<Arguments>(arguments)...);
  std::apply([](Parameters&... copy) { (prepare_argument(copy), ...); }, copies);
  return launch(*config, reinterpret_cast<const void*>(kernel), [kernel, copies] { std::apply(kernel, copies); });
}

}  // namespace manybayes::emulator
