// A hash table with sparse slots, as a second probe is a mispredicted branch, and dense entries.
#include "host/table/rows/label_cache.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

namespace manybayes::table {
namespace {

// A table of up to so many slots stays in the processor's cache. A larger one's memory is fetched ahead.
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

template <class Width>
bool differ(const Imprint* one, const Imprint* other, Width width) {
  std::uint64_t differences = 0;
  for (std::size_t j = 0; j < width; ++j) differences |= (one[j].low ^ other[j].low) | (one[j].high ^ other[j].high);
  return differences != 0;
}

// The label's slot, or the free one where it would go.
template <class Width>
std::size_t slot_of(const Imprint* label, Width width, std::span<const std::uint32_t> slots, const Imprint* entries,
                    std::size_t place) {
  while (slots[place] != 0 && differ(label, entries + slots[place] * width, width))
    place = (place + 1) & (slots.size() - 1);
  return place;
}

}  // namespace

void LabelCache::clear() {
  labels_.assign(width_, {1, Imprint::none().high});  // No cell has this imprint.
  numbered_alike_ = true;
  ids_.assign(1, -1);
  resize(4);
}

// Each step is a short loop with no branch to mispredict, so the processor waits for many labels' memory at once.
template <class Width>
bool LabelCache::find(const Imprint* all_labels, std::span<std::int64_t> ids, Width width) const {
  constexpr std::size_t stretch = 256;
  const std::span<const std::uint32_t> slots = slots_;
  const Imprint* const entries = labels_.data();
  const int bits = bits_;
  const bool large = bits > small_cache_bits;
  bool all = true;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): each stretch fills them.
  std::array<std::uint32_t, stretch> homes, found, displaced;
  for (std::size_t first = 0; first < ids.size(); first += stretch) {
    const Imprint* const labels = all_labels + first * width;
    const std::size_t count = std::min(stretch, ids.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      homes[i] = static_cast<std::uint32_t>(home_of(labels + i * width, width, bits));
      if (large) __builtin_prefetch(&slots[homes[i]]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      found[i] = slots[homes[i]];
      if (large) __builtin_prefetch(entries + found[i] * width);
    }
    std::size_t misses = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      displaced[misses] = i;
      misses += differ(labels + i * width, entries + found[i] * width, width) ? 1 : 0;
    }
    for (const std::uint32_t i : std::span(displaced).first(misses)) {
      found[i] = slots[slot_of(labels + i * width, width, slots, entries, homes[i])];
      all = all && found[i] != 0;
    }
    if (numbered_alike_) {
      for (std::size_t i = 0; i < count; ++i) ids[first + i] = std::int64_t{found[i]} - 1;
    } else {
      for (std::size_t i = 0; i < count; ++i) ids[first + i] = ids_[found[i]];
    }
  }
  return all;
}

bool LabelCache::find(std::span<const Imprint> labels, std::span<std::int64_t> ids) const {
  if (width_ == 1) return find(labels.data(), ids, std::integral_constant<std::size_t, 1>());
  return find(labels.data(), ids, width_);
}

void LabelCache::add(std::span<const Imprint> label, std::int64_t id) {
  if ((bits_ < small_cache_bits ? 12 : 6) * ids_.size() > slots_.size()) resize(bits_ + 1);
  std::uint32_t& slot =
      slots_[slot_of(label.data(), width_, slots_, labels_.data(), home_of(label.data(), width_, bits_))];
  if (slot != 0) return;
  labels_.insert(labels_.end(), label.begin(), label.end());
  numbered_alike_ = numbered_alike_ && id + 1 == std::ssize(ids_);
  ids_.push_back(id);
  slot = static_cast<std::uint32_t>(ids_.size() - 1);
}

void LabelCache::resize(int bits) {
  slots_.assign(std::size_t{1} << bits, 0);
  bits_ = bits;
  for (std::uint32_t entry = 1; entry < ids_.size(); ++entry) {
    std::size_t place = home_of(&labels_[entry * width_], width_, bits);
    while (slots_[place] != 0) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = entry;
  }
}

}  // namespace manybayes::table
