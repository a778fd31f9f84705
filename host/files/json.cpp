// Parses and prints the JSON of a model file.
#include "host/files/json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <utility>

namespace manybayes::files {
namespace {

// Builds a tree from the parser's events. Each returns whether to go on.
class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  Json root;

  bool null() override { return add({}); }
  bool boolean(bool truth) override { return add({truth}); }
  bool number_integer(std::int64_t /*negative*/) override { return add({}); }
  bool number_unsigned(std::uint64_t number) override {
    return add(std::in_range<std::int64_t>(number) ? Json{static_cast<std::int64_t>(number)} : Json{});
  }
  bool number_float(double /*number*/, const std::string& /*text*/) override { return add({}); }
  bool string(std::string& text) override { return add({std::move(text)}); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_object(std::size_t /*size*/) override { return open({Json::Object()}); }
  bool start_array(std::size_t /*size*/) override { return open({Json::List()}); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    const auto [member, is_new] = std::get<Json::Object>(open_.back()->value).try_emplace(std::move(name));
    latest_ = &member->second;
    return is_new;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool add(Json json) {
    if (auto* const list = open_.empty() ? nullptr : std::get_if<Json::List>(&open_.back()->value)) {
      latest_ = &list->emplace_back();
    }
    *latest_ = std::move(json);
    return true;
  }

  bool open(Json container) {
    constexpr std::size_t deepest = 16;  // A tree is destroyed by recursion.
    add(std::move(container));
    open_.push_back(latest_);
    return open_.size() <= deepest;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;
  Json* latest_ = &root;
};

std::string quoted_string(const std::string& text) try {
  return nlohmann::json(text).dump();
} catch (const nlohmann::json::type_error&) {
  throw BadJson();
}

}  // namespace

const Json& Json::at(std::string_view name) const {
  const auto member = as<Object>().find(name);
  if (member == as<Object>().end()) throw BadJson();
  return member->second;
}

Json parse_json(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  // The parser would skip a byte-order mark, and take a zero byte for the end.
  const bool bare = text.starts_with('{') && text.ends_with('}') && text.find('\0') == std::string_view::npos;
  TreeBuilder builder;
  if (!bare || !nlohmann::json::sax_parse(text, &builder)) throw BadJson();
  return std::move(builder.root);
}

std::string text_of(const Json& json) {
  std::vector<std::string> parts;
  if (const auto* const object = std::get_if<Json::Object>(&json.value)) {
    for (const auto& [name, member] : *object) parts.push_back(quoted_string(name) + ':' + text_of(member));
    return fmt::format("{{{}}}", fmt::join(parts, ","));
  }
  if (const auto* const list = std::get_if<Json::List>(&json.value)) {
    for (const Json& entry : *list) parts.push_back(text_of(entry));
    return fmt::format("[{}]", fmt::join(parts, ","));
  }
  if (const auto* const text = std::get_if<std::string>(&json.value)) return quoted_string(*text);
  if (const auto* const truth = std::get_if<bool>(&json.value)) return *truth ? "true" : "false";
  return std::to_string(json.as<std::int64_t>());
}

}  // namespace manybayes::files
