// Waits for the lock of a model file, which may be replaced meanwhile.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "host/table/messages.hpp"
#include "manybayes/interruption.hpp"
#include "manybayes/status.hpp"
#include "manybayes/table_models.hpp"

namespace manybayes {
namespace {

class FileLock {
 public:
  /// NFS locks only a file that is open for writing. Without O_NONBLOCK, opening a device might wait.
  explicit FileLock(const std::string& path) : descriptor_(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK)) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  // A forked child shares the lock. It must neither keep that alive nor give it up.
  ~FileLock() {
    if (!is_open()) return;
    if (process_ == ::getpid()) ::flock(descriptor_, LOCK_UN);
    ::close(descriptor_);
  }

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] bool try_lock() const { return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

  /// Is `path` still the name of the file that this process opened?
  [[nodiscard]] bool is_of(const std::string& path) const {
    struct stat opened {};
    struct stat named {};
    return process_ == ::getpid() && ::fstat(descriptor_, &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
  }

 private:
  pid_t process_ = ::getpid();
  int descriptor_;
};

}  // namespace

// No writer may save over rows that it has not loaded. Readers need no lock, as a file is replaced whole.
//
// It waits for its turn, unless this thread has that already. It holds nothing if there is no such file.
std::shared_ptr<void> TableModels::lock(const std::string& path, const TableListener& listener) {
  thread_local std::vector<std::weak_ptr<FileLock>> own_locks;
  std::erase_if(own_locks, [](const std::weak_ptr<FileLock>& lock) { return lock.expired(); });
  for (const std::weak_ptr<FileLock>& own : own_locks) {
    if (std::shared_ptr<FileLock> lock = own.lock(); lock && lock->is_of(path)) return lock;
  }
  const auto fail_to = [&path](std::string_view action) {
    table::fail<FileError>("{}: cannot {}: {}", path, action, std::generic_category().message(errno));
  };
  for (bool announced = false;;) {
    auto lock = std::make_shared<FileLock>(path);
    if (!lock->is_open() && errno == ENOENT) return nullptr;
    if (!lock->is_open()) fail_to("be written");
    // A wait inside flock could not be interrupted.
    while (!lock->try_lock()) {
      if (errno != EWOULDBLOCK) fail_to("be locked");
      if (!std::exchange(announced, true))
        table::note(listener, "{}: waiting for another writer to finish with it", path);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      Interruption::check();
    }
    // Whoever held the lock may have replaced the file, and then it is the new one that must be locked.
    if (!lock->is_of(path)) continue;
    own_locks.push_back(lock);
    return lock;
  }
}

}  // namespace manybayes
