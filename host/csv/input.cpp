// Reads a file or standard input, and decodes it to UTF-8.
#include "host/csv/input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <new>
#include <system_error>
#include <utility>

#include "host/table/messages.hpp"
#include "manybayes/status.hpp"

namespace manybayes::table {
namespace {

constexpr std::string_view gzip_mark = "\x1f\x8b";

}  // namespace

Input::Unpacker::Unpacker() : z_stream{} {
  constexpr int gzip_only = 16;
  if (inflateInit2(this, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
}

Input::Input(const std::string& path, const std::string& encoding)
    : name_(path == "-" ? "standard input" : path), encoding_(encoding) {
  if (!encoding.empty()) {
    iconv_t decoder = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
      fail<std::invalid_argument>("`encoding`: {} is not among those that iconv --list prints", shown(encoding));
    }
    decoder_.reset(decoder);
  }
  file_.reset(path == "-" ? ::fdopen(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "rb")
                          : std::fopen(path.c_str(), "rbe"));
  if (file_) return;
  fail<FileError>("{}: cannot be {}: {}", name_, path == "-" ? "read" : "opened",
                  std::generic_category().message(errno));
}

bool Input::append_to(std::string& text, std::size_t count) {
  if (!decoder_) return append_bytes(text, count);
  const bool more = append_bytes(undecoded_, count);
  decode(text, more);
  return more;
}

std::size_t Input::read_file(char* to, std::size_t count) {
  const std::size_t got = std::fread(to, 1, count, file_.get());
  if (std::ferror(file_.get()) != 0)
    fail<FileError>("{}: cannot be read: {}", name_, std::generic_category().message(errno));
  return got;
}

std::size_t Input::unpack(char* to, std::size_t count) {
  constexpr std::size_t packed_bytes = std::size_t{1} << 17;
  const auto refuse = [this](const char* cause) {
    fail<FileError>("{}: cannot be read: its gzip data {}", name_, cause);
  };
  Unpacker& stream = *unpacker_;
  stream.next_out = reinterpret_cast<Bytef*>(to);
  stream.avail_out = static_cast<uInt>(count);
  while (stream.avail_out > 0) {
    if (stream.avail_in == 0) {
      stream.packed.resize(packed_bytes);
      stream.avail_in = static_cast<uInt>(read_file(stream.packed.data(), packed_bytes));
      stream.next_in = reinterpret_cast<Bytef*>(stream.packed.data());
    }
    if (!stream.within_member) {
      if (stream.avail_in == 0) break;
      if (*stream.next_in == 0) {  // Padding to a whole block.
        ++stream.next_in;
        --stream.avail_in;
        continue;
      }
      if (*stream.next_in != gzip_mark.front())
        refuse("is followed by bytes that are not packed, such as rows appended to it");
      inflateReset(&stream);
    }
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result != Z_OK && result != Z_STREAM_END) refuse(result == Z_BUF_ERROR ? "is cut short" : "is damaged");
    stream.within_member = result == Z_OK;
  }
  return count - stream.avail_out;
}

bool Input::append_bytes(std::string& bytes, std::size_t count) {
  const std::size_t before = bytes.size();
  bytes.resize(before + count);
  char* const to = bytes.data() + before;
  std::size_t got = unpacker_ ? unpack(to, count) : read_file(to, count);
  if (const std::string_view start(to, got); !std::exchange(begun_, true) && start.starts_with(gzip_mark)) {
    unpacker_ = std::make_unique<Unpacker>();
    unpacker_->packed = start;
    unpacker_->next_in = reinterpret_cast<Bytef*>(unpacker_->packed.data());
    unpacker_->avail_in = static_cast<uInt>(got);
    got = unpack(to, count);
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
