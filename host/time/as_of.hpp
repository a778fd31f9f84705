// Models as they will be at a later time, for queries under a half-life.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "host/models/models.hpp"
#include "manybayes/sampling.hpp"

namespace manybayes::detail {

/// The models that a const call reads, as of the time that it asks for. With no time they are the models themselves.
/// Otherwise they are aged copies of just those that the call names, under new ids. It checks the times; all other
/// arguments come checked.
class AsOf {
 public:
  /// For a call on the models `ids`, or on all if that was left out.
  AsOf(std::string_view call, const Models& models, const View<const Index, 1>& ids, std::optional<double> time);

  /// For a call on query rows, which may have times of their own. A model is then copied for each of its times.
  /// Rows that vary an idle feature which their model has not seen go to an unidentified model, and so do vague counts.
  AsOf(std::string_view call, const Models& models, const Queries& queries, std::optional<double> time);

  [[nodiscard]] const kernels::Batch& batch() const { return *batch_; }
  /// What to give `batch` in place of the constructor's argument.
  [[nodiscard]] const View<const Index, 1>& ids() const { return ids_; }
  [[nodiscard]] const Queries& queries() const { return queries_; }
  /// Aged copies have other ids, but must keep the streams of their models.
  [[nodiscard]] Randomness with_true_streams(Randomness random) const {
    if (!random.streams.given()) random.streams = true_ids_;
    return random;
  }

 private:
  void age_for_queries(std::string_view call, const Models& models, std::optional<double> time);
  void divert_stray_rows(const Callee& callee, const Models& models);
  /// Gives each row a copy of its model as of `times[row]`. Returns false, and copies nothing, if none would age.
  bool renumber(const Callee& callee, const Clock& clock, const Groups& groups, const Array& times);
  void age_copies(const std::vector<std::int64_t>& ids, const std::vector<double>& factors);
  void spoil_rows_without_a_time(const Callee& callee, const Array& times);

  const kernels::Batch* batch_;
  View<const Index, 1> ids_;
  Queries queries_;
  /// If the models were renumbered, the true id for each of the call's entries or rows.
  View<const Index, 1> true_ids_;

  // What those point into, if not into the arguments.
  std::unique_ptr<kernels::Batch> copies_;
  std::vector<std::int64_t> copy_of_row_;
  std::vector<std::int64_t> model_of_row_;
  std::vector<double> spoiled_;
};

}  // namespace manybayes::detail
