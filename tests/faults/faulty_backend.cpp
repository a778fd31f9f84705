// Wraps the reference backend, and plants the faults that have been set.
#include "tests/faults/faulty_backend.hpp"

#include <utility>

#include "kernels/interface/backend.hpp"
#include "kernels/interface/choosing.hpp"
#include "kernels/interface/evidence.hpp"
#include "kernels/interface/iteration.hpp"
#include "kernels/interface/pooling.hpp"
#include "kernels/interface/upkeep.hpp"

namespace manybayes {
namespace tests {
namespace {

using kernels::Batch;
using kernels::BatchSpec;
using kernels::Commit;
using kernels::Snapshot;

class FaultyBatch final : public Batch {
 public:
  FaultyBatch(std::unique_ptr<Batch> sound, std::int64_t models) : sound_(std::move(sound)), models_(models) {
    tamper();
  }

  void add_models(std::int64_t count) override {
    sound_->add_models(count);
    models_ += count;
    tamper();
  }

  void absorb(const kernels::Absorbing& what, Commit& commit) override {
    change([&] { sound_->absorb({what.rows, what.how, what.responses}, commit); });
    if (what.description != nullptr) describe({.out = *what.description});
  }

  void describe(const kernels::Describing& what) const override {
    sound_->describe(what);
    if (faults().in_description) faults().in_description(what.out);
  }

  [[nodiscard]] std::unique_ptr<Batch> select(const View<const Index, 1>& ids) const override {
    return std::make_unique<FaultyBatch>(sound_->select(ids), ids.shape[0]);
  }

  void combine(const kernels::Combining& how, Commit& commit) override {
    kernels::Combining soundly = how;
    if (how.sources != nullptr) soundly.sources = dynamic_cast<const FaultyBatch&>(*how.sources).sound_.get();
    change([&] { sound_->combine(soundly, commit); });
  }

  void restore(std::span<const std::int64_t> ids, const Batch& copies, std::span<const std::int64_t> places) override {
    change([&] { sound_->restore(ids, *dynamic_cast<const FaultyBatch&>(copies).sound_, places); });
  }

  void iterate(const kernels::Iterating& what, Commit& commit) override {
    kernels::Iterating soundly = what;
    for (const Batch** other : {&soundly.sources, &soundly.starts}) {
      if (*other != nullptr) *other = dynamic_cast<const FaultyBatch&>(**other).sound_.get();
    }
    change([&] { sound_->iterate(soundly, commit); });
    if (faults().in_skews && what.skews.given()) faults().in_skews(what.skews);
  }

  void predict(const kernels::Predicting& what) const override {
    sound_->predict(what);
    if (faults().in_predictions) faults().in_predictions(what.out);
    if (faults().in_expected_costs) faults().in_expected_costs(what.expected_cost);
  }

  [[nodiscard]] kernels::PoolAnswer sum(const kernels::PoolQuestion& question) const override {
    kernels::PoolAnswer answer = sound_->sum(question);
    if (faults().in_pooled_sums) faults().in_pooled_sums(answer.sums);
    return answer;
  }

  void shrink(const kernels::Shrinking& how) override {
    kernels::Shrinking soundly = how;
    soundly.summaries = dynamic_cast<const FaultyBatch&>(*how.summaries).sound_.get();
    change([&] { sound_->shrink(soundly); });
  }

  void tune_ridge(const kernels::RidgeTuning& tuning) const override {
    sound_->tune_ridge(tuning);
    if (faults().in_ridge) faults().in_ridge(tuning);
  }

  void leave_one_out(const kernels::Walking& what) const override {
    sound_->leave_one_out(what);
    if (faults().in_predictions) faults().in_predictions(what.out);
  }

  void backtest(const kernels::Walking& what, Commit& commit) override {
    change([&] { sound_->backtest(what, commit); });
    if (faults().in_predictions) faults().in_predictions(what.out);
  }

  void sample(const kernels::Sampling& what) const override {
    sound_->sample(what);
    if (faults().in_draws) faults().in_draws(what.out);
  }

  void choose(const kernels::Choosing& what) const override {
    sound_->choose(what);
    if (faults().in_choices) faults().in_choices(what.out);
  }

  [[nodiscard]] Snapshot read(std::span<const std::int64_t> ids, kernels::Parts parts) const override {
    return sound_->read(ids, parts);
  }
  void write(std::int64_t first, const Snapshot& models) override { sound_->write(first, models); }

 private:
  void change(const std::function<void()>& soundly) {
    if (faults().fail_before_commit) throw DeviceError("the device ran out of memory");
    soundly();
    if (faults().fail_after_commit) throw DeviceError("the device was lost");
    tamper();
  }

  void tamper() {
    if (!faults().in_state) return;
    for (std::int64_t model = 0; model < models_; ++model) {
      Snapshot one = sound_->read({&model, 1}, kernels::Parts::all);
      faults().in_state(model, one.tallies.front(), one.triangles);
      sound_->write(model, one);
    }
  }

  std::unique_ptr<Batch> sound_;
  std::int64_t models_;
};

class FaultyBackend final : public kernels::Backend {
 public:
  [[nodiscard]] std::string name() const override { return "cuda"; }
  [[nodiscard]] std::string hardware() const override { return "a faulty device"; }

  [[nodiscard]] std::unique_ptr<Batch> create(const BatchSpec& spec) override {
    return std::make_unique<FaultyBatch>(sound_->create(spec), spec.models);
  }

 private:
  std::shared_ptr<Backend> sound_ = kernels::make_reference_backend();
};

}  // namespace

Faults& faults() {
  static Faults current;
  return current;
}

}  // namespace tests

std::shared_ptr<kernels::Backend> kernels::make_cuda_backend(const CudaOptions& /*options*/) {
  return std::make_shared<tests::FaultyBackend>();
}

void kernels::load_cuda_libraries() {}

}  // namespace manybayes
