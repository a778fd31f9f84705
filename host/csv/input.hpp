// The text of a table.
#pragma once

#include <iconv.h>
#include <zlib.h>

#include <cstddef>
#include <cstdio>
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
  /// It must not move, as zlib points to it.
  struct Unpacker : z_stream {
    Unpacker();
    Unpacker(const Unpacker&) = delete;
    Unpacker& operator=(const Unpacker&) = delete;
    ~Unpacker() { inflateEnd(this); }

    std::string packed;
    /// A file may have several members, one after another.
    bool within_member = false;
  };
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  // These two give fewer bytes only at the end.
  std::size_t read_file(char* to, std::size_t count);
  std::size_t unpack(char* to, std::size_t count);
  bool append_bytes(std::string& bytes, std::size_t count);
  void decode(std::string& text, bool more);

  std::string name_;
  std::string encoding_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::unique_ptr<std::FILE, Close> file_;
  bool begun_ = false;
  std::unique_ptr<Unpacker> unpacker_;
  std::string undecoded_;
  std::size_t decoded_lines_ = 0;
};

}  // namespace manybayes::table
