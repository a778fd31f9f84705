#include <fmt/core.h>

#include "kernels/cpu/operations.hpp"

namespace manybayes::kernels {
namespace cpu {
namespace {

class CpuBatch final : public HostBatch {
 public:
  CpuBatch(Machine& machine, const BatchSpec& spec) : HostBatch(spec), machine_(machine) {}

  void absorb(const Rows& rows, const Absorption& how, Commit& commit) override {
    cpu::absorb(machine_, *this, rows, how, commit);
  }

  void absorb_shared(const SharedRows& rows, const Absorption& how, Commit& commit) override {
    cpu::absorb_shared(machine_, *this, rows, how, commit);
  }

  [[nodiscard]] std::unique_ptr<Batch> condition(const BatchSpec& spec) const override {
    auto posterior = std::make_unique<CpuBatch>(machine_, spec);
    cpu::condition(machine_, *this, *posterior);
    return posterior;
  }

  void describe(const View<const Index, 1>& ids, const Description& out) const override {
    cpu::describe(machine_, *this, ids, out);
  }

  void predict(const Queries& queries, const Predictions& out, const PredictOptions& options) const override {
    cpu::predict(machine_, *this, queries, out, options);
  }

 private:
  Machine& machine_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options) : machine_{Threads(options.threads), best_simd()} {}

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
