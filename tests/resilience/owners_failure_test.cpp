// Failures in what the table of operations cannot hold: the C interface, an index of keys, and choosing a backend.
#include <gtest/gtest.h>

#include <new>
#include <string>

#include "manybayes.h"
#include "tests/resilience/injection.hpp"
#include "tests/resilience/scene.hpp"

namespace manybayes::tests {
namespace {

// Runs `check(outage)` for each outage that `call` can meet.
void for_each_outage(Resource resource, const std::function<void()>& call,
                     const std::function<void(const Outage&)>& check) {
  call();  // What is done once for the process is now done.
  const std::vector<Outage> outages = Survey(resource).outages_in(call);
  EXPECT_FALSE(outages.empty());
  for (const Outage& outage : outages) {
    SCOPED_TRACE(testing::Message() << outage);
    EXPECT_TRUE(leaks_nothing([&] { check(outage); }));
    if (testing::Test::HasFailure()) return;
  }
}

// Calls each C function that gives the caller something to free, or copies a list, until one fails. It frees all.
class CProgram {
 public:
  CProgram(const CProgram&) = delete;
  CProgram& operator=(const CProgram&) = delete;
  CProgram(bool on_device, const char* path) { start(on_device) && fit() && pool() && save(path); }

  ~CProgram() {
    manybayes_error_free(error_);
    manybayes_attachments_release(&found_);
    manybayes_bytes_free(&bytes_);
    manybayes_key_index_free(keys_);
    for (manybayes_posterior* posterior : posteriors_) manybayes_posterior_free(posterior);
    for (manybayes_prior* prior : {prior_, whole_, segment_.prior, sharded_.prior}) manybayes_prior_free(prior);
    manybayes_summary_free(summary_);
    manybayes_context_free(context_);
  }

  [[nodiscard]] std::int64_t code() const { return manybayes_error_code(error_); }

 private:
  static constexpr std::int64_t models = 3;
  static constexpr std::array<double, 6> ones = {1, 1, 1, 1, 1, 1};
  static constexpr std::array<double, 6> y = {0, 2, 4, 6, 8, 11};
  static constexpr std::array<std::int64_t, models> zeros = {};

  // A struct that has its size and what `fill` sets.
  template <class Sized>
  static Sized sized(void (*fill)(Sized&) = [](Sized&) {}) {
    Sized given{};
    given.size = sizeof given;
    fill(given);
    return given;
  }

  static manybayes_array array_of(const void* data, std::int64_t element, std::int64_t length) {
    return {data, element, {length, 1, 0}, MANYBAYES_HOST, MANYBAYES_ROW_MAJOR, {}};
  }

  // The first error is kept: one from inside a callback comes before that of the call which it stopped.
  bool ok(manybayes_error* error) {
    if (error_ != nullptr) manybayes_error_free(error);
    if (error_ == nullptr) error_ = error;
    return error_ == nullptr;
  }

  bool start(bool on_device) {
    const auto prior = sized<manybayes_prior_parameters>([](auto& given) {
      given.mean = given.covariance = {ones.data(), 1};
      given.noise_variance = 1;
    });
    manybayes_prior* unmade = nullptr;
    manybayes_error* const misuse = manybayes_prior_normal(nullptr, &unmade);
    if (manybayes_error_code(misuse) != MANYBAYES_ERROR_INVALID_ARGUMENT) return ok(misuse);
    manybayes_error_free(misuse);
    return ok(on_device ? manybayes_context_cuda(nullptr, &context_) : manybayes_context_cpu(nullptr, &context_)) &&
           ok(manybayes_prior_normal(&prior, &prior_));
  }

  bool fit() {
    const auto rows = sized<manybayes_rows>([](auto& given) {
      given.x = array_of(ones.data(), MANYBAYES_FLOAT64, ones.size());
      given.y = array_of(y.data(), MANYBAYES_FLOAT64, y.size());
    });
    double covariance = 0;
    return ok(manybayes_summary_create(context_, models, 1, nullptr, &summary_)) &&
           ok(manybayes_summary_update(summary_, &rows, nullptr)) &&
           ok(manybayes_summary_condition(summary_, prior_, posteriors_.data())) &&
           ok(manybayes_prior_covariance(prior_, &covariance, 1));
  }

  static std::int64_t ask(void* program, const manybayes_doubles* question, manybayes_answers* answers) {
    auto& self = *static_cast<CProgram*>(program);
    manybayes_doubles answer{};
    const bool answered = self.ok(manybayes_summary_answer_pooling(self.summary_, question, &answer)) &&
                          self.ok(manybayes_answers_add(answers, &answer));
    manybayes_answer_free(&answer);
    return answered ? 0 : 1;
  }

  bool pool() {
    const auto briefly = sized<manybayes_pool_options>([](auto& given) { given.max_steps = 1; });
    const manybayes_array segments = array_of(zeros.data(), MANYBAYES_INT64, models);
    return ok(manybayes_summary_pool_segments(summary_, &segments, &briefly, &segment_, 1, &whole_)) &&
           ok(manybayes_pool_shards(1, ask, this, &briefly, &sharded_));
  }

  bool save(const char* path) {
    static constexpr std::array<const char*, 1> names = {"a name too long to lie inside its string"};
    const auto columns = sized<manybayes_column_roles>([](auto& given) {
      given.target = "units";
      given.intercept = 1;
      given.keys = {names.data(), 1};
    });
    std::array<std::int64_t, models> ids{};
    if (!ok(manybayes_key_index_create(1, &keys_)) ||
        !ok(manybayes_key_index_insert(keys_, "north\0south\0west", nullptr, models, ids.data()))) {
      return false;
    }
    auto attachments = sized<manybayes_attachments>();
    attachments.keys = keys_;
    attachments.columns = &columns;
    attachments.prior = prior_;
    return ok(manybayes_summary_save(summary_, path, &attachments)) &&
           ok(manybayes_posterior_load(context_, path, &found_, &posteriors_[1])) &&
           ok(manybayes_posterior_to_bytes(posteriors_[1], nullptr, &bytes_)) &&
           ok(manybayes_posterior_from_bytes(context_, &bytes_, nullptr, &posteriors_[2]));
  }

  manybayes_error* error_ = nullptr;
  manybayes_context* context_ = nullptr;
  manybayes_prior* prior_ = nullptr;
  manybayes_prior* whole_ = nullptr;
  manybayes_summary* summary_ = nullptr;
  std::array<manybayes_posterior*, 3> posteriors_{};
  manybayes_pooled_prior segment_ = sized<manybayes_pooled_prior>();
  manybayes_pooled_prior sharded_ = sized<manybayes_pooled_prior>();
  manybayes_key_index* keys_ = nullptr;
  manybayes_attachments found_ = sized<manybayes_attachments>();
  manybayes_bytes bytes_{};
};

TEST(FailingInC, EachFailureBecomesItsErrorCode) {
  const Folder folder;
  const std::string path = folder / "saved";
  for (const Resource resource : {Resource::host_memory, Resource::device}) {
    const bool on_device = resource == Resource::device;
    std::int64_t code = MANYBAYES_OK;
    const auto program = [&] { code = CProgram(on_device, path.c_str()).code(); };
    program();
    ASSERT_EQ(code, MANYBAYES_OK);
    for_each_outage(resource, program, [&](const Outage& outage) {
      bool struck = false;
      run_under(outage, program, struck);
      if (!on_device && code == MANYBAYES_OK && !outage.lasting) return;  // A sort can do without its buffer.
      EXPECT_EQ(code, on_device ? MANYBAYES_ERROR_DEVICE : MANYBAYES_ERROR_OUT_OF_MEMORY);
    });
  }
}

TEST(FailingKeyIndex, KeepsTheKeysInsertedUntilThen) {
  std::vector<std::string> names(200);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = "the store with the number " + std::to_string(i);
  const std::vector<std::string_view> keys(names.begin(), names.end());
  std::vector<std::int64_t> ids(keys.size() / 2);
  std::optional<KeyIndex> index;
  const auto insert = [&] {
    index.emplace(2).insert({keys[0], keys[1]});
    index->insert_many(keys, ids);
    index = KeyIndex(*index);
  };
  for_each_outage(Resource::host_memory, insert, [&](const Outage& outage) {
    bool struck = false;
    EXPECT_THROW(run_under(outage, insert, struck), std::bad_alloc);
    if (!index) index.emplace(2);
    for (std::int64_t id = 0; id < std::ssize(ids); ++id) {
      const std::int64_t expected = id < index->size() ? id : -1;
      EXPECT_EQ(index->find({keys[2 * id], keys[2 * id + 1]}), expected);
      EXPECT_EQ(index->insert({keys[2 * id], keys[2 * id + 1]}), id);
      EXPECT_EQ(index->key(id, 1), keys[2 * id + 1]);
    }
  });
}

TEST(FailingDevice, IsPassedOverByAutomaticWhichSaysWhy) {
  for_each_outage(
      Resource::device, [] { EXPECT_EQ(Context::automatic().name(), "cuda"); },
      [](const Outage& outage) {
        if (outage.request > 40 && outage.request % 8 != 0) return;  // The self-check is slow, and all of one kind.
        bool struck = false;
        std::optional<Context> context;
        run_under(
            outage, [&] { context = Context::automatic(); }, struck);
        EXPECT_EQ(context->name(), "cpu");
        EXPECT_TRUE(names_a_cause(context->reason())) << context->reason();
      });
}

}  // namespace
}  // namespace manybayes::tests
