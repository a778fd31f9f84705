#include "tests/files/saved_file.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

#include "manybayes/status.hpp"

namespace manybayes::tests {

using Json = nlohmann::json;

std::string bytes_of(const std::string& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void write_bytes(const std::string& path, const std::string& bytes) {
  std::filesystem::remove(path);  // Truncating it instead makes some file systems wait for the disk.
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string file_error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const FileError& error) {
    return error.what();
  }
  return "no FileError";
}

SavedFile::SavedFile(const std::string& path) {
  const std::string bytes = bytes_of(path);
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), 8);
  header_ = bytes.substr(8, length);
  data_ = bytes.substr(8 + length);
}

std::size_t SavedFile::begin(const std::string& tensor) const {
  return Json::parse(header_).at(tensor).at("data_offsets").at(0);
}

std::string SavedFile::entry(const std::string& tensor, std::int64_t model) const {
  const Json info = Json::parse(header_).at(tensor);
  const std::size_t end = info.at("data_offsets").at(1);
  const std::size_t bytes = (end - begin(tensor)) / info.at("shape").at(0).get<std::size_t>();
  return data_.substr(begin(tensor) + model * bytes, bytes);
}

void SavedFile::patch_header(const std::string& patch) {
  Json header = Json::parse(header_);
  header.merge_patch(Json::parse(patch));
  header_ = header.dump();
}

void SavedFile::write(const std::string& path) const {
  const std::string blank(16, '0');
  Json header = Json::parse(header_);
  header["__metadata__"]["checksum"] = blank;
  const std::string text = header.dump();
  const std::uint64_t length = text.size();
  std::string bytes = std::string(8, '\0') + text + data_;
  std::memcpy(bytes.data(), &length, 8);
  std::ostringstream checksum;
  checksum << std::hex << std::setfill('0') << std::setw(16) << XXH3_64bits(bytes.data(), bytes.size());
  write_bytes(path, bytes.replace(bytes.find(blank), blank.size(), checksum.str()));
}

}  // namespace manybayes::tests
