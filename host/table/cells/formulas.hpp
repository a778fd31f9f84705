// A text that a spreadsheet would run as a formula is printed behind an apostrophe, and is known again when read back.
#pragma once

#include <string_view>

namespace manybayes::table {

/// Apostrophes that a text already starts with are looked past, so that "=a" and "'=a" still differ when printed.
bool looks_like_formula(std::string_view text);

/// The text that is printed as `text`: "=a" for "'=a", and "'tis" for "'tis".
std::string_view unguarded(std::string_view text);

}  // namespace manybayes::table
