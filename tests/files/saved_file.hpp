#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/folder.hpp"

namespace manybayes::tests {

std::string bytes_of(const std::string& path);
void write_bytes(const std::string& path, const std::string& bytes);

/// The message of the `FileError` that `call` throws.
std::string file_error_of(const std::function<void()>& call);

/// A model file as another program sees it, going only by host/files/FORMAT.md.
class SavedFile {
 public:
  explicit SavedFile(const std::string& path);

  /// The bytes of one model's entry in a tensor.
  [[nodiscard]] std::string entry(const std::string& tensor, std::int64_t model) const;

  template <class T>
  void set(const std::string& tensor, std::size_t element, T value) {
    std::memcpy(&data_.at(begin(tensor) + element * sizeof(T)), &value, sizeof(T));
  }

  /// Applies a JSON merge patch, in which null removes a field.
  void patch_header(const std::string& patch);

  /// With a right checksum, so that only the other checks can refuse it.
  void write(const std::string& path) const;

 private:
  [[nodiscard]] std::size_t begin(const std::string& tensor) const;

  std::string header_;
  std::string data_;
};

}  // namespace manybayes::tests
