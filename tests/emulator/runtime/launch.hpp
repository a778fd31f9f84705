// How code that was compiled for the emulator hands it work.
#pragma once

#include <driver_types.h>

#include <cstddef>
#include <functional>

namespace manybayes::emulator {

/// Checks the launch against the device's limits, and queues it. Each thread will call `thread_body`.
cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> thread_body);

/// Points each aligned word of a kernel's argument that is the address of pageable host memory at memory that does not
/// exist. So, as on a device, a kernel faults if it follows one, and stale bytes in an empty optional do no harm.
void spoil_host_pointers(void* argument, std::size_t bytes);

/// Queues one of Thrust's algorithms, or throws `DeviceError`.
void enqueue_algorithm(cudaStream_t stream, std::function<void()> algorithm);

/// `observer` is told as each kernel starts and ends.
void observe_kernels(void (*observer)(bool running));

}  // namespace manybayes::emulator
