// All that a `MixedModel` holds.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/mixed/fit/estimate.hpp"
#include "host/mixed/reading.hpp"
#include "host/table/models/state.hpp"

namespace manybayes::mixed {

/// What the rows come to. It never changes.
struct Fit {
  std::shared_ptr<const Data> data;
  /// Of each grouping, without their `order`, and how many of the table's rows each level has.
  std::vector<Levels> levels = {};
  std::vector<std::vector<double>> counts = {};
  /// The main grouping, if there is any.
  std::optional<std::size_t> main = {};
  std::optional<Estimate> estimate = {};

  [[nodiscard]] Status status() const { return estimate->point().converged != 0 ? Status::ok : Status::not_converged; }
};

struct State {
  Context context;
  MixedSettings settings;
  Formula formula;
  /// Null until there has been a usable row.
  std::shared_ptr<const Data> data = {};
  table::Ledger ledger = {};

  // Const calls fill these in.
  mutable table::OwnMutex mutex = {};
  /// From a file, until `fit` is made of it.
  mutable std::optional<Point> point = {};
  mutable std::shared_ptr<const Fit> fit = {};
  /// The checksum that each file had when it was loaded or saved.
  mutable std::map<std::string, std::string> files = {};

  /// A copy that is safe beside const calls.
  [[nodiscard]] State copy() const {
    const std::lock_guard lock(mutex);
    return *this;
  }
};

State& held(const std::unique_ptr<State>& state);

/// It is learned first if that is due.
std::shared_ptr<const Fit> fit_of(const State& state, const TableListener& listener);

/// The quantile and the distribution function of Student's t, whose degrees of freedom may be infinite.
double student_quantile(double probability, double freedom);
double student_probability(double value, double freedom);

}  // namespace manybayes::mixed
