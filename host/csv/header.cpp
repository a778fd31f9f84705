// Finds a table's header and delimiter, by the columns that are wanted.
#include "host/csv/header.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/messages.hpp"
#include "host/table/rows/names.hpp"

namespace manybayes::table {
namespace {

// How many lines that are not empty may be tried as the header.
constexpr int most_lines = 100;
// These bound the search where the lines are empty or huge.
constexpr int most_lines_with_empty_ones = 10'000;
constexpr std::size_t most_bytes_above = std::size_t{1} << 20;

// One line, read as a header in one dialect.
struct Candidate {
  CsvHeader header;
  std::vector<std::string> missing;
  /// How many of its cells are wanted columns, how many do not start as numbers and dates do, and how many are not
  /// empty. The second tells a header whose first column has no name from the rows under it.
  std::int64_t found = 0;
  std::int64_t words = 0;
  std::int64_t named = 0;

  [[nodiscard]] bool aligned() const { return header.dialect.delimiter == ' '; }
  [[nodiscard]] bool better_than(const Candidate& other) const {
    return std::tuple(found, words, named) > std::tuple(other.found, other.words, other.named);
  }
};

Candidate read_candidate(const Record& record, const std::vector<std::string>& wanted, Dialect dialect) {
  Candidate candidate = {{{}, dialect, std::ranges::all_of(record.cells, &Cell::quoted)}, {}, 0, 0, 0};
  for (const Cell& cell : record.cells) {
    const std::string text = cell.unescaped(dialect.backslashes);
    const std::string& name =
        candidate.header.table.columns.emplace_back(tidied(text).value_or(std::string(trimmed(text))));
    candidate.words += name.empty() || name.find_first_of("+-0123456789") == 0 ? 0 : 1;
    candidate.named += name.empty() ? 0 : 1;
  }
  const ColumnFinder finder(candidate.header.table.columns);
  std::ranges::copy_if(wanted, std::back_inserter(candidate.missing),
                       [&](const auto& name) { return !finder.has(name); });
  candidate.found = std::ssize(wanted) - std::ssize(candidate.missing);
  return candidate;
}

// A title such as "Sales" may itself name all the wanted columns. Its sign is that a fuller header comes before any
// row, or any header at all if the title's words would be the columns. `text` starts with the line of `first`.
bool is_title(const Candidate& first, std::string_view text, const std::vector<std::string>& wanted,
              const std::vector<Dialect>& dialects) {
  Record record;
  for (int line = 0; line < most_lines && !text.empty() && !wanted.empty(); ++line) {
    if (split_record(text, first.header.dialect, record) != Split::complete) return false;
    const std::size_t row_names = record.cells.size() - first.header.table.columns.size();
    if (line > 0 && row_names <= (first.aligned() ? 1 : 0) && has_a_number(record)) return false;
    const std::size_t bytes = record.bytes;
    for (const Dialect dialect : dialects) {
      if ((line == 0 && first.aligned()) || split_record(text, dialect, record) != Split::complete) continue;
      const Candidate later = read_candidate(record, wanted, dialect);
      const bool fuller = first.aligned() || (later.words > first.words && !later.aligned());
      if (later.missing.empty() && fuller && !has_a_number(record)) return true;
    }
    text.remove_prefix(bytes);
  }
  return false;
}

[[noreturn]] void refuse(const Candidate& nearest, const std::string& file, const std::string& first_fault) {
  const TableHeader& table = nearest.header.table;
  const auto is_binary = [](const std::string& name) {
    return std::ranges::any_of(name, [](unsigned char byte) { return byte < '\t'; });
  };
  if (std::ranges::any_of(table.columns, is_binary)) {
    fail(
        "{}:{}: there is no column {}, and the line is not UTF-8 text; {} (a workbook or a zip archive must first be "
        "saved as CSV, and a Parquet file's name must end in .parquet)",
        file, table.line, listed(nearest.missing), encoding_advice);
  }
  if (!first_fault.empty() && nearest.found == 0) throw TableError(first_fault);
  if (nearest.named == 0) fail("{}: is empty, but a header is needed", file);
  const bool decoded =
      std::ranges::all_of(table.columns, [](const std::string& name) { return tidied(name).has_value(); });
  const std::string advice = !decoded             ? fmt::format("; the line is not UTF-8, so {}", encoding_advice)
                             : nearest.named == 1 ? " (if those are several, give the `delimiter`)"
                                                  : "";
  fail("{}:{}: there is no column {}; the columns are {}{}", file, table.line, listed(nearest.missing),
       listed(table.columns, 50), advice);
}

}  // namespace

bool has_a_number(const Record& record) {
  return std::ranges::any_of(record.cells, [](const Cell& cell) {
    const Amount amount = Amount::of(trimmed(cell.text)).value_or(Amount());
    return amount.value('.') || amount.value(',');
  });
}

CsvHeader find_header(Records& records, const std::vector<std::string>& wanted, const std::vector<Dialect>& dialects,
                      const TableListener& listener) {
  Candidate nearest;
  std::string first_fault;
  Record record;
  std::int64_t title_lines = 0;
  std::size_t bytes_above = 0;
  const auto within_bounds = [&] {
    return title_lines < most_lines && records.line() <= most_lines_with_empty_ones && bytes_above <= most_bytes_above;
  };
  while (within_bounds() && records.peek(dialects.front(), record) != Split::no_more) {
    Candidate best;
    for (const Dialect& dialect : dialects) {
      // Names hold spaces, so those part cells only in a line that has no other delimiter and needs one.
      if (dialect.delimiter == ' ' && best.named > 0 && (best.header.table.columns.size() > 1 || best.missing.empty()))
        continue;
      if (const Split split = records.peek(dialect, record); split != Split::complete) {
        // It matters only if no header is found: a title may hold anything.
        if (title_lines == 0 && &dialect == &dialects.front()) first_fault = records.describe(split, record);
        continue;
      }
      Candidate candidate = read_candidate(record, wanted, dialect);
      if (candidate.better_than(best) && (!candidate.aligned() || candidate.found > 0 || dialects.size() == 1))
        best = std::move(candidate);
    }
    best.header.table.line = records.line();
    if (best.named > 0 && best.missing.empty() && !is_title(best, records.lines_ahead(), wanted, dialects)) {
      if (title_lines > 0)
        note(listener, "{}: ignored {} above the header", records.name(), counted(title_lines, "line"));
      records.peek(best.header.dialect, record);
      records.advance(record.bytes, record.lines);
      best.header.table.name = records.name();
      best.header.table.decimal_points = best.header.dialect.delimiter == ',';
      return std::move(best.header);
    }
    if (!best.missing.empty() && best.better_than(nearest)) nearest = std::move(best);
    const std::string_view skipped = records.skip_line();
    bytes_above += skipped.size();
    if (skipped.find_first_not_of(" \t,;|") != std::string_view::npos) ++title_lines;
  }
  if (nearest.named == 0 && first_fault.empty() && !within_bounds()) {
    fail("{}: has no header in its first {}", records.name(), counted(records.line() - 1, "line"));
  }
  refuse(nearest, records.name(), first_fault);
}

}  // namespace manybayes::table
