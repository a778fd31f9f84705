// How the kernels are sized. The number of features stays a run-time value; a bucket fixes only the size of a model's
// team of threads and of the arrays that they keep in registers.
//
// No size here has been timed on a card. Most fix the order of some sum, so changing one changes the last bits.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>

namespace manybayes::kernels::cuda {

inline constexpr int warp_threads = 32;

/// The 48 KiB of shared memory that any block may have without asking.
inline constexpr int plain_shared_words = 6 << 10;

/// Up to here a model's record fits in the shared memory of every supported device.
inline constexpr int most_fused_features = 128;

/// Up to here a model's Gram matrix fits in a few threads' registers. Wider ones take the tensor cores.
inline constexpr int most_narrow_features = 17;

/// How one kernel works on one model.
struct TeamSizes {
  int threads = 0;
  /// The rows that they take at a time.
  int tile_rows = 0;
  /// What ptxas may give a thread, which decides how many warps are resident.
  int registers = 256;
};

struct Bucket {
  int features = 0;  ///< The most that it serves.
  /// A model with more rows in a call is cut into chunks of this many.
  int chunk_rows = 0;
  /// To reflect rows into a model, or to describe it.
  TeamSizes reflect = {};
  /// To absorb triangles, or to draw. These teams read global memory for themselves, and so are wider.
  TeamSizes merge = {};
  /// A square of threads, or of warps beyond `most_narrow_features`.
  TeamSizes gram = {};
  /// Each thread takes queries of its own, of a model that has many.
  TeamSizes many_queries = {};
  /// The threads share each query. A thread alone has a model to itself.
  TeamSizes few_queries = {};
  /// The threads that fit a model of a family that iterates, unless it is long. None means a whole block.
  int iterate = 0;

  [[nodiscard]] constexpr bool fused() const { return features <= most_fused_features; }
};

/// A fused bucket ends where its Gram team has no registers for more. That is just past a power of two, which leaves
/// room for an intercept. The last is held back by 99 KiB of shared memory instead, and so are its tiles.
// clang-format off
inline constexpr std::array<Bucket, 8> buckets = {{
    //      chunk  reflect       merge      gram            many queries    few queries   iterate
    {5,     256,   {1, 8},       {1, 6},    {1, 8, 168},    {8, 16, 128},   {1, 1, 168},  4},
    {9,     256,   {1, 4},       {4, 10},   {1, 8},         {8, 16, 168},   {1, 1, 168},  8},
    {17,    512,   {4, 4, 168},  {8, 8},    {4, 8},         {16, 16, 168},  {4, 1, 128},  32},
    {39,    1024,  {16, 8},      {16, 8},   {32, 32, 128},  {32, 32, 168},  {8, 1, 128}},
    {71,    2048,  {32, 16},     {32, 16},  {32, 32},       {64, 64, 168},  {32, 8, 168}},
    {128,   4096,  {128, 16},    {128, 16}, {128, 64},      {128, 32, 168}, {128, 8, 168}},
    {256,   16384, {128, 16},    {128, 16}, {},             {},             {128, 8, 168}},
    {1024,  16384, {256, 8},     {256, 8},  {},             {},             {256, 8}},
}};
// clang-format on

/// The constants that only the host reads, so that one program can time several settings of each.
struct Tuning {
  /// Of a bucket's `chunk_rows`, up to 200. Shorter chunks spread a long model wider, but leave more to merge.
  int chunk_percent = 100;
  /// How many chunks' triangles one team merges, up to 128 features. More makes the tree lower, and each level slower.
  int fan_in = 4;
  /// Of `fewest_gram_rows`.
  int gram_rows_percent = 100;
  /// A model has many queries from this percentage of the threads in its `many_queries` team, and from 8 at least.
  int many_queries_percent = 25;
  /// Queries need no merging, so their chunks can be short, which spreads a few long models over the whole device.
  int queries_per_chunk = 256;
  /// The warps on a multiprocessor, where each thread fetches a model of over 5 features for itself. Too many wait for
  /// memory all at once, and then leave it idle while they all compute.
  int few_queries_warps = 10;
};

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// How many of `count` things each of `sharers` must be able to hold.
constexpr int share_of(int count, int sharers) { return (count + sharers - 1) / sharers; }

constexpr int bucket_index(int features) {
  int index = 0;
  while (buckets[index].features < features) ++index;
  return index;
}

constexpr Bucket bucket_of(int features) { return buckets[bucket_index(features)]; }

constexpr int fewest_features_in(int bucket) { return bucket == 0 ? 1 : buckets[bucket - 1].features + 1; }

/// With fewer rows, squaring the triangle and factoring it again costs more than reflecting the rows into it.
constexpr int fewest_gram_rows(int features, const Tuning& tuning = {}) {
  return (features <= most_fused_features ? features + 2 : 64) * tuning.gram_rows_percent / 100;
}

constexpr int chunk_rows(int features, const Tuning& tuning = {}) {
  return bucket_of(features).chunk_rows * tuning.chunk_percent / 100;
}

/// With fewer queries for a model, too many threads of its `many_queries` team would be idle.
constexpr int fewest_of_many_queries(int features, const Tuning& tuning = {}) {
  return std::max(8, bucket_of(features).many_queries.threads * tuning.many_queries_percent / 100);
}

/// Calls `work.operator()<B>()` for the bucket B of `features`.
template <int B = 0, class Work>
void with_bucket(int features, Work work) {
  if (features <= buckets[B].features) {
    work.template operator()<B>();
  } else if constexpr (B + 1 < std::ssize(buckets)) {
    with_bucket<B + 1>(features, work);
  }
}

}  // namespace manybayes::kernels::cuda
