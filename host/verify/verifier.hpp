// A backend that checks another against the reference.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "host/verify/findings.hpp"
#include "host/verify/sample.hpp"

namespace manybayes::detail::verify {

/// Runs every call on `tuned`, and recomputes a sample of its models on the reference. All its batches share it.
struct Verifier final : kernels::Backend {
  Verifier(std::shared_ptr<Backend> backend, const VerifyOptions& given) : tuned(std::move(backend)), options(given) {}

  [[nodiscard]] std::unique_ptr<kernels::Batch> create(const kernels::BatchSpec& spec) override;

  [[nodiscard]] std::string name() const override { return tuned->name(); }
  [[nodiscard]] std::string hardware() const override { return tuned->hardware(); }
  [[nodiscard]] std::optional<int> device() const override { return tuned->device(); }
  void download(void* to, const void* from, std::size_t bytes) override { tuned->download(to, from, bytes); }
  void upload(void* to, const void* from, std::size_t bytes) override { tuned->upload(to, from, bytes); }
  void wait() override { tuned->wait(); }

  Sampler sampler() { return {options, samples_drawn++}; }

  std::shared_ptr<Backend> tuned;
  VerifyOptions options;
  std::shared_ptr<Backend> reference = kernels::make_reference_backend();
  std::atomic<std::uint64_t> samples_drawn = 0;
  Ledger ledger;
};

}  // namespace manybayes::detail::verify
