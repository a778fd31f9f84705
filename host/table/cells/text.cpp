// Trims, cleans and normalises Unicode text.
#include "host/table/cells/text.hpp"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace manybayes::table {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Joiners and variation selectors shape Persian, Indic scripts and emoji, but do nothing to ASCII.
bool is_invisible(utf8proc_int32_t point, utf8proc_int32_t previous) {
  const bool shapes = point == 0x200C || point == 0x200D || utf8proc_category(point) == UTF8PROC_CATEGORY_MN;
  return utf8proc_get_property(point)->ignorable != 0 && !(shapes && previous >= 0x80);
}

std::optional<std::string> cleaned(std::string_view text, int further_options) {
  std::string visible;
  // Putting a letter's marks in order takes quadratic time. Unicode's stream-safe form allows 30.
  bool costly = text.size() > std::size_t{1} << 16;
  utf8proc_int32_t previous = 0;
  for (int marks = 0; !text.empty();) {
    utf8proc_int32_t point = 0;
    const auto bytes = utf8proc_iterate(bytes_of(text), std::ssize(text), &point);
    if (bytes < 0) return std::nullopt;
    const utf8proc_category_t category = utf8proc_category(point);
    if (!is_invisible(point, previous)) {
      visible += category == UTF8PROC_CATEGORY_ZS ? " " : text.substr(0, bytes);
      marks = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ? marks + 1 : 0;
      costly = costly || marks > 30;
      previous = point;
    }
    text.remove_prefix(bytes);
  }
  text = trimmed(visible);
  if (costly || text.empty()) return std::string(text);

  utf8proc_uint8_t* mapped = nullptr;
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | further_options);
  const utf8proc_ssize_t size = utf8proc_map(bytes_of(text), std::ssize(text), &mapped, options);
  const std::unique_ptr<void, decltype(&std::free)> owner(mapped, std::free);
  if (size < 0) throw std::bad_alloc();  // The text is known to be UTF-8.
  return std::string(mapped, mapped + size);
}

constexpr char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::optional<std::string> tidied(std::string_view text) {
  return is_ascii(text) ? std::string(trimmed(text)) : cleaned(text, 0);
}

std::string folded(std::string_view text) {
  if (!is_ascii(text)) return cleaned(text, UTF8PROC_CASEFOLD).value_or(std::string(text));
  std::string lower(trimmed(text));
  std::ranges::transform(lower, lower.begin(), lower_case);
  return lower;
}

std::string appearance(std::string_view text) {
  std::string plain =
      folded(is_ascii(text) ? std::string(text) : cleaned(text, UTF8PROC_COMPAT).value_or(std::string(text)));
  std::erase(plain, ' ');
  if (plain.ends_with('.')) plain.pop_back();
  return plain;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [text](std::string_view word) { return std::ranges::equal(text, word, {}, lower_case); });
}

std::size_t currency_symbol_at(std::string_view text) {
  utf8proc_int32_t point = 0;
  const auto bytes = text.empty() ? 0 : utf8proc_iterate(bytes_of(text), std::ssize(text), &point);
  return bytes > 0 && utf8proc_category(point) == UTF8PROC_CATEGORY_SC ? bytes : 0;
}

}  // namespace manybayes::table
