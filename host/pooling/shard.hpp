// The answering side of pooling: one summary's models.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>

#include "host/models/models.hpp"
#include "host/pooling/messages.hpp"
#include "kernels/interface/watch.hpp"
#include "kernels/math/pooling/group_rows.hpp"

namespace manybayes::detail::pooling {

/// Calls `visit(id, tally, triangle)` for each of a batch's models that has rows. The triangle is a copy.
template <class Visit>
void for_each_model(const kernels::Batch& batch, std::int64_t models, int order, Visit visit) {
  const std::int64_t size = kernels::triangle_size(order);
  const std::int64_t slab = (std::int64_t{1} << 16) / size + 1;
  std::vector<std::int64_t> ids;
  for (std::int64_t first = 0; first < models; first += slab) {
    kernels::stop_if_interrupted();
    ids.resize(std::min(slab, models - first));
    std::iota(ids.begin(), ids.end(), first);
    kernels::Snapshot some = batch.read(ids, kernels::Parts::all);
    for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
      if (some.tallies[i].rows > 0) visit(ids[i], some.tallies[i], &some.triangles[i * size]);
    }
  }
}

/// The backend makes the passes. The few questions before them are answered on the host, from O(features) numbers for
/// each model, which it measures once.
class Shard {
 public:
  /// `batch` holds `size` summaries like those of `models`. Both must outlive this.
  Shard(std::string_view call, const Models& models, const kernels::Batch& batch, std::int64_t size)
      : call_(call), models_(models), batch_(batch), size_(size), order_(static_cast<int>(models.features()) + 1) {}

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] Numbers answer(const Question& question);
  /// The same, before it is encoded.
  [[nodiscard]] Numbers numbers_for(const Question& question);
  [[nodiscard]] Shards alone() { return Shards::only(*this, call_, order_ - 1); }
  [[nodiscard]] std::vector<std::int64_t> far_models(const Screen& screen);

 private:
  struct Measured {
    std::int64_t id = 0;
    double rows = 0;
    /// r^2 over the rows that exceed the rank, or NaN if none do.
    double residual_variance = 0;
  };

  void measure(int intercept);
  [[nodiscard]] bool is_far(std::size_t place, const Screen& screen) const;

  [[nodiscard]] Numbers count_ones() const;
  [[nodiscard]] Numbers histograms(const Question& question) const;
  [[nodiscard]] Numbers pooled_triangle(const Screen& screen) const;

  std::string_view call_;
  const Models& models_;
  const kernels::Batch& batch_;
  std::int64_t size_;
  int order_;
  std::optional<int> measured_intercept_;
  std::vector<Measured> measured_;
  /// Of each of those, column by column.
  std::vector<kernels::ColumnMoments::Moments> moments_;
};

}  // namespace manybayes::detail::pooling
