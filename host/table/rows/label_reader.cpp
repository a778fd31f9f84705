// Hashes each row's label as it stands, and examines only the new ones.
#include "host/table/rows/label_reader.hpp"

#include <xxhash.h>

#include <cmath>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/rows/names.hpp"

namespace manybayes::table {

LabelReader::LabelReader(std::vector<Source> sources, const ColumnRoles& roles, bool from_text)
    : sources_(std::move(sources)),
      missing_(roles.missing),
      from_text_(from_text),
      holds_values_(sources_.size()),
      raw_(std::ssize(sources_)),
      untidy_(std::ssize(sources_)),
      spaces_(sources_.size()) {
  std::erase_if(missing_, is_number);  // A code such as 99 for no answer may well be a store's number too.
  // "NA" and "null" may be names, but these are not.
  missing_.insert(missing_.end(), {"", "\\N", "#N/A"});
}

std::optional<std::string> LabelReader::objection(std::string_view text, const Column& column) const {
  const std::optional<std::string> tidy = is_tidy(text) ? std::nullopt : tidied(text);
  if (!tidy && !is_tidy(text)) return fmt::format("which is not UTF-8; {}", from_text_ ? encoding_advice : "decode it");
  if (is_among(missing_, tidy ? *tidy : text)) return "";
  if (std::isfinite(column.exact_below()) && std::abs(read_number(text).value_or(0)) >= column.exact_below()) {
    return "which is too large for a float to tell from its neighbours; read it as integers or as text";
  }
  return std::nullopt;
}

std::int64_t LabelReader::find_first_alike(std::span<const std::string_view> label, std::int64_t id) {
  const bool tidy = std::ranges::all_of(label, is_tidy);
  if (tidy && untidy_.size() == 0) return id;
  std::vector<std::string> texts;
  for (const std::string_view text : label) texts.push_back(label_text(text, Likeness::spelling));
  const std::vector<std::string_view> views(texts.begin(), texts.end());
  std::int64_t found = -1;
  untidy_.find_many(views, {&found, 1});
  if (found >= 0) return first_of_untidy_[found];
  if (std::ranges::equal(views, label)) return id;
  untidy_.insert_many(views, {&found, 1});
  raw_.find_many(views, {&found, 1});
  return first_of_untidy_.emplace_back(found >= 0 && found < id ? found : id);
}

void LabelReader::read(std::span<const Column> columns, Slice& slice, std::int64_t* ids, Slice::Flaw if_empty) {
  const std::size_t width = sources_.size();
  const auto count = static_cast<std::size_t>(slice.count);
  std::span<const std::string_view> texts;
  for (std::size_t j = 0; j < width; ++j) {
    const Column& column = columns[sources_[j].column];
    holds_values_[j] = holds_values_[j] || column.holds_values();
    texts = spaces_[j].read(column, slice.first, slice.count);
    if (width == 1) break;
    interleaved_.resize(count * width);
    for (std::size_t row = 0; row < count; ++row) interleaved_[row * width + j] = texts[row];
    texts = interleaved_;
  }
  raw_.insert_many(texts, {ids, count});

  for (std::int64_t row = 0; row < slice.count; ++row) {
    const bool is_new = ids[row] == std::ssize(valid_);
    if (is_new) first_alike_.push_back(find_first_alike(texts.subspan(row * width, width), ids[row]));
    const bool is_label = !is_new && valid_[ids[row]] != 0;
    if (untidy_.size() > 0) ids[row] = first_alike_[ids[row]];
    if (is_label) continue;
    bool valid = true;
    std::uint64_t hash = 0;
    for (std::size_t j = 0; j < width; ++j) {
      const std::string_view text = texts[row * width + j];
      const std::string tidy = is_tidy(text) ? "" : label_text(text, Likeness::spelling);
      const std::string_view hashed = is_tidy(text) ? text : tidy;
      hash = XXH3_64bits_withSeed(hashed.data(), hashed.size(), hash);
      const std::optional<std::string> cause = objection(text, columns[sources_[j].column]);
      if (cause && cause->empty()) slice.flaws[row] |= if_empty;
      if (cause && !cause->empty()) slice.refuse(row, sources_[j].name, text, *cause);
      valid = valid && !cause;
    }
    if (!is_new) continue;
    valid_.push_back(valid ? 1 : 0);
    hashes_.push_back(hash);
  }
}

void LabelReader::clear() {
  untidy_ = raw_ = KeyIndex(raw_.columns());
  first_of_untidy_.clear();
  first_alike_.clear();
  valid_.clear();
  hashes_.clear();
}

void LabelReader::settle(ColumnRoles& roles) const {
  for (std::size_t j = 0; j < sources_.size(); ++j) {
    if (holds_values_[j] && !is_among(roles.by_value, sources_[j].name)) roles.by_value.push_back(sources_[j].name);
  }
}

std::vector<Likeness> LabelReader::likeness(const ColumnRoles& roles) const {
  std::vector<Likeness> each;
  each.reserve(sources_.size());
  for (std::size_t j = 0; j < sources_.size(); ++j) {
    each.push_back(likeness_of(is_among(roles.by_value, sources_[j].name), holds_values_[j]));
  }
  return each;
}

}  // namespace manybayes::table
