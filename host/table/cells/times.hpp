// Times are numbers in any unit, or dates. A date becomes the days since 1970-01-01 UTC.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace manybayes::table {

struct Instant {
  /// Since 1970-01-01 UTC.
  std::int64_t seconds = 0;
  /// From 0 up to a billion.
  std::int64_t nanoseconds = 0;

  /// From a count of which a second has `per_second`, which divides a billion.
  static Instant of(std::int64_t count, std::int64_t per_second);

  [[nodiscard]] double days() const { return (seconds + nanoseconds / 1e9) / 86'400; }
  /// "2020-03-04" at midnight, and else such as "2020-03-04T10:30:00.5Z".
  [[nodiscard]] std::string text() const;
};

/// Reads dates and date-times. One with no time zone is in UTC, and a week, month or quarter is its first day.
class Dates {
 public:
  /// With no format, it takes the forms that start with the year or name the month. Throws `std::invalid_argument` for
  /// a format that has a field which could not count.
  explicit Dates(const std::string& format = {});

  /// Takes a tidied text.
  std::optional<Instant> read(std::string_view text);

  /// Why `read` gave nothing, to follow "which".
  [[nodiscard]] std::string complaint(std::string_view text) const;

  /// A format as the parser takes it, with what is put before each text for the fields that it lacks.
  struct Format {
    std::string fields;
    std::string defaults;
    bool quarters = false;
    /// A field that the parser lets run over into the next year.
    std::string ordinal = {};
    /// Has weeks of which the first may have started in the year before.
    bool week_zero = false;
  };

 private:
  std::optional<Instant> read_afresh(std::string_view text);

  std::string given_;
  /// The given one, or else the one that the latest text had.
  Format format_;
  /// Rows often share their time.
  std::string latest_text_;
  std::optional<Instant> latest_;
};

/// As 5-Jan-24 and Jan-24 do, in which a number may be the day or the year.
bool has_short_year(std::string_view text);

struct Duration {
  double length = 0;
  /// Then the length is in days, and the times must be dates.
  bool has_unit = false;
};

/// From a text such as "30", "12h" or "2 weeks". Throws `std::invalid_argument` unless it is positive.
Duration read_duration(std::string_view option, std::string_view text);

/// As a table or `as_of` would give it.
std::string time_text(double time, bool dates);

}  // namespace manybayes::table
