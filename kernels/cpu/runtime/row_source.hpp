// Where the kernels read a call's rows.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/cpu/runtime/prefetcher.hpp"
#include "kernels/cpu/segments.hpp"
#include "kernels/interface/array.hpp"
#include "kernels/math/row_weight.hpp"

namespace manybayes::kernels::cpu {

/// One row, in float64. Its x and y are still to be multiplied by `factor`.
struct Row {
  const double* x;
  double y;
  double factor;
  bool absorbed;
};

/// A row of x, copied to `buffer` in float64.
[[gnu::always_inline]] inline const double* converted(const Array& x, std::int64_t row, double* buffer) {
  const auto count = static_cast<int>(x.shape[1]);
  if (x.element == Element::float32 && x.strides[1] == 1) {
    const float* const from = &at<float>(x, row);
    for (int j = 0; j < count; ++j) buffer[j] = from[j];
  } else {
    const Array layout = x;  // The stores cannot change a copy, so its type is tested once.
    for (int j = 0; j < count; ++j) buffer[j] = real_at(layout, row, j);
  }
  return buffer;
}

/// How the Gram path sums a model's products.
enum class Summing : std::uint8_t {
  freely,
  /// Row after row, which can be done as rows by id stream past. It is then tried for every model that is not short.
  in_order,
  /// That has been done, and these models were short or failed the gate.
  tried
};

/// A call's rows, in whatever type, layout and order they came.
struct RowSource {
  Array x;
  /// Indexed by row and model, so that a shared design fits too. Left out for queries, where it reads as zero.
  Array y = {};
  Array weights = {};
  Array counts = {};
  RowJudge judge = {};
  SortedRows sorted = {};
  /// Whether `read` judges x and y too.
  bool screens = judge.rules.skip_nan_rows;
  Summing summing = Summing::freely;

  /// A row within these could not overflow even float32.
  static constexpr double safe_value = 1e15;
  static constexpr double safe_multiple = 1e8;
  static_assert(safe_multiple * safe_value * safe_value < limits_of(Element::float32).largest_square);

  [[nodiscard]] int features() const { return static_cast<int>(x.shape[1]); }
  [[nodiscard]] bool weighted() const { return weights.given() || counts.given(); }
  /// Whether a row of x can be read where it lies.
  [[nodiscard]] bool x_in_place() const {
    return x.element == Element::float64 && (x.strides[1] == 1 || features() == 1);
  }
  /// Whether the rows of x take up at least half of the memory that they span.
  [[nodiscard]] bool x_is_compact() const { return x.strides[0] <= std::int64_t{2} * features(); }
  /// Whether every row counts once, with nothing to convert.
  [[nodiscard]] bool plain() const { return x_in_place() && y.element != Element::float32 && !weighted() && !screens; }

  /// Whether a triangle that does not fit could be mended by reading its rows again with `screens`.
  [[nodiscard]] bool could_screen() const { return !screens && !judge.rules.all_or_nothing; }

  /// Reads a row and counts it in `intake`. One that is not absorbed reads as zeros. `buffer` has room for an x.
  Row read(std::int64_t position, std::int64_t model, Intake& intake, double* buffer) const {
    const std::int64_t row = sorted.row(position);
    Row result{x_in_place() ? &at<double>(x, row) : converted(x, row, buffer), y.given() ? real_at(y, row, model) : 0,
               1, true};
    if (!weighted() && !screens) {
      intake.rows += 1;
      return result;
    }
    const double weight = real_or_one(weights, row);
    const double count = real_or_one(counts, row);
    const Fate fate = fate_of(result, weight, count);
    result.factor = intake.take(fate, weight, count);
    if (fate == Fate::absorbed) return result;
    std::fill_n(buffer, features(), 0.0);
    return {buffer, 0, 0, false};
  }

  [[nodiscard]] Fate fate_of(const Row& row, double weight, double count) const {
    const int size = screens && may_be_bad(row, weight * count) ? features() + 1 : 0;
    return judge.of_row(weight, count, size, [&](int j) { return j < features() ? row.x[j] : row.y; });
  }

  /// Asks for one row, which may lie past the end.
  void prefetch_row(std::int64_t position) const {
    const std::int64_t row = sorted.row(std::min(position, x.shape[0] - 1));
    const auto place = [row](const Array& array) {
      return address_of(array.data) + row * array.strides[0] * size_of(array.element);
    };
    const std::int64_t column_pitch = x.strides[1] * static_cast<std::int64_t>(size_of(x.element));
    const int in_a_line = x.strides[1] == 1 ? cache_line / sizeof(double) : 1;
    for (int j = 0; j + 1 < features(); j += in_a_line) prefetch_line(place(x) + j * column_pitch);
    prefetch_line(place(x) + (features() - 1) * column_pitch);
    prefetch_line(place(y));
    if (weights.given()) prefetch_line(place(weights));
    if (counts.given()) prefetch_line(place(counts));
  }

  /// Asks for up to `most` rows of a segment, from its row `offset`.
  void prefetch(const Segment& segment, std::int64_t offset, std::int64_t most, Prefetcher& prefetcher) const {
    const std::int64_t count = std::min(most, segment.count - offset);
    const std::int64_t run = sorted.words == nullptr ? count : 1;
    for (std::int64_t done = 0; done < count; done += run) {
      const std::int64_t row = sorted.row(segment.first + offset + done);
      want(x, row, run, features(), prefetcher);
      if (y.strides[1] == 0) want(y, row, run, 1, prefetcher);
      if (!weighted()) continue;
      want(weights, row, run, 1, prefetcher);
      want(counts, row, run, 1, prefetcher);
    }
  }

 private:
  /// A quick look, which clears most rows.
  [[nodiscard]] bool may_be_bad(const Row& row, double multiple) const {
    int found = multiple <= safe_multiple && std::abs(row.y) <= safe_value ? 0 : 1;
    for (int j = 0; j < features(); ++j) found |= std::abs(row.x[j]) <= safe_value ? 0 : 1;
    return found != 0;
  }

  /// Rows that lie far apart, or are spread over columns, are left to the hardware's own prefetcher.
  static void want(const Array& array, std::int64_t row, std::int64_t rows, int width, Prefetcher& prefetcher) {
    const std::int64_t pitch = array.strides[0];
    if (!array.given() || (width > 1 && array.strides[1] != 1) || (rows > 1 && (pitch < 0 || pitch > 2 * width + 8)))
      return;
    const std::int64_t bytes = array.element == Element::float64 ? 8 : 4;
    prefetcher.want(static_cast<const std::byte*>(array.data) + row * pitch * bytes,
                    ((rows - 1) * pitch + width) * bytes);
  }
};

}  // namespace manybayes::kernels::cpu
