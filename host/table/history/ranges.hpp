// Fits a model to each of many overlapping ranges of rows, without ever taking a row out.
//
// A range's *core* is what it holds of whole, aligned blocks of 4 rows. Neighbouring ranges share their cores, and
// those share their own cores, in blocks of 16, and so on. Each model is a copy of its core's, which then absorbs the
// few rows at either end. So it has had exactly its own rows, each once, in at most log4(rows) + 1 calls, and its bits
// depend on nothing outside its range. Each size of block costs about three absorbed rows for each row of the table.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "host/table/history/history.hpp"

namespace manybayes::table {

/// Some of a key's usable rows, which start at `origin` in a list of all keys' rows.
struct Range {
  std::int64_t origin = 0;
  std::int64_t from = 0;
  std::int64_t to = 0;

  bool operator==(const Range&) const = default;
};

/// Copies of rows, in a run for each model.
class Runs {
 public:
  /// `listed` is that list of all keys' rows.
  Runs(const History& history, std::span<const std::int64_t> listed, bool timed);

  void add(const Range& range);
  void end_run() { offsets_.push_back(rows_); }
  void clear();

  [[nodiscard]] std::int64_t runs() const { return std::ssize(offsets_) - 1; }
  [[nodiscard]] Rows rows() const;

 private:
  const History& history_;
  std::span<const std::int64_t> listed_;
  /// One of a row's other numbers. The kernels are fastest with each in an array of its own.
  struct Other {
    View<const Real, 1> Rows::*role;
    std::size_t place;
    std::vector<double> values = {};
  };

  std::int64_t rows_ = 0;
  std::vector<double> x_;
  std::vector<Other> others_;
  std::vector<std::int64_t> offsets_ = {0};
};

/// Model `ids[i]` has the rows of range `first + i`.
template <class Models>
using TakeFits = std::function<void(std::size_t first, std::span<const std::int64_t> ids, const Models& models)>;

/// `Models` is `Summary`, or `Posterior` for a family that iterates. `blank` has one model, with no rows. The ranges
/// should come key by key, and move forward.
template <class Models>
void fit_ranges(const Models& blank, Runs& runs, std::span<const Range> ranges, const TakeFits<Models>& take,
                const UpdateOptions& options = {});

}  // namespace manybayes::table
