// The CUDA backend's batch.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "kernels/cuda/runtime/call.hpp"
#include "kernels/cuda/runtime/storage.hpp"
#include "kernels/interface/backend.hpp"

namespace manybayes::kernels::cuda {

/// A batch whose records are in device memory.
class DeviceBatch final : public Batch {
 public:
  DeviceBatch(std::shared_ptr<Gpu> gpu, const BatchSpec& spec);
  /// Room for models like another batch's, each of which the caller must then fill. The device must be current.
  DeviceBatch(const DeviceBatch& like, std::int64_t models);

  void add_models(std::int64_t count) override;
  void absorb(const Absorbing& what, Commit& commit) override;
  void describe(const Describing& what) const override;
  [[nodiscard]] std::unique_ptr<Batch> select(const View<const Index, 1>& ids) const override;
  void combine(const Combining& how, Commit& commit) override;
  void restore(std::span<const std::int64_t> ids, const Batch& copies, std::span<const std::int64_t> places) override;
  void iterate(const Iterating& what, Commit& commit) override;
  void predict(const Predicting& what) const override;
  void sample(const Sampling& what) const override;
  void choose(const Choosing& what) const override;
  void backtest(const Walking& what, Commit& commit) override;
  void leave_one_out(const Walking& what) const override;
  void tune_ridge(const RidgeTuning& tuning) const override;
  [[nodiscard]] PoolAnswer sum(const PoolQuestion& question) const override;
  void shrink(const Shrinking& how) override;
  [[nodiscard]] Snapshot read(std::span<const std::int64_t> ids, Parts parts) const override;
  void write(std::int64_t first, const Snapshot& models) override;

 private:
  void upload_priors(const Priors& priors);
  /// Keeps the first `kept` records, counted from record -1.
  void reserve(std::int64_t capacity, std::int64_t kept);

  [[nodiscard]] Destination destination(bool restart) const {
    return {records_, priors_, restart ? Destination::Start::its_prior : Destination::Start::itself};
  }
  [[nodiscard]] ModelSource source() const { return {records_, priors_.terms, models_, gpu_->device().faults()}; }

  std::shared_ptr<Gpu> gpu_;  // Before the memory, which is released through it.
  std::shared_ptr<std::byte> prior_memory_;
  DeviceMemory memory_;
  PriorRecords priors_;
  std::int32_t default_prior_;
  Likelihood likelihood_;
  Records records_;
  std::int64_t models_;
  std::int64_t capacity_ = 0;
};

}  // namespace manybayes::kernels::cuda
