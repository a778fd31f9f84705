// Holds back the verdict on incomplete rows until it is clear whether data follows them.
#include "host/table/rows/margins.hpp"

#include <algorithm>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/text.hpp"

namespace manybayes::table {

void Margins::throw_fault(const Incomplete& row) const {
  if (row.fault) throw TableError(about(table_, row.place) + row.fault->message);
}

void Margins::add_complete(std::int64_t first_place, std::int64_t last_place, std::int64_t rows,
                           std::span<const std::int64_t> keys, std::int64_t all_keys) {
  // The units were a row of this key after all.
  if (!keys.empty() && keys.front() == units_key_) throw_fault(*units_);
  settle();
  if (units_key_ >= 0 && std::ranges::find(keys, units_key_) != keys.end()) throw_fault(*units_);
  spaced_ = spaced_ || (has_rows_ && first_place > latest_place_ + 1) || last_place - first_place >= rows;
  latest_place_ = last_place;
  if (data_keys_ < all_keys) data_keys_ = std::max(data_keys_, std::ranges::max(keys) + 1);
  has_rows_ = true;
  unit_lines_left_ = 0;
}

void Margins::settle() {
  for (const Incomplete& row : trailing_) {
    throw_fault(row);
    data_keys_ = std::max(data_keys_, row.key + 1);
  }
  trailing_.clear();
}

bool Margins::add_incomplete(Incomplete row) {
  const std::int64_t previous_place = std::exchange(latest_place_, row.place);
  const bool like_units =
      row.numbers == 0 && (row.dash_for_key || (row.fault && (row.fault->wordy || row.lacks_its_key)));
  if (unit_lines_left_-- > 0 && (trailing_.empty() || has_rows_) && like_units &&
      (row.key < 0 || !is_known_(row.key))) {
    if (has_rows_ && row.key >= 0 && row.key < data_keys_ && row.key != units_key_) throw_fault(row);
    if (!units_ && row.key >= 0) units_key_ = row.key;
    if (!units_) units_ = std::move(row);
    return true;
  }
  if (row.numbers > 0 || (!has_rows_ && !units_)) throw_fault(row);
  if (trailing_.size() == most_notes) settle();
  // A data frame has no lines to skip, but keeps a spreadsheet's empty row as one of nulls.
  const bool after_nulls = !trailing_.empty() && trailing_.back().key < 0 && trailing_.back().numbers == 0;
  row.apart = has_rows_ && ((row.place > previous_place + 1 && !spaced_) || after_nulls);
  trailing_.push_back(std::move(row));
  return false;
}

void Margins::end_chunk(bool new_keys) {
  settle();
  if (!new_keys) return;
  data_keys_ = 0;
  units_key_ = -2;
}

// A key is prose if it has a sign of that which none of the rows' keys has.
bool Margins::is_prose(const KeyIndex& keys, const Incomplete& row) const {
  const auto words = [](std::string_view text) { return std::ranges::count(text, ' '); };
  const auto is_sentence = [&](std::string_view text) {
    return words(text) >= 2 && text[text.rfind(' ') + 1] >= 'a' && text[text.rfind(' ') + 1] <= 'z';
  };
  const std::string_view text = trimmed(keys.key(row.key));
  // The other signs would also suit a new key of a query, such as New York.
  const bool weak_signs = row.numbers == 0 && (!queries_ || row.fault);
  bool colon = text.ends_with(':') || text.find(": ") != std::string_view::npos;
  bool sentence = row.numbers == 0 && is_sentence(text);
  bool more_words = weak_signs;
  bool far_longer = weak_signs && text.size() >= 8;
  bool among_numbers = row.numbers == 0 && !is_number(text);
  for (std::int64_t id = 0; id < std::min<std::int64_t>(data_keys_, 10'000); ++id) {
    const std::string_view other = trimmed(keys.key(id));
    if (other.empty()) continue;
    colon = colon && other.find(':') == std::string_view::npos;
    sentence = sentence && !is_sentence(other);
    more_words = more_words && words(other) < words(text);
    far_longer = far_longer && 2 * other.size() < text.size();
    among_numbers = among_numbers && is_number(other);
  }
  return colon || sentence || more_words || far_longer || among_numbers;
}

std::vector<std::size_t> Margins::notes(const KeyIndex* keys) {
  if (!has_rows_ && units_) throw_fault(*units_);
  std::vector<std::size_t> found;
  bool apart = false;
  for (const Incomplete& row : trailing_) {
    apart = apart || row.apart;
    const bool strange_key = row.key >= data_keys_ && !row.marked && !is_known_(row.key);
    const bool no_key = strange_key && ((row.fault ? !found.empty() : apart) || is_prose(*keys, row));
    const int signs = row.fault ? int{apart} + int{row.lacks_a_cell} + int{row.fault->wordy} + int{no_key} : 0;
    if (has_rows_ && (row.fault ? signs >= 2 : row.numbers <= 1 && no_key)) {
      found.push_back(row.row);
      apart = true;
    } else {
      throw_fault(row);
    }
  }
  trailing_.clear();
  return found;
}

}  // namespace manybayes::table
