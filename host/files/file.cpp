// Reads files, and replaces them through a temporary one.
#include "host/files/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <new>
#include <system_error>
#include <utility>

#include "manybayes/status.hpp"

namespace manybayes::files {
namespace {

constexpr auto own_descriptors = "/proc/self/fd";
constexpr int most_links = 40;  // As Linux has it.

// Only root may give a file away, but any member of its group may keep that.
void copy_owner_and_mode(const struct stat& old, int descriptor) {
  for (const uid_t owner : {old.st_uid, static_cast<uid_t>(-1)}) {
    if (::fchown(descriptor, owner, old.st_gid) == 0) break;
  }
  ::fchmod(descriptor, old.st_mode & 0777);
}

}  // namespace

std::string behind_links(const std::string& path, std::error_code& error) {
  namespace fs = std::filesystem;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  // That stops short at a link to a file which does not exist yet.
  struct stat status {};
  for (int links = 0; !error && ::lstat(target.c_str(), &status) == 0 && S_ISLNK(status.st_mode); ++links) {
    const fs::path next = fs::read_symlink(target, error);
    if (links == most_links) error = std::make_error_code(std::errc::too_many_symbolic_link_levels);
    if (!error) target = fs::weakly_canonical(target.parent_path() / next, error);
  }
  return error ? "" : target;
}

File::File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
File::File(const std::string& path) : File(path, -1) {
  descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status {};
  if (descriptor_ < 0 || ::fstat(descriptor_, &status) != 0) fail_to("be opened");
  if (!S_ISREG(status.st_mode)) fail("is not a regular file");
}

File::File(std::string name, std::string_view content) : path_(std::move(name)), content_(content) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::int64_t File::size() const {
  if (descriptor_ < 0) return std::ssize(content_);
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_to("be read");
  return status.st_size;
}

void File::read(std::int64_t offset, void* bytes, std::int64_t count) const {
  if (descriptor_ < 0) {
    if (count > size() - offset) fail("is cut short");
    content_.copy(static_cast<char*>(bytes), count, offset);
    return;
  }
  for (std::int64_t done = 0; done < count;) {
    const auto got = ::pread(descriptor_, static_cast<char*>(bytes) + done, count - done, offset + done);
    if (got == 0) fail("is cut short");
    if (got < 0 && errno != EINTR) fail_to("be read");
    if (got > 0) done += got;
  }
}

void File::fail(std::string_view cause) const { throw FileError(fmt::format("{}: {}", path_, cause)); }

void File::fail_to(std::string_view action) const {
  fail(fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

template <class Create>
void Replacement::name_temporary(Create create) {
  for (unsigned serial = 0; temporary_.empty(); ++serial) {
    std::string name = fmt::format("{}/.manybayes-{}-{}.tmp", folder_, ::getpid(), serial);
    if (create(name.c_str())) {
      temporary_ = std::move(name);
    } else if (errno != EEXIST) {
      file_.fail_to("be written");
    }
  }
}

Replacement::Replacement(const std::string& path) : file_(path, -1) {
  // A symbolic link stays one: it is the file behind it that is replaced.
  std::error_code error;
  const std::filesystem::path target = behind_links(path, error);
  if (error == std::errc::not_enough_memory) throw std::bad_alloc();
  if (error) file_.fail("cannot be written: " + error.message());
  target_ = target;
  struct stat status {};
  if (::stat(target_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    file_.fail("is not a regular file, so it is not replaced");
  }
  folder_ = target.parent_path() / ".";
  // A file with no name can be given one only through /proc.
  if (::access(own_descriptors, X_OK) == 0) {
    file_.descriptor_ = ::open(folder_.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
  }
  if (file_.descriptor_ < 0) {
    name_temporary([this](const char* name) {
      file_.descriptor_ = ::open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      return file_.descriptor_ >= 0;
    });
  }
  // Before any byte is written, so that a private file's successor is never open to others.
  if (S_ISREG(status.st_mode)) copy_owner_and_mode(status, file_.descriptor_);
}

Replacement::~Replacement() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void Replacement::write(std::int64_t offset, const void* bytes, std::int64_t count) {
  for (std::int64_t done = 0; done < count;) {
    const auto put = ::pwrite(file_.descriptor_, static_cast<const char*>(bytes) + done, count - done, offset + done);
    if (put < 0 && errno != EINTR) file_.fail_to("be written");
    if (put > 0) done += put;
  }
}

void Replacement::commit() {
  if (::fsync(file_.descriptor_) != 0) file_.fail_to("be written");
  if (temporary_.empty()) {
    // A link cannot replace a file, so the name is needed for a moment.
    const std::string self = fmt::format("{}/{}", own_descriptors, file_.descriptor_);
    name_temporary(
        [&](const char* name) { return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0; });
  }
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) file_.fail_to("be replaced");
  temporary_.clear();
  // This makes the new name last through a power cut. Not every file system can, and either file would be whole.
  // Nothing may throw now that the file is replaced.
  if (const int folder = ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
}

}  // namespace manybayes::files
