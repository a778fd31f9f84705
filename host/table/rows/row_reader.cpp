// Reads a table in rounds: all threads skim its slices, and then one gives a verdict on each row that is unusual.
#include "host/table/rows/row_reader.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "host/table/cells/text.hpp"
#include "kernels/interface/huge_pages.hpp"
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

template <class T>
void lengthen(std::vector<T>& cells, std::size_t size) {
  if (cells.size() < size) cells.resize(size);
}

// What an earlier chunk has left is written over, and not cleared first.
template <class T>
void make_room_for(std::vector<T>& cells, std::size_t filled, std::size_t size, std::size_t likely_size) {
  if (cells.capacity() < (filled == 0 ? likely_size : size)) {
    cells.resize(filled);
    cells.reserve(std::max({size, likely_size, 2 * cells.capacity()}));
    kernels::prefer_huge_pages(cells.data(), cells.capacity() * sizeof(T));
  }
  lengthen(cells, size);
}

}  // namespace

std::size_t chunk_rows(std::size_t stride, std::int64_t models) {
  // Each chunk costs every model a factorisation, which takes as long as many rows do. With too few rows for each
  // model, the kernels must also sort them.
  constexpr std::size_t rows_per_model = 32;
  const std::size_t fewest = (std::size_t{8} << 20) / (8 * stride + 16);
  return std::clamp(rows_per_model * models, fewest, 24 * fewest);
}

RowReader::RowReader(TableReader& reader, const Request& request)
    : reader_(reader),
      request_(request),
      workers_(request.context, request.options),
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
  filled_ = 0;
  chunk.skipped.clear();
  chunk.kept.assign(kept_columns_.size(), {});
  const bool own_keys = request_.reading == Reading::queries || request_.keys_by_chunk;
  if (own_keys && keys_) {
    keys_->clear();
    wanted_.clear();
    oddities_.clear();
    all_wanted_ = 0;
    round_ = 1;
  }
  bool more = true;
  while (more && (filled_ < rows || margins_.undecided())) {
    if (position_ == batch_.rows) {
      more = next_batch();
      continue;
    }
    constexpr std::int64_t longest_round = 256;
    const std::size_t lacking = std::min<std::size_t>(rows - std::min(rows - 1, filled_), round_ * Slice::most_rows);
    const auto slices = static_cast<std::int64_t>(lacking + Slice::most_rows - 1) / Slice::most_rows;
    const std::int64_t count = std::min(slices * Slice::most_rows, batch_.rows - position_);
    // A table that has filled one chunk is likely to fill the next.
    const bool long_table = rows < SIZE_MAX && earlier_rows_ + position_ > static_cast<std::int64_t>(filled_);
    const std::size_t likely = std::min<std::size_t>(rows, long_table ? SIZE_MAX : filled_ + batch_.rows - position_);
    make_room(chunk, filled_ + count, likely + Slice::most_rows);
    read_round(chunk, count);
    round_ = std::min(2 * round_, longest_round);
  }
  chunk.numbers.resize(filled_ * fields_.layout().stride());
  chunk.keys.resize(filled_);
  chunk.gaps.resize(filled_);
  if (more) {
    margins_.end_chunk(own_keys);
    count(chunk);
  } else {
    finish(chunk);
  }
  return more;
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
  memories_.clear();
  for (std::size_t j = 0; j < used_columns_ && batch_.rows > 0; ++j) memories_.push_back(columns_[j].memory());
  if (keys_) keys_->begin_batch(columns_, batch_.rows);
  fields_.begin_batch(columns_, batch_.rows);
  if (!request_.keep_last_row) choose_label_columns();
  return true;
}

void RowReader::choose_label_columns() {
  label_columns_.clear();
  const auto look_in = [&](std::size_t j) {
    const Cells& cells = batch_.columns[j];
    if (!columns_[j].readable() || columns_[j].holds_values() || (cells.schema == nullptr && cells.texts.empty()))
      return;
    label_columns_.push_back(
        {j, std::ranges::count(key_columns_, j) > 0, table().columns[selection_.selected()[j].place].empty()});
  };
  std::ranges::for_each(first_columns_, look_in);
  for (const std::size_t j : key_columns_) {
    if (std::ranges::count(first_columns_, j) == 0) look_in(j);
  }
}

void RowReader::make_room(Chunk& chunk, std::size_t rows, std::size_t likely_rows) const {
  const std::size_t stride = fields_.layout().stride();
  make_room_for(chunk.numbers, filled_ * stride, rows * stride, likely_rows * stride);
  make_room_for(chunk.keys, filled_, rows, likely_rows);
  make_room_for(chunk.gaps, filled_, rows, likely_rows);
}

void RowReader::read_round(Chunk& chunk, std::int64_t rows) {
  const std::size_t stride = fields_.layout().stride();
  const std::size_t slices = (rows + Slice::most_rows - 1) / Slice::most_rows;
  lengthen(parts_, slices);
  lengthen(scratches_, std::min(slices, workers_.count()));
  const std::span<Part> parts(parts_.data(), slices);
  for (const std::int64_t end = position_ + rows; Part & part : parts) {
    const std::int64_t count = std::min(Slice::most_rows, end - position_);
    part.slice.first = std::exchange(position_, position_ + count);
    part.start = std::exchange(filled_, filled_ + count);
    part.followed = end - position_ >= Slice::most_rows;
    part.slice.count = count;
    part.slice.numbers = chunk.numbers.data() + part.start * stride;
    part.slice.stride = stride;
    part.keys = std::span(chunk.keys).subspan(part.start, count);
  }
  workers_.for_each(slices, [&](std::size_t task, std::size_t worker) {
    Part& part = parts[task];
    part.keys_found = !keys_ || keys_->find(columns_, part.slice.first, part.keys, scratches_[worker]);
    if (part.keys_found) skim(chunk, part, scratches_[worker]);
  });
  // New keys are numbered in order, so their slices have had to wait.
  std::vector<Part*> waiting;
  for (Part& part : parts) {
    if (!part.keys_found) keys_->add(columns_, part.slice.first, waiting.emplace_back(&part)->keys);
  }
  if (keys_) note_new_keys();
  workers_.for_each(waiting.size(),
                    [&](std::size_t task, std::size_t worker) { skim(chunk, *waiting[task], scratches_[worker]); });
  for (Part& part : parts) judge(chunk, part);
}

void RowReader::note_new_keys() {
  const KeyIndex& raw = keys_->raw();
  for (std::int64_t id = std::ssize(wanted_); id < raw.size(); ++id) {
    Oddity oddity = keys_->valid()[id] != 0 ? Oddity::none : Oddity::invalid;
    for (std::int64_t j = 0; !request_.keep_last_row && j < raw.columns(); ++j) {
      if (Totals::label_of(raw.key(id, j)) != Totals::Label::ordinary) oddity = Oddity::labelled;
    }
    if (oddity == Oddity::none) continue;
    const std::size_t given = keys_->first_alike(id);
    lengthen(oddities_, given + 1);
    oddities_[given] = std::max(oddities_[given], oddity);
  }
  wanted_.resize(raw.size());
  while (all_wanted_ < wanted_.size() && wanted_[all_wanted_] != 0) ++all_wanted_;
}

void RowReader::skim(Chunk& chunk, Part& part, Scratch& scratch) {
  Slice& slice = part.slice;
  std::memset(&chunk.gaps[part.start], static_cast<int>(Gap::none), slice.count);
  slice.flaws.assign(slice.count, 0);
  slice.faults.clear();
  slice.aside.clear();
  part.labelled = false;
  if (!keys_) std::ranges::fill(part.keys, 0);
  for (std::int64_t row = 0; !oddities_.empty() && row < slice.count; ++row) {
    const Oddity oddity = part.keys[row] < std::ssize(oddities_) ? oddities_[part.keys[row]] : Oddity::none;
    if (oddity != Oddity::none) slice.set_aside(row);
    if (oddity == Oddity::labelled) part.labelled = true;
  }
  for (const LabelColumn& label : label_columns_) {
    if (label.is_key) continue;
    for (std::int64_t row = 0;
         const std::string_view text : scratch.texts.read(columns_[label.column], slice.first, slice.count)) {
      if (Totals::label_of(text) != Totals::Label::ordinary) {
        slice.set_aside(row);
        part.labelled = true;
      }
      ++row;
    }
  }
  fields_.skim(columns_, slice, scratch);

  for (std::int64_t row = 0; all_wanted_ < wanted_.size() && row < slice.count; ++row) {
    const std::atomic_ref wanted(wanted_[part.keys[row]]);
    if (wanted.load(std::memory_order_relaxed) == 0 && !slice.is_aside(row)) wanted.store(1, std::memory_order_relaxed);
  }
  part.runs.clear();
  std::int64_t first = 0;
  const auto end_run = [&](std::int64_t end) {
    if (end > first) part.runs.push_back(run_of(part, first, end - first));
    first = end + 1;
  };
  std::ranges::for_each(slice.unusual, end_run);
  end_run(slice.count);
}

RowReader::Run RowReader::run_of(const Part& part, std::int64_t first, std::int64_t count) const {
  const RowLayout& layout = fields_.layout();
  if (!layout.y) return {first, count};
  const std::size_t stride = layout.stride();
  const std::int64_t* const keys = part.keys.data();
  const std::uint64_t* const key_hashes = keys_ ? keys_->hashes().data() : nullptr;
  std::uint64_t hashes = 0;
  Totals::Targets targets;
  std::array<std::uint64_t, 32> labels;  // NOLINT(cppcoreguidelines-pro-type-member-init): each stretch fills it.
  for (std::int64_t row = first, end = first + count; row < end; row += std::ssize(labels)) {
    const std::int64_t length = std::min(std::ssize(labels), end - row);
    const double* const numbers = part.slice.row(row);
    for (std::int64_t i = 0; key_hashes != nullptr && i < length; ++i) labels[i] = key_hashes[keys[row + i]];
    if (key_hashes == nullptr) labels.fill(0);
    for (std::int64_t i = 0; fields_.has_categories() && i < length; ++i)
      labels[i] += fields_.hash(numbers + i * stride);
    if (part.followed && count > 1) fetch_next(part, row, length);
    const double* const target = numbers + layout.features + *layout.y;
    for (std::int64_t i = 0; i < std::min(length, end - row - 1); ++i) targets.add(target[i * stride]);
    hashes += Digester::hash(numbers, stride, std::span(labels).first(length));
  }
  return {first, count, hashes, targets};
}

// Hashing needs no memory, and skimming little else. So the same rows of the next slice are fetched meanwhile.
[[gnu::always_inline]] inline void RowReader::fetch_next(const Part& part, std::int64_t first,
                                                         std::int64_t count) const {
  // The compiler would drop a call that only prefetches.
  const auto fetch =
      [ next = first + Slice::most_rows, count ](const void* rows, std::size_t pitch) __attribute__((always_inline)) {
    constexpr std::size_t cache_line = 64;
    for (std::size_t at = next * pitch; at < (next + count) * pitch; at += cache_line)
      __builtin_prefetch(static_cast<const char*>(rows) + at, 0, 2);
  };
  for (const auto& [start, pitch] : memories_) fetch(start + part.slice.first * pitch, pitch);
  fetch(part.slice.numbers, part.slice.stride * sizeof(double));
  fetch(part.keys.data(), sizeof(std::int64_t));
}

void RowReader::judge(Chunk& chunk, Part& part) {
  Interruption::check();
  Slice& slice = part.slice;
  for (const std::int32_t row : slice.unusual) {
    if (keys_ && keys_->valid()[part.keys[row]] == 0) keys_->judge(columns_, slice, row, Slice::empty_key);
  }
  fields_.read(columns_, slice);
  for (std::size_t j = 0; j < kept_columns_.size(); ++j) {
    const std::span<const std::string_view> texts = space_.read(columns_[kept_columns_[j]], slice.first, slice.count);
    chunk.kept[j].insert(chunk.kept[j].end(), texts.begin(), texts.end());
  }
  auto run = part.runs.begin();
  for (const std::int32_t row : slice.unusual) {
    if (run != part.runs.end() && run->first < row) add_run(part, *run++);
    judge_row(chunk, part, row);
  }
  if (run != part.runs.end()) add_run(part, *run);
  if (request_.listener.rows_read) request_.listener.rows_read(slice.count);
}

void RowReader::add_run(const Part& part, const Run& run, Totals::Label label) {
  const Slice& slice = part.slice;
  const std::int64_t last = run.first + run.count - 1;
  margins_.add_complete(place_of(slice.first + run.first), place_of(slice.first + last), run.count,
                        part.keys.subspan(run.first, keys_ ? run.count : 0), std::ssize(wanted_));
  const RowLayout& layout = fields_.layout();
  if (!layout.y) return;
  digester_.add(run.count, run.hashes);
  for (std::int64_t row = run.first; row <= last && !digester_.has_seen_enough(); ++row)
    digester_.see({slice.row(row), slice.stride}, slice.row(row)[layout.features + *layout.y]);
  for (std::int64_t row = run.first; row <= last && times_; ++row)
    times_->add(slice.row(row)[layout.features + *layout.time], place_of(slice.first + row));
  totals_.add_ordinary(run.targets);
  add_to_totals(part, last, Gap::none, label);
}

void RowReader::judge_row(Chunk& chunk, const Part& part, std::int64_t row) {
  const Slice& slice = part.slice;
  const Totals::Label label = part.labelled ? label_of(slice.first + row) : Totals::Label::ordinary;
  if (slice.flaws[row] != 0) {
    chunk.skipped.push_back(part.start + row);
    chunk.gaps[part.start + row] = judge_incomplete(part, row);
    return add_to_totals(part, row, chunk.gaps[part.start + row], label);
  }
  if (keys_) wanted_[part.keys[row]] = 1;
  if (fields_.layout().y) fields_.use(slice.row(row));
  extremes_ = extremes_ || !are_usual({slice.row(row), slice.stride});
  add_run(part, run_of(part, row, 1), label);
}

Gap RowReader::judge_incomplete(const Part& part, std::int64_t row) {
  const Slice& slice = part.slice;
  const std::uint8_t flaws = slice.flaws[row];
  const std::int64_t key = part.keys[row];
  const std::int64_t numbers = fields_.numbers_in(slice.row(row));
  const bool has_key = keys_ && keys_->valid()[key] != 0;
  Incomplete incomplete = {
      .row = part.start + row,
      .place = place_of(slice.first + row),
      .key = has_key ? key : -1,
      .numbers = numbers,
      .lacks_a_cell = (flaws & (Slice::missing_cell | Slice::empty_key)) != 0,
      .lacks_its_key = keys_ && !has_key,
      .dash_for_key = has_key && trimmed(keys_->raw().key(key)) == "-",
      .marked = numbers == 0 && table().line > 0 && (flaws & Slice::faulty) == 0 && has_mark(slice.first + row)};
  if ((flaws & Slice::faulty) != 0) incomplete.fault = slice.faults.at(row);
  if (incomplete.fault && repeats_header(slice.first + row)) {
    margins_.add_header();
    return Gap::note;
  }
  if (margins_.add_incomplete(std::move(incomplete))) return Gap::note;
  return keys_ && !has_key ? Gap::key : Gap::cell;
}

void RowReader::add_to_totals(const Part& part, std::int64_t row, Gap gap, Totals::Label label) {
  if (request_.keep_last_row) return;
  const RowLayout& layout = fields_.layout();
  const std::int64_t place = place_of(part.slice.first + row);
  totals_.add_target(place, part.slice.row(row)[layout.features + *layout.y], gap == Gap::none);
  if (gap == Gap::none || (gap == Gap::cell && keys_)) totals_.add_label(place, label, gap == Gap::none);
}

// It is that of the row's first text, or of any of its keys.
Totals::Label RowReader::label_of(std::int64_t row) {
  Totals::Label label = Totals::Label::ordinary;
  bool has_text = false;
  for (const auto& [column, is_key, row_names] : label_columns_) {
    const std::string_view text = space_.read(columns_[column], row, 1).front();
    if (is_key || !has_text) label = std::max(label, Totals::label_of(text));
    has_text = has_text || (!row_names && !trimmed(text).empty());
  }
  return label;
}

bool RowReader::has_mark(std::int64_t row) const {
  for (std::size_t j = 0; j < used_columns_; ++j) {
    const std::string text = columns_[j].text(row);
    if (!trimmed(text).empty() && means_missing(trimmed(text))) return true;
  }
  return false;
}

bool RowReader::repeats_header(std::int64_t row) const {
  for (std::size_t j = 0; j < used_columns_; ++j) {
    const std::string& name = table().columns[selection_.selected()[j].place];
    // A byte-order mark before a quote keeps that in the cell.
    const std::string cell = loose_name(columns_[j].text(row));
    if (cell != loose_name(name) && cell != '"' + loose_name(name) + '"') return false;
  }
  return true;
}

std::int64_t RowReader::place_of(std::int64_t row) const {
  return batch_.lines.empty() ? earlier_rows_ + row : batch_.lines[row];
}

void RowReader::count(const Chunk& chunk) {
  for (const std::size_t row : chunk.skipped) {
    const Gap gap = chunk.gaps[row];
    ++(gap == Gap::cell ? digest_.missing_cell : gap == Gap::key ? digest_.empty_key : digest_.ignored);
    if (keys_ && gap == Gap::cell) wanted_[chunk.keys[row]] = 1;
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
