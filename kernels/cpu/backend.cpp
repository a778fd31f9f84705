// Makes the CPU backend and its batches.
#include <fmt/format.h>

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels {
namespace cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options)
      : machine_{Threads(options.threads), {best_absorb_kernels(), best_query_kernels(), best_range_kernels()}} {}

  [[nodiscard]] std::string name() const override { return "cpu"; }

  [[nodiscard]] std::string hardware() const override {
    const int threads = machine_.threads.count();
    return fmt::format("{} thread{}, {}", threads, threads == 1 ? "" : "s", machine_.simd.name);
  }

  [[nodiscard]] std::unique_ptr<Batch> create(const BatchSpec& spec) override {
    return std::make_unique<CpuBatch>(machine_, spec);
  }

  [[nodiscard]] Threads& threads() { return machine_.threads; }

 private:
  Machine machine_;
};

}  // namespace
}  // namespace cpu

std::shared_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  return std::make_shared<cpu::CpuBackend>(options);
}

int threads_of(Backend& cpu) { return dynamic_cast<cpu::CpuBackend&>(cpu).threads().count(); }

void run_on_threads(Backend& cpu, int workers, const std::function<void(int)>& work) {
  dynamic_cast<cpu::CpuBackend&>(cpu).threads().run(workers, work);
}

}  // namespace manybayes::kernels
