// Compares each record's cells with the header's.
#include "host/csv/shape.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include "host/table/cells/text.hpp"
#include "host/table/messages.hpp"

namespace manybayes::table {
namespace {

bool is_blank_cell(const Cell& cell) { return trimmed(cell.text).empty(); }

// Two stray quotes in one column, such as ditto marks, make one cell of all that lies between them. That is valid CSV,
// and its only sign is that the cell holds a whole row's delimiters for each of its line ends.
bool may_hide_rows(const Record& record, char delimiter) {
  std::int64_t hidden = 0;
  for (const Cell& cell : record.cells) hidden += std::ranges::count(cell.text, delimiter);
  return hidden > 0 && hidden == (record.lines - 1) * (std::ssize(record.cells) - 1);
}

}  // namespace

// Some programs end the header with a delimiter and not the rows, or the reverse. One row alone that ends so may
// instead have had its cells shifted by an unquoted delimiter.
bool Shape::fits(const Record& record) const {
  const std::size_t width = record.cells.size();
  const std::size_t expected = header_.table.columns.size() + row_names_;
  if (width == expected) return true;
  if (width < expected)
    return row_names_ == 0 && std::ranges::all_of(std::span(header_.table.columns).subspan(width), &std::string::empty);
  return (first_width_ == 0 || width == first_width_) &&
         std::ranges::all_of(std::span(record.cells).subspan(expected), is_blank_cell);
}

// An unquoted decimal comma, or a space in a key, would also give a first row one cell too many.
bool Shape::starts_with_row_name(const Record& record) const {
  const Cell& first = record.cells.front();
  const char delimiter = header_.dialect.delimiter;
  const bool as_r_quotes = header_.quoted && first.quoted && (delimiter != ',' || first.text == "1");
  const bool counted = (delimiter == ' ' || delimiter == '\t') && (first.text == "0" || first.text == "1");
  return record.cells.size() == header_.table.columns.size() + 1 && (as_r_quotes || counted);
}

std::string Shape::complaint(const Record& record, std::int64_t line) const {
  const std::size_t width = record.cells.size();
  const std::size_t expected = header_.table.columns.size() + row_names_;
  const char delimiter = header_.dialect.delimiter;
  std::string advice = width == 1 ? "; a note must stand above the rows, or below them and an empty line" : "";
  if (width > expected) {
    advice = expected == 1 && delimiter == ','
                 ? R"(; if a comma is the decimal mark, give the `decimal` ",")"
                 : fmt::format("; a cell that holds {} must be in quotes", shown({&delimiter, 1}));
  }
  return fmt::format("{}the row has {}, but the header on line {} has {}{}{}", about(header_.table, line),
                     counted(std::ssize(record.cells), "cell"), header_.table.line, header_.table.columns.size(),
                     row_names_ > 0 ? " and the rows a name each" : "", advice);
}

// A lone word may instead be a row that was cut short.
bool Shape::is_note(const Record& record) const {
  if (apart_ && !spaced_ && first_width_ > 0) return true;
  const std::string_view text = trimmed(record.cells.front().text);
  const bool aligned = header_.dialect.delimiter == ' ';
  const auto first = static_cast<unsigned char>(text.empty() ? 'a' : text.front());
  const bool marked = first < 0x80 && std::isalnum(first) == 0;
  if (marked && (aligned || record.cells.size() == 1) && !text.starts_with('-')) return true;
  const bool words = aligned ? record.cells.size() > 1 : text.find_first_of(" :") != std::string_view::npos;
  return (marked || words) && !has_a_number(record);
}

bool Shape::is_usual(const Record& record) const {
  return first_width_ > 0 && fits(record) && !std::ranges::all_of(record.cells, is_blank_cell) &&
         (record.lines == 1 || !may_hide_rows(record, header_.dialect.delimiter));
}

bool Shape::is_row(const Record& record, std::int64_t line) {
  // In a table of one column, "" is how a row with a missing cell differs from an empty line.
  const bool lone_quotes = header_.table.columns.size() == 1 && record.cells.front().quoted;
  if (!lone_quotes && std::ranges::all_of(record.cells, is_blank_cell)) {
    ++empty_rows_;
    apart_ = true;
    return false;
  }
  if (first_width_ == 0 && !fits(record) && starts_with_row_name(record)) row_names_ = 1;
  if (!fits(record)) {
    // Where files with row names were joined.
    if (std::ranges::equal(record.cells, header_.table.columns, {}, &Cell::text)) return false;
    if (!is_note(record)) throw TableError(if_no_note_.empty() ? complaint(record, line) : if_no_note_);
    if (notes_++ == 0) first_note_line_ = line;
    if (first_width_ > 0 && if_no_note_.empty()) if_no_note_ = complaint(record, line);
    apart_ = true;
    return false;
  }
  if (first_width_ == 0) {
    first_width_ = record.cells.size();
    numeric_ = has_a_number(record);
    apart_ = false;
  }
  // A note of words with as many cells as a row is for the reader of the cells to judge.
  if (apart_ && (!numeric_ || has_a_number(record))) {
    if (!if_no_note_.empty()) throw TableError(if_no_note_);
    spaced_ = true;
    apart_ = false;
  }
  if (record.lines > 1 && warning_.empty() && may_hide_rows(record, header_.dialect.delimiter)) {
    warning_ = fmt::format("{}quotes make one row of {}; if each is a row, remove the stray quotes",
                           about(header_.table, line), counted(record.lines, "line"));
  }
  return true;
}

void Shape::conclude(const TableListener& listener) const {
  if (!warning_.empty()) warn(listener, "{}", warning_);
  if (empty_rows_ > 0) note(listener, "{}ignored {}", about(header_.table), counted(empty_rows_, "empty row"));
  if (notes_ > 0)
    note(listener, "{}ignored {} of notes", about(header_.table, first_note_line_), counted(notes_, "line"));
}

}  // namespace manybayes::table
