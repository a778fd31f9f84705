#include "host/cli/numbers.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/cli/text.hpp"

namespace manybayes::cli {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();
constexpr double unreadable = std::numeric_limits<double>::infinity();

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Says whether all of `text` is a number, an infinity or NaN. A std::optional would cost as much as the parsing.
bool parse(std::string_view text, char mark, double& value) {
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
  return stop == end && error != std::errc::invalid_argument;
}

// As "1.234" and "-12,345" do, and "0.123" and "1234.567" do not.
bool may_be_thousands(std::string_view number, char mark) {
  number.remove_prefix(number.find_first_not_of("+-"));
  const std::size_t place = number.find(mark);
  return place >= 1 && place <= 3 && number[0] != '0' && number.size() == place + 4 &&
         std::ranges::all_of(number.substr(place + 1), is_digit);
}

}  // namespace

Numbers::Numbers(char mark) : mark_(mark), certain_(mark != 0) {}

[[gnu::flatten]] double Numbers::read(std::string_view cell) {
  double value = 0;
  // Until the mark is certain, a digit stands in for it, so that only numbers without one pass.
  if (parse(cell, certain_ ? mark_ : '0', value) && std::isfinite(value)) return value;
  return read_unusual(trimmed(cell));
}

[[gnu::noinline]] double Numbers::read_unusual(std::string_view cell) {
  if (means_missing(cell)) return missing;
  constexpr std::string_view minus_sign = "\u2212";  // As Swedish, Norwegian and Finnish programs write it.
  const bool negated = cell.starts_with(minus_sign) && cell.find_first_of("0123456789") == minus_sign.size();
  if (negated) cell.remove_prefix(minus_sign.size());
  const auto* const own_mark = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; });
  const bool marked = own_mark != cell.end();
  if (marked && mark_ != 0 && *own_mark != mark_) return unreadable;
  double value = 0;
  if (!parse(cell, marked ? *own_mark : '.', value) || !std::isfinite(value)) return unreadable;
  if (marked) {
    mark_ = *own_mark;
    certain_ = certain_ || !may_be_thousands(cell, mark_);
  }
  return negated ? -value : value;
}

std::string Numbers::complaint(std::string_view cell) const {
  cell = trimmed(cell);
  const char mark = mark_ == 0 ? '.' : mark_;
  const char other = mark == '.' ? ',' : '.';
  double value = 0;
  if (parse(cell, mark, value) && std::isinf(value)) return "is not finite";
  if (cell.find(other) != std::string_view::npos && parse(cell, other, value)) {
    return fmt::format(
        "is not a number where the decimal mark is \"{}\"; give --decimal '{}' if that is the mark in "
        "all the table, or save it without thousands separators",
        mark, other);
  }
  std::string digits(cell);
  std::erase_if(digits, [](char c) { return std::string_view(".,' \u00a0\u202f").find(c) != std::string_view::npos; });
  if (is_number(digits)) return "is not a number; save the table without thousands separators";
  return "is not a number";
}

std::optional<double> read_number(std::string_view text) {
  double value = 0;
  if (!parse(text, '.', value) || !std::isfinite(value)) return std::nullopt;
  return value;
}

bool means_missing(std::string_view cell) { return is_one_of(cell, {"", "na", "nan", "-nan", "null"}); }

std::optional<double> read_truth(std::string_view cell) {
  if (is_one_of(cell, {"true", "yes"})) return 1;
  if (is_one_of(cell, {"false", "no"})) return 0;
  return std::nullopt;
}

}  // namespace manybayes::cli
