// One spelling for each value. Keys and categories are texts in a model file, whatever their type in a table.
#pragma once

#include <string_view>

#include "manybayes/table_reader.hpp"

namespace manybayes::table {

/// False if `usual_spelling` would surely leave the text as it is. It is far quicker.
bool may_be_unusual(std::string_view text);

/// "101" for "101.0" and "101.00", which is how pandas and spreadsheets may write it. Other texts stay.
std::string_view without_zero_fraction(std::string_view text);

/// What a text in its usual spelling stands for.
CellType type_spelt(std::string_view text);
/// The type of a column that holds both.
CellType common_type(CellType first, CellType second);

}  // namespace manybayes::table
