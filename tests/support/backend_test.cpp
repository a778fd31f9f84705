#include "tests/support/backend_test.hpp"

#include <hwy/targets.h>

#include <cstdint>
#include <stdexcept>

namespace manybayes::tests {
namespace {

std::string cpu_backend_for(std::int64_t target) { return std::string("cpu_") + hwy::TargetName(target); }

// All but the best, which is what plain "cpu" runs. Highway gives better targets lower bits.
const std::vector<std::int64_t>& older_targets() {
  static const std::vector<std::int64_t> targets = [] {
    std::vector<std::int64_t> supported = hwy::SupportedAndGeneratedTargets();
    supported.erase(supported.begin());
    return supported;
  }();
  return targets;
}

}  // namespace

void BackendTest::SetUp() {
  if (GetParam() == "reference") {
    context_ = Context::reference();
  } else if (GetParam() == "cuda") {
    try {
      context_ = Context::cuda();
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  } else if (GetParam() == "cpu") {
    context_ = Context::cpu();
  }
  for (const std::int64_t target : older_targets()) {
    if (GetParam() != cpu_backend_for(target)) continue;
    hwy::DisableTargets(target - 1);
    context_ = Context::cpu();
    ASSERT_NE(context_->hardware().find(hwy::TargetName(target)), std::string::npos) << context_->hardware();
  }
}

void BackendTest::TearDown() { hwy::DisableTargets(0); }

const Context& BackendTest::context() const {
  if (!context_) throw std::logic_error("There is no backend called " + GetParam());
  return *context_;
}

std::vector<Layout> BackendTest::layouts() {
  std::vector<Layout> all;
  for (const Order order : {Order::row_major, Order::column_major, Order::padded, Order::reversed}) {
    for (const Width width : {Width::wide, Width::narrow}) {
      all.push_back({width, order, Memory::host});
      if (memory() == Memory::device) all.push_back({width, order, Memory::device});
    }
  }
  return all;
}

std::vector<std::string> cpu_backends() {
  std::vector<std::string> names = {"cpu"};
  for (const std::int64_t target : older_targets()) names.push_back(cpu_backend_for(target));
  return names;
}

std::vector<std::string> tuned_backends() {
  std::vector<std::string> names = cpu_backends();
  names.emplace_back("cuda");
  return names;
}

std::vector<std::string> every_backend() {
  std::vector<std::string> names = tuned_backends();
  names.insert(names.begin(), "reference");
  return names;
}

std::string backend_name(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace manybayes::tests
