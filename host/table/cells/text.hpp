// Which texts are the same to the eye.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace manybayes::table {

inline constexpr std::string_view decimal_digits = "0123456789";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

/// Without the spaces, tabs, line ends and padding of zero bytes around it.
constexpr std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\0' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Would `tidied` surely leave it as it is?
inline bool is_tidy(std::string_view text) { return is_ascii(text) && trimmed(text).size() == text.size(); }

/// Trimmed, with no invisible characters, with one kind of space, and with accents composed (NFC). Nothing if `text` is
/// not UTF-8. One of over 64 KiB, or with over 30 accents on a letter, is not composed.
std::optional<std::string> tidied(std::string_view text);

/// The same, and with no letter case. A text that is not UTF-8 stays as it is.
std::string folded(std::string_view text);

/// The same, and with no full-width forms, spaces or final period. Texts that agree in this may be meant as one.
std::string appearance(std::string_view text);

/// Is `text` one of these words, once its ASCII letters are in lower case?
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words);

/// The bytes of the currency's symbol that `text` starts with, or zero.
std::size_t currency_symbol_at(std::string_view text);

}  // namespace manybayes::table
