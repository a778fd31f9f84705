// Preloaded into the command, this makes one step of a save go wrong. A step is a call that writes, syncs, links or
// renames a file.
//
//   MANYBAYES_FAULT_STEP   which step, from 1. It is named on standard error
//   MANYBAYES_FAULT        "kill" for SIGKILL, or else "full" for ENOSPC; either comes halfway through a write
//   MANYBAYES_NO_TMPFILE   if it is set, the file system has no O_TMPFILE, as with NFS
#undef _FORTIFY_SOURCE  // It would define some of these functions inline.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

bool is_faulty_step(const char* call) {
  static long steps = 0;
  const char* const chosen = std::getenv("MANYBAYES_FAULT_STEP");
  if (chosen == nullptr || ++steps != std::strtol(chosen, nullptr, 10)) return false;
  static_cast<void>(std::fprintf(stderr, "fault in %s\n", call));
  return true;
}

int go_wrong() {
  if (std::strcmp(std::getenv("MANYBAYES_FAULT"), "kill") == 0) static_cast<void>(std::raise(SIGKILL));
  errno = ENOSPC;
  return -1;
}

}  // namespace

extern "C" {

int open(const char* path, int flags, ...) {
  const bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
  if (nameless && std::getenv("MANYBAYES_NO_TMPFILE") != nullptr) {
    errno = EOPNOTSUPP;
    return -1;
  }
  std::va_list more;
  va_start(more, flags);
  const mode_t mode = nameless || (flags & O_CREAT) != 0 ? va_arg(more, mode_t) : 0;
  va_end(more);
  return ::openat(AT_FDCWD, path, flags, mode);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t offset) {
  const bool faulty = is_faulty_step("pwrite");
  const ssize_t written = ::syscall(SYS_pwrite64, file, bytes, faulty ? count / 2 : count, offset);
  return faulty ? go_wrong() : written;
}

int fsync(int file) { return is_faulty_step("fsync") ? go_wrong() : ::syscall(SYS_fsync, file); }

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  return is_faulty_step("linkat") ? go_wrong() : ::syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int rename(const char* from, const char* to) noexcept {
  return is_faulty_step("rename") ? go_wrong() : ::renameat(AT_FDCWD, from, AT_FDCWD, to);
}

}  // extern "C"
