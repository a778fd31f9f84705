// Turns columns of results into CSV.
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/table/cells/formulas.hpp"
#include "manybayes/table_reader.hpp"

namespace manybayes {
namespace {

// Semicolons and tabs too, as a spreadsheet may split at those and find a formula behind one.
bool needs_quotes(char c) { return c == ',' || c == '"' || c == '\n' || c == '\r' || c == ';' || c == '\t'; }

// Each cell is followed by a comma, and the line's end replaces the last.
void write_text(std::string_view cell, std::string& out) {
  const bool quoted = std::ranges::any_of(cell, needs_quotes);
  if (quoted) out += '"';
  if (table::looks_like_formula(cell)) out += '\'';
  if (quoted) {
    for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
    out += '"';
  } else {
    out += cell;
  }
  out += ',';
}

// The shortest digits that read back exactly; "inf" for infinity and an empty cell for NaN.
void write_number(double value, std::string& out) {
  std::array<char, 32> cell{};
  char* end = cell.data();
  if (!std::isnan(value)) end = fmt::format_to(end, FMT_COMPILE("{}"), value + 0.0);  // The sum turns -0 into 0.
  *end++ = ',';
  out.append(cell.data(), end - cell.data());
}

}  // namespace

std::string csv_header(const TableColumns& columns) {
  std::string out;
  for (const TableColumn& column : columns) write_text(column.name, out);
  if (!out.empty()) out.back() = '\n';
  return out;
}

std::string csv_lines(const TableColumns& columns) {
  std::string out;
  const std::size_t rows = columns.empty() ? 0 : columns.front().rows();
  if (std::ranges::any_of(columns, [rows](const TableColumn& column) { return column.rows() != rows; })) {
    throw std::invalid_argument("csv_lines: the columns differ in length");
  }
  out.reserve(rows * columns.size() * 20);
  for (std::size_t row = 0; row < rows; ++row) {
    for (const TableColumn& column : columns) {
      column.numbers.empty() ? write_text(column.text(row), out) : write_number(column.numbers[row], out);
    }
    out.back() = '\n';
  }
  return out;
}

}  // namespace manybayes
