// The reference backend's batch.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "kernels/interface/host_records.hpp"
#include "kernels/reference/model.hpp"

namespace manybayes::kernels::reference {

/// Does every operation one model at a time, on one thread.
class ReferenceBatch final : public HostBatch {
 public:
  using HostBatch::HostBatch;

  void absorb(const Absorbing& what, Commit& commit) override;
  void describe(const Describing& what) const override;
  [[nodiscard]] std::unique_ptr<Batch> select(const View<const Index, 1>& ids) const override;
  void combine(const Combining& how, Commit& commit) override;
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
  [[nodiscard]] Model load(std::int64_t id) const;
  /// Stores nothing, and returns false, if the model would overflow.
  bool store(std::int64_t id, const Model& model);
  /// Returns false if the model would overflow.
  bool add_sources(std::int64_t id, const ReferenceBatch& from, std::span<const std::int64_t> sources, bool restarted);

  bool iterate_one(std::int64_t id, std::int64_t source_id, std::span<const std::int64_t> own_rows,
                   const Iterating& what);
  void restart_all();
  void reject(std::int64_t id, std::int64_t rows);
};

}  // namespace manybayes::kernels::reference
