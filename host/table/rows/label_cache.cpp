// A hash table whose keys lie in its slots.
#include "host/table/rows/label_cache.hpp"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

namespace manybayes::table {
namespace {

// A table of up to so many slots stays in the processor's cache. It is kept nearly empty, as a second probe is a
// mispredicted branch. A larger one is kept small, and its slots are fetched ahead.
constexpr int small_cache_bits = 15;

template <class Width>
std::size_t home_of(const Imprint* label, Width width, int bits) {
  constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
  // An address, so that it differs from run to run and no table can be made of labels that collide.
  const std::uint64_t seed = reinterpret_cast<std::uintptr_t>(&small_cache_bits) * odd;
  std::uint64_t hash = seed >> 32 | seed << 32;
  for (std::size_t j = 0; j < width; ++j) {
    __extension__ const auto product = static_cast<unsigned __int128>(label[j].low ^ hash) * (label[j].high ^ seed);
    hash = (static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product)) * odd;
  }
  return hash >> (64 - bits);
}

// The label's slot, or the free one where it would go.
template <class Word, class Width>
Word* slot_of(const Imprint* label, Width width, Word* slots, int bits, std::size_t place) {
  for (;; place = (place + 1) & ((std::size_t{1} << bits) - 1)) {
    Word* const slot = slots + place * (1 + 2 * width);
    std::uint64_t differences = 0;
    for (std::size_t j = 0; j < width; ++j)
      differences |= (slot[1 + 2 * j] ^ label[j].low) | (slot[2 + 2 * j] ^ label[j].high);
    if (differences == 0 || slot[0] == 0) [[likely]]
      return slot;
  }
}

}  // namespace

void LabelCache::clear() {
  slots_.clear();
  resize(4);
}

template <class Width>
bool LabelCache::find(const Imprint* labels, std::span<std::int64_t> ids, Width width) const {
  constexpr std::size_t ahead = 32;
  const std::uint64_t* const slots = slots_.data();
  const int bits = bits_;
  std::int64_t signs = 0;
  const auto look_up = [&](std::size_t i, std::size_t home) {
    signs |= ids[i] = static_cast<std::int64_t>(*slot_of(labels + i * width, width, slots, bits, home)) - 1;
  };
  if (bits <= small_cache_bits) {
    for (std::size_t i = 0; i < ids.size(); ++i) look_up(i, home_of(labels + i * width, width, bits));
    return signs >= 0;
  }
  std::array<std::size_t, ahead> homes = {};
  for (std::size_t i = 0; i < ids.size() + ahead; ++i) {
    if (i >= ahead) look_up(i - ahead, homes[i % ahead]);
    if (i >= ids.size()) continue;
    const std::uint64_t* const slot = slots + (homes[i % ahead] = home_of(labels + i * width, width, bits)) * (1 + 2 * width);
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + 2 * width);
  }
  return signs >= 0;
}

bool LabelCache::find(std::span<const Imprint> labels, std::span<std::int64_t> ids) const {
  if (width_ == 1) return find(labels.data(), ids, std::integral_constant<std::size_t, 1>());
  return find(labels.data(), ids, width_);
}

void LabelCache::add(std::span<const Imprint> label, std::int64_t id) {
  if ((bits_ < small_cache_bits ? 16 : 2) * size_ >= std::size_t{1} << bits_) resize(bits_ + 1);
  std::uint64_t* slot = slot_of(label.data(), width_, slots_.data(), bits_, home_of(label.data(), width_, bits_));
  size_ += *slot == 0 ? 1 : 0;
  *slot = id + 1;
  for (const Imprint& imprint : label) {
    *++slot = imprint.low;
    *++slot = imprint.high;
  }
}

void LabelCache::resize(int bits) {
  const std::size_t words = 1 + 2 * width_;
  const std::vector<std::uint64_t> earlier = std::exchange(slots_, std::vector<std::uint64_t>(words << bits));
  bits_ = bits;
  size_ = 0;
  std::vector<Imprint> label(width_);
  for (std::size_t at = 0; at < earlier.size(); at += words) {
    if (earlier[at] == 0) continue;
    for (std::size_t j = 0; j < width_; ++j) label[j] = {earlier[at + 1 + 2 * j], earlier[at + 2 + 2 * j]};
    add(label, static_cast<std::int64_t>(earlier[at]) - 1);
  }
}

}  // namespace manybayes::table
