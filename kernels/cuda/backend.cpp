// Makes the CUDA backend and its batches.
#include "kernels/interface/backend.hpp"

#include <memory>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/retune.hpp"
#include "kernels/cuda/runtime/call.hpp"
#include "kernels/cuda/runtime/staging.hpp"

namespace manybayes::kernels {
namespace cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const CudaOptions& options) : gpu_(std::make_shared<Gpu>(options)) {}

  [[nodiscard]] std::string name() const override { return "cuda"; }
  [[nodiscard]] std::string hardware() const override { return gpu_->device().description(); }
  [[nodiscard]] std::optional<int> device() const override { return gpu_->device().ordinal(); }

  [[nodiscard]] std::unique_ptr<Batch> create(const BatchSpec& spec) override {
    return std::make_unique<DeviceBatch>(gpu_, spec);
  }

  void download(void* host, const void* device, std::size_t bytes) override {
    const Call call(*gpu_, "manybayes::download");
    call.refuse_capture("it waits for the device");
    call.device().download(host, device, bytes);
  }

  void upload(void* device, const void* host, std::size_t bytes) override {
    Call call(*gpu_, "manybayes::upload");
    begin_waiting_call(call);
    call.device().upload(device, host, bytes);
  }

  void wait() override {
    Call call(*gpu_, "manybayes::wait");
    begin_waiting_call(call);
  }

  void retune(const Tuning& tuning) { gpu_->device().retune(tuning); }

 private:
  std::shared_ptr<Gpu> gpu_;
};

}  // namespace

void retune(Backend& backend, const Tuning& tuning) { dynamic_cast<CudaBackend&>(backend).retune(tuning); }

}  // namespace cuda

std::shared_ptr<Backend> make_cuda_backend(const CudaOptions& options) {
  return std::make_shared<cuda::CudaBackend>(options);
}

}  // namespace manybayes::kernels
