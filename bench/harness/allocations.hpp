#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace bench {

/// How often `work` calls malloc or its kin, on any thread and from any library.
/// Empty where they cannot be counted: under a sanitizer, or without glibc.
std::optional<std::int64_t> count_allocations(const std::function<void()>& work);

}  // namespace bench
