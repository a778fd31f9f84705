// Writes results to standard output, whose reader may stop early, or to a file.
#include "host/cli/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "host/cli/messages.hpp"

namespace manybayes::cli {
namespace {

void require_written(bool written, std::string_view name) {
  if (!written) fail("{} cannot be written: {}", name, std::generic_category().message(errno));
}

}  // namespace

bool write_standard_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return true;
  require_written(errno == EPIPE, "standard output");
  return false;
}

Output::Output(const std::string& path) : path_(path) {
  if (path.empty()) return;
  const int descriptor = file_.emplace(path).descriptor();
  if (names_parquet(path)) {
    parquet_.emplace(path, descriptor);
    return;
  }
  text_.reset(gzdopen(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), path.ends_with(".gz") ? "wb" : "wbT"));
  require_written(text_ != nullptr, path_);
}

bool Output::write(std::string_view text) {
  if (!text_) return write_standard_output(text);
  require_written(gzfwrite(text.data(), 1, text.size(), text_.get()) == text.size(), path_);
  return true;
}

TakeColumns Output::taker() {
  return [this](const TableColumns& piece) {
    if (parquet_) parquet_->write(piece);
    return parquet_ || ((std::exchange(has_header_, true) || write(csv_header(piece))) && write(csv_lines(piece)));
  };
}

void Output::commit() {
  if (parquet_) parquet_->finish();
  if (text_) require_written(gzclose(text_.release()) == Z_OK, path_);
  if (file_) file_->commit();
}

bool Output::may_stall() const {
  struct stat status {};
  if (file_ || ::fstat(STDOUT_FILENO, &status) != 0) return false;
  return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || ::isatty(STDOUT_FILENO) != 0;
}

}  // namespace manybayes::cli
