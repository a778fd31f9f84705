#include "kernels/cpu/threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <future>
#include <optional>
#include <vector>

namespace manybayes::kernels::cpu {

struct Threads::Scheduler {
  explicit Scheduler(int threads) : arena(threads) {
    // oneTBB would otherwise stop at one thread for each core.
    if (threads > tbb::info::default_concurrency())
      limit.emplace(tbb::global_control::max_allowed_parallelism, threads);
  }

  std::optional<tbb::global_control> limit;
  tbb::task_arena arena;
};

Threads::Threads(int count)
    : count_(count > 0 ? count : tbb::info::default_concurrency()), scheduler_(std::make_unique<Scheduler>(count_)) {}

Threads::~Threads() = default;

void Threads::run_in_parallel(int workers, const std::function<void(int)>& work) {
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer cannot see the synchronisation inside a packaged oneTBB, and would report races that are not there.
  std::vector<std::future<void>> running;
  for (int worker = 0; worker < workers; ++worker) running.push_back(std::async(std::launch::async, work, worker));
  for (std::future<void>& worker : running) worker.get();
#else
  // An isolated group, so that cancelling a caller's own oneTBB tasks cannot silently drop some of our models.
  tbb::task_group_context group(tbb::task_group_context::isolated);
  scheduler_->arena.execute([&] { tbb::parallel_for(0, workers, work, tbb::simple_partitioner(), group); });
#endif
}

}  // namespace manybayes::kernels::cpu
