// No exception may reach a C caller: each becomes an error with a code.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "manybayes/c/errors.h"

namespace manybayes::c {

/// A failure of the C interface's own. Its message gets the function's name on the way out.
struct Refusal : std::runtime_error {
  Refusal(std::int64_t error_code, const std::string& complaint) : runtime_error(complaint), code(error_code) {}

  std::int64_t code;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> complaint, Arguments&&... arguments) {
  throw Refusal{MANYBAYES_ERROR_INVALID_ARGUMENT, fmt::format(complaint, std::forward<Arguments>(arguments)...)};
}

/// The exception that is being handled.
manybayes_error* current_error(const char* call) noexcept;

template <class Body>
manybayes_error* guarded(const char* call, const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return current_error(call);
  }
}

}  // namespace manybayes::c
