// As much of JSON as a model file uses. nlohmann::json reads and escapes the text, but its own tree is not used: that
// allocates while it is destroyed, and so would end the program when memory runs out.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace manybayes::files {

/// Text is not the JSON that was expected, or is not UTF-8.
struct BadJson : std::exception {};

struct Json {
  using List = std::vector<Json>;
  using Object = std::map<std::string, Json, std::less<>>;

  /// The only numbers are counts. Any other is read as null, which is `std::monostate`.
  std::variant<std::monostate, bool, std::int64_t, std::string, List, Object> value;

  template <class T>
  [[nodiscard]] const T& as() const {
    if (const T* const held = std::get_if<T>(&value)) return *held;
    throw BadJson();
  }

  /// A member of an object.
  [[nodiscard]] const Json& at(std::string_view name) const;
};

/// One object, which only spaces may follow. No name may be given twice, as readers would differ on which counts.
Json parse_json(std::string_view text);

/// With no spaces, and the members in order of name.
std::string text_of(const Json& json);

}  // namespace manybayes::files
