// What a text means as a number.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace manybayes::table {

/// Says whether all of `text` is a finite number in its plain form, with this decimal mark.
bool read_plain(std::string_view text, char mark, double& value);

/// Writes each text's number, or NaN if it is not plain.
void read_all_plain(std::span<const std::string_view> texts, char mark, double* out, std::size_t stride);

/// One text, with a point.
std::optional<double> read_number(std::string_view text);
inline bool is_number(std::string_view text) { return read_number(text).has_value(); }

/// A number as it is written for people, taken apart: -$1,200.50, (3,5) or 12 %.
struct Amount {
  /// With their marks and separators.
  std::string digits;
  bool negative = false;
  /// A currency, "%" or nothing.
  std::string unit;
  bool unit_in_front = false;

  /// Takes a tidied text. Nothing if it has no such form.
  static std::optional<Amount> of(std::string_view text);

  /// Nothing if the digits make no finite number with this decimal mark. A percentage is hundredths.
  [[nodiscard]] std::optional<double> value(char mark) const;
  /// The only mark that gives a value, or zero if both or neither do.
  [[nodiscard]] char proven_mark() const;
  /// For 1.234 and 1,234, which have a value with either mark, the sign in them. Else zero.
  [[nodiscard]] char doubtful_sign() const;
};

constexpr char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// Is the tidied text empty, or a usual mark of a missing number, such as NA?
bool means_missing(std::string_view text);

/// Is the tidied text a number or a date with something about it, as "1.05 kg", "<3" and "2.5o" are? Names such as
/// "Q1", "2nd" and "18-64" are not.
bool resembles_number(std::string_view text);

}  // namespace manybayes::table
