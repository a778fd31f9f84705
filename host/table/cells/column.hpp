// A batch's column as numbers or as texts, however it is stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/table_reader.hpp"

namespace manybayes::table {

/// A cell in 16 bytes, which are far quicker to look up than its text. Cells with the same imprint have the same text.
struct Imprint {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  /// That of a long text, which says nothing.
  static constexpr Imprint none() { return {0, UINT64_MAX}; }
  [[nodiscard]] constexpr bool given() const { return high != none().high; }
  constexpr bool operator==(const Imprint&) const = default;
};

class Column {
 public:
  explicit Column(const Cells& cells = {});

  /// Only then may the cells be read. The type's name is for the message otherwise.
  [[nodiscard]] bool readable() const { return storage_ != Storage::unknown; }
  [[nodiscard]] std::string_view type_name() const;

  [[nodiscard]] CellType type() const { return type_; }
  /// Numbers, truth values or dates, as opposed to texts.
  [[nodiscard]] bool holds_values() const { return type_ != CellType::text || cells_.values; }
  [[nodiscard]] bool holds_dates() const { return type_ >= CellType::date; }
  [[nodiscard]] bool categorical() const;
  /// The column's own order of its categories. Empty if it has none.
  [[nodiscard]] std::vector<std::string> category_order() const;

  /// Can `numbers` be called? Else the texts must be parsed.
  [[nodiscard]] bool has_numbers() const;
  /// Writes NaN for a null, and days for a date or a duration.
  void numbers(std::int64_t first, std::int64_t count, double* out, std::size_t stride) const;

  /// Where the first row's cell lies, or its offset or its code, and the bytes from one to the next.
  struct Memory {
    const char* first = nullptr;
    std::size_t pitch = 0;
  };
  /// So that rows can be fetched ahead. It has no pitch for the rarer layouts.
  [[nodiscard]] Memory memory() const;

  /// Empty for a null. Values get their usual spelling, in `storage`. The result may or may not be in `views`.
  std::span<const std::string_view> texts(std::int64_t first, std::int64_t count, std::vector<std::string_view>& views,
                                          std::string& storage) const;
  /// The same for some rows, which count from `first`. The result is in `views`.
  void texts_of(std::int64_t first, std::span<const std::int32_t> rows, std::vector<std::string_view>& views,
                std::string& storage) const;
  [[nodiscard]] std::string text(std::int64_t row) const;
  /// The size from which the column's floats cannot hold every integer, or infinity if it has none.
  [[nodiscard]] double exact_below() const;

  /// How many entries its dictionary has, if its cells are codes. Those are then their imprints.
  [[nodiscard]] std::optional<std::int64_t> dictionary_size() const;
  void imprints(std::int64_t first, std::int64_t count, Imprint* out, std::size_t stride) const;
  /// Do the imprints mean what they did in an earlier batch's column, whose cells may be gone?
  [[nodiscard]] bool imprints_like(const Column& earlier) const;

 private:
  enum class Storage : std::uint8_t {
    unknown,
    texts,
    doubles,
    nulls,
    bits,
    integers,
    floats,
    decimals,
    ticks,
    offsets32,
    offsets64,
    views,
    fixed
  };

  void learn_format(std::string_view format);
  /// Returns the cell's text if the array holds one, and else appends it to `storage`.
  std::string_view spell(const ArrowArray& array, std::int64_t row, std::string& storage) const;
  /// The same for one of the column's rows.
  std::string_view spell_row(std::int64_t row, std::string& storage) const;
  template <class Row>
  void spell_rows(Row row_at, std::vector<std::string_view>& views, std::string& storage) const;

  Cells cells_;
  bool coded_ = false;
  Storage storage_ = Storage::unknown;
  CellType type_ = CellType::text;
  /// Arrow's letter for the type of a number, of which a date is a count.
  char element_ = 0;
  /// For dates and durations. Zero if the unit is days.
  std::int64_t ticks_per_second_ = 0;
  /// Of a decimal or a text of fixed size.
  int bytes_ = 0;
  int decimal_places_ = 0;
};

}  // namespace manybayes::table
