// The threads that read a table.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "manybayes/context.hpp"
#include "manybayes/table_reader.hpp"

namespace manybayes::table {

class Workers {
 public:
  /// With no context there is only the calling thread.
  explicit Workers(std::optional<Context> context = {}, const ReadOptions& options = {})
      : context_(std::move(context)), count_(context_ && options.overlap ? context_->threads() : 1) {
    if (options.threads > 0) count_ = std::min<std::size_t>(count_, options.threads);
  }

  [[nodiscard]] std::size_t count() const { return count_; }

  /// Calls `work(task, worker)` for each task. If several throw, the first of them counts, as it would on one thread.
  template <class Work>
  void for_each(std::size_t tasks, const Work& work) const {
    const std::size_t workers = std::min(count_, tasks);
    if (workers <= 1) {
      for (std::size_t task = 0; task < tasks; ++task) work(task, std::size_t{0});
      return;
    }
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::size_t failed = tasks;
    std::exception_ptr failure;
    context_->share_out(static_cast<int>(workers), [&](int worker) {
      for (std::size_t task = next; task < tasks;) {
        // Long stretches suit the prefetcher, and short ones at the end let the workers finish together.
        const std::size_t end = task + 1 + (tasks - task) / (4 * workers);
        if (!next.compare_exchange_weak(task, end)) continue;
        try {
          for (; task < end; ++task) work(task, static_cast<std::size_t>(worker));
        } catch (...) {
          const std::lock_guard lock(mutex);
          if (task < failed) failure = std::current_exception();
          failed = std::min(failed, task);
          next = tasks;
          return;
        }
      }
    });
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::optional<Context> context_;
  std::size_t count_;
};

}  // namespace manybayes::table
