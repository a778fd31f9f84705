// Respells numbers, truth values and dates in their usual forms. Saved keys and shards depend on the results.
#include "host/table/cells/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/cells/times.hpp"

namespace manybayes {
namespace table {
namespace {

bool is_usual_integer(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(text == "-0" ? 0 : 1);
  return !text.empty() && std::ranges::all_of(text, is_digit) && (text[0] != '0' || text.size() == 1);
}

// As text, since a key may have more digits than any number type.
std::optional<std::string> usual_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::string_view whole = text.substr(0, text.find_first_not_of(decimal_digits));
  const std::string_view rest = text.substr(whole.size());
  const bool no_fraction = rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string_view::npos);
  if (whole.empty() || !no_fraction) return std::nullopt;
  whole.remove_prefix(std::min(whole.find_first_not_of('0'), whole.size() - 1));
  return std::string(negative && whole != "0" ? "-" : "").append(whole);
}

// The fewest digits that read back as the same float64, unless that would make different numbers one.
std::optional<std::string> usual_fraction(std::string_view text) {
  if (text.starts_with('+') && is_number(text)) text.remove_prefix(1);
  const double value = read_number(text).value_or(0);
  if (!std::isnormal(value) || std::abs(value) >= 0x1p53) return std::nullopt;
  const std::size_t first = text.find_first_of("123456789");
  const std::size_t end = text.find_last_of("123456789") + 1;
  const bool finer_than_a_float = std::ranges::count_if(text.substr(first, end - first), is_digit) > 17;
  if (finer_than_a_float && text.find_first_of("eE") == std::string_view::npos) return std::string(text.substr(0, end));
  return value == std::trunc(value) ? fmt::format("{:.0f}", value) : fmt::format("{}", value);
}

bool starts_with_date(std::string_view text) {
  const auto is_separator = [](char c) { return c == '-' || c == '/'; };
  return text.size() >= 10 && text.find_first_not_of(decimal_digits) == 4 && is_separator(text[4]) &&
         is_separator(text[7]) && is_digit(text[5]) && !text.substr(10).starts_with('/');
}

}  // namespace

bool may_be_unusual(std::string_view text) {
  if (text.empty()) return false;
  if (is_digit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.') return !is_usual_integer(text);
  return is_one_of(text, {"true", "false"});
}

std::string_view without_zero_fraction(std::string_view text) {
  const std::string_view whole = text.substr(0, text.find('.'));
  return is_one_of(text.substr(whole.size()), {".0", ".00"}) && is_usual_integer(whole) ? whole : text;
}

CellType type_spelt(std::string_view text) {
  if (is_usual_integer(text)) return CellType::integer;
  if (is_number(text)) return CellType::real;
  if (text == "true" || text == "false") return CellType::truth;
  if (!starts_with_date(text) || (text.size() > 10 && !text.ends_with('Z'))) return CellType::text;
  return !Dates().read(text) ? CellType::text : text.size() == 10 ? CellType::date : CellType::instant;
}

CellType common_type(CellType first, CellType second) {
  const auto [lesser, greater] = std::minmax(first, second);
  const bool widens = (lesser == CellType::integer && greater == CellType::real) || lesser == CellType::date;
  return lesser == greater || widens ? greater : CellType::text;
}

}  // namespace table

std::string usual_spelling(std::string_view text) {
  if (!table::may_be_unusual(text)) return std::string(text);
  if (std::optional<std::string> integer = table::usual_integer(text)) return *integer;
  if (std::optional<std::string> fraction = table::usual_fraction(text)) return *fraction;
  if (const auto instant = table::starts_with_date(text) ? table::Dates().read(text) : std::nullopt) {
    return instant->text();
  }
  return table::is_one_of(text, {"true", "false"}) ? table::folded(text) : std::string(text);
}

}  // namespace manybayes
