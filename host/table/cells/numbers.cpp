// Reads numbers with either decimal mark, thousands separators, currencies and percent signs.
#include "host/table/cells/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "host/table/cells/text.hpp"

namespace manybayes::table {
namespace {

constexpr bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) { return is_capital(static_cast<char>(c & ~0x20)); }

std::size_t digits_at(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of(decimal_digits, at), text.size()) - at;
}

// The digits without their thousands separators, if they have some and those are all alike and in their places.
std::optional<std::string> ungrouped(std::string_view text, char mark) {
  const std::size_t leading = digits_at(text, 0);
  if (leading < 1 || leading > 3 || leading == text.size() || text[0] == '0') return std::nullopt;
  const char separator = text[leading];
  if (separator == mark || std::string_view("., '").find(separator) == std::string_view::npos) return std::nullopt;
  std::string plain(text.substr(0, leading));
  text.remove_prefix(leading);
  std::size_t group = 0;
  while (text.starts_with(separator)) {
    const bool lakhs = separator == ',' && leading < 3 && group != 3;  // As in 1,23,456.
    group = digits_at(text, 1);
    if (group != 3 && !(group == 2 && lakhs)) return std::nullopt;
    plain += text.substr(1, group);
    text.remove_prefix(1 + group);
  }
  if (group != 3 || (!text.empty() && (text[0] != mark || digits_at(text, 1) != text.size() - 1))) return std::nullopt;
  return plain.append(text);
}

// With ASCII for the minus signs, apostrophes and full-width forms of other keyboards.
std::string with_ascii_signs(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::string_view next = text.substr(0, 3);
    char ascii = next == "\u2212" || next == "\u2013" ? '-' : next == "\u2019" ? '\'' : '\0';
    if (next.size() == 3 && next >= "\uff01" && next <= "\uff19") ascii = static_cast<char>((next[2] & 0x3F) + ' ');
    plain += ascii != 0 ? ascii : text[0];
    text.remove_prefix(ascii != 0 ? 3 : 1);
  }
  return plain;
}

bool is_currency(std::string_view text) {
  const std::size_t country = std::ranges::find_if_not(text, is_capital) - text.begin();  // As in R$ and US$.
  const std::size_t symbol = currency_symbol_at(text.substr(country));
  return (symbol > 0 && country <= 2 && country + symbol == text.size()) || text == "Rs" || text == "Rp" ||
         is_one_of(text, {"aud", "brl", "cad", "chf", "cny", "czk",  "dkk", "eur", "gbp", "hkd",
                          "inr", "jpy", "mxn", "nok", "nzd", "pln",  "sek", "sgd", "usd", "zar",
                          "kr",  "kr.", "fr.", "rs.", "руб", "руб.", "zł",  "kč",  "円",  "元"});
}

// Takes `sign` off either end.
bool remove_sign(std::string_view& text, char sign) {
  const bool front = text.starts_with(sign);
  if (!front && !text.ends_with(sign)) return false;
  text = trimmed(front ? text.substr(1) : text.substr(0, text.size() - 1));
  return true;
}

}  // namespace

[[gnu::flatten]] bool read_plain(std::string_view text, char mark, double& value) {
  if (text.empty()) return false;
  // Signs come at random, so this takes them off with no branch to mispredict. fast_float also refuses a plus.
  const int negative = static_cast<int>(text[0] == '-');
  const char* const digits = text.data() + (negative | static_cast<int>(text[0] == '+'));
  const char* const end = text.data() + text.size();
  if (digits == end || *digits == '-') return false;
  const fast_float::parse_options options(fast_float::chars_format::general, mark);
  // What is out of range has been rounded to zero or infinity.
  const auto [stop, error] = fast_float::from_chars_advanced(digits, end, value, options);
  value *= 1 - 2 * negative;
  return stop == end && error != std::errc::invalid_argument && std::isfinite(value);
}

[[gnu::flatten]] void read_all_plain(std::span<const std::string_view> texts, char mark, double* out,
                                     std::size_t stride) {
  for (std::size_t i = 0; i < texts.size(); ++i) {
    double value = 0;
    out[i * stride] = read_plain(texts[i], mark, value) ? value : NAN;
  }
}

std::optional<double> read_number(std::string_view text) {
  double value = 0;
  if (!read_plain(text, '.', value)) return std::nullopt;
  return value;
}

std::optional<Amount> Amount::of(std::string_view text) {
  const std::string plain = with_ascii_signs(text);
  text = plain;
  // Accountants write a zero as a dash beside the currency.
  if (std::string_view unit = text; remove_sign(unit, '-') && is_currency(unit)) return Amount{"0", false, {}};
  std::size_t first = text.find_first_of(decimal_digits);
  if (first == std::string_view::npos) return std::nullopt;
  std::size_t end = text.find_last_of(decimal_digits) + 1;
  const bool after_word = first > 1 && is_letter(text[first - 2]);  // As in Rs.100.
  if (first > 0 && !after_word && (text[first - 1] == '.' || text[first - 1] == ',')) --first;
  if (end < text.size() && text[end] == '.') ++end;

  std::string_view before = trimmed(text.substr(0, first));
  std::string_view after = trimmed(text.substr(end));
  const bool opened = remove_sign(before, '(');
  if (opened != remove_sign(after, ')')) return std::nullopt;
  const bool negative = opened || (!remove_sign(before, '+') && (remove_sign(before, '-') || remove_sign(after, '-')));
  const std::string_view unit = before.empty() ? after : before;
  if ((!before.empty() && !after.empty()) || !(unit.empty() || unit == "%" || is_currency(unit))) return std::nullopt;
  return Amount{std::string(text.substr(first, end - first)), negative, std::string(unit), !before.empty()};
}

std::optional<double> Amount::value(char mark) const {
  double size = 0;
  if (!read_plain(ungrouped(digits, mark).value_or(digits), mark, size)) return std::nullopt;
  return (negative ? -size : size) / (unit == "%" ? 100 : 1);
}

char Amount::proven_mark() const {
  const bool point = value('.').has_value();
  return point == value(',').has_value() ? '\0' : point ? '.' : ',';
}

char Amount::doubtful_sign() const {
  const std::size_t place = digits.find_first_of(".,");
  return place != std::string::npos && value('.') && value(',') ? digits[place] : '\0';
}

bool means_missing(std::string_view text) {
  return text == "None" ||
         is_one_of(text, {"",     "na",      "n/a",     "n.a.",  "<na>",  "nan",    "-nan", "nat",    "null",
                          "\\n",  ".",       "..",      "...",   "-",     "--",     "?",    "\u2013", "\u2014",
                          "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!", ":",    "\u2026"});
}

bool resembles_number(std::string_view text) {
  if (Amount::of(text).value_or(Amount()).value('.')) return true;
  const std::size_t first = text.find_first_of(decimal_digits);
  if (first == std::string_view::npos) return false;
  const std::size_t end = text.find_last_of(decimal_digits) + 1;
  const std::string_view before = text.substr(0, first);
  const std::string_view digits = text.substr(first, end - first);
  const bool is_range = std::ranges::count(digits, '-') == 1;
  if (is_range || digits.find_first_not_of("0123456789.,'\u2019 /:-") != std::string_view::npos) return false;
  if (!before.empty() && is_letter(before.back())) return false;  // A name, such as v1.0.
  if (digits.find_first_of(".,") != std::string_view::npos) return true;
  const bool has_code = before.size() == 4 && before[3] == ' ' && std::ranges::all_of(before.substr(0, 3), is_capital);
  const bool has_word = std::ranges::any_of(before, is_letter) ||
                        !(is_ascii(before) || is_one_of(trimmed(before), {"\u2212", "\u2264", "\u2265", "\u2248"}) ||
                          is_currency(trimmed(before)));
  return (has_code || !has_word) && !is_one_of(text.substr(end), {"+", "st", "nd", "rd", "th"});
}

}  // namespace manybayes::table
