// How errors, warnings and notes about tables are worded.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "manybayes/table_reader.hpp"

namespace manybayes::table {

template <class Error = TableError, class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> format, Values&&... values) {
  throw Error(fmt::format(format, std::forward<Values>(values)...));
}

template <class... Values>
void note(const TableListener& listener, fmt::format_string<Values...> format, Values&&... values) {
  if (listener.note) listener.note(fmt::format(format, std::forward<Values>(values)...));
}

template <class... Values>
void warn(const TableListener& listener, fmt::format_string<Values...> format, Values&&... values) {
  if (listener.warning) listener.warning(fmt::format(format, std::forward<Values>(values)...));
}

/// "1 row", "2 rows".
inline std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// In quotes, shortened, and with anything unprintable escaped.
inline std::string shown(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length < text.size() && length > 56 && (text[length] & 0xC0) == 0x80) --length;  // Not inside a character.
  return fmt::format("{:?}{}", text.substr(0, length), length < text.size() ? "..." : "");
}

inline std::string listed(const std::vector<std::string>& texts, std::size_t most = 30) {
  std::string list = texts.empty() ? "none" : "";
  for (std::size_t i = 0; i < std::min(texts.size(), most); ++i) list += (i > 0 ? ", " : "") + shown(texts[i]);
  return texts.size() > most ? fmt::format("{} and {} more", list, texts.size() - most) : list;
}

/// What a message about a whole table starts with.
inline std::string about(const TableHeader& table) { return table.name.empty() ? "" : table.name + ": "; }

/// The same for one row. `place` is its line in a text file, and else its number from 0.
inline std::string about(const TableHeader& table, std::int64_t place) {
  return table.line > 0 ? fmt::format("{}:{}: ", table.name, place) : fmt::format("{}row {}: ", about(table), place);
}

/// What every message about undecodable text in a file ends with.
inline constexpr std::string_view encoding_advice = "give the table's `encoding`, such as WINDOWS-1252 or UTF-16";

}  // namespace manybayes::table
