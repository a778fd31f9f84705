#include "tests/support/table.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace manybayes::tests {
namespace {

View<const Real, 1> unless_empty(const Numbers& values) {
  return values.empty() ? View<const Real, 1>() : View<const Real, 1>(values);
}

Groups groups_of(const Table& table, const View<const Index, 1>& ids, const View<const Index, 1>& offsets) {
  if (!table.ids.empty()) return Groups::ids(ids);
  return table.offsets.empty() ? Groups() : Groups::offsets(offsets);
}

std::int64_t model_of(const Table& table, std::int64_t row) {
  if (!table.ids.empty()) return table.ids[row];
  return std::ranges::upper_bound(table.offsets, row) - table.offsets.begin() - 1;
}

Buffer place_unless_empty(const Numbers& values, const Layout& layout) {
  return values.empty() ? Buffer() : Buffer(layout.real(), {std::ssize(values), 1, 1}, layout, values);
}

}  // namespace

std::int64_t Table::size() const { return std::ssize(x) / features; }

Rows Table::rows() const {
  return {{x.data(), {size(), features}}, y,  unless_empty(weights),       unless_empty(counts),
          groups_of(*this, ids, offsets), {}, unless_empty(logit_offsets), unless_empty(exposures)};
}

Queries Table::queries() const {
  return {{x.data(), {size(), features}},
          unless_empty(y),
          unless_empty(weights),
          groups_of(*this, ids, offsets),
          {},
          {},
          unless_empty(logit_offsets),
          unless_empty(exposures)};
}

SharedRows Table::shared(std::int64_t models) const {
  return {{x.data(), {size(), features}}, {y.data(), {size(), models}}, unless_empty(weights), unless_empty(counts)};
}

Table Table::pick(const Integers& numbers) const {
  Table picked{.features = features};
  for (const std::int64_t row : numbers) {
    picked.x.insert(picked.x.end(), x.begin() + row * features, x.begin() + (row + 1) * features);
    for (const auto column : {&Table::y, &Table::weights, &Table::counts, &Table::logit_offsets, &Table::exposures}) {
      if (!(this->*column).empty()) (picked.*column).push_back((this->*column)[row]);
    }
    picked.ids.push_back(model_of(*this, row));
  }
  return picked;
}

Table Table::slice(std::int64_t first, std::int64_t end) const { return pick(range(first, end)); }

Table Table::shuffled(std::uint64_t seed) const {
  Integers order = range(0, size());
  std::shuffle(order.begin(), order.end(), std::mt19937_64(seed));
  return pick(order);
}

Table Table::of_model(std::int64_t model) const {
  Integers own = range(0, size());
  std::erase_if(own, [&](std::int64_t row) { return model_of(*this, row) != model; });
  Table alone = pick(own);
  std::ranges::fill(alone.ids, 0);
  return alone;
}

Buffer place_indices(const Integers& indices, const Layout& layout) {
  return {layout.index(), {std::ssize(indices), 1, 1}, layout, Numbers(indices.begin(), indices.end())};
}

Placed::Placed(const Table& table, const Layout& layout, std::int64_t responses)
    : x_(layout.real(), {table.size(), table.features, 1}, layout, table.x),
      y_(table.y.empty() && table.size() > 0 ? Buffer()
                                             : Buffer(layout.real(), {table.size(), responses, 1}, layout, table.y)),
      weights_(place_unless_empty(table.weights, layout)),
      counts_(place_unless_empty(table.counts, layout)),
      logit_offsets_(place_unless_empty(table.logit_offsets, layout)),
      exposures_(place_unless_empty(table.exposures, layout)),
      indices_(place_indices(table.ids.empty() ? table.offsets : table.ids, layout)),
      groups_(groups_of(table, indices_, indices_)) {}

Prior unit_prior(std::int64_t features) {
  return Prior::normal({.mean = Numbers(features), .covariance = {1}, .noise_variance = 1});
}

Prior unknown_noise_prior(std::int64_t features, double shape, double scale) {
  return Prior::normal_inverse_gamma({.mean = Numbers(features), .covariance = {1}, .shape = shape, .scale = scale});
}

Integers range(std::int64_t first, std::int64_t end) {
  Integers numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace manybayes::tests
