// Knows the texts that a spreadsheet would run as formulas.
#include "host/table/cells/formulas.hpp"

#include <algorithm>
#include <array>

#include "host/table/cells/numbers.hpp"

namespace manybayes::table {

bool looks_like_formula(std::string_view text) {
  // Spreadsheets in East Asia take the full-width signs too.
  constexpr std::array<std::string_view, 11> signs = {"=",  "+",      "-",      "@",      "\t",    "\r",
                                                      "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  const auto begins_text = [text](std::string_view sign) {
    return text.size() > sign.size() && text[0] == sign[0] && text.starts_with(sign);
  };
  return std::ranges::any_of(signs, begins_text) && !is_number(text);
}

std::string_view unguarded(std::string_view text) {
  return text.starts_with('\'') && looks_like_formula(text) ? text.substr(1) : text;
}

}  // namespace manybayes::table
