#include "tests/fuzz/fuzz.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <utf8proc.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace manybayes::fuzz {
namespace {

bool is_printable(std::string_view text) {
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto bytes =
        utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(text.data()), std::ssize(text), &character);
    if (bytes < 0 || utf8proc_category(character) == UTF8PROC_CATEGORY_CC) return false;
    text.remove_prefix(bytes);
  }
  return true;
}

}  // namespace

void require(bool holds, std::string_view claim) {
  if (holds) return;
  std::printf("failed: %.*s\n", static_cast<int>(claim.size()), claim.data());
  static_cast<void>(std::fflush(stdout));
  std::abort();
}

void require_clear(const std::exception& refusal, std::string_view file) {
  const std::string message = refusal.what();
  require(message.starts_with(file) && message.size() < 20'000 && is_printable(message), "this is clear: " + message);
}

std::string file_holding(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "the input is written");
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace manybayes::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  manybayes::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const std::exception& error) {
  manybayes::fuzz::require(false, std::string("nothing throws this: ") + error.what());
  return 0;
}
