// Parses a slice's number cells, and says what is wrong with a bad one.
#include "host/table/rows/number_reader.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "host/table/cells/text.hpp"
#include "host/table/rows/names.hpp"

namespace manybayes::table {
namespace {

using Content = NumberField::Content;

constexpr double absent = std::numeric_limits<double>::quiet_NaN();

// "no", "t" and "f" outside a logistic target more likely stand for something else. PostgreSQL writes the letters.
std::optional<double> read_truth(std::string_view text, Content content) {
  const bool outcome = content == Content::outcome || content == Content::share;
  if (is_one_of(text, {"true"}) || (outcome && is_one_of(text, {"yes", "t"}))) return 1;
  if (is_one_of(text, {"false"}) || (outcome && is_one_of(text, {"no", "f"}))) return 0;
  return std::nullopt;
}

// Why a finite number cannot be in such a column, or nothing.
const char* objection_to(double value, Content content) {
  if (content == Content::amount && value < 0) return "but a weight, a count or an exposure cannot be negative";
  if (content == Content::count && !(value >= 0 && value <= 0x1p53 && value == std::floor(value))) {
    return "but must be a count: a whole number that is not negative";
  }
  if (content == Content::outcome && value != 0 && value != 1) {
    return "but a logistic target is 0 or 1, true or false, or yes or no; a share needs `counts`, and a number of ones "
           "needs `trials`";
  }
  if (content == Content::share && !(value >= 0 && value <= 1)) {
    return "but a logistic target is 0 or 1, or the share of ones among the row's count; for their number, give "
           "`trials` in place of `counts`";
  }
  return nullptr;
}

std::string complaint_of_word(std::string_view text, Content content) {
  if (is_one_of(text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0), {"inf", "infinity"})) {
    return "which is not finite";
  }
  if (content == Content::outcome || content == Content::share) return objection_to(2, content);
  if (Dates().read(text))
    return content == Content::time ? "which is a date, but earlier times were numbers"
                                    : "which is a date, and not a number";
  if (content == Content::feature && resembles_number(text) && !Dates().complaint(text).starts_with("is not")) {
    return fmt::format("which {}, or name the column in `categories`", Dates().complaint(text));
  }
  return fmt::format("which is not a number; correct it, or give it in `missing`{}",
                     content == Content::feature ? ", or name the column in `categories`" : "");
}

// Only a currency's symbol may be left off. Without its sign, a number beside percentages must be a fraction.
bool may_leave_off(const std::string& unit, double value) {
  return value == 0 || unit.empty() || (unit == "%" ? std::abs(value) <= 1 : currency_symbol_at(unit) > 0);
}

bool takes_numbers(const NumberField& field, const Column& column) {
  return column.has_numbers() && column.holds_dates() == (field.content == Content::date);
}

bool wants_fractions(const NumberField& field, const Column& column) {
  return field.unit == "%" && column.holds_values();
}

// Why a number that is not missing cannot be in the field, or nothing.
const char* objection_to(double value, const NumberField& field, bool fractions) {
  if (std::isinf(value)) return "which is not finite";
  if (fractions && !may_leave_off("%", value))
    return "but earlier numbers of the column were percentages, so give it as a fraction";
  return objection_to(value, field.content);
}

}  // namespace

NumberReader::NumberReader(const TableHeader& table, const ReadOptions& options, const ColumnRoles& roles,
                           const TableListener& listener)
    : table_(table), listener_(listener), missing_texts_(roles.missing), mark_(options.decimal[0]) {
  if (!is_one_of(options.decimal, {"", ".", ","})) {
    fail<std::invalid_argument>(R"(`decimal` is {}, but must be "." or ",")", shown(options.decimal));
  }
  for (const std::string& text : missing_texts_) {
    if (const std::optional<double> number = read_number(text)) missing_numbers_.push_back(*number);
  }
}

void NumberReader::begin_batch(std::int64_t rows, std::vector<const Column*> columns) {
  batch_rows_ = rows;
  batch_columns_ = std::move(columns);
}

bool NumberReader::is_missing(std::string_view text) const {
  return means_missing(text) || is_among(missing_texts_, text);
}

bool NumberReader::is_marked(const NumberField& field, double value) const {
  return field.content != Content::date && std::ranges::count(missing_numbers_, value) > 0;
}

// While a plain number might be in doubt or out of place, every cell takes the slow way. A digit stands in for a mark
// that is not known, so that only numbers without one pass. What passes once would also pass later in the table.
char NumberReader::plain_mark(const NumberField& field, const Column& column) const {
  if (field.content == Content::date || !field.unit || !may_leave_off(*field.unit, 2)) return '\0';
  return column.holds_values() ? '.' : mark_ == 0 ? '0' : mark_;
}

void NumberReader::skim(const NumberField& field, const Column& column, Slice& slice, TextSpace& space) const {
  double* const out = slice.numbers + field.slot;
  if (takes_numbers(field, column)) {
    column.numbers(slice.first, slice.count, out, slice.stride);
  } else if (field.content == Content::date) {
    skim_dates(field, space.read(column, slice.first, slice.count), slice);
  } else if (const char mark = plain_mark(field, column); mark != 0) {
    read_all_plain(space.read(column, slice.first, slice.count), mark, out, slice.stride);
  } else {
    for (std::int64_t row = 0; row < slice.count; ++row) out[row * slice.stride] = absent;
  }
  const bool fractions = wants_fractions(field, column);
  if (objection_to(-2, field, fractions) == nullptr && missing_numbers_.empty()) return;  // Any number will do.
  for (std::int64_t row = 0; row < slice.count; ++row) {
    const double value = out[row * slice.stride];
    if (is_marked(field, value) || objection_to(value, field, fractions) != nullptr) slice.set_aside(row);
  }
}

void NumberReader::skim_dates(const NumberField& field, std::span<const std::string_view> texts, Slice& slice) const {
  Dates dates = field.dates;
  double days = absent;
  for (std::int64_t row = 0; row < slice.count; ++row) {
    if (const std::string_view text = texts[row]; row == 0 || text != texts[row - 1]) {
      const std::optional<Instant> instant = is_tidy(text) && !is_missing(text) ? dates.read(text) : std::nullopt;
      days = instant ? instant->days() : absent;
    }
    slice.row(row)[field.slot] = days;
  }
}

void NumberReader::read(NumberField& field, const Column& column, Slice& slice) {
  if (!takes_numbers(field, column)) read_texts(field, column, slice);
  check(field, column, slice);
}

void NumberReader::read_texts(NumberField& field, const Column& column, Slice& slice) {
  const std::span<const std::string_view> texts = space_.read(column, slice.first, slice.unusual);
  const bool values = column.holds_values();
  char mark = plain_mark(field, column);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::int32_t row = slice.unusual[i];
    double* const out = slice.row(row) + field.slot;
    if (!std::isnan(*out) || (mark != 0 && read_plain(texts[i], mark, *out))) continue;
    const std::optional<std::string> tidy = is_tidy(texts[i]) ? std::nullopt : tidied(texts[i]);
    const std::string_view text = tidy ? *tidy : texts[i];
    std::string complaint;
    const std::optional<double> value = read_unusual(field, text, values, complaint);
    *out = value.value_or(absent);
    mark = plain_mark(field, column);
    if (value) continue;
    if (!tidy && !is_tidy(text)) complaint = fmt::format("which is not UTF-8; {}", encoding_advice);
    const bool wordy = std::ranges::count(text, ' ') > 1 || !(resembles_number(text) || is_digit(text.front()));
    slice.refuse(row, field.name, text, complaint, wordy && !complaint.ends_with("finite"));
    *out = HUGE_VAL;  // So that it is not taken for missing.
  }
}

std::optional<double> NumberReader::read_unusual(NumberField& field, std::string_view text, bool values,
                                                 std::string& complaint) {
  if (is_missing(text)) return absent;
  if (field.content == Content::date) {
    if (const std::optional<Instant> instant = field.dates.read(text)) return instant->days();
    complaint = "which " + field.dates.complaint(text);
    if (field.may_be_categories) complaint += ", or name the column in `categories`";
    return std::nullopt;
  }
  if (const std::optional<double> value = values ? read_number(text) : std::nullopt) {
    field.unit = field.unit.value_or("");
    return value;
  }
  if (const std::optional<double> truth = read_truth(text, field.content)) return truth;
  const std::optional<Amount> amount = Amount::of(text);
  if (amount && (amount->value('.') || amount->value(','))) return read_amount(field, *amount, complaint);
  const bool overflows = text.find_first_not_of("+-.0123456789eE") == std::string_view::npos &&
                         text.find_first_of("eE") != std::string_view::npos && is_digit(text.back());
  complaint = overflows ? "which is not finite" : complaint_of_word(text, field.content);
  return std::nullopt;
}

std::optional<double> NumberReader::read_amount(NumberField& field, const Amount& amount, std::string& complaint) {
  if (mark_ == 0) mark_ = amount.proven_mark();
  const char sign = amount.doubtful_sign();
  if (mark_ == 0 && sign != 0) seek_mark(amount);
  if (mark_ == 0 && sign != 0) {
    complaint = fmt::format(
        R"(where "{0}" may be a decimal mark or a thousands separator; give the `decimal` "{0}" if it is the first, or "{1}" if it is the second)",
        sign, other_mark(sign));
    return std::nullopt;
  }
  const std::optional<double> value = amount.value(mark_ == 0 ? '.' : mark_);
  if (!value) {
    complaint =
        fmt::format(R"(which is not a number where the decimal mark is "{}"; one table has one `decimal`)", mark_);
    return std::nullopt;
  }
  if (amount.unit.empty() && std::ranges::count(missing_numbers_, *value) > 0) return absent;
  if (sign != 0 && sign != mark_ && !std::exchange(noted_thousands_, true)) {
    note(listener_, R"({}{} in column {} is read as thousands, since the decimal mark is "{}")", about(table_),
         shown(amount.digits), shown(field.name), mark_);
  }

  if (!field.unit && *value != 0) field.unit = field.never_percent && amount.unit == "%" ? "" : amount.unit;
  const std::string unit = field.unit.value_or(amount.unit);
  if (unit.empty() && currency_symbol_at(amount.unit) > 0) {
    field.unit = amount.unit;
  } else if (amount.unit != unit && !(amount.unit.empty() ? may_leave_off(unit, *value) : *value == 0)) {
    complaint =
        fmt::format("but earlier numbers of the column had {}", unit.empty() ? "no unit" : "the unit " + shown(unit));
    return std::nullopt;
  }
  return value;
}

void NumberReader::seek_mark(const Amount& doubtful) {
  for (const Column* column : std::exchange(batch_columns_, {})) {
    if (mark_ != 0 || column->holds_values()) continue;
    for_each_text(*column, batch_rows_, [&](std::int64_t /*row*/, std::string_view text) {
      if (text.find_first_of(".,") != std::string_view::npos) {
        mark_ = Amount::of(tidied(text).value_or("")).value_or(Amount()).proven_mark();
      }
      return mark_ == 0;
    });
  }
  // The programs that write 1.234 for a thousand put semicolons or tabs between the cells. Those that write $1,234 mean
  // a thousand too.
  const bool english = doubtful.unit_in_front && is_one_of(doubtful.unit, {"$", "£", "¥", "us$", "₹"});
  const bool plain = doubtful.unit.empty() || doubtful.unit == "%";
  if (mark_ == 0 && (doubtful.doubtful_sign() == '.' ? table_.decimal_points && (plain || english) : english))
    mark_ = '.';
}

void NumberReader::check(const NumberField& field, const Column& column, Slice& slice) const {
  const bool fractions = wants_fractions(field, column);
  for (const std::int32_t row : slice.unusual) {
    double* const value = slice.row(row) + field.slot;
    if (is_marked(field, *value)) *value = absent;
    if (std::isnan(*value)) {
      slice.flaws[row] |= Slice::missing_cell;
      continue;
    }
    const char* const objection = objection_to(*value, field, fractions);
    if (objection == nullptr) continue;
    if (!slice.faults.contains(row)) slice.refuse(row, field.name, trimmed(column.text(slice.first + row)), objection);
    *value = absent;
  }
}

}  // namespace manybayes::table
