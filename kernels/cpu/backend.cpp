// Makes the CPU backend and its batches.
#include <fmt/format.h>

#include "kernels/cpu/batch.hpp"

namespace manybayes::kernels {
namespace cpu {
namespace {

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
