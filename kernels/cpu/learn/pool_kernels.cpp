// The passes that learn a population and condition models on it, compiled once for each instruction set.
#include "kernels/cpu/learn/pooling.hpp"
#include "kernels/cpu/runtime/prelude.hpp"
#include "kernels/interface/host_records.hpp"
#include "kernels/interface/upkeep.hpp"
#include "kernels/math/pooling/group_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/learn/pool_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "kernels/cpu/runtime/vector.hpp"
namespace manybayes::kernels::cpu::HWY_NAMESPACE {
#include "kernels/cpu/runtime/lane_math.hpp"
#include "kernels/math/lane_algebra.hpp"
#include "kernels/math/pooling/group_fit.hpp"
#include "kernels/math/pooling/group_sums.hpp"
#include "kernels/math/pooling/group_posterior.hpp"
}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
#include "kernels/cpu/learn/pool.hpp"
// clang-format on

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

void pool(const Records& records, const PoolQuestion& question, Range entries, double* sums, Arena scratch) {
  Pooler(records, question.numbers, question.ids, scratch).sum(entries, sums);
}

void shrink(const Store& batch, const Records& summaries, const Shrinking& how, Range entries, Arena scratch) {
  Pooler(summaries, how.population, how.ids, scratch).shrink(entries, batch, how.inverse.data());
}

std::size_t pool_scratch_bytes(int features) { return Pooler::scratch_bytes(features); }

PoolKernels pool_kernels() { return {pool_scratch_bytes, pool, shrink}; }

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
MANYBAYES_DISPATCH(pool_kernels)
#endif
