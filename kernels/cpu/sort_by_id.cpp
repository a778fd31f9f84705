// A stable radix sort of rows by id.
#include "kernels/cpu/sort_by_id.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "kernels/cpu/runtime/tasks.hpp"
#include "kernels/interface/array.hpp"

namespace manybayes::kernels::cpu {
namespace {

constexpr int most_digit_bits = 11;  // One line for each bucket still fits the second-level cache.
constexpr std::int64_t fewest_rows_for_radix = 256;
constexpr std::int64_t fewest_rows_for_runs = 1 << 16;  // Fewer fit the cache whole.
constexpr std::int64_t fewest_rows_for_a_worker = 1 << 14;

int bits_for(std::int64_t largest) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(largest))); }

constexpr auto every_word = [](std::uint64_t /*word*/) { return true; };

/// One stable pass of a radix sort. Each worker has a fixed share of the words, and counts of its own.
template <class Word, class Keeps>
void distribute(Threads& threads, std::int64_t size, const Word& word_at, const Keeps& keeps, int shift, int bits,
                std::uint64_t* target) {
  const int workers = threads.workers_for(size / fewest_rows_for_a_worker);
  const std::int64_t buckets = std::int64_t{1} << bits;
  const ScratchPool::Lease lease(threads.scratch(), workers * buckets * sizeof(std::int64_t));
  auto* const counts = lease.data<std::int64_t>();
  const auto for_share = [=](int worker, auto visit) {
    std::int64_t* const own = counts + worker * buckets;
    const Range share{size * worker / workers, size * (worker + 1) / workers};
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      const std::uint64_t word = word_at(i);
      if (keeps(word)) visit(word, own[(word >> shift) & (buckets - 1)]++);
    }
  };

  std::fill_n(counts, workers * buckets, 0);
  threads.run(workers, [&](int worker) { for_share(worker, [](std::uint64_t, std::int64_t) {}); });
  std::int64_t start = 0;
  for (std::int64_t bucket = 0; bucket < buckets; ++bucket) {
    for (int worker = 0; worker < workers; ++worker) start += std::exchange(counts[worker * buckets + bucket], start);
  }
  threads.run(workers, [&](int worker) {
    for_share(worker, [target](std::uint64_t word, std::int64_t place) { target[place] = word; });
  });
}

/// Finishes a sort whose top digit is in order already, by `bits` more from `shift`. Each run of one top digit is
/// sorted in the cache, and only the start of each worker's `spare` is touched. Declines if a run is too long to share.
bool sort_runs(Threads& threads, std::span<std::uint64_t> words, int shift, int bits, std::uint64_t* spare) {
  const auto run_end = [=](std::int64_t position) {
    const auto top = [=](std::uint64_t word) { return word >> (shift + bits); };
    return std::ranges::upper_bound(words, top(words[position]), {}, top) - words.begin();
  };
  const std::int64_t size = std::ssize(words);
  const int workers = threads.workers_for(size / fewest_rows_for_a_worker);
  const std::int64_t longest = size / (2 * workers);
  for (std::int64_t begin = 0; begin < size;) {
    const std::int64_t end = run_end(begin);
    if (end - std::exchange(begin, end) > longest) return false;
  }
  std::vector<std::int64_t> shares(workers + 1);
  for (int worker = 1; worker <= workers; ++worker) shares[worker] = run_end(size * worker / workers - 1);

  threads.run(workers, [&, shift, bits](int worker) {
    const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
    std::array<std::int64_t, std::size_t{1} << most_digit_bits> places;
    std::uint64_t* const copy = spare + shares[worker];
    const std::int64_t last = shares[worker + 1];
    for (std::int64_t begin = shares[worker], count = 0; begin < last; begin += count) {
      std::fill_n(places.begin(), mask + 1, 0);
      const std::uint64_t top = words[begin] >> (shift + bits);
      for (count = 0; begin + count < last && words[begin + count] >> (shift + bits) == top; ++count) {
        copy[count] = words[begin + count];
        ++places[copy[count] >> shift & mask];
      }
      std::exclusive_scan(places.begin(), places.begin() + mask + 1, places.begin(), begin);
      for (std::int64_t i = 0; i < count; ++i) words[places[copy[i] >> shift & mask]++] = copy[i];
    }
  });
  return true;
}

/// `keeps(word)` holds for `rows` of the ids.
template <class Keeps>
SortedRows sort_kept(Threads& threads, const Array& ids, std::int64_t models, std::int64_t rows, const Keeps& keeps,
                     std::uint64_t* space) {
  const std::int64_t given = ids.shape[0];
  const int row_bits = bits_for(given);
  const int id_bits = std::max(1, bits_for(models));
  if (row_bits + id_bits > 64)
    throw std::length_error("manybayes: too many rows by id for one call; give fewer at once");
  const auto word_of_row = [ids, row_bits](std::int64_t row) {
    return static_cast<std::uint64_t>(index_at(ids, row) + 1) << row_bits | static_cast<std::uint64_t>(row);
  };

  if (given < fewest_rows_for_radix) {
    for (std::int64_t row = 0, kept = 0; row < given; ++row) {
      if (keeps(word_of_row(row))) space[kept++] = word_of_row(row);
    }
    std::sort(space, space + rows);
    return {space, row_bits};
  }

  const int passes = (id_bits + most_digit_bits - 1) / most_digit_bits;
  const int digit_bits = (id_bits + passes - 1) / passes;
  std::uint64_t* sorted = space;
  std::uint64_t* spare = space + rows;
  if (passes == 2 && rows >= std::max(models, fewest_rows_for_runs)) {
    distribute(threads, given, word_of_row, keeps, row_bits + digit_bits, id_bits - digit_bits, sorted);
    if (sort_runs(threads, {sorted, spare}, row_bits, digit_bits, spare)) return {sorted, row_bits};
  }
  distribute(threads, given, word_of_row, keeps, row_bits, digit_bits, sorted);
  for (int pass = 1; pass < passes; ++pass) {
    const auto word_at = [sorted](std::int64_t position) { return sorted[position]; };
    distribute(threads, rows, word_at, every_word, row_bits + pass * digit_bits, digit_bits, spare);
    std::swap(sorted, spare);
  }
  return {sorted, row_bits};
}

}  // namespace

SortedRows sort_by_id(Threads& threads, const Array& ids, std::int64_t models, std::uint64_t* space) {
  return sort_kept(threads, ids, models, ids.shape[0], every_word, space);
}

SortedRows sort_by_id(Threads& threads, const Array& ids, const SomeModels& some, std::uint64_t* space) {
  const int row_bits = bits_for(ids.shape[0]);
  if (some.rows == 0) return {space, row_bits};
  const auto keeps = [counts = some.counts, row_bits](std::uint64_t word) {
    return counts[(word >> row_bits) - 1] != 0;
  };
  return sort_kept(threads, ids, std::ssize(some.counts), some.rows, keeps, space);
}

}  // namespace manybayes::kernels::cpu
