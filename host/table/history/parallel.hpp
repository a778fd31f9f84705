// Shares tasks among threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <vector>

namespace manybayes::table {

template <class Work>
void in_parallel(int threads, std::int64_t tasks, const Work& work) {
  std::atomic<std::int64_t> next = 0;
  const auto loop = [&] {
    try {
      for (std::int64_t task = next++; task < tasks; task = next++) work(task);
    } catch (...) {
      next = tasks;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (int i = 1; i < threads && i < tasks; ++i) others.push_back(std::async(std::launch::async, loop));
  loop();
  for (std::future<void>& other : others) other.get();
}

}  // namespace manybayes::table
