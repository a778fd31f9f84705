// Every argument is checked here, once, before a backend sees it.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "kernels/interface/backend.hpp"
#include "manybayes/prior.hpp"

namespace manybayes::detail {

/// Throws `std::invalid_argument` with the message "call: complaint".
template <class... Arguments>
[[noreturn]] void misuse(std::string_view call, fmt::format_string<Arguments...> complaint, Arguments&&... arguments) {
  throw std::invalid_argument(
      fmt::format("{}: {}", call, fmt::format(complaint, std::forward<Arguments>(arguments)...)));
}

void check_features(std::string_view call, std::int64_t features);

/// The call, and the batch that its arguments must fit.
struct Callee {
  std::string_view call;
  std::int64_t models = 0;
  std::int64_t features = 0;
  kernels::Backend& backend;
  kernels::Likelihood likelihood = {};

  [[nodiscard]] std::string_view family_name() const { return facts_of(likelihood.family).name; }
};

/// Throws for Gaussian models.
void require_sites(const Callee& callee);

/// Backends take the exposures of rows and of queries as their weights.
template <class RowsOrQueries>
RowsOrQueries for_backends(RowsOrQueries rows, const Groups& groups) {
  if (rows.exposures.given()) rows.weights = std::exchange(rows.exposures, {});
  rows.groups = groups;
  return rows;
}

// These two return their arguments as backends take them, with the length of uniform groups filled in.
Rows check_rows(const Callee& callee, const Rows& rows);
Queries check_queries(const Callee& callee, const Queries& queries, const Predictions& out,
                      const PredictOptions& options);
void check_shared_rows(const Callee& callee, const SharedRows& rows);
void check_description(const Callee& callee, const Description& out, const DescribeOptions& options);

}  // namespace manybayes::detail
