// Sorts rows into levels, and has the backend sum those of a linear model.
#include "host/mixed/rows.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "host/files/header.hpp"
#include "host/table/messages.hpp"
#include "manybayes/summary.hpp"

namespace manybayes::mixed {
namespace {

constexpr std::array row_numbers = {&RowSet::y, &RowSet::counts, &RowSet::weights, &RowSet::offsets};

template <class T>
void gather(std::vector<T>& values, std::span<const std::int32_t> rows, std::size_t width = 1) {
  if (values.empty()) return;
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) {
    values = std::vector<T>(rows.size() * width, values.front());
    return;
  }
  std::vector<T> chosen(rows.size() * width);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < width; ++j) chosen[i * width + j] = values[rows[i] * width + j];
  }
  values.swap(chosen);
}

std::size_t label_count(const std::vector<std::int32_t>& labels) {
  return labels.empty() ? 0 : std::ranges::max(labels) + 1;
}

// Writes each model's triangle over its first rows, and marks the rest for removal.
void summarise(RowSet& rows, std::size_t first, std::size_t end, std::span<const std::int64_t> offsets,
               const Context& context, std::vector<std::uint8_t>& gone) {
  const std::size_t width = rows.width;
  const std::size_t length = end - first;
  Summary summary(context, std::ssize(offsets) - 1, static_cast<std::int64_t>(width));
  summary.update({.x = {&rows.products[first * width], {length, width}},
                  .y = std::span(rows.y).subspan(first, length),
                  .weights = std::span(rows.weights).subspan(first, length),
                  .groups = Groups::offsets(offsets)});
  const std::string bytes = summary.to_bytes();
  const files::File file("a summary", bytes);
  const std::string header = files::read_header_bytes(file);
  const char* next = &bytes[header.size() + files::decode_header(file, header).tensors.at("triangles").begin];
  std::vector<double> line(width + 1);
  for (std::size_t model = 0; model + 1 < offsets.size(); ++model) {
    const std::size_t top = first + offsets[model];
    const auto counts = std::span(rows.counts).subspan(top, offsets[model + 1] - offsets[model]);
    const bool shrinks = counts.size() > 2 * line.size();
    for (std::size_t i = 0; i <= width; next += sizeof(double) * (line.size() - i++)) {
      if (!shrinks) continue;
      std::ranges::fill(line, 0);
      std::memcpy(&line[i], next, sizeof(double) * (line.size() - i));
      std::copy_n(line.begin(), width, &rows.products[(top + i) * width]);
      rows.y[top + i] = line.back();
      rows.weights[top + i] = 1;
      counts[i] = i == 0 ? std::reduce(counts.begin(), counts.end()) : 0;
    }
    if (shrinks) std::fill_n(&gone[top + line.size()], counts.size() - line.size(), 1);
  }
}

}  // namespace

double RowSet::bytes() const { return static_cast<double>(size() * (8 * width + 24 + 4 * labels.size())); }

void RowSet::reserve(std::size_t rows, std::size_t row_width) {
  products.reserve(rows * row_width);
  for (const auto numbers : row_numbers) (this->*numbers).reserve(rows);
}

void RowSet::append(const RowSet& more) {
  if (size() + more.size() > INT32_MAX) table::fail("a mixed model holds at most {} rows", INT32_MAX);
  const auto add = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  width = more.width;
  add(products, more.products);
  for (const auto numbers : row_numbers) add(this->*numbers, more.*numbers);
  labels.resize(more.labels.size());
  for (std::size_t j = 0; j < labels.size(); ++j) add(labels[j], more.labels[j]);
  log_weights += more.log_weights;
  has_negatives = has_negatives || more.has_negatives;
}

void RowSet::select(std::span<const std::int32_t> rows) {
  gather(products, rows, width);
  for (const auto numbers : row_numbers) gather(this->*numbers, rows);
  for (std::vector<std::int32_t>& column : labels) gather(column, rows);
}

Levels::Levels(const RowSet& rows, std::vector<std::size_t> some) : columns(std::move(some)), order(rows.size()) {
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::int32_t> sorted(order.size());
  for (auto column = columns.rbegin(); column != columns.rend(); ++column) {
    const std::vector<std::int32_t>& ids = rows.labels[*column];
    std::vector<std::int32_t> places(label_count(ids) + 1);
    for (const std::int32_t id : ids) ++places[id + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (const std::int32_t row : order) sorted[places[ids[row]]++] = row;
    order.swap(sorted);
  }
  for (std::int32_t at = 0; at < std::ssize(order); ++at) {
    const auto is_same = [&](std::size_t j) { return rows.labels[j][order[at]] == rows.labels[j][order[at - 1]]; };
    if (at > 0 && std::ranges::all_of(columns, is_same)) continue;
    starts.push_back(at);
    for (const std::size_t j : columns) labels.push_back(rows.labels[j][order[at]]);
  }
  starts.push_back(static_cast<std::int32_t>(order.size()));
}

std::int32_t Levels::find(const RowSet& others, std::size_t row) const {
  for (std::int32_t low = 0, high = size(); low < high;) {
    const std::int32_t middle = std::midpoint(low, high - 1);
    std::int32_t sign = 0;
    for (std::size_t j = 0; j < columns.size() && sign == 0; ++j)
      sign = others.labels[columns[j]][row] - labels[middle * columns.size() + j];
    if (sign == 0) return middle;
    sign < 0 ? high = middle : low = middle + 1;
  }
  return size();
}

void compact(RowSet& rows, bool linear, const Context& context) {
  // The column with the most labels leads, as its grouping is eliminated first.
  std::vector<std::size_t> columns(rows.labels.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::vector<std::size_t> sizes(columns.size());
  std::ranges::transform(rows.labels, sizes.begin(), label_count);
  std::ranges::stable_sort(columns, std::greater(), [&](std::size_t j) { return sizes[j]; });
  const Levels cells(rows, columns);
  if (!std::ranges::is_sorted(cells.order)) rows.select(cells.order);
  if (!linear || rows.width == 0 || std::cmp_greater(rows.width, max_features)) return;

  // A batch runs from one long cell to another, with any short ones between, until its triangles are this large.
  const std::size_t most_cells = 1 + (std::size_t{1} << 22) / ((rows.width + 1) * (rows.width + 2));
  const auto is_long = [&](std::int32_t cell) {
    return std::cmp_greater(cells.starts[cell + 1] - cells.starts[cell], 2 * (rows.width + 1));
  };
  std::vector<std::uint8_t> gone(rows.size());
  for (std::int32_t first = 0; first < cells.size(); ++first) {
    if (!is_long(first)) continue;
    std::int32_t last = first;
    for (std::int32_t cell = first; cell < cells.size() && std::cmp_less(cell - first, most_cells); ++cell)
      last = is_long(cell) ? cell : last;
    std::vector<std::int64_t> offsets;
    for (std::int32_t cell = first; cell <= last + 1; ++cell)
      offsets.push_back(cells.starts[cell] - cells.starts[first]);
    summarise(rows, cells.starts[first], cells.starts[last + 1], offsets, context, gone);
    first = last;
  }
  std::vector<std::int32_t> kept;
  for (std::int32_t row = 0; row < std::ssize(gone); ++row) {
    if (gone[row] == 0) kept.push_back(row);
  }
  if (kept.size() < rows.size()) rows.select(kept);
}

}  // namespace manybayes::mixed
