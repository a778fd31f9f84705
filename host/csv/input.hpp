// The text of a table.
#pragma once

#include <iconv.h>
#include <zlib.h>

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

namespace manybayes::table {

/// A file or standard input, unpacked if gzip has packed it, as UTF-8.
class Input {
 public:
  /// Path "-" is standard input. With no `encoding`, bytes pass unchanged.
  explicit Input(const std::string& path, const std::string& encoding = {});

  /// Appends about `count` bytes to `text`, and returns false once there will be no more.
  bool append_to(std::string& text, std::size_t count);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  bool append_bytes(std::string& bytes, std::size_t count);
  void decode(std::string& text, bool more);

  std::string name_;
  std::string encoding_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
  std::string undecoded_;
  std::size_t decoded_lines_ = 0;
};

}  // namespace manybayes::table
