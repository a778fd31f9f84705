// Hashes a table's used rows, and judges whether another table could have the same by chance.
#pragma once

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "manybayes/table_models.hpp"

namespace manybayes::table {

class Digester {
 public:
  /// The sum of some rows' hashes. `labels` has that of each one's key and categories. Model files hold such sums, so
  /// they must not change. It is a function apart, as among other work it has too few registers.
  [[gnu::flatten, gnu::noinline]] static std::uint64_t hash(const double* rows, std::size_t stride,
                                                            std::span<const std::uint64_t> labels) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < labels.size(); ++i)
      sum += XXH3_64bits_withSeed(rows + i * stride, stride * sizeof(double), labels[i]);
    return sum;
  }

  /// Takes the sum of their hashes, so that neither the order of the rows nor a split into parts matters.
  void add(std::int64_t rows, std::uint64_t hashes) {
    rows_ += rows;
    hash_ += hashes;
  }

  /// Until then, it must also be shown each row in turn.
  [[nodiscard]] bool has_seen_enough() const { return seen_ >= 100 && varied() >= 5; }

  void see(std::span<const double> row, double target) {
    const auto is_fraction = [](double value) { return value != std::floor(value); };
    ++seen_;
    fractions_ = fractions_ || std::ranges::any_of(row, is_fraction);
    for (auto& [value, count] : first_targets_) {
      if (count > 0 && value != target) continue;
      value = target;
      ++count;
      break;
    }
  }

  /// Two days of rare events can be identical, down to the prices.
  void conclude(bool has_times, TableDigest& digest) const {
    digest.used = rows_;
    digest.hash = hash_;
    digest.distinctive = (rows_ >= 5 && (has_times || (fractions_ && varied() >= 2))) || has_seen_enough();
  }

 private:
  struct Tally {
    double value = 0;
    std::int64_t count = 0;
  };

  [[nodiscard]] std::int64_t varied() const {
    return seen_ - std::max(first_targets_[0].count, first_targets_[1].count);
  }

  std::int64_t rows_ = 0;
  std::int64_t seen_ = 0;
  std::uint64_t hash_ = 0;
  bool fractions_ = false;
  /// If nearly all targets are alike, theirs is one of the first two values.
  std::array<Tally, 2> first_targets_ = {};
};

}  // namespace manybayes::table
