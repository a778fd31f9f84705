// Decodes Arrow's layouts.
#include "host/table/cells/column.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <memory>

#include "host/table/arrow.hpp"
#include "host/table/cells/times.hpp"
#include "host/table/messages.hpp"

namespace manybayes {
namespace table {
namespace {

constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

template <class T>
T element_at(const ArrowArray& array, std::int64_t place) {
  T value;
  std::memcpy(&value, static_cast<const char*>(array.buffers[1]) + place * sizeof(T), sizeof(T));
  return value;
}

bool bit_at(const void* bits, std::int64_t place) {
  return (static_cast<const std::uint8_t*>(bits)[place / 8] >> (place % 8) & 1) != 0;
}

bool may_have_nulls(const ArrowArray& array) { return array.null_count != 0 && array.buffers[0] != nullptr; }
bool is_null(const ArrowArray& array, std::int64_t place) {
  return may_have_nulls(array) && !bit_at(array.buffers[0], place);
}

// Calls `visit` with a value of the type that Arrow's letter stands for.
template <class Visit>
auto with_type(char letter, Visit visit) {
  switch (letter) {
    case 'c':
      return visit(std::int8_t{});
    case 'C':
      return visit(std::uint8_t{});
    case 's':
      return visit(std::int16_t{});
    case 'S':
      return visit(std::uint16_t{});
    case 'i':
      return visit(std::int32_t{});
    case 'I':
      return visit(std::uint32_t{});
    case 'L':
      return visit(std::uint64_t{});
    case 'f':
      return visit(float{});
    case 'g':
      return visit(double{});
    default:
      return visit(std::int64_t{});
  }
}

std::int64_t integer_at(const ArrowArray& array, char letter, std::int64_t place) {
  return with_type(letter, [&]<class T>(T) { return static_cast<std::int64_t>(element_at<T>(array, place)); });
}

template <class Offset>
std::string_view between_offsets(const ArrowArray& array, std::int64_t place) {
  const auto* const text = static_cast<const char*>(array.buffers[2]);
  return {text + element_at<Offset>(array, place), text + element_at<Offset>(array, place + 1)};
}

// A view is a length and then up to 12 bytes of text, or else 4 of them, a buffer's number and an offset in it.
std::string_view viewed(const ArrowArray& array, std::int64_t place) {
  const auto length = element_at<std::uint32_t>(array, 4 * place);
  if (length <= 12) return {static_cast<const char*>(array.buffers[1]) + 16 * place + 4, length};
  const void* const buffer = array.buffers[2 + element_at<std::int32_t>(array, 4 * place + 2)];
  return {static_cast<const char*>(buffer) + element_at<std::int32_t>(array, 4 * place + 3), length};
}

// The text, then zeros, and its length in the last byte. No byte beyond the text is read.
[[gnu::always_inline]] inline Imprint imprint_of(std::string_view text) {
  static_assert(std::endian::native == std::endian::little);
  const std::uint64_t size = text.size();
  const auto load = [&]<class Word>(Word word, std::size_t place) -> std::uint64_t {
    std::memcpy(&word, text.data() + place, sizeof word);
    return word;
  };
  if (size >= 16) return Imprint::none();
  if (size >= 8)
    return {load(std::uint64_t{}, 0), load(std::uint64_t{}, size - 8) >> 8 >> 8 * (15 - size) | size << 56};
  if (size >= 4) return {load(std::uint32_t{}, 0) | load(std::uint32_t{}, size - 4) << 8 * (size - 4), size << 56};
  const auto byte = [&](std::size_t place) { return load(std::uint8_t{}, place) << 8 * place; };
  return size == 0 ? Imprint() : Imprint{byte(0) | byte(size / 2) | byte(size - 1), size << 56};
}

// A short text is padded with zeros already.
[[gnu::always_inline]] inline Imprint imprint_of_view(const ArrowArray& array, std::int64_t place) {
  const auto low = element_at<std::uint64_t>(array, 2 * place);
  const auto high = element_at<std::uint64_t>(array, 2 * place + 1);
  if (static_cast<std::uint32_t>(low) > 12) return imprint_of(viewed(array, place));
  return {low >> 32 | high << 32, high >> 32 | low << 56};
}

// A null has zeros.
template <class Number>
Imprint imprint_of_number(Number value) {
  Imprint imprint = {0, 1};
  std::memcpy(&imprint.low, &value, sizeof value);
  return imprint;
}

// The float32 nearest to 0.1 has the digits of the float64 that is.
template <class Number>
void append_number(Number value, std::string& storage) {
  if constexpr (std::floating_point<Number>) {
    if (std::isnan(value)) return;
    value += 0;  // Turns -0 into 0.
  }
  std::array<char, 32> digits{};
  storage.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
}

std::string decimal_text(const char* bytes, int size, int places) {
  __extension__ __int128 value = bytes[size - 1] < 0 ? -1 : 0;
  std::memcpy(&value, bytes, size);
  if (places <= 0) return usual_spelling(fmt::format("{}{}", value, std::string(-places, '0')));
  std::string text = fmt::format("{:+0{}}", value, places + 2);
  return usual_spelling(text.insert(text.size() - places, "."));
}

}  // namespace

Column::Column(const Cells& cells)
    : cells_(cells), coded_(cells.schema != nullptr ? cells.schema->dictionary != nullptr : !cells.codes.empty()) {
  if (cells.schema == nullptr) {
    storage_ = cells.numbers.empty() ? Storage::texts : Storage::doubles;
    type_ = cells.numbers.empty() ? CellType::text : CellType::real;
    element_ = cells.numbers.empty() ? 0 : 'g';
    return;
  }
  const ArrowSchema* const dictionary = cells.schema->dictionary;
  if (dictionary == nullptr || dictionary->dictionary == nullptr) learn_format(type_name());
}

std::string_view Column::type_name() const {
  return (cells_.schema->dictionary != nullptr ? cells_.schema->dictionary : cells_.schema)->format;
}

void Column::learn_format(std::string_view format) {
  const auto is = [&](Storage storage, CellType type, char element = 0) {
    storage_ = storage;
    type_ = type;
    element_ = element;
  };
  const auto is_letter = [&](std::string_view some) { return format.size() == 1 && some.find(format) != some.npos; };
  const auto number_after = [&](std::size_t place) {
    return static_cast<int>(std::strtol(format.data() + place + 1, nullptr, 10));
  };
  if (is_letter("n")) is(Storage::nulls, CellType::text);
  if (is_letter("b")) is(Storage::bits, CellType::truth);
  if (is_letter("cCsSiIlL")) is(Storage::integers, CellType::integer, format[0]);
  if (is_letter("fg")) is(Storage::floats, CellType::real, format[0]);
  if (is_letter("uz")) is(Storage::offsets32, CellType::text);
  if (is_letter("UZ")) is(Storage::offsets64, CellType::text);
  if (format == "vu" || format == "vz") is(Storage::views, CellType::text);
  if (format == "tdD") is(Storage::ticks, CellType::date, 'i');
  if (format == "tdm" || format.starts_with("ts") || format.starts_with("tD")) {
    is(Storage::ticks, format[1] == 'd' ? CellType::date : format[1] == 's' ? CellType::instant : CellType::real, 'l');
    if (type_ == CellType::instant && format.size() > 4) type_ = CellType::zoned_instant;
    ticks_per_second_ = format[2] == 's' ? 1 : format[2] == 'm' ? 1'000 : format[2] == 'u' ? 1'000'000 : 1'000'000'000;
  }
  if (format.starts_with("w:")) {
    is(Storage::fixed, CellType::text);
    bytes_ = number_after(1);
  }
  if (format.starts_with("d:") || format == "_pli128") {  // The second is Polars' own integer.
    bytes_ = std::ranges::count(format, ',') == 2 ? number_after(format.rfind(',')) / 8 : 16;
    decimal_places_ = format[0] == 'd' ? number_after(format.find(',')) : 0;
    if (bytes_ <= 16) is(Storage::decimals, decimal_places_ > 0 ? CellType::real : CellType::integer);
  }
}

bool Column::categorical() const {
  return cells_.categories || (cells_.schema != nullptr && cells_.schema->dictionary != nullptr);
}

std::vector<std::string> Column::category_order() const {
  if (cells_.categories) return {cells_.categories->begin(), cells_.categories->end()};
  if (!categorical() || (cells_.schema->flags & arrow::dictionary_is_ordered) == 0) return {};
  const Column categories({.schema = cells_.schema->dictionary, .array = cells_.array->dictionary});
  std::vector<std::string> order(cells_.array->dictionary->length);
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = categories.text(static_cast<std::int64_t>(i));
  return order;
}

bool Column::has_numbers() const { return !categorical() && (element_ != 0 || storage_ == Storage::bits); }

double Column::exact_below() const {
  if (storage_ != Storage::floats && storage_ != Storage::doubles) return HUGE_VAL;
  return element_ == 'f' ? 0x1p24 : 0x1p53;
}

void Column::numbers(std::int64_t first, std::int64_t count, double* out, std::size_t stride) const {
  const auto fill = [&](auto value_at) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) out[i * stride] = value_at(first + i);
  };
  if (storage_ == Storage::doubles) return fill([&](std::int64_t row) { return cells_.numbers[row]; });
  const ArrowArray& array = *cells_.array;
  first += array.offset + cells_.offset;
  if (storage_ == Storage::bits) {
    fill([&](std::int64_t place) { return bit_at(array.buffers[1], place) ? 1.0 : 0.0; });
  } else if (ticks_per_second_ > 0) {
    fill([&](std::int64_t place) {
      return Instant::of(element_at<std::int64_t>(array, place), ticks_per_second_).days();
    });
  } else {
    with_type(element_, [&]<class T>(T) {
      fill([&](std::int64_t place) { return static_cast<double>(element_at<T>(array, place)); });
    });
  }
  for (std::int64_t i = 0; may_have_nulls(array) && i < count; ++i) {
    if (is_null(array, first + i)) out[i * stride] = no_number;
  }
}

Column::Memory Column::memory() const {
  const auto of = [](auto cells) { return Memory{reinterpret_cast<const char*>(cells.data()), sizeof cells.front()}; };
  if (storage_ == Storage::doubles) return of(cells_.numbers);
  if (storage_ == Storage::texts) return coded_ ? of(cells_.codes) : of(cells_.texts);
  std::size_t pitch = storage_ == Storage::views ? 16 : storage_ == Storage::offsets64 ? 8 : 0;
  if (const char element = coded_ ? cells_.schema->format[0] : element_; element != 0)
    pitch = with_type(element, [](auto value) { return sizeof value; });
  if (pitch == 0) return {};
  return {static_cast<const char*>(cells_.array->buffers[1]) + (cells_.array->offset + cells_.offset) * pitch, pitch};
}

std::string_view Column::spell(const ArrowArray& array, std::int64_t row, std::string& storage) const {
  const std::int64_t place = array.offset + row;
  if (storage_ == Storage::nulls || is_null(array, place)) return {};
  const auto* const bytes = static_cast<const char*>(array.buffers[1]);
  switch (storage_) {
    case Storage::offsets32:
      return between_offsets<std::int32_t>(array, place);
    case Storage::offsets64:
      return between_offsets<std::int64_t>(array, place);
    case Storage::views:
      return viewed(array, place);
    case Storage::fixed:
      return {bytes + place * bytes_, static_cast<std::size_t>(bytes_)};
    case Storage::bits:
      return bit_at(bytes, place) ? "true" : "false";
    case Storage::decimals:
      storage += decimal_text(bytes + place * bytes_, bytes_, decimal_places_);
      return {};
    case Storage::ticks: {
      const std::int64_t ticks = integer_at(array, element_, place);
      const Instant instant = ticks_per_second_ > 0 ? Instant::of(ticks, ticks_per_second_) : Instant{ticks * 86'400};
      holds_dates() ? void(storage += instant.text()) : append_number(instant.days(), storage);
      return {};
    }
    default:
      with_type(element_, [&]<class T>(T) { append_number(element_at<T>(array, place), storage); });
      return {};
  }
}

std::string_view Column::spell_row(std::int64_t row, std::string& storage) const {
  const auto within = [&](std::int64_t code) {
    if (code < 0 || code >= dictionary_size()) fail("a cell's index is outside its column's dictionary");
    return code;
  };
  if (storage_ == Storage::texts) {
    if (!coded_) return cells_.texts[row];
    return cells_.codes[row] < 0 ? std::string_view() : cells_.texts[within(cells_.codes[row])];
  }
  row += cells_.offset;
  if (storage_ == Storage::doubles) {
    append_number(cells_.numbers[row], storage);
    return {};
  }
  const ArrowArray& array = *cells_.array;
  if (!coded_) return spell(array, row, storage);
  if (is_null(array, array.offset + row)) return {};
  return spell(*array.dictionary, within(integer_at(array, cells_.schema->format[0], array.offset + row)), storage);
}

template <class Row>
void Column::spell_rows(Row row_at, std::vector<std::string_view>& views, std::string& storage) const {
  storage.clear();
  // The usual layouts get a loop each, and a text's two fields are stored apart, as its trip through the stack stalls.
  const auto fill = [&](auto text_at) {
    for (std::size_t i = 0; i < views.size(); ++i) {
      const std::string_view text = text_at(row_at(static_cast<std::int64_t>(i)));
      std::construct_at(&views[i], text.data(), text.size());
    }
  };
  if (storage_ == Storage::texts && !coded_) return fill([&](std::int64_t row) { return cells_.texts[row]; });
  if (const ArrowArray* const array = cells_.array;
      array != nullptr && !coded_ && !views.empty() && storage_ != Storage::nulls && !may_have_nulls(*array)) {
    const std::int64_t start = array->offset + cells_.offset;
    if (storage_ == Storage::views) return fill([&](std::int64_t row) { return viewed(*array, start + row); });
    if (storage_ == Storage::offsets32)
      return fill([&](std::int64_t row) { return between_offsets<std::int32_t>(*array, start + row); });
    if (storage_ == Storage::offsets64)
      return fill([&](std::int64_t row) { return between_offsets<std::int64_t>(*array, start + row); });
  }
  std::vector<std::size_t> ends(type_ != CellType::text && storage_ != Storage::bits ? views.size() : 0);
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i] = spell_row(row_at(static_cast<std::int64_t>(i)), storage);
    if (!ends.empty()) ends[i] = storage.size();
  }
  // Only now has the storage stopped moving.
  for (std::size_t i = 0; !storage.empty() && i < ends.size(); ++i) {
    views[i] = {storage.data() + (i > 0 ? ends[i - 1] : 0), storage.data() + ends[i]};
  }
}

std::span<const std::string_view> Column::texts(std::int64_t first, std::int64_t count,
                                                std::vector<std::string_view>& views, std::string& storage) const {
  if (storage_ == Storage::texts && !coded_) return cells_.texts.subspan(first, count);
  views.resize(count);
  spell_rows([first](std::int64_t i) { return first + i; }, views, storage);
  return views;
}

void Column::texts_of(std::int64_t first, std::span<const std::int32_t> rows, std::vector<std::string_view>& views,
                      std::string& storage) const {
  views.resize(rows.size());
  spell_rows([first, rows](std::int64_t i) { return first + rows[i]; }, views, storage);
}

std::optional<std::int64_t> Column::dictionary_size() const {
  if (!coded_) return std::nullopt;
  return cells_.schema != nullptr ? cells_.array->dictionary->length : std::ssize(cells_.texts);
}

[[gnu::flatten]] void Column::imprints(std::int64_t first, std::int64_t count, Imprint* out, std::size_t stride) const {
  const auto fill = [&](auto imprint_at) {
    for (std::int64_t i = 0, start = first, end = count, step = static_cast<std::int64_t>(stride); i < end; ++i) {
      const auto [low, high] = imprint_at(start + i);
      out[i * step].low = low;  // Not as a whole, which goes by way of the stack and stalls.
      out[i * step].high = high;
    }
  };
  if (storage_ == Storage::texts) {
    if (coded_) return fill([codes = cells_.codes](std::int64_t row) { return imprint_of_number(codes[row]); });
    return fill([texts = cells_.texts](std::int64_t row) { return imprint_of(texts[row]); });
  }
  if (storage_ == Storage::doubles)
    return fill([&](std::int64_t row) { return imprint_of_number(cells_.numbers[cells_.offset + row]); });
  const ArrowArray array = *cells_.array;  // A copy, whose fields the stores below cannot change.
  first += array.offset + cells_.offset;
  const auto fill_cells = [&](auto imprint_at) {
    if (!may_have_nulls(array)) return fill(imprint_at);
    fill([&](std::int64_t place) { return is_null(array, place) ? Imprint() : imprint_at(place); });
  };
  if (const char element = coded_ ? cells_.schema->format[0] : element_; element != 0) {
    with_type(element, [&]<class T>(T) {
      fill_cells([&](std::int64_t place) { return imprint_of_number(element_at<T>(array, place)); });
    });
  } else if (storage_ == Storage::views) {
    fill_cells([&](std::int64_t place) { return imprint_of_view(array, place); });
  } else if (storage_ == Storage::offsets32) {
    fill_cells([&](std::int64_t place) { return imprint_of(between_offsets<std::int32_t>(array, place)); });
  } else if (storage_ == Storage::offsets64) {
    fill_cells([&](std::int64_t place) { return imprint_of(between_offsets<std::int64_t>(array, place)); });
  } else {
    fill([](std::int64_t /*place*/) { return Imprint::none(); });
  }
}

bool Column::imprints_like(const Column& earlier) const {
  return !coded_ && !earlier.coded_ && type_ == earlier.type_ && element_ == earlier.element_ &&
         ticks_per_second_ == earlier.ticks_per_second_;
}

std::string Column::text(std::int64_t row) const {
  std::vector<std::string_view> views;
  std::string storage;
  return std::string(texts(row, 1, views, storage).front());
}

}  // namespace table

void spell_cells(const Cells& cells, std::span<std::string_view> texts, std::string& storage) {
  const table::Column column(cells);
  if (!column.readable())
    table::fail<ColumnTypeError>("cells of the Arrow type {} have no texts", table::shown(column.type_name()));
  std::vector<std::string_view> views;
  std::ranges::copy(column.texts(0, std::ssize(texts), views, storage), texts.begin());
}

}  // namespace manybayes
