#include "bench/harness/settings.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

template <class Number>
Number positive_variable(const char* name, Number fallback) {
  const std::string text = variable(name);
  if (text.empty()) return fallback;
  std::istringstream stream(text);
  Number value = 0;
  if (stream >> value && stream.eof() && value > 0) return value;
  throw std::invalid_argument(std::string(name) + " is \"" + text + "\", but must be a positive number");
}

}  // namespace

const Settings& settings() {
  static const Settings read{.seconds = positive_variable("MANYBAYES_BENCH_SECONDS", Settings{}.seconds),
                             .shrink = positive_variable("MANYBAYES_BENCH_SHRINK", Settings{}.shrink),
                             .numpy = variable("MANYBAYES_BENCH_NUMPY"),
                             .torch = variable("MANYBAYES_BENCH_TORCH"),
                             .rscript = variable("MANYBAYES_BENCH_RSCRIPT")};
  return read;
}

std::int64_t shrunk(std::int64_t count) { return std::max<std::int64_t>(1, count / settings().shrink); }

Shape shrunk(Shape shape) { return {shrunk(shape.models), shape.rows, shape.features}; }

std::filesystem::path beside_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace bench
