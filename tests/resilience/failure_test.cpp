// Every operation, with each of its requests for host memory and each of its calls to the device failing in turn.
#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>
#include <map>
#include <new>
#include <string_view>

#include "tests/resilience/injection.hpp"
#include "tests/resilience/operations.hpp"

namespace manybayes::tests {
namespace {

// Those of each of a platform's settings, made when they are first needed.
const std::deque<Inputs>& inputs_for(const Platform& platform) {
  static std::map<const Platform*, std::deque<Inputs>> made;
  std::deque<Inputs>& inputs = made[&platform];
  for (const Setting& setting : platform.settings.subspan(inputs.size())) {
    inputs.emplace_back(setting, platform.make_context);
  }
  return inputs;
}

template <class Call>
bool is_refused_as_damaged(Call call) {
  try {
    call();
  } catch (const std::runtime_error& error) {
    return std::string_view(error.what()).find("an earlier failure") != std::string_view::npos;
  }
  return false;
}

// One operation in one setting, which is tried on a new context each time, so that its scratch must be allocated.
class Trial {
 public:
  Trial(const Operation& operation, const Inputs& in, const Folder& folder)
      : operation_(operation), in_(in), folder_(folder) {}

  std::vector<Outage> outages(Survey& survey) {
    Subjects it(operation_.name, in_, in_.make_context());
    Results out(in_.setting, folder_);
    std::vector<Outage> found = survey.outages_in([&] { operation_.run(in_, it, out); });
    if (!found.empty()) right_bits_ = it.bits() + out.bits();
    return found;
  }

  /// Returns whether the operation failed.
  bool suffer(const Outage& outage) const {
    Subjects it(operation_.name, in_, in_.make_context());
    Results out(in_.setting, folder_);
    const bool failed = fails(outage, it, out);
    if (failed) {
      EXPECT_TRUE(folder_.names().empty()) << "a file was left behind";
      check_and_mend(it);
      out.start_again();
      operation_.run(in_, it, out);
    }
    EXPECT_TRUE(it.bits() + out.bits() == right_bits_) << "the " << (failed ? "retry" : "call") << " went wrong";
    return failed;
  }

 private:
  bool fails(const Outage& outage, Subjects& it, Results& out) const {
    bool struck = false;
    try {
      run_under(
          outage, [&] { operation_.run(in_, it, out); }, struck);
      // A sort can do without the buffer that it asks for, but no call to the device is optional.
      EXPECT_FALSE(struck && outage.resource == Resource::device) << "the failure was not reported";
      return false;
    } catch (const std::bad_alloc&) {
      EXPECT_TRUE(outage.resource == Resource::host_memory);
    } catch (const DeviceError& error) {
      EXPECT_TRUE(outage.resource == Resource::device && names_a_cause(error.what())) << error.what();
    } catch (const std::exception& error) {
      ADD_FAILURE() << "the cause was lost: " << error.what();
    }
    return true;
  }

  // The models are as they were, or else refuse all use until they are fitted or loaded again.
  void check_and_mend(Subjects& it) const {
    std::string bits;
    if (!is_refused_as_damaged([&] { bits = it.bits(); })) {
      EXPECT_TRUE(bits.empty() || bits == (it.posterior ? in_.posterior_bytes : in_.summary_bytes))
          << "the models changed, and do not say so";
      return;
    }
    EXPECT_TRUE(operation_.is(Operation::changes) && !operation_.is(Operation::searches));
    if (it.posterior) {
      EXPECT_TRUE(is_refused_as_damaged([&] { it.posterior->update(in_.rows); }));
      it.posterior->fit(in_.seen);
      EXPECT_TRUE(it.posterior->to_bytes() == in_.posterior_bytes) << "fitting again did not mend the models";
    } else {
      EXPECT_TRUE(is_refused_as_damaged([&] { it.summary->update(in_.rows); }));
      it.summary = Summary::from_bytes(it.context, in_.summary_bytes);
    }
  }

  const Operation& operation_;
  const Inputs& in_;
  const Folder& folder_;
  std::string right_bits_;
};

class Failing : public testing::TestWithParam<std::size_t> {
 protected:
  /// Returns how many of the outages made the operation fail.
  static int try_everywhere(Resource resource) {
    const Operation& operation = operations()[GetParam()];
    const Folder folder;
    const bool thorough = std::getenv("MANYBAYES_EVERY_FAILURE") != nullptr;
    const Survey new_survey(resource, thorough && !operation.is(Operation::searches));
    // A search over a family that iterates fits every model at each step.
    const std::size_t search_stride = operation.is(Operation::linear) ? 10 : 25;
    const std::size_t stride = !thorough && operation.is(Operation::searches) ? search_stride : 1;
    Survey survey = new_survey;
    int failures = 0;
    for (const Platform& platform : platforms()) {
      if (!platform.routine && !thorough) continue;
      if (resource == Resource::device && platform.make_context().name() != "cuda") continue;
      // What a failure in the host layer leaves of a change depends on the backend. A search changes a copy.
      if (operation.is(Operation::changes) && !operation.is(Operation::searches)) survey = new_survey;
      for (const Inputs& in : inputs_for(platform)) {
        if (!operation.suits(in.setting)) continue;
        Trial trial(operation, in, folder);
        const std::vector<Outage> outages = trial.outages(survey);
        for (std::size_t i = 0; i < outages.size(); i += stride) {
          const Outage& outage = outages[i];
          SCOPED_TRACE(testing::Message() << platform.name << "; " << in.setting.name << "; " << outage);
          bool failed = false;
          EXPECT_TRUE(leaks_nothing([&] { failed = !HasFailure() && trial.suffer(outage); }));
          if (HasFailure()) return failures;
          failures += failed ? 1 : 0;
        }
      }
    }
    RecordProperty("failures", failures);
    return failures;
  }
};

INSTANTIATE_TEST_SUITE_P(, Failing, testing::Range<std::size_t>(0, operations().size()),
                         [](const auto& chosen) { return operations()[chosen.param].name; });

TEST_P(Failing, HostMemory) { EXPECT_GT(try_everywhere(Resource::host_memory), 0); }

TEST_P(Failing, TheDevice) {
  const std::string_view name = operations()[GetParam()].name;
  EXPECT_EQ(try_everywhere(Resource::device) > 0, name != "Prior" && name != "file_kind");
}

}  // namespace
}  // namespace manybayes::tests
