// Matches cells with known categories, or collects and orders new ones.
#include "host/table/rows/categories.hpp"

#include <algorithm>
#include <map>

#include "host/table/cells/numbers.hpp"
#include "host/table/rows/names.hpp"

namespace manybayes::table {
namespace {

// In the column's own order if it has one, and else by size or by spelling.
void put_in_order(std::vector<std::string>& texts, const std::vector<std::string>& own_order, Likeness likeness) {
  std::ranges::sort(texts);
  if (std::ranges::all_of(texts, is_number)) std::ranges::stable_sort(texts, {}, read_number);
  std::map<std::string, std::size_t> ranks;
  for (const std::string& text : own_order) ranks.try_emplace(label_text(text, likeness), ranks.size());
  std::ranges::stable_sort(texts, {}, [&](const std::string& text) {
    const auto rank = ranks.find(text);
    return rank == ranks.end() ? ranks.size() : rank->second;
  });
}

}  // namespace

Categories::Categories(const LabelReader::Source& source, const ColumnRoles& roles, bool from_text, bool asked_for,
                       bool settling)
    : source_(source), asked_for_(asked_for), settling_(settling), labels_({source}, roles, from_text) {
  if (const auto given = roles.categories.find(source.name); given != roles.categories.end()) take_known(given->second);
}

void Categories::take_known(const std::vector<std::string>& categories) {
  if (categories.empty()) return;
  KeyIndex index;
  for (const std::string& category : categories) index.insert(category);
  known_.emplace(std::move(index));
}

void Categories::begin_batch(std::span<const Column> columns, std::int64_t rows, ColumnRoles& roles) {
  labels_.begin_batch(columns, rows);
  if (!std::exchange(settling_, false)) return;
  labels_.settle(roles);
  own_order_ = columns[source_.column].category_order();
  if (!known_ || !is_among(roles.by_value, source_.name)) return;
  std::vector<std::string> usual;
  for (const std::string& text : roles.categories.at(source_.name)) {
    if (!is_among(usual, usual_spelling(text))) usual.push_back(usual_spelling(text));
  }
  take_known(roles.categories[source_.name] = usual);
}

void Categories::skim(std::span<const Column> columns, Slice& slice, std::size_t slot, bool queries,
                      Scratch& scratch) const {
  scratch.ids.resize(slice.count);
  labels_.find(columns, slice.first, scratch.ids, scratch);
  for (std::int64_t row = 0; row < slice.count; ++row) {
    const std::int64_t id = scratch.ids[row];
    slice.row(row)[slot] = static_cast<double>(id);
    if (id < 0 || (queries ? places_[id] < 0 : used_[id] == 0)) slice.set_aside(row);
  }
}

void Categories::read(std::span<const Column> columns, Slice& slice, std::size_t slot, bool queries,
                      const ColumnRoles& roles) {
  ids_.resize(slice.count);
  for (std::int64_t row = 0; row < slice.count; ++row) ids_[row] = static_cast<std::int64_t>(slice.row(row)[slot]);
  if (std::ranges::find(ids_, -1) != ids_.end()) labels_.add(columns, slice.first, ids_);
  const KeyIndex& raw = labels_.raw();
  if (!known_ && raw.size() > 100 * max_features) {
    fail("column {} has more than {} categories, but {} features are the most", shown(source_.name), 100 * max_features,
         max_features);
  }
  const std::vector<Likeness> likeness = labels_.likeness(roles);
  for (std::int64_t id = std::ssize(places_); id < raw.size(); ++id) {
    const std::string text = label_text(raw.key(id), likeness.front());
    const std::string_view label = text;
    places_.push_back(known_ && labels_.valid()[id] != 0 ? known_->find({&label, 1}, likeness) : -1);
  }
  used_.resize(places_.size());

  for (const std::int32_t row : slice.unusual) {
    slice.row(row)[slot] = static_cast<double>(ids_[row]);
    if (labels_.valid()[ids_[row]] == 0) labels_.judge(columns, slice, row, Slice::missing_cell);
    if (!known_ || places_[ids_[row]] >= 0 || slice.flaws[row] != 0) continue;
    if (queries) {
      slice.flaws[row] |= Slice::missing_cell;
    } else {
      slice.refuse(row, source_.name, raw.key(ids_[row]),
                   fmt::format("which is not among its categories, {}; give all of them in `categories` at the start",
                               listed(roles.categories.at(source_.name))));
    }
  }
}

void Categories::settle(ColumnRoles& roles, const TableHeader& table) {
  if (known_) return;
  const std::vector<Likeness> likeness = labels_.likeness(roles);
  const Matches found = match(Labels(KeyIndex()), labels_.raw(), used_, likeness);
  const std::vector<std::string_view> views = texts_of(found.fresh, first_ids(found.fresh.size()));
  std::vector<std::string> texts(views.begin(), views.end());
  if (texts.empty()) {
    roles.categories.erase(source_.name);
    if (!is_among(roles.keys, source_.name)) std::erase(roles.by_value, source_.name);
    return;
  }
  // The first rows alone made it categorical.
  if (!asked_for_ && 2 * std::ranges::count_if(texts, resembles_number) >= std::ssize(texts)) {
    fail("{}column {} holds words, but as many numbers, such as {}; convert it, or name it in `categories`",
         about(table), shown(source_.name), shown(*std::ranges::find_if(texts, resembles_number)));
  }
  put_in_order(texts, own_order_, likeness.front());
  take_known(roles.categories[source_.name] = texts);
  for (std::size_t id = 0; id < places_.size(); ++id) {
    places_[id] = found.ids[id] < 0 ? -1 : known_->index().find(found.fresh.key(found.ids[id]));
  }
}

}  // namespace manybayes::table
