// Reads a table slice by slice: its columns in turn, and then a verdict on each row.
#include "host/table/rows/row_reader.hpp"

#include <algorithm>

#include "host/table/cells/text.hpp"
#include "manybayes/interruption.hpp"

namespace manybayes::table {
namespace {

std::optional<LabelReader> key_reader(Selection& selection, const ColumnRoles& roles) {
  if (roles.keys.empty()) return std::nullopt;
  std::vector<LabelReader::Source> sources;
  sources.reserve(roles.keys.size());
  for (const std::string& name : roles.keys)
    sources.push_back({name, selection.require(name, TableReader::Use::labels)});
  return LabelReader(std::move(sources), roles, selection.table().line > 0);
}

}  // namespace

std::size_t chunk_rows(std::size_t stride, std::int64_t models) {
  // Each chunk costs every model a factorisation, which takes as long as several rows do.
  constexpr std::size_t rows_per_model = 8;
  const std::size_t fewest = (std::size_t{8} << 20) / (8 * stride + 16);
  return std::clamp(rows_per_model * models, fewest, 6 * fewest);
}

RowReader::RowReader(TableReader& reader, const Request& request)
    : reader_(reader),
      request_(request),
      selection_(reader, request),
      keys_(key_reader(selection_, request.settings.columns)),
      fields_(selection_, request),
      used_columns_(selection_.selected().size()),
      margins_(
          table(), [this](std::int64_t key) { return is_known(key); }, request.reading == Reading::queries) {
  for (const std::string& name : roles().keys)
    key_columns_.push_back(selection_.require(name, TableReader::Use::labels));
  for (const std::string& name : request.keep)
    kept_columns_.push_back(selection_.require(name, TableReader::Use::labels));
  key_types_.resize(key_columns_.size());
  kept_types_.resize(kept_columns_.size());
  // The word for totals may be in a column that is not used. R and pandas number the rows in one with no name.
  for (std::size_t place = 0; !request.keep_last_row && place < std::min<std::size_t>(2, table().columns.size());
       ++place) {
    first_columns_.push_back(selection_.take(place, TableReader::Use::hint));
  }
  if (request.reading == Reading::rows && request.settings.half_life) times_.emplace(*request.settings.half_life);
  reader.select(selection_.selected());
}

bool RowReader::read(Chunk& chunk, std::size_t rows) {
  chunk.numbers.clear();
  chunk.keys.clear();
  chunk.gaps.clear();
  chunk.kept.assign(kept_columns_.size(), {});
  const bool own_keys = request_.reading == Reading::queries || request_.keys_by_chunk;
  if (own_keys && keys_) keys_->clear();
  if (own_keys) wanted_.clear();
  while (chunk.rows() < rows || margins_.undecided()) {
    if (position_ < batch_.rows) {
      read_slice(chunk, std::min(Slice::most_rows, batch_.rows - position_));
    } else if (!next_batch()) {
      finish(chunk);
      return false;
    }
  }
  margins_.end_chunk(own_keys);
  count(chunk);
  return true;
}

bool RowReader::next_batch() {
  earlier_rows_ += std::exchange(position_, 0);
  batch_.rows = 0;
  if (!reader_.next(batch_)) return false;
  columns_.clear();
  for (const TableReader::Selected& selected : selection_.selected()) {
    const Column& column = columns_.emplace_back(batch_.columns.at(columns_.size()));
    if (column.readable() || selected.use == TableReader::Use::hint) continue;
    fail<ColumnTypeError>("{}column {} has the Arrow type {}, but must hold texts, numbers, truth values or dates",
                          about(table()), shown(table().columns[selected.place]), shown(column.type_name()));
  }
  const auto type_of = [this](std::size_t j) { return columns_[j].type(); };
  std::ranges::transform(key_columns_, key_types_.begin(), type_of);
  std::ranges::transform(kept_columns_, kept_types_.begin(), type_of);
  fields_.begin_batch(columns_, batch_.rows);
  if (batch_.rows == 0) {  // The columns' types still count.
    Chunk none;
    none.kept.resize(kept_columns_.size());
    read_slice(none, 0);
  }
  return true;
}

void RowReader::read_slice(Chunk& chunk, std::int64_t count) {
  Interruption::check();
  const RowLayout& layout = fields_.layout();
  const std::size_t start = chunk.rows();
  const std::size_t stride = layout.stride();
  chunk.numbers.resize((start + count) * stride);
  chunk.keys.resize(start + count);
  chunk.gaps.resize(start + count);
  slice_.first = position_;
  slice_.count = count;
  slice_.numbers = chunk.numbers.data() + start * stride;
  slice_.stride = stride;
  slice_.flaws.assign(count, 0);
  slice_.faults.clear();

  if (keys_) keys_->read(columns_, slice_, chunk.keys.data() + start, Slice::empty_key);
  fields_.read(columns_, slice_);
  for (std::size_t j = 0; j < kept_columns_.size(); ++j) {
    const std::span<const std::string_view> texts = space_.read(columns_[kept_columns_[j]], position_, count);
    chunk.kept[j].insert(chunk.kept[j].end(), texts.begin(), texts.end());
  }

  for (std::int64_t row = 0; row < count; ++row) {
    const std::int64_t key = chunk.keys[start + row];
    if (slice_.flaws[row] != 0) {
      chunk.gaps[start + row] = judge_incomplete(chunk, start, row);
      continue;
    }
    margins_.add_complete(place_of(row), keys_ ? key : -1);
    if (!layout.y) continue;
    const double* const numbers = slice_.numbers + row * stride;
    const double* const others = numbers + layout.features;
    digester_.add({numbers, stride}, others[*layout.y], fields_.use(numbers) + (keys_ ? keys_->hash(key) : 0));
    if (times_) times_->add(others[*layout.time], place_of(row));
  }
  if (!request_.keep_last_row) look_for_totals(chunk, start);
  position_ += count;
  if (request_.listener.rows_read) request_.listener.rows_read(count);
}

Gap RowReader::judge_incomplete(const Chunk& chunk, std::size_t start, std::int64_t row) {
  const std::uint8_t flaws = slice_.flaws[row];
  const std::int64_t key = chunk.keys[start + row];
  const std::int64_t numbers = fields_.numbers_in(slice_.numbers + row * slice_.stride);
  const bool has_key = keys_ && keys_->valid()[key] != 0;
  Incomplete incomplete = {.row = start + row,
                           .place = place_of(row),
                           .key = has_key ? key : -1,
                           .numbers = numbers,
                           .lacks_a_cell = (flaws & (Slice::missing_cell | Slice::empty_key)) != 0,
                           .lacks_its_key = keys_ && !has_key,
                           .dash_for_key = has_key && trimmed(keys_->raw().key(key)) == "-",
                           .marked = numbers == 0 && table().line > 0 && (flaws & Slice::faulty) == 0 && has_mark(row)};
  if ((flaws & Slice::faulty) != 0) incomplete.fault = slice_.faults.at(row);
  if (incomplete.fault && repeats_header(row)) {
    margins_.add_header();
    return Gap::note;
  }
  if (margins_.add_incomplete(std::move(incomplete))) return Gap::note;
  return keys_ && !has_key ? Gap::key : Gap::cell;
}

bool RowReader::has_mark(std::int64_t row) const {
  for (std::size_t j = 0; j < used_columns_; ++j) {
    const std::string text = columns_[j].text(position_ + row);
    if (!trimmed(text).empty() && means_missing(trimmed(text))) return true;
  }
  return false;
}

bool RowReader::repeats_header(std::int64_t row) const {
  for (std::size_t j = 0; j < used_columns_; ++j) {
    const std::string& name = table().columns[selection_.selected()[j].place];
    // A byte-order mark before a quote keeps that in the cell.
    const std::string cell = loose_name(columns_[j].text(position_ + row));
    if (cell != loose_name(name) && cell != '"' + loose_name(name) + '"') return false;
  }
  return true;
}

std::int64_t RowReader::place_of(std::int64_t row) const {
  return batch_.lines.empty() ? earlier_rows_ + position_ + row : batch_.lines[position_ + row];
}

// A row's label is its first text, or any of its keys.
void RowReader::look_for_totals(const Chunk& chunk, std::size_t start) {
  std::vector<Totals::Label> labels(slice_.count);
  std::vector<std::uint8_t> has_text(slice_.count);
  const auto look_in = [&](std::size_t j, bool is_key) {
    const Cells& cells = batch_.columns[j];
    if (!columns_[j].readable() || columns_[j].holds_values() || (cells.schema == nullptr && cells.texts.empty()))
      return;
    const bool row_names = table().columns[selection_.selected()[j].place].empty();
    const std::span<const std::string_view> texts = space_.read(columns_[j], position_, slice_.count);
    for (std::int64_t row = 0; row < slice_.count; ++row) {
      if (is_key || has_text[row] == 0) labels[row] = std::max(labels[row], Totals::label_of(texts[row]));
      if (!row_names && !trimmed(texts[row]).empty()) has_text[row] = 1;
    }
  };
  for (const std::size_t j : first_columns_) look_in(j, std::ranges::count(key_columns_, j) > 0);
  for (const std::size_t j : key_columns_) {
    if (std::ranges::count(first_columns_, j) == 0) look_in(j, true);
  }
  const RowLayout& layout = fields_.layout();
  for (std::int64_t row = 0; row < slice_.count; ++row) {
    const Gap gap = chunk.gaps[start + row];
    totals_.add_target(place_of(row), slice_.numbers[row * slice_.stride + layout.features + *layout.y],
                       gap == Gap::none);
    if (gap == Gap::none || (gap == Gap::cell && keys_))
      totals_.add_label(place_of(row), labels[row], gap == Gap::none);
  }
}

void RowReader::count(const Chunk& chunk) {
  digest_.missing_cell += std::ranges::count(chunk.gaps, Gap::cell);
  digest_.empty_key += std::ranges::count(chunk.gaps, Gap::key);
  digest_.ignored += std::ranges::count(chunk.gaps, Gap::note);
  if (!keys_) return;
  wanted_.resize(keys_->raw().size());
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    if (chunk.gaps[row] <= Gap::cell) wanted_[chunk.keys[row]] = 1;
  }
}

bool RowReader::is_known(std::int64_t key) {
  if (request_.keys == nullptr) return false;
  std::vector<std::uint8_t> only(keys_->raw().size());
  only[key] = 1;
  return match(*request_.keys, keys_->raw(), only, keys_->likeness(roles())).fresh.size() == 0;
}

void RowReader::finish(Chunk& chunk) {
  const bool first_keys =
      !request_.settings.settled && (request_.keys == nullptr || request_.keys->index().size() == 0);
  if (keys_ && first_keys) keys_->settle(fields_.roles());
  for (const std::size_t row : margins_.notes(keys_ ? &keys_->raw() : nullptr)) chunk.gaps[row] = Gap::note;
  count(chunk);
  if (digest_.ignored > 0) {
    note(request_.listener, "{}ignored {} of units, notes or repeated headers", about(table()),
         counted(digest_.ignored, "line"));
  }
  totals_.conclude(table(), request_.listener);
  fields_.settle();
  digester_.conclude(times_ || !roles().trends.empty(), digest_);
}

Matches RowReader::match_keys() {
  if (!keys_) return {{0}, KeyIndex()};
  const Labels none(KeyIndex(keys_->raw().columns()));
  try {
    return match(request_.keys != nullptr ? *request_.keys : none, keys_->raw(), wanted_, keys_->likeness(roles()));
  } catch (const TableError& error) {
    fail("{}the key {}", about(table()), error.what());
  }
}

}  // namespace manybayes::table
