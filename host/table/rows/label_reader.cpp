// Looks up each row's label by its imprints or else as it stands, and examines only the new ones.
#include "host/table/rows/label_reader.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/spelling.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/rows/names.hpp"

namespace manybayes::table {
namespace {

constexpr auto is_given = [](const Imprint& imprint) { return imprint.given(); };

}  // namespace

LabelReader::LabelReader(std::vector<Source> sources, const ColumnRoles& roles, bool from_text)
    : sources_(std::move(sources)),
      missing_(roles.missing),
      from_text_(from_text),
      holds_values_(sources_.size()),
      raw_(std::ssize(sources_)),
      untidy_(std::ssize(sources_)),
      cache_(sources_.size()),
      earlier_(sources_.size()) {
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

void LabelReader::begin_batch(std::span<const Column> columns, std::int64_t rows) {
  caching_ = true;
  for (std::size_t j = 0; j < sources_.size(); ++j) {
    const Column& column = columns[sources_[j].column];
    holds_values_[j] = holds_values_[j] || column.holds_values();
    if (!column.imprints_like(earlier_[j])) cache_.clear();
    earlier_[j] = column;
    // Codes hold for one batch, so they help only if they come again in it.
    caching_ = caching_ && column.dictionary_size().value_or(0) <= rows / 8;
  }
}

void LabelReader::take_imprints(std::span<const Column> columns, std::int64_t first, std::size_t count,
                                Scratch& scratch) const {
  const std::size_t width = sources_.size();
  scratch.imprints.resize(caching_ && !cache_.full() ? count * width : 0);
  for (std::size_t j = 0; j < width && !scratch.imprints.empty(); ++j)
    columns[sources_[j].column].imprints(first, static_cast<std::int64_t>(count), &scratch.imprints[j], width);
}

std::span<const Imprint> LabelReader::imprints_of(std::size_t row, const Scratch& scratch) const {
  if (scratch.imprints.empty()) return {};
  const auto label = std::span(scratch.imprints).subspan(row * sources_.size(), sources_.size());
  return label.first(std::ranges::all_of(label, is_given) ? label.size() : 0);
}

std::span<const std::string_view> LabelReader::sought_texts(std::span<const Column> columns, std::int64_t first,
                                                            Scratch& scratch) const {
  const std::size_t width = sources_.size();
  scratch.found.resize(scratch.sought.size());
  if (width == 1) return scratch.texts.read(columns[sources_[0].column], first, scratch.sought);
  scratch.parts.resize(width);
  scratch.joined.resize(scratch.sought.size() * width);
  for (std::size_t j = 0; j < width; ++j) {
    const auto texts = scratch.parts[j].read(columns[sources_[j].column], first, scratch.sought);
    for (std::size_t i = 0; i < texts.size(); ++i) scratch.joined[i * width + j] = texts[i];
  }
  return scratch.joined;
}

bool LabelReader::find(std::span<const Column> columns, std::int64_t first, std::span<std::int64_t> ids,
                       Scratch& scratch) const {
  take_imprints(columns, first, ids.size(), scratch);
  if (std::ranges::none_of(scratch.imprints, is_given)) {
    std::ranges::fill(ids, -1);
  } else if (cache_.find(scratch.imprints, ids)) {
    return true;
  }
  // What the cache could have had is left for `add` to put there.
  scratch.sought.clear();
  for (std::int32_t row = 0; row < std::ssize(ids); ++row) {
    if (ids[row] < 0 && imprints_of(row, scratch).empty()) scratch.sought.push_back(row);
  }
  const std::span<const std::string_view> texts = sought_texts(columns, first, scratch);
  raw_.find_many(texts, scratch.found);
  const bool all_first = untidy_.size() == 0;
  for (std::size_t i = 0; i < scratch.sought.size(); ++i) {
    const std::int64_t id = scratch.found[i];
    ids[scratch.sought[i]] = id < 0 || all_first ? id : first_alike_[id];
  }
  return std::ranges::find(ids, -1) == ids.end();
}

void LabelReader::add(std::span<const Column> columns, std::int64_t first, std::span<std::int64_t> ids) {
  take_imprints(columns, first, ids.size(), scratch_);
  scratch_.ids.assign(ids.size(), -1);
  if (!scratch_.imprints.empty()) cache_.find(scratch_.imprints, scratch_.ids);  // Earlier slices may have had them.
  scratch_.sought.clear();
  std::span<const Imprint> previous;
  for (std::int32_t row = 0; row < std::ssize(ids); ++row) {
    if (ids[row] < 0) ids[row] = scratch_.ids[row];
    const std::span<const Imprint> label = ids[row] < 0 ? imprints_of(row, scratch_) : std::span<const Imprint>();
    // In a table that is sorted by key, nearly every row repeats a new label.
    if (ids[row] < 0 && (label.empty() || !std::ranges::equal(label, previous))) scratch_.sought.push_back(row);
    previous = label;
  }
  const std::span<const std::string_view> texts = sought_texts(columns, first, scratch_);
  raw_.insert_many(texts, scratch_.found);
  for (std::size_t i = 0; i < scratch_.sought.size(); ++i) {
    const std::int32_t row = scratch_.sought[i];
    if (scratch_.found[i] == std::ssize(valid_)) examine(columns, texts.subspan(i * sources_.size(), sources_.size()));
    ids[row] = first_alike_[scratch_.found[i]];
    if (const auto label = imprints_of(row, scratch_); !label.empty()) cache_.add(label, ids[row]);
  }
  for (std::size_t row = 1; row < ids.size(); ++row) ids[row] = ids[row] < 0 ? ids[row - 1] : ids[row];
}

void LabelReader::examine(std::span<const Column> columns, std::span<const std::string_view> label) {
  first_alike_.push_back(find_first_alike(label, std::ssize(valid_)));
  bool valid = true;
  std::uint64_t hash = 0;
  for (std::size_t j = 0; j < label.size(); ++j) {
    const bool usual = is_tidy(label[j]) && !may_be_unusual(label[j]);
    const std::string respelt = usual ? "" : label_text(label[j], Likeness::value);
    const std::string_view hashed = usual ? label[j] : respelt;
    hash = XXH3_64bits_withSeed(hashed.data(), hashed.size(), hash);
    valid = valid && !objection(label[j], columns[sources_[j].column]);
  }
  valid_.push_back(valid ? 1 : 0);
  hashes_.push_back(hash);
}

void LabelReader::judge(std::span<const Column> columns, Slice& slice, std::int64_t row, Slice::Flaw if_empty) {
  for (const Source& source : sources_) {
    const std::string_view text = scratch_.texts.read(columns[source.column], slice.first + row, 1).front();
    const std::optional<std::string> cause = objection(text, columns[source.column]);
    if (cause && cause->empty()) slice.flaws[row] |= if_empty;
    if (cause && !cause->empty()) slice.refuse(row, source.name, text, *cause);
  }
}

void LabelReader::clear() {
  cache_.clear();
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
