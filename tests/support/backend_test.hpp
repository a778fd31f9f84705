#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "manybayes/context.hpp"
#include "tests/support/buffer.hpp"

namespace manybayes::tests {

/// A test whose parameter is a backend: "reference", "cpu", "cuda", or the CPU held to an older instruction set, as
/// in "cpu_AVX2". It is skipped if this machine or this build lacks that backend.
class BackendTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] const Context& context() const;
  /// The backend's own memory.
  [[nodiscard]] static Memory memory() { return GetParam() == "cuda" ? Memory::device : Memory::host; }
  /// Each type of element in each order, in host memory and in the backend's.
  [[nodiscard]] static std::vector<Layout> layouts();

 private:
  std::optional<Context> context_;
};

/// "cpu", once more for each older instruction set that this processor has.
std::vector<std::string> cpu_backends();
/// Those and "cuda".
std::vector<std::string> tuned_backends();
/// Those and "reference".
std::vector<std::string> every_backend();

// For the macro below.
inline std::vector<std::string> backends(std::vector<std::string> names) { return names; }
std::string backend_name(const testing::TestParamInfo<std::string>& info);

}  // namespace manybayes::tests

/// Runs a suite on some backends, given as a vector or a braced list, under names such as
/// `Update.TwoUpdatesEqualOne/cuda`.
#define MANYBAYES_RUN_ON(Suite, ...)                                                            \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(manybayes::tests::backends(__VA_ARGS__)), \
                           manybayes::tests::backend_name)
