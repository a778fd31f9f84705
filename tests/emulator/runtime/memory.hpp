// The device's memory. Everything here needs the device's lock.
#pragma once

#include <driver_types.h>

#include <cstddef>

namespace manybayes::emulator {

/// The kind of the allocation that holds all of these bytes: device, host if it is pinned, or else unregistered.
cudaMemoryType memory_type(const void* begin, std::size_t bytes);

/// Device memory is open only while the device works, so that AddressSanitizer catches the host touching it.
void open_device_memory(bool open);

}  // namespace manybayes::emulator
