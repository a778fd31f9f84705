// Rows' models as the host sees them, at a cost that does not depend on how many other models there are.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

#include "host/array_checks.hpp"
#include "host/host_array.hpp"

namespace manybayes::detail {

/// Checked groups, downloaded and checked again if they were on the device.
class HostGroups {
 public:
  HostGroups(const Callee& callee, const Groups& groups, std::int64_t rows, std::int64_t lowest_id)
      : groups_(groups), indices_(callee.backend, groups.indices()), models_(callee.models), rows_(rows) {
    if (groups.indices().memory == Memory::host) return;
    if (groups.kind() == Groups::Kind::offsets) check_offsets(callee, indices_.indices(), rows);
    if (groups.kind() == Groups::Kind::ids) check_ids(callee, indices_.indices(), {rows, "rows", "x has"}, lowest_id);
  }

  /// Calls `visit(model, first, end)` for runs of rows of one model, which together are all the rows, in order.
  template <class Visit>
  void for_each_run(Visit visit) const {
    for (std::int64_t run = 0; run < runs(); ++run) visit_run(run, visit);
  }

  template <class Visit>
  void for_each_run_backward(Visit visit) const {
    for (std::int64_t run = runs() - 1; run >= 0; --run) visit_run(run, visit);
  }

 private:
  [[nodiscard]] std::int64_t runs() const { return groups_.kind() == Groups::Kind::ids ? rows_ : models_; }

  template <class Visit>
  void visit_run(std::int64_t run, Visit& visit) const {
    const Array& indices = indices_.array();
    std::int64_t model = run;
    std::int64_t first = run;
    std::int64_t end = run + 1;
    if (groups_.kind() == Groups::Kind::ids) {
      model = kernels::index_at(indices, run);
    } else if (groups_.kind() == Groups::Kind::offsets) {
      first = kernels::index_at(indices, run);
      end = kernels::index_at(indices, run + 1);
    } else {
      first *= groups_.rows_per_model().value_or(0);
      end *= groups_.rows_per_model().value_or(0);
    }
    if (first < end) visit(model, first, end);
  }

  Groups groups_;
  HostArray indices_;
  std::int64_t models_;
  std::int64_t rows_;
};

inline std::vector<std::int64_t> all_ids(std::int64_t models) {
  std::vector<std::int64_t> ids(models);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

/// A checked copy of ids that may be anywhere.
inline std::vector<std::int64_t> read_ids(const Callee& callee, const View<const Index, 1>& ids, std::int64_t lowest) {
  const Axis each{ids.shape[0], "entries", "ids has"};
  check_ids(callee, ids, each, lowest);
  const HostArray on_host(callee.backend, ids);
  if (ids.memory == Memory::device) check_ids(callee, on_host.indices(), each, lowest);
  std::vector<std::int64_t> copy(each.length);
  for (std::int64_t i = 0; i < each.length; ++i) copy[i] = kernels::index_at(on_host.array(), i);
  return copy;
}

/// Whether a hash of the models that a call names is cheaper than a table of all.
constexpr bool are_few(std::int64_t named, std::int64_t models) { return named < models / 8; }

/// Numbers the models that a call names from 0, in order of first appearance.
class Renumbering {
 public:
  /// For up to `most_named` of `models` models.
  Renumbering(std::int64_t most_named, std::int64_t models) {
    const std::uint64_t hashed_slots = std::bit_ceil(2 * static_cast<std::uint64_t>(most_named) + 2);
    if (are_few(most_named, models)) shift_ = std::countl_zero(hashed_slots) + 1;
    slots_.assign(shift_ == 0 ? models : hashed_slots, empty);
    ids_.reserve(std::min(most_named, models));
  }

  /// A model that is new gets the next number, which is how many there were.
  std::int64_t number_of(std::int64_t id) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    auto slot = static_cast<std::uint64_t>(id);
    if (shift_ != 0) {
      slot = slot * golden_ratio >> shift_;
      while (slots_[slot] != empty && ids_[slots_[slot]] != id) slot = (slot + 1) & (slots_.size() - 1);
    }
    if (slots_[slot] == empty) {
      slots_[slot] = std::ssize(ids_);
      ids_.push_back(id);
    }
    return slots_[slot];
  }

  /// The id that has each number.
  [[nodiscard]] const std::vector<std::int64_t>& ids() const { return ids_; }

 private:
  static constexpr std::int64_t empty = -1;

  /// Zero if each model has a slot of its own.
  int shift_ = 0;
  std::vector<std::int64_t> slots_;
  std::vector<std::int64_t> ids_;
};

}  // namespace manybayes::detail
