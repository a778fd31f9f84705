// Reads and prints dates, and reads durations.
#include "host/table/cells/times.hpp"

// English names, whatever the program's locale. By way of the locale, the parser also takes PM for AM.
#define ONLY_C_LOCALE 1
// Where it finds no seconds, the parser still scales their unset variable, and then drops the result.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <date/date.h>
#pragma GCC diagnostic pop

#include <array>
#include <chrono>
#include <cmath>
#include <sstream>
#include <utility>
#include <vector>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/messages.hpp"
#include "manybayes/table_models.hpp"

namespace manybayes {
namespace table {
namespace {

constexpr std::int64_t billion = 1'000'000'000;
constexpr std::int64_t day_seconds = 86'400;
// Stands for the offset from UTC, in a format and in a text. The parser's own %z takes any two digits, even with no
// sign, and overflows on a minus with none.
constexpr std::string_view offset_mark = "\x01";

void replace_field(std::string& format, std::string_view field, std::string_view by) {
  for (std::size_t at = format.find('%'); at != std::string::npos; at = format.find('%', at + 2)) {
    if (format.compare(at, field.size(), field) == 0) format.replace(at, field.size(), by);
  }
}

// Makes sure that every field counts, and fills in the larger and smaller ones that are left out.
Dates::Format complete(const std::string& given) {
  std::string format = given;
  // The parser's %S takes a fraction.
  for (const auto& [field, by] : std::initializer_list<std::array<std::string_view, 2>>{{"%S.%f", "%S"},
                                                                                        {"%E*S", "%S"},
                                                                                        {"%E3S", "%S"},
                                                                                        {"%E6S", "%S"},
                                                                                        {"%E9S", "%S"},
                                                                                        {"%E4Y", "%Y"},
                                                                                        {"%:z", "%z"},
                                                                                        {"%Ez", "%z"},
                                                                                        {"%-d", "%d"},
                                                                                        {"%-m", "%m"},
                                                                                        {"%-H", "%H"},
                                                                                        {"%-I", "%I"},
                                                                                        {"%k", "%H"},
                                                                                        {"%l", "%I"},
                                                                                        {"%P", "%p"},
                                                                                        {"%r", "%I:%M:%S %p"}}) {
    replace_field(format, field, by);
  }
  std::string letters;
  for (std::size_t at = format.find('%'); at != std::string::npos; at = format.find('%', at + 2))
    letters += format[at + 1];
  const auto has = [&](const char* some) { return letters.find_first_of(some) != std::string::npos; };
  const auto refuse_if = [&](bool flawed, std::string_view flaw) {
    if (flawed) fail<std::invalid_argument>("`time_format` is {}, {}", shown(given), flaw);
  };
  const std::size_t unknown = letters.find_first_not_of("YyGgCmbBhqdejVUWaAuwHIpMSzZFDTRxXcnt%");
  refuse_if(unknown != std::string::npos, "which has a field that is not one of strptime's");
  const bool year = has("YyGgFDxc");
  const bool month = has("mbBhqFDxc");
  const bool day = has("deFDxc");
  const bool week = has("VUW");
  const bool weekday = has("aAuwc");
  const bool hour = has("HITRXc");
  refuse_if(day && !month && year, "with a day but no month; %m is the month, and %M the minute");
  refuse_if(has("M") && !hour, "with minutes but no hour; %m is the month, and %M the minute");
  refuse_if(has("S") && !has("MR"), "with seconds but no minutes");
  refuse_if(has("p") != has("I"), "but AM and PM, which are %p, go with the hours of %I, and only with those");
  refuse_if(has("V") != has("Gg"), "but an ISO week, which is %V, goes with the year of %G, and only with that");
  refuse_if(weekday && !day && !week && !has("j"), "with a weekday but no week");
  refuse_if(hour && (year || month) && !day && !weekday && !has("j"), "with an hour but no day");
  refuse_if(!year && !month && !day && !hour && !week && !has("j"), "which has no field of a date or a time");

  Dates::Format whole = {.fields = {}, .defaults = {}, .quarters = has("q")};
  const auto add_if = [&](bool lacking, const char* field, const char* value) {
    if (!lacking) return;
    whole.fields += field;
    whole.defaults += value;
  };
  add_if(!year, "%Y|", "1970|");
  add_if(week && !weekday, "%u|", has("U") ? "7|" : "1|");
  add_if(!week && !has("j") && !month, "%m|", "1|");
  add_if(!week && !has("j") && !day, "%d|", "1|");
  replace_field(format, "%q", "%m");
  replace_field(format, "%S", "%30S");
  replace_field(format, "%z", offset_mark);
  whole.ordinal = has("j") ? "%j" : has("V") ? "%V" : "";
  whole.week_zero = has("UW") && !weekday;
  whole.fields += format;
  return whole;
}

// Is the day's number in its year, or its week's, the one that the text has?
bool has_ordinal(std::string text, const std::string& field, date::sys_days day) {
  const std::size_t year = std::min(text.find("19"), text.find("20"));
  if (year != std::string::npos && year + 4 <= text.size() && is_digit(text[year + 2]) && is_digit(text[year + 3]))
    text.replace(year, 4, " ");
  const std::string number = date::format(field, day);
  return text.find(number.substr(number.find_first_not_of('0'))) != std::string::npos;
}

// Sets `rest` to how much of the text the format leaves.
std::optional<Instant> parse_start(const Dates::Format& format, std::string_view text, std::size_t& rest) {
  std::istringstream in(format.defaults + std::string(text));
  // Not integers, to which the parser would cast any number of seconds, and those that it did not find.
  date::fields<std::chrono::duration<double, std::nano>> found;
  std::string zone;
  date::from_stream(in, format.fields.c_str(), found, &zone);
  if (in.fail() || !found.ymd.ok()) return std::nullopt;
  // %Y takes fewer digits too, and so would read 03/04/20 as a day in the year 20.
  const int year = int{found.ymd.year()};
  if (year < 1000 && text.find(fmt::format("{:04}", year)) == std::string_view::npos) return std::nullopt;
  // An abbreviation such as CST may be any of several zones.
  if (!is_one_of(zone, {"", "utc", "gmt", "z"})) return std::nullopt;
  // The parser would carry 10:99 over to 11:39. A leap second and 24:00 are times, though.
  using namespace std::chrono_literals;
  if (found.tod.seconds() > 60s || found.tod.minutes() > 59min || found.tod.to_duration() >= 24h + 1s) {
    return std::nullopt;
  }
  if (!format.ordinal.empty() && !has_ordinal(std::string(text), format.ordinal, found.ymd)) return std::nullopt;
  if (format.quarters) {
    const unsigned quarter = unsigned{found.ymd.month()};
    if (quarter > 4) return std::nullopt;
    found.ymd = found.ymd.year() / date::month(3 * quarter - 2) / found.ymd.day();
  }
  rest = static_cast<std::size_t>(std::max<std::streamsize>(in.rdbuf()->in_avail(), 0));
  Instant instant = Instant::of(std::llround(found.tod.to_duration().count()), billion);
  instant.seconds += date::sys_days(found.ymd).time_since_epoch().count() * day_seconds;
  return instant;
}

std::optional<Instant> parse_local(const Dates::Format& format, std::string_view text) {
  std::size_t rest = 0;
  if (const auto instant = parse_start(format, text, rest); instant && rest == 0) return instant;
  if (!format.week_zero) return std::nullopt;
  Dates::Format other = format;
  for (int later = 1; later < 7; ++later) {
    char& weekday = other.defaults[other.defaults.size() - 2];
    weekday = weekday == '7' ? '1' : static_cast<char>(weekday + 1);
    if (const auto instant = parse_start(other, text, rest); instant && rest == 0) return instant;
  }
  return std::nullopt;
}

struct Offset {
  int seconds = 0;
  std::size_t characters = 0;
};

// The Z, +01:00, -0530 or +1 with which the text starts.
std::optional<Offset> leading_offset(std::string_view text) {
  if (text.starts_with('Z')) return Offset{.characters = 1};
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  for (const std::string_view shape : {"00:00", "0000", "0:00", "00", "0"}) {
    const std::string_view clock = text.substr(1, shape.size());
    if (!std::ranges::equal(clock, shape, {}, [](char c) { return is_digit(c) ? '0' : c; })) continue;
    int digits = 0;
    for (const char c : clock) digits = is_digit(c) ? 10 * digits + (c - '0') : digits;
    const auto [hours, minutes] = shape.size() > 2 ? std::pair(digits / 100, digits % 100) : std::pair(digits, 0);
    if (hours > 23 || minutes > 59) break;
    return Offset{(text[0] == '-' ? -60 : 60) * (60 * hours + minutes), 1 + shape.size()};
  }
  return std::nullopt;
}

std::optional<Instant> parse(const Dates::Format& format, std::string_view text) {
  if (format.fields.find(offset_mark) == std::string::npos) return parse_local(format, text);
  // A hyphen of the date looks like an offset too, so each is tried, from the end.
  for (std::size_t at = text.size(); at-- > 0;) {
    const std::optional<Offset> offset = leading_offset(text.substr(at));
    if (!offset) continue;
    const std::string marked =
        fmt::format("{}{}{}", text.substr(0, at), offset_mark, text.substr(at + offset->characters));
    const std::optional<Instant> local = parse_local(format, marked);
    if (local) return Instant{local->seconds - offset->seconds, local->nanoseconds};
  }
  return std::nullopt;
}

// Each format of a date, followed by itself with each format of a time of day.
const std::vector<std::vector<Dates::Format>>& usual_formats() {
  static const auto formats = [] {
    std::vector<std::vector<Dates::Format>> all;
    for (const char* day : {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%G-W%V-%u", "%d %b %Y", "%d-%b-%Y", "%d%b%Y",
                            "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y"}) {
      auto& variants = all.emplace_back(1, complete(day));
      for (const char* zone : {"", " %z", " %Z"}) {
        for (const char* clock :
             {"T%H:%M:%S", " %H:%M:%S", "T%H:%M", " %H:%M", "T%H", "T%H%M%S", "T%H%M", " %I:%M:%S %p", " %I:%M %p"}) {
          variants.push_back(complete(fmt::format("{}{}{}", day, clock, zone)));
        }
      }
    }
    for (const char* period : {"%Y-%m", "%Y/%m", "%YM%m", "%b %Y", "%b-%Y", "%G-W%V", "%GW%V", "%Y Q%q", "%Yq%q",
                               "%Ym%m", "%Y-Q%q", "Q%q %Y", "Q%q-%Y"}) {
      all.emplace_back(1, complete(period));
    }
    return all;
  }();
  return formats;
}

// 2020-03-04 or 2020-03-04 10:30:00, perhaps with a T, a fraction and a Z. Machines write nearly all their times so,
// and the general parser would take thirty times as long.
std::optional<Instant> parse_fixed(std::string_view text) {
  constexpr std::string_view shape = "0000-00-00T00:00:00.000000000";
  if (text.size() > 19 && text.ends_with('Z')) text.remove_suffix(1);
  if (text.size() != 10 && (text.size() < 19 || text.size() == 20 || text.size() > shape.size())) return std::nullopt;
  std::array<int, 7> fields = {};
  int* field = fields.data();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const char c = i < text.size() ? text[i] : shape[i];
    if (shape[i] == '0' ? !is_digit(c) : c != shape[i] && !(i == 10 && c == ' ')) return std::nullopt;
    if (shape[i] == '0') *field = 10 * *field + (c - '0');
    if (shape[i] != '0') ++field;
  }
  const auto [year, month, day, hour, minute, second, nanoseconds] = fields;
  const date::year_month_day date = date::year(year) / month / day;
  if (!date.ok() || hour > 23 || minute > 59 || second > 59) return std::nullopt;
  return Instant{date::sys_days(date).time_since_epoch().count() * day_seconds + 3600 * hour + 60 * minute + second,
                 nanoseconds};
}

// As 03/04/2020, 3.4.20 and 03-04-2020 10:00 do.
bool starts_with_day_or_month(std::string_view text) {
  const std::size_t length = text.find_first_not_of(decimal_digits);
  return (length == 1 || length == 2) && std::string_view("/.-").find(text[length]) != std::string_view::npos &&
         text.find(text[length], length + 1) != std::string_view::npos && is_digit(text[length + 1]);
}

// The parser sums a field's digits in 64 bits.
bool has_too_many_digits(std::string_view text) { return !std::ranges::search_n(text, 19, true, {}, is_digit).empty(); }

}  // namespace

Instant Instant::of(std::int64_t count, std::int64_t per_second) {
  const std::int64_t part = (count % per_second + per_second) % per_second;
  return {count / per_second - (count % per_second < 0 ? 1 : 0), part * (billion / per_second)};
}

std::string Instant::text() const {
  const std::int64_t second = (seconds % day_seconds + day_seconds) % day_seconds;
  const date::year_month_day day(
      date::sys_days(date::days(static_cast<int>(seconds / day_seconds - (seconds % day_seconds < 0 ? 1 : 0)))));
  std::string text = fmt::format("{:04}-{:02}-{:02}", int{day.year()}, unsigned{day.month()}, unsigned{day.day()});
  if (second == 0 && nanoseconds == 0) return text;
  text += fmt::format("T{:02}:{:02}:{:02}.{:09}", second / 3600, second / 60 % 60, second % 60, nanoseconds);
  text.erase(nanoseconds == 0 ? text.size() - 10 : text.find_last_not_of('0') + 1);
  return text + 'Z';
}

Dates::Dates(const std::string& format) : given_(format) {
  if (!format.empty() && format != "%s") format_ = complete(format);
}

std::optional<Instant> Dates::read(std::string_view text) {
  if (text != latest_text_) {
    latest_ = read_afresh(text);
    latest_text_ = text;
  }
  return latest_;
}

std::optional<Instant> Dates::read_afresh(std::string_view text) {
  if (given_ == "%s") {
    const double seconds = read_number(text).value_or(HUGE_VAL);
    if (std::abs(seconds) > 1e18) return std::nullopt;
    return Instant{std::llround(std::floor(seconds)), static_cast<std::int64_t>((seconds - std::floor(seconds)) * 1e9)};
  }
  if (given_.empty()) {
    if (text.size() == 21 && text[10] == '/' && parse_fixed(text.substr(11))) text = text.substr(0, 10);  // start/end
    if (const std::optional<Instant> instant = parse_fixed(text)) return instant;
  }
  if (text.size() > 100 || text.find('\0') != std::string_view::npos || has_too_many_digits(text)) return std::nullopt;
  if (!given_.empty()) return parse(format_, text);

  // The parser lets fields be short, so that 2020111 would be the first of November.
  const std::size_t digits = std::min(text.find_first_not_of(decimal_digits), text.size());
  if (text.size() < 6 || (digits > 4 && digits != 8) || starts_with_day_or_month(text)) return std::nullopt;
  if (const auto instant = format_.fields.empty() ? std::nullopt : parse(format_, text)) return instant;
  for (const std::vector<Format>& variants : usual_formats()) {
    std::size_t rest = 0;
    if (!parse_start(variants.front(), text, rest)) continue;
    for (const Format& format : variants) {
      const std::optional<Instant> instant = parse(format, text);
      if (!instant) continue;
      format_ = format;
      return instant;
    }
  }
  return std::nullopt;
}

bool has_short_year(std::string_view text) {
  static const std::array formats = {complete("%d-%b-%y"), complete("%d %b %y"), complete("%d/%b/%y"),
                                     complete("%b-%y"),    complete("%b %y"),    complete("%y-%b")};
  return std::ranges::any_of(formats, [&](const Dates::Format& format) { return parse(format, text).has_value(); });
}

std::string Dates::complaint(std::string_view text) const {
  if (!given_.empty()) return fmt::format("is not a date of the `time_format` {}", shown(given_));
  if (is_number(text)) {
    return "is a number, but dates are needed, as a span of time has a unit or earlier rows had dates; for Unix "
           "seconds, "
           "give the `time_format` %s, and for years, %Y";
  }
  if (has_short_year(text)) return "has no year of four digits; give `time_format`, such as %d-%b-%y or %b-%y";
  if (starts_with_day_or_month(text)) {
    return "does not start with the year, so the order of day and month is ambiguous; write dates as 2020-03-04, or "
           "give `time_format`, such as %d/%m/%Y or %m/%d/%Y";
  }
  return "is not a date such as 2020-03-04 or 2020-03-04T10:30:00+01:00; for another form, give `time_format`";
}

std::string time_text(double time, bool dates) {
  constexpr double ten_thousand_years = 3'652'425;
  if (!dates) return fmt::format("{}", time);
  if (std::abs(time) > ten_thousand_years) return fmt::format("the year {:.0f}", 1970 + time / 365.2425);
  return Instant::of(std::llround(time * day_seconds * 1000), 1000).text();
}

Duration read_duration(std::string_view option, std::string_view text) {
  struct Unit {
    std::string_view symbol;
    std::string_view word;
    double seconds;
  };
  // "m" is left out, as it might be minutes or months.
  constexpr std::array<Unit, 6> units = {{{"s", "second", 1},
                                          {"min", "minute", 60},
                                          {"h", "hour", 3'600},
                                          {"d", "day", 86'400},
                                          {"w", "week", 604'800},
                                          {"y", "year", 31'557'600}}};
  const std::size_t end = text.find_last_of(decimal_digits) + 1;
  double length = read_number(trimmed(text.substr(0, end))).value_or(0);
  const std::string_view name = trimmed(text.substr(end));
  if (!name.empty()) {
    const std::string_view singular = name.substr(0, name.size() - (name.ends_with('s') ? 1 : 0));
    const auto* const unit =
        std::ranges::find_if(units, [&](const Unit& one) { return name == one.symbol || singular == one.word; });
    length = unit == units.end() ? 0 : length * unit->seconds / day_seconds;
  }
  if (length <= 0 || std::isinf(length)) {
    fail<std::invalid_argument>(
        "`{}`: {} is not a positive number, alone or with one of the units s, min, h, d, w and y", option, shown(text));
  }
  return {length, !name.empty()};
}

}  // namespace table

void TableSettings::set_half_life(std::string_view text) {
  const table::Duration duration = table::read_duration("half_life", text);
  half_life = duration.length;
  columns.dates = duration.has_unit;
}

}  // namespace manybayes
