// The answering side of pooling: one summary's models.
#pragma once

#include <optional>

#include "host/models/models.hpp"
#include "host/pooling/messages.hpp"
#include "kernels/math/pooling/group_rows.hpp"

namespace manybayes::detail::pooling {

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
  /// To ask this one alone.
  [[nodiscard]] Shards alone();
  [[nodiscard]] std::vector<std::int64_t> far_models(const Screen& screen);

 private:
  struct Measured {
    std::int64_t id = 0;
    double rows = 0;
    /// r^2 over the rows that exceed the rank, or NaN if none do.
    double residual_variance = 0;
  };

  /// Calls `visit(id, tally, triangle)` for each model that has rows.
  template <class Visit>
  void for_each_model(Visit visit) const;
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
