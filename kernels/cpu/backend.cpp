#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <vector>

#include "kernels/cpu/operations.hpp"
#include "kernels/host_records.hpp"

namespace manybayes::kernels {
namespace cpu {
namespace {

class CpuBatch final : public HostBatch {
 public:
  CpuBatch(Machine& machine, const BatchSpec& spec) : HostBatch(spec), machine_(machine), verdicts_(spec.models + 1) {}

  void add_models(std::int64_t count) override {
    if (count >= PTRDIFF_MAX / records().pitch() - models()) throw std::bad_alloc();
    verdicts_.resize(models() + count + 1);
    HostBatch::add_models(count);
  }

  void write(std::int64_t first, const Snapshot& models) override {
    HostBatch::write(first, models);
    std::fill_n(store().verdicts + first, models.tallies.size(), Verdict::unknown);
  }

  void absorb(const Rows& rows, const Absorption& how, Commit& commit) override {
    cpu::absorb(machine_, store(), rows, how, commit);
  }

  void absorb_shared(const SharedRows& rows, const Absorption& how, Commit& commit) override {
    cpu::absorb_shared(machine_, store(), rows, how, commit);
  }

  [[nodiscard]] std::unique_ptr<Batch> condition(const BatchSpec& spec) const override {
    auto posterior = std::make_unique<CpuBatch>(machine_, spec);
    cpu::condition(machine_, store(), posterior->store());
    return posterior;
  }

  void describe(const View<const Index, 1>& ids, const Description& out) const override {
    cpu::describe(machine_, store(), ids, out);
  }

  void predict(const Queries& queries, const Predictions& out, const PredictOptions& options) const override {
    cpu::predict(machine_, store(), queries, out, options);
  }

 private:
  [[nodiscard]] Store store() const { return {records(), priors(), models(), verdicts_.data() + 1}; }

  Machine& machine_;
  mutable std::vector<Verdict> verdicts_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options)
      : machine_{Threads(options.threads), {best_absorb_kernels(), best_query_kernels()}} {}

  [[nodiscard]] std::string name() const override { return "cpu"; }

  [[nodiscard]] std::string hardware() const override {
    const int threads = machine_.threads.count();
    return fmt::format("{} thread{}, {}", threads, threads == 1 ? "" : "s", machine_.simd.name);
  }

  [[nodiscard]] std::unique_ptr<Batch> create(const BatchSpec& spec) override {
    return std::make_unique<CpuBatch>(machine_, spec);
  }

 private:
  Machine machine_;
};

}  // namespace
}  // namespace cpu

std::shared_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  return std::make_shared<cpu::CpuBackend>(options);
}

}  // namespace manybayes::kernels
