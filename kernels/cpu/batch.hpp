// The CPU backend's batch.
#pragma once

#include <algorithm>
#include <new>
#include <vector>

#include "kernels/cpu/operations.hpp"
#include "kernels/interface/host_records.hpp"

namespace manybayes::kernels::cpu {

class CpuBatch final : public HostBatch {
 public:
  CpuBatch(Machine& machine, const BatchSpec& spec) : HostBatch(spec), machine_(machine), verdicts_(spec.models + 1) {}
  CpuBatch(const CpuBatch& like, std::int64_t models)
      : HostBatch(like, models), machine_(like.machine_), verdicts_(models + 1) {}

  void add_models(std::int64_t count) override {
    if (count >= PTRDIFF_MAX / records().pitch() - models()) throw std::bad_alloc();
    verdicts_.resize(models() + count + 1);
    HostBatch::add_models(count);
  }

  void write(std::int64_t first, const Snapshot& models) override {
    HostBatch::write(first, models);
    std::fill_n(store().verdicts + first, models.tallies.size(), Verdict::unknown);
  }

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

 private:
  [[nodiscard]] Store store() const { return {records(), priors(), models(), verdicts_.data() + 1}; }

  Machine& machine_;
  mutable std::vector<Verdict> verdicts_;
};

}  // namespace manybayes::kernels::cpu
