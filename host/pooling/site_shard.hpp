// The answering side of pooling for a family that iterates: some models' sites, and the rows that are about to join
// them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/pooling/shard.hpp"

namespace manybayes::detail::pooling {

class SiteShard {
 public:
  /// `rows` come checked, or have no x. Both they and `models` must outlive this.
  SiteShard(std::string_view call, const Models& models, const Rows& rows);

  [[nodiscard]] Numbers answer(const Question& question);
  [[nodiscard]] Shards alone() { return Shards::only(*this, call_, static_cast<int>(models_.features())); }
  [[nodiscard]] std::vector<std::int64_t> far_models(const Screen& screen) { return design().far_models(screen); }

 private:
  /// Returns whether there are any.
  bool count_earlier_rows(const Models& models);
  void age(const Rows& rows);
  void sort_by_model();
  /// Calls `visit(id, rows, triangle)` with the `put_design` of each earlier site that has one.
  template <class Visit>
  void for_each_design(Visit visit) const;
  /// Summaries with the moments of the rows, old and new. They answer all that comes before the search.
  Shard& design();
  [[nodiscard]] std::unique_ptr<Models> fitted_under(const Prior& prior, bool laplace, Numbers* skews) const;
  [[nodiscard]] std::vector<bool> far_flags(const Screen& screen);
  [[nodiscard]] Numbers refit(const Question& question);
  [[nodiscard]] Numbers tails(const Question& question);

  std::string_view call_;
  const Models& models_;
  /// In float64, aged to the times of the new rows, and then with those at their effective number. Null if none has a
  /// row.
  std::unique_ptr<Models> earlier_;
  Numbers earlier_rows_;
  /// With their counts aged, and those of bad rows zero.
  Rows rows_;
  std::vector<Numbers> columns_;
  std::vector<std::int64_t> offsets_;
  std::unique_ptr<Models> summary_;
  std::optional<Shard> design_;
  /// The next fit starts from these.
  std::unique_ptr<Models> latest_;
};

}  // namespace manybayes::detail::pooling
