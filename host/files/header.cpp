#include "host/files/header.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace manybayes::files {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

using Json = nlohmann::json;

constexpr std::int64_t length_bytes = sizeof(std::uint64_t);
constexpr auto metadata_name = "__metadata__";

// The library's own conversion would let fractions and negative numbers through.
std::vector<std::int64_t> sizes_in(const File& file, const Json& list) {
  std::vector<std::int64_t> sizes;
  for (const Json& size : list.get_ref<const Json::array_t&>()) {
    if (!size.is_number_unsigned() || size.get<std::int64_t>() < 0) {
      file.fail("is damaged: its header holds a size that is not a count");
    }
    sizes.push_back(size.get<std::int64_t>());
  }
  return sizes;
}

}  // namespace

std::string encode_header(const Header& header) {
  Json json = {{metadata_name, header.metadata}};
  for (const auto& [name, tensor] : header.tensors) {
    json[name] = {{"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {tensor.begin, tensor.end}}};
  }
  std::string bytes = std::string(length_bytes, '\0') + json.dump();
  bytes.resize((bytes.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = bytes.size() - length_bytes;
  std::memcpy(bytes.data(), &length, length_bytes);
  return bytes;
}

std::string read_header_bytes(const File& file) {
  std::uint64_t length = 0;
  if (file.size() >= length_bytes) file.read(0, &length, length_bytes);
  if (length == 0 || length > max_header_bytes - length_bytes) {
    file.fail("is not a model file: it does not begin with a safetensors header");
  }
  std::string bytes(length_bytes + length, '\0');
  file.read(0, bytes.data(), std::ssize(bytes));
  return bytes;
}

Header decode_header(const File& file, std::string_view bytes) try {
  const Json json = Json::parse(bytes.substr(length_bytes));
  Header header;
  for (const auto& [name, entry] : json.get_ref<const Json::object_t&>()) {
    if (name == metadata_name) {
      entry.get_to(header.metadata);
      continue;
    }
    const std::vector<std::int64_t> offsets = sizes_in(file, entry.at("data_offsets"));
    if (offsets.size() != 2) file.fail("is damaged: a tensor does not have two offsets");
    header.tensors[name] = {entry.at("dtype").get<std::string>(), sizes_in(file, entry.at("shape")), offsets[0],
                            offsets[1]};
  }
  return header;
} catch (const Json::exception&) {
  file.fail("is damaged, or is not a model file: its header is not the JSON of safetensors");
}

std::string encode_roles(std::string_view call, const ColumnRoles& roles) try {
  Json json = {{"target", roles.target}, {"features", roles.features}, {"intercept", roles.intercept},
               {"keys", roles.keys},     {"weights", roles.weights},   {"counts", roles.counts},
               {"time", roles.time},     {"dates", roles.dates},       {"logit_offsets", roles.logit_offsets}};
  if (!roles.categories.empty()) json["categories"] = roles.categories;
  if (!roles.by_value.empty()) json["by_value"] = roles.by_value;
  return json.dump();
} catch (const Json::type_error&) {
  throw std::invalid_argument(
      fmt::format("{}: the names of the columns must be UTF-8, as must their categories", call));
}

ColumnRoles decode_roles(const File& file, std::string_view text) try {
  Json json = Json::parse(text);
  const auto take = [&json](const char* name, auto& role) {
    json.at(name).get_to(role);
    json.erase(name);
  };
  ColumnRoles roles;
  take("target", roles.target);
  take("features", roles.features);
  take("intercept", roles.intercept);
  take("keys", roles.keys);
  take("weights", roles.weights);
  take("counts", roles.counts);
  take("time", roles.time);
  take("dates", roles.dates);
  take("logit_offsets", roles.logit_offsets);
  if (json.contains("categories")) take("categories", roles.categories);
  if (json.contains("by_value")) take("by_value", roles.by_value);
  if (!json.empty()) {
    file.fail(
        fmt::format("has the column role {:.40?}, which this release of manybayes does not know", json.begin().key()));
  }
  return roles;
} catch (const Json::exception&) {
  file.fail("is damaged: its column roles are incomplete");
}

}  // namespace manybayes::files
