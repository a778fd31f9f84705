// Holds back the verdict on incomplete rows until it is clear whether data follows them.
#include "host/table/rows/margins.hpp"

#include <algorithm>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/text.hpp"

namespace manybayes::table {

void Margins::throw_fault(const Incomplete& row) const {
  if (row.fault) throw TableError(about(table_, row.place) + row.fault->message);
}

void Margins::settle_before(std::int64_t key) {
  if (key == units_key_) throw_fault(*units_);  // It was a row of this key after all.
  for (const Incomplete& row : trailing_) {
    throw_fault(row);
    data_keys_ = std::max(data_keys_, row.key + 1);
  }
  trailing_.clear();
}

bool Margins::add_incomplete(Incomplete row) {
  constexpr std::int64_t most_unit_lines = 3;
  const std::int64_t previous_place = std::exchange(latest_place_, row.place);
  if (!has_rows_ && trailing_.empty() && row.fault && row.fault->wordy && row.numbers == 0 &&
      unit_lines_++ < most_unit_lines) {
    if (!units_ && row.key >= 0) units_key_ = row.key;
    if (!units_) units_ = std::move(row);
    return true;
  }
  if (row.numbers > 0 || (!has_rows_ && !units_)) throw_fault(row);
  if (trailing_.size() == most_notes) settle_before(-1);
  // A data frame has no lines to skip, but keeps a spreadsheet's empty row as one of nulls.
  const bool after_nulls = !trailing_.empty() && trailing_.back().key < 0 && trailing_.back().numbers == 0;
  row.apart = has_rows_ && ((row.place > previous_place + 1 && !spaced_) || after_nulls);
  trailing_.push_back(std::move(row));
  return false;
}

void Margins::end_chunk(bool new_keys) {
  settle_before(-1);
  if (!new_keys) return;
  data_keys_ = 0;
  units_key_ = -2;
}

// A key is prose if it has a colon or more words than the rows' keys have, or is a word among numbers.
bool Margins::is_prose(const KeyIndex& keys, const Incomplete& row) const {
  const auto words = [](std::string_view text) { return std::ranges::count(trimmed(text), ' '); };
  const std::string_view text = trimmed(keys.key(row.key));
  bool colon = text.ends_with(':') || text.find(": ") != std::string_view::npos;
  bool longer = row.numbers == 0;
  bool among_numbers = row.numbers == 0 && !is_number(text);
  for (std::int64_t id = 0; id < std::min<std::int64_t>(data_keys_, 10'000); ++id) {
    const std::string_view other = trimmed(keys.key(id));
    colon = colon && other.find(':') == std::string_view::npos;
    longer = longer && words(other) < words(text);
    among_numbers = among_numbers && (other.empty() || is_number(other));
  }
  return colon || longer || among_numbers;
}

std::vector<std::size_t> Margins::notes(const KeyIndex* keys, const std::function<bool(std::int64_t)>& is_known) {
  if (!has_rows_ && units_) throw_fault(*units_);
  std::vector<std::size_t> found;
  bool apart = false;
  for (const Incomplete& row : trailing_) {
    apart = apart || row.apart;
    const bool strange_key = row.key >= data_keys_ && !is_known(row.key);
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
