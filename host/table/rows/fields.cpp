// Gives each role its reader, decides what a first table's features are, and turns categories into terms.
#include "host/table/rows/fields.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/files/roles.hpp"
#include "host/table/cells/text.hpp"

namespace manybayes::table {
namespace {

using Use = TableReader::Use;

// Units, notes and repeated headers have none.
bool has_target(const Column& target, std::int64_t row) {
  const std::string text = tidied(target.text(row)).value_or("");
  return resembles_number(text) || is_one_of(text, {"true", "false", "yes", "no", "t", "f"});
}

// As numbers, 20200304 and 202003 would seem to work, but leap at the end of each month or year.
const char* doubt_about_time(std::string_view text) {
  if (!text.starts_with("19") && !text.starts_with("20")) return nullptr;
  if (text.size() == 8 && Dates().read(text)) return "if it is a date, give `half_life` a unit, as in 30d";
  const bool month = text.size() == 6 && Dates("%Y%m").read(text);
  return month ? "if it is a month, give `half_life` a unit, and the `time_format` %Y%m" : nullptr;
}

}  // namespace

Rows RowLayout::rows_of(std::span<const double> numbers) const {
  const std::size_t rows = numbers.size() / stride();
  const auto column = [&](std::optional<std::size_t> at) {
    return at ? View<const Real, 1>(numbers.data() + (rows > 0 ? features + *at : 0), {rows}, {stride()})
              : View<const Real, 1>();
  };
  return {.x = {numbers.data(), {rows, features}, {stride(), 1}},
          .y = column(y),
          .weights = column(weight),
          .counts = column(count),
          .times = column(time),
          .logit_offsets = column(logit_offset),
          .exposures = column(exposure)};
}

Fields::Fields(Selection& selection, const Request& request)
    : request_(request),
      table_(selection.table()),
      roles_(request.settings.columns),
      reader_(table_, request.options, roles_, request.listener) {
  using Content = NumberField::Content;
  if (request.reading == Reading::keys) return;
  layout_.features = roles_.intercept ? 1 : 0;
  for (const std::string& name : roles_.features) {
    add_feature({.name = name, .slot = layout_.features++, .content = Content::feature}, selection);
  }
  const bool learning = request.reading == Reading::rows;
  const auto other = [&](const std::string& name, Content content, bool required) -> std::optional<std::size_t> {
    const auto column =
        required && !name.empty() ? selection.require(name, Use::numbers) : selection.take(name, Use::numbers);
    if (!column) return std::nullopt;
    add_numbers({name, *column, layout_.stride(), content});
    return layout_.others++;
  };
  if (learning) {
    const Outcome outcome = facts_of(request.settings.family).outcome;
    Content target = outcome == Outcome::count ? Content::count : Content::number;
    if (outcome == Outcome::share && roles_.trials.empty())
      target = roles_.counts.empty() ? Content::outcome : Content::share;
    layout_.y = other(roles_.target, target, true);
    target_column_ = numbers_.back().column;
    layout_.count = roles_.trials.empty() ? other(roles_.counts, Content::amount, true)
                                          : other(roles_.trials, Content::count, true);
  }
  layout_.weight = other(roles_.weights, Content::amount, learning);
  layout_.logit_offset = other(roles_.logit_offsets, Content::number, true);
  layout_.exposure = other(roles_.exposure, Content::amount, true);
  if (request.own_times) layout_.time = other(roles_.time, roles_.dates ? Content::date : Content::time, learning);
  if (layout_.time && !roles_.dates && !request.had_times) {
    undecided_times_ = std::move(numbers_.back());
    numbers_.pop_back();
  }
}

void Fields::add_feature(NumberField field, Selection& selection) {
  const bool categorical = roles_.categories.contains(field.name);
  field.column = selection.require(field.name, categorical ? Use::labels : Use::numbers);
  if (categorical) return add_categories(field, true);
  if (is_among(roles_.trends, field.name)) field.content = NumberField::Content::date;
  if (request_.settings.settled || request_.reading == Reading::queries || is_among(roles_.trends, field.name)) {
    return add_numbers(std::move(field));
  }
  undecided_.push_back({std::move(field)});
}

void Fields::add_numbers(NumberField field) {
  if (field.content == NumberField::Content::date) field.dates = Dates(request_.options.time_format);
  if (request_.settings.settled && is_among(roles_.percentages, field.name)) field.unit = "%";
  field.never_percent = request_.settings.settled && !field.unit;
  numbers_.push_back(std::move(field));
}

void Fields::add_categories(const NumberField& field, bool asked_for) {
  categories_.try_emplace(field.slot, LabelReader::Source{field.name, field.column}, roles_, table_.line > 0, asked_for,
                          !request_.settings.settled);
}

void Fields::begin_batch(std::span<const Column> columns, std::int64_t rows) {
  std::erase_if(undecided_, [&](Undecided& feature) { return decide_feature(feature, columns, rows); });
  if (undecided_times_) decide_times(columns[undecided_times_->column], rows);
  std::vector<const Column*> with_numbers;
  for (const NumberField& field : numbers_) {
    if (field.content != NumberField::Content::date) with_numbers.push_back(&columns[field.column]);
  }
  reader_.begin_batch(rows, std::move(with_numbers));
  for (auto& [slot, categories] : categories_) categories.begin_batch(columns, rows, roles_);
}

// One stray word must not turn a column of prices into categories, so the distinct texts vote.
bool Fields::decide_feature(Undecided& feature, std::span<const Column> columns, std::int64_t rows) {
  constexpr std::size_t enough_texts = 200;
  constexpr std::int64_t enough_rows = 1 << 16;
  const Column& column = columns[feature.field.column];
  std::set<std::string, std::less<>> seen;
  std::int64_t numbers = column.has_numbers() && !column.holds_dates() ? 1 : 0;
  std::int64_t dates = column.holds_dates() ? 1 : 0;
  std::int64_t words = 0;
  bool marks = false;
  bool truth = column.type() == CellType::truth;
  Dates date_reader(request_.options.time_format);
  for_each_text(
      column, column.has_numbers() || column.categorical() ? 0 : rows, [&](std::int64_t row, std::string_view cell) {
        if (!cell.empty() && !seen.contains(cell) && has_target(columns[*target_column_], row)) {
          const std::string text = tidied(*seen.emplace(cell).first).value_or("?!");
          if (reader_.is_missing(text)) {
            marks = marks || !text.empty();
          } else if (!is_number(text) && (date_reader.read(text) || Dates().read(text) || has_short_year(text))) {
            ++dates;
          } else {
            const bool is_truth = is_one_of(text, {"true", "false"});
            truth = truth || is_truth;
            ++(resembles_number(text) || is_truth ? numbers : words);
          }
        }
        return numbers + dates + words == 0 || (seen.size() < enough_texts && row < enough_rows);
      });

  NumberField& field = feature.field;
  if (column.categorical() || words > numbers + dates) {
    if (feature.skipped_words) {
      fail("{}column {} starts with many marks of a missing number, but then holds words; name it in `categories`",
           about(table_), shown(field.name));
    }
    add_categories(field, column.categorical());
    return true;
  }
  feature.skipped_words = feature.skipped_words || marks;
  if (numbers + dates == 0) return false;
  if (truth) truths_.push_back(field.name);
  if (dates > numbers) {
    field.content = NumberField::Content::date;
    field.may_be_categories = true;
    roles_.trends.push_back(field.name);
  }
  add_numbers(std::move(field));
  return true;
}

// The first time decides.
void Fields::decide_times(const Column& column, std::int64_t rows) {
  std::string first;
  for_each_text(column, rows, [&](std::int64_t /*row*/, std::string_view cell) {
    const std::string text = tidied(cell).value_or("");
    if (!reader_.is_missing(text) && text.find_first_of(decimal_digits) != std::string::npos) first = text;
    return first.empty();
  });
  if (first.empty() && !column.has_numbers()) return;
  const Amount amount = Amount::of(first).value_or(Amount());
  const bool formatted = !request_.options.time_format.empty() &&
                         (roles_.trends.empty() || Dates(request_.options.time_format).read(first));
  roles_.dates = column.holds_dates() || formatted || (!first.empty() && !amount.value('.') && !amount.value(','));
  if (const char* const doubt = roles_.dates ? nullptr : doubt_about_time(first)) {
    warn(request_.listener, "{}column {} holds {}, which is read as a number; {}", about(table_), shown(roles_.time),
         shown(first), doubt);
  }
  if (roles_.dates) undecided_times_->content = NumberField::Content::date;
  add_numbers(*std::exchange(undecided_times_, std::nullopt));
}

void Fields::skim(std::span<const Column> columns, Slice& slice, Scratch& scratch) const {
  const auto fill = [&](std::size_t slot, double value) {
#pragma GCC unroll 4
    for (std::int64_t row = 0; row < slice.count; ++row) slice.row(row)[slot] = value;
  };
  if (roles_.intercept && slice.stride > 0) fill(0, 1);
  for (const NumberField& field : numbers_) reader_.skim(field, columns[field.column], slice, scratch.texts);
  if (undecided_times_) fill(undecided_times_->slot, NAN);
  for (const Undecided& feature : undecided_) fill(feature.field.slot, NAN);
  for (const auto& [slot, categories] : categories_)
    categories.skim(columns, slice, slot, request_.reading == Reading::queries, scratch);

  if (!are_usual({slice.numbers, slice.count * slice.stride})) {
    for (std::int64_t row = 0; row < slice.count; ++row) {
      if (!are_usual({slice.row(row), slice.stride})) slice.set_aside(row);
    }
  }
  for (std::int64_t row = 0; layout_.y && (layout_.exposure || !roles_.trials.empty()) && row < slice.count; ++row) {
    if (!slice.is_aside(row)) relate_target(slice, row);
    if (slice.flaws[row] != 0) slice.set_aside(row);
  }
  slice.list_unusual();
}

void Fields::read(std::span<const Column> columns, Slice& slice) {
  if (slice.unusual.empty()) return;
  for (NumberField& field : numbers_) reader_.read(field, columns[field.column], slice);
  // No row can be used yet, but a word among the times is still an error.
  if (undecided_times_) reader_.read(*undecided_times_, columns[undecided_times_->column], slice);
  for (const std::int32_t row : slice.unusual) {
    if (!undecided_.empty()) slice.flaws[row] |= Slice::missing_cell;
    if (layout_.y) relate_target(slice, row);
  }
  // Last, as an unknown category does no harm in a row that is skipped.
  for (auto& [slot, categories] : categories_) {
    categories.read(columns, slice, slot, request_.reading == Reading::queries, roles_);
  }
}

void Fields::relate_target(Slice& slice, std::int64_t row) const {
  double* const others = slice.row(row) + layout_.features;
  double& target = others[*layout_.y];
  if (!roles_.trials.empty()) {
    const double trials = others[*layout_.count];
    if (target < 0 || target > trials || target > std::floor(target)) {
      slice.refuse(row, roles_.target, fmt::format("{}", target),
                   fmt::format("but must be a whole number from 0 to the row's {} trials", trials));
    } else if (trials > 0) {
      target /= trials;
    }
  }
  // The models would omit such a row, and so lose its count.
  if (layout_.exposure && others[*layout_.exposure] == 0 && target > 0) {
    slice.refuse(row, roles_.target, fmt::format("{}", target), "but the row's exposure is 0");
  }
}

void Fields::use(const double* row) {
  for (auto& [slot, categories] : categories_) categories.use(row[slot]);
}

std::uint64_t Fields::hash(const double* row) const {
  std::uint64_t sum = 0;
  for (const auto& [slot, categories] : categories_) sum += categories.hash(row[slot]);
  return sum;
}

void Fields::settle() {
  if (request_.settings.settled) return;
  for (auto& [slot, categories] : categories_) categories.settle(roles_, table_);
  std::erase_if(categories_, [](const auto& entry) { return entry.second.to_be_found(); });
  undecided_.clear();
  roles_.percentages.clear();
  for (const NumberField& field : numbers_) {
    if (field.unit == "%" && !is_among(roles_.percentages, field.name)) roles_.percentages.push_back(field.name);
  }
}

std::int64_t Fields::numbers_in(const double* row) const {
  return std::ranges::count_if(numbers_, [row](const NumberField& field) { return std::isfinite(row[field.slot]); });
}

bool Fields::finding_categories() const {
  return !undecided_.empty() ||
         std::ranges::any_of(categories_, [](const auto& entry) { return entry.second.to_be_found(); });
}

RowLayout Fields::wide_layout() const {
  RowLayout wide = layout_;
  if (!categories_.empty()) wide.features = files::feature_count(roles_);
  return wide;
}

void Fields::widen(std::vector<double>& numbers) const {
  if (categories_.empty()) return;
  const std::size_t rows = numbers.size() / layout_.stride();
  const std::size_t stride = wide_layout().stride();
  std::vector<double> wide(rows * stride);
  for (std::size_t slot = 0, term = 0; slot < layout_.stride(); ++slot) {
    const auto found = categories_.find(slot);
    if (found == categories_.end()) {
      for (std::size_t row = 0; row < rows; ++row) wide[row * stride + term] = numbers[row * layout_.stride() + slot];
      ++term;
      continue;
    }
    const std::string& name = roles_.features[slot - (roles_.intercept ? 1 : 0)];
    const std::int64_t width = std::ssize(files::indicated_categories(roles_, name));
    const std::int64_t baselines = std::ssize(roles_.categories.at(name)) - width;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::int64_t place = found->second.place(numbers[row * layout_.stride() + slot]);
      if (place >= baselines) wide[row * stride + term + place - baselines] = 1;
    }
    term += width;
  }
  numbers.swap(wide);
}

}  // namespace manybayes::table
