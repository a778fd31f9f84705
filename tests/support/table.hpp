#pragma once

#include <cstdint>
#include <limits>

#include "manybayes/prior.hpp"
#include "manybayes/rows.hpp"
#include "tests/support/buffer.hpp"

namespace manybayes::tests {

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double inf = std::numeric_limits<double>::infinity();

/// Rows or queries that own their numbers. What is empty is left out; without ids or offsets, groups are uniform.
struct Table {
  std::int64_t features = 1;
  Numbers x = {};
  Numbers y = {};
  Numbers weights = {};
  Numbers counts = {};
  Integers ids = {};
  Integers offsets = {};
  Numbers logit_offsets = {};
  Numbers exposures = {};

  [[nodiscard]] std::int64_t size() const;

  // Views of this table.
  [[nodiscard]] Rows rows() const;
  [[nodiscard]] Queries queries() const;
  /// With `y` as a row-major matrix that has a column for each model.
  [[nodiscard]] SharedRows shared(std::int64_t models) const;

  // The rest need ids or offsets, and give a table with ids.

  /// The rows with these numbers, in this order.
  [[nodiscard]] Table pick(const Integers& numbers) const;
  [[nodiscard]] Table slice(std::int64_t first, std::int64_t end) const;
  [[nodiscard]] Table shuffled(std::uint64_t seed) const;
  /// One model's rows, as those of model 0.
  [[nodiscard]] Table of_model(std::int64_t model) const;
};

/// A copy of a table in some layout.
class Placed {
 public:
  /// With `responses`, the table is a shared design.
  Placed(const Table& table, const Layout& layout, std::int64_t responses = 1);

  [[nodiscard]] Rows rows() const { return {x_, y_, weights_, counts_, groups_, {}, logit_offsets_, exposures_}; }
  [[nodiscard]] Queries queries() const { return {x_, y_, weights_, groups_, {}, {}, logit_offsets_, exposures_}; }
  [[nodiscard]] SharedRows shared() const { return {x_, y_, weights_, counts_}; }

 private:
  Buffer x_;
  Buffer y_;
  Buffer weights_;
  Buffer counts_;
  Buffer logit_offsets_;
  Buffer exposures_;
  Buffer indices_;
  Groups groups_;
};

Buffer place_indices(const Integers& indices, const Layout& layout);

/// N(0, I), with unit noise.
Prior unit_prior(std::int64_t features);
/// N(0, noise_variance * I), with noise_variance ~ InverseGamma(shape, scale).
Prior unknown_noise_prior(std::int64_t features, double shape = 2, double scale = 1);

/// `first`, `first + 1`, and so on up to `end`.
Integers range(std::int64_t first, std::int64_t end);

}  // namespace manybayes::tests
