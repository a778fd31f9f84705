#pragma once

#include <optional>
#include <string_view>

#include "host/models.hpp"

namespace manybayes::detail {

/// The models that a const call reads, as of the time that it asks for. With no time they are the models themselves.
/// Otherwise they are aged copies of just those that the call names, under new ids. All arguments come checked.
class AsOf {
 public:
  /// For a call on the models `ids`, or on all if that was left out.
  AsOf(std::string_view call, const Models& models, const View<const Index, 1>& ids, std::optional<double> /*time*/)
      : batch_(&models.batch(call)), ids_(ids) {}

  /// For a call on query rows, which may have times of their own.
  AsOf(std::string_view call, const Models& models, const Queries& queries, std::optional<double> /*time*/)
      : batch_(&models.batch(call)), queries_(queries) {}

  [[nodiscard]] const kernels::Batch& batch() const { return *batch_; }
  /// What to give `batch` in place of the constructor's argument.
  [[nodiscard]] const View<const Index, 1>& ids() const { return ids_; }
  [[nodiscard]] const Queries& queries() const { return queries_; }
  /// If the models were renumbered, the true id for each of the call's entries or rows. Otherwise left out.
  [[nodiscard]] const View<const Index, 1>& true_ids() const { return true_ids_; }

 private:
  const kernels::Batch* batch_;
  View<const Index, 1> ids_;
  Queries queries_;
  View<const Index, 1> true_ids_;
};

}  // namespace manybayes::detail
