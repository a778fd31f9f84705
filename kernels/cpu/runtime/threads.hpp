// The backend's threads, and the scratch that each has during a call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>

#include "kernels/cpu/runtime/scratch.hpp"
#include "kernels/cpu/runtime/tasks.hpp"

namespace manybayes::kernels::cpu {

/// A backend's threads and scratch. Many calls may use them at once.
class Threads {
 public:
  /// Zero means one for each core.
  explicit Threads(int count);
  ~Threads();

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int workers_for(std::int64_t tasks) const {
    return static_cast<int>(std::clamp<std::int64_t>(tasks, 1, count_));
  }
  [[nodiscard]] ScratchPool& scratch() { return scratch_; }

  /// Calls `work(worker)` for each worker. A lone worker runs on the calling thread, at no cost.
  template <class Work>
  void run(int workers, const Work& work) {
    if (workers == 1) return work(0);
    run_in_parallel(workers, std::cref(work));
  }

  /// Calls `visit(i)` for all the items of the tasks.
  template <class Visit>
  void for_each(Tasks tasks, const Visit& visit) {
    run(workers_for(tasks.count()), [&](int /*worker*/) {
      for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
        for (std::int64_t i = task.begin; i < task.end; ++i) visit(i);
      }
    });
  }

 private:
  struct Scheduler;

  void run_in_parallel(int workers, const std::function<void(int)>& work);

  int count_;
  std::unique_ptr<Scheduler> scheduler_;
  ScratchPool scratch_;
};

/// The workers of one call, each with scratch of its own. Making one can fail, so it comes before any change.
class Crew {
 public:
  Crew(Threads& threads, std::int64_t most_tasks, std::size_t bytes_each)
      : threads_(threads),
        size_(threads.workers_for(most_tasks)),
        bytes_each_(whole_lines(bytes_each)),
        scratch_(threads.scratch(), size_ * bytes_each_) {}

  /// Calls `work(Arena)` on as many workers as `tasks` can keep busy. They share the tasks out among themselves.
  template <class Work>
  void run(std::int64_t tasks, const Work& work) {
    threads_.run(std::min(size_, threads_.workers_for(tasks)), [&](int worker) { work(scratch_of(worker)); });
  }

  /// Calls `work(worker, Arena)` on all the workers.
  template <class Work>
  void run_numbered(const Work& work) {
    threads_.run(size_, [&](int worker) { work(worker, scratch_of(worker)); });
  }

 private:
  [[nodiscard]] Arena scratch_of(int worker) const {
    return {scratch_.data<std::byte>() + worker * bytes_each_, bytes_each_};
  }

  Threads& threads_;
  int size_;
  std::size_t bytes_each_;
  ScratchPool::Lease scratch_;
};

}  // namespace manybayes::kernels::cpu
