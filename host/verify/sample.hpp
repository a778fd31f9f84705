// Chooses the part of a call that is checked.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include "kernels/interface/backend.hpp"

namespace manybayes::detail::verify {

/// The part of a call that is recomputed. On the reference, a model's id is its place in `models`.
struct Sample {
  std::vector<std::int64_t> models;
  /// The rows of those models, in the call's order.
  std::vector<std::int64_t> rows;
  /// For each of `rows`, its model's place in `models`.
  std::vector<std::int64_t> places;

  [[nodiscard]] std::map<std::int64_t, std::vector<std::int64_t>> rows_by_place() const {
    std::map<std::int64_t, std::vector<std::int64_t>> grouped;
    for (std::size_t i = 0; i < rows.size(); ++i) grouped[places[i]].push_back(rows[i]);
    return grouped;
  }
};

/// What a call does with its groups.
enum class Use : std::uint8_t {
  update,
  fit,    ///< Also touches the models that get no rows.
  query,  ///< Takes the id -1.
};

/// Draws the sample for one call.
class Sampler {
 public:
  Sampler(const VerifyOptions& options, std::uint64_t call_number);

  /// From the ids `first` up to `end`.
  std::vector<std::int64_t> among(std::int64_t first, std::int64_t end);

  /// From the models that the call touches, those with rows first. Nothing if the ids or offsets are bad, as they
  /// can be in device memory: it is for the backend to report that.
  std::optional<Sample> among(kernels::Backend& backend, const Groups& groups, std::int64_t rows, std::int64_t models,
                              Use use);

 private:
  void top_up(std::vector<std::int64_t>& chosen, const std::vector<std::int64_t>& candidates);

  std::int64_t size_;
  std::mt19937_64 random_;
};

/// A row for each entry of a call that names some models by `ids`, or all if those were left out.
inline Groups groups_of(const View<const Index, 1>& ids) { return ids.given() ? Groups::ids(ids) : Groups::uniform(1); }

/// `first`, `first + 1`, and so on up to `end`.
std::vector<std::int64_t> consecutive(std::int64_t first, std::int64_t end);

}  // namespace manybayes::detail::verify
