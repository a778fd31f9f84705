// Matches a table's labels with known ones, and with each other.
#include "host/table/cells/labels.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "host/table/cells/formulas.hpp"
#include "host/table/cells/spelling.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/messages.hpp"

namespace manybayes::table {
namespace {

using Label = std::span<const std::string_view>;

std::int64_t find_exactly(const KeyIndex& index, Label label) {
  std::int64_t id = -1;
  index.find_many(label, {&id, 1});
  return id;
}

std::int64_t insert_label(KeyIndex& index, Label label) {
  std::int64_t id = -1;
  index.insert_many(label, {&id, 1});
  return id;
}

bool is_usual(std::string_view text) {
  return (is_tidy(text) && !may_be_unusual(text)) || label_text(text, Likeness::value) == text;
}

// A label with each text in its usual spelling.
struct UsualLabel {
  explicit UsualLabel(Label label) {
    for (const std::string_view text : label) texts.push_back(label_text(text, Likeness::value));
    views.assign(texts.begin(), texts.end());
  }

  std::vector<std::string> texts;
  std::vector<std::string_view> views;
};

// Beside 250.1, both 250 and 250.0 may be codes.
bool has_fractions(Label texts) {
  return std::ranges::any_of(texts, [](std::string_view text) {
    return text.find('.') != std::string_view::npos && type_spelt(usual_spelling(text)) == CellType::real;
  });
}

// Labels that are all in their usual spelling need no more than looking up.
Matches match_exactly(const Labels& known, Label texts, std::int64_t count) {
  const std::size_t columns = known.index().columns();
  Matches matches = {std::vector<std::int64_t>(count), KeyIndex(known.index().columns())};
  known.index().find_many(texts, matches.ids);
  std::vector<std::string_view> unknown;
  for (std::int64_t i = 0; i < count; ++i) {
    if (matches.ids[i] < 0) std::ranges::copy(texts.subspan(i * columns, columns), std::back_inserter(unknown));
  }
  std::vector<std::int64_t> fresh_ids(unknown.size() / columns);
  matches.fresh.insert_many(unknown, fresh_ids);
  auto fresh_id = fresh_ids.begin();
  for (std::int64_t& id : matches.ids) id = id < 0 ? known.index().size() + *fresh_id++ : id;
  return matches;
}

Matches match_one_by_one(const Labels& known, Label texts, std::int64_t count, std::span<const Likeness> likeness) {
  const std::size_t columns = likeness.size();
  std::vector<bool> folds(columns);
  for (std::size_t column = 0; column < columns; ++column) {
    std::vector<std::string_view> own(count);
    for (std::int64_t i = 0; i < count; ++i) own[i] = texts[i * columns + column];
    folds[column] = !has_fractions(own);
  }
  Matches matches = {{}, KeyIndex(known.index().columns())};
  KeyIndex folded_fresh(known.index().columns());
  std::vector<std::string_view> other(columns);
  for (std::int64_t i = 0; i < count; ++i) {
    const Label label = texts.subspan(i * columns, columns);
    std::int64_t id = known.find(label, likeness);
    if (id < 0) {  // So that our own output reads back.
      std::ranges::transform(label, other.begin(), unguarded);
      id = find_exactly(known.index(), other);
    }
    if (id < 0) {
      for (std::size_t j = 0; j < columns; ++j) other[j] = folds[j] ? without_zero_fraction(label[j]) : label[j];
      id = insert_label(folded_fresh, other);
      if (id == matches.fresh.size()) insert_label(matches.fresh, label);
      id += known.index().size();
    }
    matches.ids.push_back(id);
  }
  return matches;
}

}  // namespace

void Labels::append(KeyIndex more) {
  if (index_.size() == 0) {
    index_ = std::move(more);
    return;
  }
  std::vector<std::int64_t> ids = first_ids(more.size());
  index_.insert_many(texts_of(more, ids), ids);
}

void Labels::catch_up() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string_view> label(index_.columns());
  for (; gathered_ < index_.size(); ++gathered_) {
    for (std::int64_t column = 0; column < index_.columns(); ++column) label[column] = index_.key(gathered_, column);
    if (std::ranges::all_of(label, is_usual)) continue;
    const std::int64_t usual = insert_label(usual_, UsualLabel(label).views);
    spellings_.resize(usual_.size());
    spellings_[usual].push_back(gathered_);
  }
}

bool Labels::all_usual() const {
  catch_up();
  return spellings_.empty();
}

std::int64_t Labels::find(Label label, std::span<const Likeness> likeness) const {
  const std::int64_t exact = find_exactly(index_, label);
  if (exact >= 0 && std::ranges::count(likeness, Likeness::any_spelling) == 0) return exact;

  catch_up();
  const UsualLabel usual(label);
  const std::int64_t place = find_exactly(usual_, usual.views);
  std::vector<std::int64_t> ids = place < 0 ? std::vector<std::int64_t>() : spellings_[place];
  ids.push_back(find_exactly(index_, usual.views));
  std::erase_if(ids, [&](std::int64_t id) {
    for (std::size_t j = 0; id >= 0 && j < label.size(); ++j) {
      if (likeness[j] != Likeness::spelling) continue;
      const std::string text = label_text(index_.key(id, static_cast<std::int64_t>(j)), Likeness::spelling);
      if (without_zero_fraction(text) != without_zero_fraction(label[j])) return true;
    }
    return id < 0;
  });
  if (ids.size() > 1) {
    fail("{} could be the models' {} or their {}; give it as text, spelt as they have it", fmt::join(label, ", "),
         shown_label(index_, ids[0]), shown_label(index_, ids[1]));
  }
  return ids.empty() ? -1 : ids.front();
}

Matches match(const Labels& known, const KeyIndex& raw, std::span<const std::uint8_t> wanted,
              std::span<const Likeness> likeness) {
  std::vector<std::int64_t> chosen = first_ids(raw.size());
  std::erase_if(chosen, [&](std::int64_t id) { return wanted[id] == 0; });
  std::vector<std::string_view> texts = texts_of(raw, chosen);
  std::deque<std::string> respelt;
  bool usual = known.all_usual();
  for (std::size_t i = 0; i < texts.size(); ++i) {
    std::string_view& text = texts[i];
    if (!is_tidy(text) || may_be_unusual(text)) {
      text = respelt.emplace_back(label_text(text, likeness[i % likeness.size()]));
      usual = usual && is_usual(text);
    }
    usual = usual && !text.starts_with('\'');
  }
  Matches matches = usual ? match_exactly(known, texts, std::ssize(chosen))
                          : match_one_by_one(known, texts, std::ssize(chosen), likeness);
  std::vector<std::int64_t> ids(raw.size(), -1);
  for (std::size_t i = 0; i < chosen.size(); ++i) ids[chosen[i]] = matches.ids[i];
  matches.ids = std::move(ids);
  return matches;
}

std::string label_text(std::string_view cell, Likeness likeness) {
  std::string text = tidied(cell).value_or(std::string(cell));
  return likeness == Likeness::spelling ? text : usual_spelling(text);
}

std::vector<std::string_view> texts_of(const KeyIndex& index, std::span<const std::int64_t> ids) {
  const std::int64_t columns = index.columns();
  std::vector<std::string_view> texts;
  texts.reserve(ids.size() * columns);
  for (const std::int64_t id : ids) {
    for (std::int64_t column = 0; column < columns; ++column) texts.push_back(index.key(id, column));
  }
  return texts;
}

std::string shown_label(const KeyIndex& index, std::int64_t id) {
  std::string text = shown(index.key(id));
  for (std::int64_t column = 1; column < index.columns(); ++column) text += ", " + shown(index.key(id, column));
  return text;
}

std::vector<std::int64_t> first_ids(std::int64_t count) {
  std::vector<std::int64_t> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

}  // namespace manybayes::table
