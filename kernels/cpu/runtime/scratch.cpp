// Keeps scratch memory between calls.
#include "kernels/cpu/runtime/scratch.hpp"

#include <hwy/aligned_allocator.h>

#include <new>

#include "kernels/interface/huge_pages.hpp"

namespace manybayes::kernels::cpu {
namespace {

// One huge call should not pin its memory for as long as the context lives.
constexpr std::size_t most_bytes_kept = std::size_t{64} << 20;

}  // namespace

ScratchPool::Lease::Lease(ScratchPool& pool, std::size_t bytes) : pool_(pool) {
  if (bytes == 0) return;
  if (bytes <= most_bytes_kept) {
    const std::scoped_lock lock(pool_.mutex_);
    if (!pool_.idle_.empty()) block_.splice(block_.begin(), pool_.idle_, pool_.idle_.begin());
  }
  if (block_.empty() || block_.front().bytes < bytes) {
    block_.clear();  // Frees the one that was too small before asking for more.
    block_.push_back({hwy::AllocateAligned<std::byte>(bytes), bytes});
    if (!block_.front().memory) throw std::bad_alloc();
    prefer_huge_pages(block_.front().memory.get(), bytes);
  }
  memory_ = block_.front().memory.get();
}

ScratchPool::Lease::~Lease() {
  if (block_.empty() || block_.front().bytes > most_bytes_kept) return;
  const std::scoped_lock lock(pool_.mutex_);
  pool_.idle_.splice(pool_.idle_.begin(), block_);
}

}  // namespace manybayes::kernels::cpu
