#include "host/cli/header.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "host/cli/messages.hpp"
#include "host/cli/text.hpp"

namespace manybayes::cli {
namespace {

// How many lines that are not empty may be tried as the header.
constexpr int most_lines = 100;

std::string caseless(const std::string& name) { return folded(name).value_or(name); }

// One line, read as a header with one delimiter.
struct Candidate {
  Header header;
  std::vector<std::string> missing;
  /// How many of its cells are wanted columns, and how many are not empty.
  std::int64_t found = 0;
  std::int64_t named = 0;

  [[nodiscard]] bool better_than(const Candidate& other) const {
    return std::tuple(found, named) > std::tuple(other.found, other.named);
  }
};

Candidate read_candidate(const Record& record, const std::vector<std::string>& wanted, Header header) {
  Candidate candidate = {std::move(header), {}, 0, 0};
  std::set<std::string> present;
  for (const Cell& cell : record.cells) {
    const std::string name(trimmed(cell.unescaped()));
    candidate.header.names.push_back(normalized(name).value_or(name));
    candidate.named += name.empty() ? 0 : 1;
    present.insert(caseless(name));
  }
  for (const std::string& name : wanted) {
    if (!present.contains(caseless(name))) candidate.missing.push_back(name);
  }
  candidate.found = std::ssize(wanted) - std::ssize(candidate.missing);
  return candidate;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 50;
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) list += (i > 0 ? ", " : "") + shown(names[i]);
  return names.size() > most ? fmt::format("{} and {} more", list, names.size() - most) : list;
}

[[noreturn]] void refuse(const Candidate& nearest, const std::string& file, const std::string& first_fault) {
  const Header& header = nearest.header;
  const auto is_text = [](const std::string& name) { return normalized(name) && name.find('\0') == std::string::npos; };
  if (!std::ranges::all_of(header.names, is_text)) {
    fail(
        "{}:{}: there is no column {}, and the line is not UTF-8 text; {} (a workbook or an archive must first be "
        "saved as CSV)",
        file, header.line, listed(nearest.missing), encoding_advice);
  }
  if (!first_fault.empty() && nearest.found == 0) throw std::runtime_error(first_fault);
  if (nearest.named == 0) fail("{}: is empty, but a header is needed", file);
  fail("{}:{}: there is no column {}; the columns are {}{}", file, header.line, listed(nearest.missing),
       listed(header.names), nearest.named == 1 ? " (if those are several, give --delimiter)" : "");
}

}  // namespace

Header find_header(Records& records, const std::vector<std::string>& wanted, std::string_view delimiters) {
  Candidate nearest;
  std::string first_fault;
  Record record;
  std::int64_t title_lines = 0;
  while (title_lines < most_lines && records.peek(delimiters.front(), record) != Split::no_more) {
    Candidate best;
    for (const char delimiter : delimiters) {
      if (const Split split = records.peek(delimiter, record); split != Split::complete) {
        // It matters only if no header is found: a title may hold anything.
        if (title_lines == 0 && delimiter == delimiters.front()) first_fault = records.describe(split, record);
        continue;
      }
      Candidate candidate = read_candidate(record, wanted, {delimiter, {}, records.line()});
      if (candidate.better_than(best)) best = std::move(candidate);
    }
    if (best.named > 0 && best.missing.empty()) {
      if (title_lines > 0) note("{}: ignored {} above the header", records.name(), counted(title_lines, "line"));
      records.peek(best.header.delimiter, record);
      records.advance(record);
      return std::move(best.header);
    }
    if (best.better_than(nearest)) nearest = std::move(best);
    if (records.skip_line().find_first_not_of(" \t,;|") != std::string_view::npos) ++title_lines;
  }
  refuse(nearest, records.name(), first_fault);
}

std::optional<std::size_t> find_column(const Header& header, const std::string& name, const std::string& file) {
  for (const bool exact : {true, false}) {
    const std::string sought = exact ? name : caseless(name);
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < header.names.size(); ++i) {
      if (exact ? header.names[i] != sought : caseless(header.names[i]) != sought) continue;
      if (found) fail("{}:{}: columns {} and {} are both called {}", file, header.line, *found + 1, i + 1, shown(name));
      found = i;
    }
    if (found) return found;
  }
  return std::nullopt;
}

}  // namespace manybayes::cli
