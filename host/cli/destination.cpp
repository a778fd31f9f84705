#include "host/cli/destination.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "host/cli/messages.hpp"

namespace manybayes::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(const std::string& path, std::string_view action) {
  fail("{}: cannot {}: {}", path, action, std::generic_category().message(errno));
}

bool is_open_as(int descriptor, const std::string& path) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(descriptor, &opened) == 0 && ::stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

// Empty if the path cannot be followed.
fs::path resolved(const std::string& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

}  // namespace

bool is_same_file(const std::string& first, const std::string& second) {
  if (first == "-") return is_open_as(STDIN_FILENO, second);
  std::error_code error;
  const fs::path path = resolved(first);
  return fs::equivalent(first, second, error) || (!path.empty() && path == resolved(second));
}

void check_destination(std::string_view option, const std::string& path, const std::vector<OtherFile>& others) {
  if (path.empty()) return;
  for (const OtherFile& other : others) {
    if (is_same_file(other.path, path)) fail<UsageError>("{}: {} is {} itself", option, path, other.role);
  }
  const fs::path target = fs::weakly_canonical(path);
  if (fs::exists(target) && !fs::is_regular_file(target)) {
    fail("{}: is not a regular file, so {} cannot replace it", path, option);
  }
  if (::access((target.parent_path() / ".").c_str(), W_OK) != 0) fail_to(path, "be written");
}

ModelLock::ModelLock(const std::string& path) {
  bool announced = false;
  // Whoever held the lock may have replaced the file, and then it is the new one that must be locked.
  do {
    file_.reset(std::fopen(path.c_str(), "r+e"));  // NFS locks only a file that is open for writing.
    if (!file_ && errno == ENOENT) return;
    if (!file_) fail_to(path, "be written");
    if (::flock(::fileno(file_.get()), LOCK_EX | LOCK_NB) == 0) continue;
    if (errno != EWOULDBLOCK) fail_to(path, "be locked");
    if (!std::exchange(announced, true)) note("{}: waiting for another command to finish with it", path);
    if (::flock(::fileno(file_.get()), LOCK_EX) != 0) fail_to(path, "be locked");
  } while (!is_open_as(::fileno(file_.get()), path));
}

}  // namespace manybayes::cli
