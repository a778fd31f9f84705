// The main kernels' loads from global memory are coalesced, as the emulator's addresses show.
#include <gtest/gtest.h>

#include <iostream>

#include "manybayes/posterior.hpp"
#include "tests/emulator/backend/device_rows.hpp"
#include "tests/emulator/coalescing/load_trace.hpp"
#include "tests/emulator/coalescing/patterns.hpp"

namespace manybayes::tests {
namespace {

using emulator::trace_loads;
using emulator::Traffic;

TEST(LoadTrace, CountsSectorsAsADeviceWould) {
  const Traffic by_columns = trace_loads([] { planted::sum_table(false); });
  EXPECT_EQ(by_columns.sectors, 64 * 64 * 8 / 32);
  EXPECT_EQ(by_columns.efficiency(), 1);
  const Traffic by_rows = trace_loads([] { planted::sum_table(true); });
  EXPECT_EQ(by_rows.sectors, 64 * 64);
  EXPECT_EQ(by_rows.efficiency(), 0.25);
}

/// The parameter is the number of features.
class Coalescing : public testing::TestWithParam<int> {
 protected:
  /// Enough to fill a few warps in any bucket.
  static std::int64_t models() { return 512 / GetParam(); }

  /// `input_bytes` is what the call cannot avoid reading, so a trace that has missed loads fails too.
  static void expect_coalesced(const std::string& name, std::int64_t input_bytes, const std::function<void()>& call) {
    const Traffic traffic = trace_loads(call);
    std::cout << name << ", " << GetParam() << " features: " << traffic.efficiency() << '\n';
    EXPECT_GE(traffic.sectors * 32, input_bytes) << name;
    // Lanes a row apart score 0.25 on doubles. Short runs that start within a sector keep the best kernel below 1.
    EXPECT_GE(traffic.efficiency(), 0.75) << name << traffic.worst;
  }

  template <class Real>
  void expect_coalesced_fit(const std::string& name) {
    const std::int64_t rows_each = 8 * GetParam();
    const RandomRows<Real> rows(models(), rows_each, GetParam());
    expect_coalesced(name, models() * rows_each * (GetParam() + 1) * sizeof(Real),
                     [&] { posterior().fit(rows.uniform(Memory::device)); });
  }

  static std::int64_t triangle_bytes() { return models() * GetParam() * (GetParam() + 1) / 2 * 8; }
  Posterior& posterior() { return posterior_; }

 private:
  Posterior posterior_{Context::cuda(), models(), unit_prior(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(, Coalescing, testing::Values(4, 8, 16, 32, 64, 128), testing::PrintToStringParamName());

TEST_P(Coalescing, Fit) {
  expect_coalesced_fit<double>("fit");
  expect_coalesced_fit<float>("fit of float32 rows");
}

TEST_P(Coalescing, UpdateById) {
  const RandomRows<double> rows(models(), 1, GetParam());
  expect_coalesced("one row a model, by id", triangle_bytes(), [&] { posterior().update(rows.by_id(Memory::device)); });
}

TEST_P(Coalescing, Predict) {
  for (const std::int64_t queries_each : {1, 16, 256}) {
    const std::int64_t queries = models() * queries_each;
    const RandomRows<double> rows(models(), queries_each, GetParam());
    const conformance::DeviceVector<double> results(2 * queries);
    const Predictions out{.mean = {results.data(), {queries}, Memory::device},
                          .variance = {results.data() + queries, {queries}, Memory::device}};
    expect_coalesced("predict " + std::to_string(queries_each) + " a model",
                     triangle_bytes() + queries * GetParam() * 8,
                     [&] { posterior().predict({.x = rows.uniform(Memory::device).x}, out); });
  }
}

}  // namespace
}  // namespace manybayes::tests
