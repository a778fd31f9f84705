#include "host/cli/table.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <future>
#include <map>
#include <memory>
#include <span>

#include "host/cli/messages.hpp"
#include "host/cli/text.hpp"

namespace manybayes::cli {
namespace {

// A larger chunk gives each model more rows a call; a smaller one stays in the cache.
constexpr std::size_t chunk_bytes = std::size_t{8} << 20;

std::vector<std::string> required_columns(const ColumnRoles& roles) {
  std::vector<std::string> names = roles.keys;
  names.insert(names.end(), roles.features.begin(), roles.features.end());
  if (roles.target.empty()) return names;
  for (const std::string& name : {roles.target, roles.weights, roles.counts}) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

// In order of preference, which matters only for a table of one column.
std::string delimiters_for(const TableOptions& options) {
  if (options.delimiter != 0) return {options.delimiter};
  return options.decimal == ',' ? ";\t|," : ",;\t|";
}

bool is_blank(const Cell& cell) { return trimmed(cell.text).empty(); }

// As "Total", "TOTALS:" and "Grand total" are.
bool is_totals_label(std::string_view text) {
  constexpr std::array<std::string_view, 8> labels = {"total", "totals", "grand total", "sum",
                                                      "summe", "gesamt", "totale",      "totaal"};
  if (text.ends_with(':')) text.remove_suffix(1);
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return std::ranges::any_of(labels,
                             [&](std::string_view label) { return std::ranges::equal(text, label, {}, lower); });
}

}  // namespace

Table::Table(const TableOptions& options, const ColumnRoles& roles)
    : records_(Input(options.path, options.encoding)),
      header_(find_header(records_, required_columns(roles), delimiters_for(options))),
      numbers_(options.decimal),
      intercept_(roles.intercept),
      features_(roles.features.size() + (intercept_ ? 1 : 0)),
      seeking_totals_(!roles.target.empty() && !options.keep_last_row) {
  std::map<std::size_t, std::string> claims;
  const auto place_of = [&](const std::string& column) -> std::optional<std::size_t> {
    const auto place = column.empty() ? std::nullopt : find_column(header_, column, name());
    if (place && claims.emplace(*place, column).first->second != column) {
      fail("{}:{}: {} and {} are both column {}", name(), header_.line, shown(claims[*place]), shown(column),
           *place + 1);
    }
    return place;
  };
  const auto require = [&](const std::string& column) {
    const std::optional<std::size_t> place = place_of(column);
    if (!place) fail("{}:{}: there is no column {}", name(), header_.line, shown(column));
    return *place;
  };
  const auto append = [&](const std::string& column, bool never_negative) -> std::optional<std::size_t> {
    const std::optional<std::size_t> place = place_of(column);
    if (!place) return std::nullopt;
    number_columns_.push_back({*place, never_negative});
    return number_columns_.size() - (intercept_ ? 0 : 1);
  };
  for (const std::string& key : roles.keys) key_places_.push_back(require(key));
  for (const std::string& feature : roles.features) number_columns_.push_back({require(feature), false});
  y_ = append(roles.target, false);
  weight_ = append(roles.weights, true);
  count_ = append(roles.counts, true);
  if (!weight_ && !roles.weights.empty()) {
    note("{}: has no column {}, so every weight is 1", name(), shown(roles.weights));
  }
}

void Table::for_each_chunk(bool overlap, const std::function<bool(Chunk&)>& consume) {
  // Apart in memory, as the two threads would otherwise contend for their cache lines.
  auto current = std::make_unique<Chunk>();
  auto next = std::make_unique<Chunk>();
  for (bool more = read_chunk(*current); more; current.swap(next)) {
    std::future<bool> reading = std::async(overlap ? std::launch::async : std::launch::deferred,
                                           [this, chunk = next.get()] { return read_chunk(*chunk); });
    if (!consume(*current)) return;
    more = reading.get();
  }
  if (current->rows() > 0 && !consume(*current)) return;
  if (empty_rows_ > 0) note("{}: ignored {}", name(), counted(empty_rows_, "empty row"));
  if (totals_line_ > 0) report_totals();
}

Rows Table::rows_of(const Chunk& chunk, std::size_t count) const {
  const double* const first = chunk.numbers.data();
  const auto column = [&](std::optional<std::size_t> at) {
    return at ? View<const Real, 1>(first + *at, {count}, {chunk.stride}) : View<const Real, 1>();
  };
  return {.x = {first, {count, features_}, {chunk.stride, 1}},
          .y = column(y_),
          .weights = column(weight_),
          .counts = column(count_)};
}

bool Table::read_chunk(Chunk& chunk) {
  chunk.stride = number_columns_.size() + (intercept_ ? 1 : 0);
  chunk.numbers.clear();
  chunk.gaps.clear();
  chunk.key_text.clear();
  chunk.key_ends.clear();
  // The consumer has about 64 bytes of its own for each row.
  const std::size_t most_rows = chunk_bytes / (8 * chunk.stride + 24 * key_places_.size() + 64);
  Split split = Split::complete;
  while (chunk.rows() < most_rows && chunk.key_text.size() < chunk_bytes) {
    split = records_.peek(header_.delimiter, record_);
    if (split == Split::no_more) break;
    if (split != Split::complete) throw std::runtime_error(records_.describe(split, record_));
    if (record_is_empty()) {
      ++empty_rows_;
    } else {
      read_row(chunk);
    }
    records_.advance(record_);
  }
  settle_decimal_mark();

  chunk.keys.clear();
  std::size_t start = 0;
  for (const std::size_t end : chunk.key_ends) {
    chunk.keys.emplace_back(chunk.key_text.data() + start, end - start);
    start = end;
  }
  return split != Split::no_more;
}

void Table::read_row(Chunk& chunk) {
  check_width();
  Gap gap = Gap::none;
  if (intercept_) chunk.numbers.push_back(1);
  for (const Column& column : number_columns_) {
    if (std::isnan(chunk.numbers.emplace_back(read_number(column)))) gap = Gap::number;
  }
  for (const std::size_t place : key_places_) {
    if (!append_key(place, chunk)) gap = Gap::key;
  }
  chunk.gaps.push_back(gap);
  if (seeking_totals_ && gap == Gap::none) look_for_totals();
}

void Table::look_for_totals() {
  const auto first = std::ranges::find_if_not(record_.cells, is_blank);
  totals_line_ = is_totals_label(trimmed(first->text)) ? records_.line() : 0;
  totals_place_ = first - record_.cells.begin();
}

void Table::report_totals() const {
  // A label that is a key has a model to itself, and so spoils no other.
  if (std::ranges::count(key_places_, totals_place_) > 0) {
    return note("{}:{}: warning: the last row looks like totals, and was read as a key of its own", name(),
                totals_line_);
  }
  fail("{}:{}: the last row looks like totals; remove it and any subtotals, or give --keep-last-row if it is data",
       name(), totals_line_);
}

bool Table::record_is_empty() const {
  // In a table of one column, "" is how a row with a missing cell differs from an empty line.
  if (header_.names.size() == 1 && record_.cells.front().quoted) return false;
  return std::ranges::all_of(record_.cells, is_blank);
}

void Table::check_width() {
  const std::size_t width = record_.cells.size();
  const std::size_t expected = header_.names.size();
  if (first_width_ == 0) first_width_ = width;
  if (width == expected) return;
  // Some programs end the header with a delimiter and not the rows, or the reverse. One row alone that ends so may
  // instead have had its cells shifted by an unquoted delimiter.
  const bool only_trailing_blanks =
      width < expected
          ? std::ranges::all_of(std::span(header_.names).subspan(width), &std::string::empty)
          : width == first_width_ && std::ranges::all_of(std::span(record_.cells).subspan(expected), is_blank);
  if (only_trailing_blanks) return;
  const std::string advice =
      width < expected ? ""
      : expected == 1  ? "; if a comma is the decimal mark, give --decimal ','"
                       : fmt::format("; a cell that holds {} must be in quotes", shown({&header_.delimiter, 1}));
  fail("{}:{}: the row has {}, but the header on line {} has {}{}", name(), records_.line(),
       counted(std::ssize(record_.cells), "cell"), header_.line, expected, advice);
}

double Table::read_number(const Column& column) {
  const std::string_view cell = record_.cells[column.place].text;
  const double value = numbers_.read(cell);
  if (std::isinf(value)) fail("{}, which {}", about_cell(column.place), numbers_.complaint(cell));
  if (column.never_negative && value < 0) {
    fail("{}, but a weight or a count cannot be negative", about_cell(column.place));
  }
  if (numbers_.in_doubt() && first_doubt_.empty()) first_doubt_ = about_cell(column.place);
  return value;
}

bool Table::append_key(std::size_t place, Chunk& chunk) const {
  const Cell cell = {trimmed(record_.cells[place].text), record_.cells[place].quoted};
  if (!is_ascii(cell.text)) {
    const std::optional<std::string> text = normalized(cell.unescaped());
    if (!text) fail("{}, which is not UTF-8; {}", about_cell(place), encoding_advice);
    chunk.key_text += *text;
  } else if (cell.quoted && cell.text.find('"') != std::string_view::npos) {
    chunk.key_text += cell.unescaped();
  } else {
    chunk.key_text += cell.text;
  }
  chunk.key_ends.push_back(chunk.key_text.size());
  return !cell.text.empty();
}

// No chunk is used while its numbers may be a thousand times off. Only commas between the cells vouch for a mark: the
// programs that write 1.234 for a thousand put semicolons or tabs there.
void Table::settle_decimal_mark() {
  if (!numbers_.in_doubt()) return;
  const char mark = numbers_.mark();
  if (mark != '.' || header_.delimiter != ',') {
    fail(
        "{}, where \"{}\" may be a decimal mark or a thousands separator; give --decimal '{}' if it is the first, or "
        "save the table without thousands separators",
        first_doubt_, mark, mark);
  }
  numbers_ = Numbers(mark);
}

std::string Table::about_cell(std::size_t place) const {
  return fmt::format("{}:{}: column {} holds {}", name(), records_.line(), shown(header_.names[place]),
                     shown(trimmed(record_.cells[place].unescaped())));
}

}  // namespace manybayes::cli
