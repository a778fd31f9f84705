// Records in host memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>

#include "kernels/interface/backend.hpp"

namespace manybayes::kernels {

/// A record's packed triangle, to and from float64.
inline void load_triangle(const Records& records, std::int64_t record, double* triangle) {
  if (records.state == Element::float64) {
    std::copy_n(records.triangle<double>(record), triangle_size(records.order), triangle);
  } else {
    std::copy_n(records.triangle<float>(record), triangle_size(records.order), triangle);
  }
}

inline void store_triangle(const Records& records, std::int64_t record, const double* triangle) {
  if (records.state == Element::float64) {
    std::copy_n(triangle, triangle_size(records.order), records.triangle<double>(record));
  } else {
    std::copy_n(triangle, triangle_size(records.order), records.triangle<float>(record));
  }
}

/// A batch whose records are in host memory. It stores and copies them, and leaves all arithmetic to the CPU and
/// reference backends that derive from it.
class HostBatch : public Batch {
 public:
  explicit HostBatch(const BatchSpec& spec);
  /// Room for models like another batch's, each of which the caller must then fill.
  HostBatch(const HostBatch& like, std::int64_t models);

  void add_models(std::int64_t count) override;
  [[nodiscard]] Snapshot read(std::span<const std::int64_t> ids, Parts parts) const final;
  void write(std::int64_t first, const Snapshot& models) override;
  void restore(std::span<const std::int64_t> ids, const Batch& copies, std::span<const std::int64_t> places) override;

  [[nodiscard]] std::int64_t models() const { return models_; }
  [[nodiscard]] const Records& records() const { return records_; }
  [[nodiscard]] const Priors& priors() const { return *priors_; }

  void copy_record(std::int64_t model, const HostBatch& from, std::int64_t original);

  /// Puts a model at a prior, with a tally of zero.
  void restart(std::int64_t model, std::int32_t prior);

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  void reserve(std::int64_t capacity);

  std::shared_ptr<const Priors> priors_;
  std::unique_ptr<void, Free> memory_;
  Records records_;
  std::int64_t models_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace manybayes::kernels
