// A call's rows, one at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/interface/absorption.hpp"
#include "kernels/interface/array.hpp"
#include "kernels/interface/likelihood.hpp"
#include "kernels/interface/record.hpp"
#include "kernels/reference/wide.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels::reference {

inline Vector row_of(const Array& x, std::int64_t row) {
  Vector values(x.shape[1]);
  for (std::int64_t j = 0; j < x.shape[1]; ++j) values[j] = real_at(x, row, j);
  return values;
}

inline Wide offset_of(const Array& offsets, std::int64_t row) { return offsets.given() ? real_at(offsets, row) : 0; }

struct Row {
  enum class Fate : std::uint8_t { absorbed, omitted, missing, bad };

  Row(const Rows& rows, std::int64_t i)
      : x(row_of(rows.x, i)),
        y(real_at(rows.y, i)),
        weight(real_or_one(rows.weights, i)),
        count(real_or_one(rows.counts, i)),
        offset(offset_of(rows.logit_offsets, i)) {}

  /// By `RowRules`, for a model of this kind.
  [[nodiscard]] Fate fate(const Likelihood& likelihood, Element state) const {
    const auto holds = [&](auto test) { return test(y) || test(offset) || std::ranges::any_of(x, test); };
    if (std::isnan(weight) || std::isnan(count)) return Fate::missing;
    if (weight < 0 || count < 0 || std::isinf(weight) || std::isinf(count)) return Fate::bad;
    if (count > most_count && weight < 1) return Fate::bad;
    if (weight == 0 || count == 0) return Fate::omitted;
    if (holds([](Wide value) { return std::isnan(value); })) return Fate::missing;
    if (!fits_a_double(weight * count) || !likelihood.allows(static_cast<double>(y))) return Fate::bad;
    const Wide largest = limits_of(state).largest_square / (weight * count);
    const auto overflows = [&](Wide value) { return value * value > largest; };
    return overflows(y) || overflows(offset) || std::ranges::any_of(x, overflows) ? Fate::bad : Fate::absorbed;
  }

  /// Appends [x y], as a linear model absorbs it.
  void append_to(Vector& matrix) const {
    const Wide root = std::sqrt(count * weight);
    for (const Wide value : x) matrix.push_back(root * value);
    matrix.push_back(root * y);
  }

  Vector x;
  Wide y;
  Wide weight;
  Wide count;
  Wide offset;
};

}  // namespace manybayes::kernels::reference
