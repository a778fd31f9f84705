// Reading a file at any offset, and replacing one whole or not at all. Every failure is a `FileError`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace manybayes::files {

/// The absolute path, with no link in it, of a file that need not exist. Empty on an error.
std::string behind_links(const std::string& path, std::error_code& error);

class File {
 public:
  /// Opens a regular file for reading.
  explicit File(const std::string& path);
  /// Reads `content`, which must outlive it, as if it were in a file.
  File(std::string name, std::string_view content);

  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] std::int64_t size() const;
  void read(std::int64_t offset, void* bytes, std::int64_t count) const;

  /// Throws "path: cause".
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  friend class Replacement;
  File(std::string path, int descriptor);

  /// Throws "path: cannot action: what errno says".
  [[noreturn]] void fail_to(std::string_view action) const;

  std::string path_;
  int descriptor_ = -1;
  /// Read in place of a file if there is no descriptor.
  std::string_view content_;
};

/// A temporary file beside `path`, which takes its place, owner and mode on `commit`, and is removed otherwise.
/// Where the file system allows, it has no name until then, so that even a killed process leaves no part of a file.
class Replacement {
 public:
  explicit Replacement(const std::string& path);

  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  void write(std::int64_t offset, const void* bytes, std::int64_t count);
  /// For a writer that needs no offsets.
  [[nodiscard]] int descriptor() const { return file_.descriptor_; }
  /// What has been written so far.
  [[nodiscard]] const File& file() const { return file_; }

  /// Syncs the file and renames it.
  void commit();

 private:
  /// Tries temporary names until `create`, which sets errno if it fails, has made a file of one.
  template <class Create>
  void name_temporary(Create create);

  File file_;
  std::string target_;
  std::string folder_;
  std::string temporary_;
};

}  // namespace manybayes::files
