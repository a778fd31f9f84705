// Wraps each batch of another backend in a verifying one.
#include "host/verify/verifying_backend.hpp"

#include <utility>

#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail {
namespace verify {
namespace {

using kernels::Backend;
using kernels::Batch;
using kernels::BatchSpec;

class Wrapper final : public VerifyingBackend {
 public:
  Wrapper(std::shared_ptr<Backend> tuned, const VerifyOptions& options) : verifier_{std::move(tuned), options} {}

  [[nodiscard]] std::unique_ptr<Batch> create(const BatchSpec& spec) override {
    auto batch = std::make_unique<VerifyingBatch>(verifier_, spec, verifier_.tuned->create(spec));
    batch->check_creation(spec);
    return batch;
  }

  [[nodiscard]] Verification report() const override { return verifier_.ledger.report(); }

  [[nodiscard]] std::string name() const override { return verifier_.tuned->name(); }
  [[nodiscard]] std::string hardware() const override { return verifier_.tuned->hardware(); }
  [[nodiscard]] std::optional<int> device() const override { return verifier_.tuned->device(); }
  void download(void* host, const void* device, std::size_t bytes) override {
    verifier_.tuned->download(host, device, bytes);
  }
  void upload(void* device, const void* host, std::size_t bytes) override {
    verifier_.tuned->upload(device, host, bytes);
  }
  void wait() override { verifier_.tuned->wait(); }

 private:
  Verifier verifier_;
};

}  // namespace
}  // namespace verify

std::shared_ptr<VerifyingBackend> make_verifying_backend(std::shared_ptr<kernels::Backend> tuned,
                                                         const VerifyOptions& options) {
  return std::make_shared<verify::Wrapper>(std::move(tuned), options);
}

}  // namespace manybayes::detail
