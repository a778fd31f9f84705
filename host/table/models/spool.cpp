// Writes rows to a temporary file, and reads them back.
#include "host/table/models/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "host/table/messages.hpp"
#include "manybayes/status.hpp"

namespace manybayes::table {
namespace {

void require_spooled(bool done) {
  if (done) return;
  fail<FileError>(
      "the rows cannot wait in a temporary file for their categories: {}; give all of those in `categories`, or set "
      "TMPDIR",
      std::generic_category().message(errno));
}

}  // namespace

void Spool::add(const UsedRows& rows) {
  constexpr std::size_t most_held_numbers = std::size_t{8} << 20;
  if (rows.keys.empty()) return;
  if (held_.numbers.size() < most_held_numbers) return held_.append(rows);
  if (!file_) {
    std::string name = std::filesystem::temp_directory_path() / "manybayes-XXXXXX";
    const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
    require_spooled(descriptor >= 0 && ::unlink(name.c_str()) == 0);
    file_.reset(::fdopen(descriptor, "w+"));
    require_spooled(file_ != nullptr);
  }
  require_spooled(std::fwrite(rows.keys.data(), 8, rows.keys.size(), file_.get()) == rows.keys.size() &&
                  std::fwrite(rows.numbers.data(), 8, rows.numbers.size(), file_.get()) == rows.numbers.size());
  runs_.push_back(rows.keys.size());
}

bool Spool::take(UsedRows& rows, std::size_t most) {
  if (taken_ == held_.keys.size()) {
    if (runs_taken_ == runs_.size()) return false;
    if (runs_taken_ == 0) require_spooled(std::fseek(file_.get(), 0, SEEK_SET) == 0);
    held_.keys.resize(runs_[runs_taken_++]);
    held_.numbers.resize(held_.keys.size() * stride_);
    require_spooled(std::fread(held_.keys.data(), 8, held_.keys.size(), file_.get()) == held_.keys.size() &&
                    std::fread(held_.numbers.data(), 8, held_.numbers.size(), file_.get()) == held_.numbers.size());
    taken_ = 0;
  }
  const std::size_t first = std::exchange(taken_, std::min(taken_ + most, held_.keys.size()));
  rows.keys.assign(held_.keys.data() + first, held_.keys.data() + taken_);
  rows.numbers.assign(held_.numbers.data() + first * stride_, held_.numbers.data() + taken_ * stride_);
  return true;
}

}  // namespace manybayes::table
