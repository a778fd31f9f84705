// The header of a safetensors file. It is the only JSON in the library.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "host/files/file.hpp"
#include "manybayes/attachments.hpp"

namespace manybayes::files {

struct Tensor {
  std::string dtype;
  std::vector<std::int64_t> shape;
  /// Its bytes, counted from the end of the header.
  std::int64_t begin = 0;
  std::int64_t end = 0;

  bool operator==(const Tensor&) const = default;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;
using Metadata = std::map<std::string, std::string, std::less<>>;

struct Header {
  Metadata metadata;
  Tensors tensors;
};

/// Bounds the memory that parsing a header can take.
inline constexpr std::int64_t max_header_bytes = std::int64_t{4} << 20;

/// The first bytes of a file: the header's length, then its JSON, padded to a multiple of 8.
std::string encode_header(const Header& header);
/// Those bytes of `file`.
std::string read_header_bytes(const File& file);
/// Checks only the JSON's form: nothing says yet that the tensors make sense.
Header decode_header(const File& file, std::string_view bytes);

/// Metadata holds only strings, so the roles are JSON within JSON. Throws `std::invalid_argument` if not UTF-8.
std::string encode_roles(std::string_view call, const ColumnRoles& roles);
ColumnRoles decode_roles(const File& file, std::string_view text);

}  // namespace manybayes::files
