// Reads a file or standard input, and decodes it to UTF-8.
#include "host/csv/input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "host/table/messages.hpp"
#include "manybayes/status.hpp"

namespace manybayes::table {

Input::Input(const std::string& path, const std::string& encoding)
    : name_(path == "-" ? "standard input" : path), encoding_(encoding) {
  if (!encoding.empty()) {
    iconv_t decoder = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
      fail<std::invalid_argument>("`encoding`: {} is not among those that iconv --list prints", shown(encoding));
    }
    decoder_.reset(decoder);
  }
  file_.reset(path == "-" ? gzdopen(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "rb") : gzopen(path.c_str(), "rbe"));
  if (!file_) fail<FileError>("{}: cannot be opened: {}", name_, std::generic_category().message(errno));
}

bool Input::append_to(std::string& text, std::size_t count) {
  if (!decoder_) return append_bytes(text, count);
  const bool more = append_bytes(undecoded_, count);
  decode(text, more);
  return more;
}

bool Input::append_bytes(std::string& bytes, std::size_t count) {
  const std::size_t before = bytes.size();
  bytes.resize(before + count);
  const std::size_t got = gzfread(bytes.data() + before, 1, count, file_.get());
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error != Z_OK) {
    fail<FileError>("{}: cannot be read: {}", name_,
                    error == Z_ERRNO       ? std::generic_category().message(errno)
                    : error == Z_BUF_ERROR ? "its gzip data is cut short"
                                           : "its gzip data is damaged");
  }
  bytes.resize(before + got);
  return got == count;
}

void Input::decode(std::string& text, bool more) {
  const std::size_t before = text.size();
  char* in = undecoded_.data();
  std::size_t in_left = undecoded_.size();
  std::size_t out_left = 4 * in_left + 16;
  text.resize(before + out_left);
  char* const start = text.data() + before;
  char* out = start;
  const bool stopped = iconv(decoder_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
  decoded_lines_ += std::count(start, out, '\n');
  // EINVAL is a character that the end of the block cut in two.
  if (stopped && (errno != EINVAL || !more)) {
    fail("{}:{}: the text is not {}; give another `encoding`", name_, decoded_lines_ + 1, encoding_);
  }
  if (!more) iconv(decoder_.get(), nullptr, nullptr, &out, &out_left);  // Some decoders hold a letter back.
  text.resize(text.size() - out_left);
  undecoded_.erase(0, undecoded_.size() - in_left);
}

}  // namespace manybayes::table
