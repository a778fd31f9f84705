// The hash table from keys to model ids.
#include "manybayes/key_index.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

namespace manybayes {
namespace {

// A slot is zero if free. Else it holds id + 1 below the top bits of the key's hash, which spare nearly every
// comparison with another key's text.
constexpr std::uint64_t id_bits = (std::uint64_t{1} << 40) - 1;

constexpr std::uint64_t slot_for(std::uint64_t hash, std::size_t id) { return (hash & ~id_bits) | (id + 1); }
constexpr std::int64_t id_in(std::uint64_t slot) { return static_cast<std::int64_t>(slot & id_bits) - 1; }

// How many keys' slots are fetched from memory together.
constexpr std::size_t window = 32;

// An address, so that it differs from run to run and no table can be made of keys that collide. No id depends on it.
std::uint64_t hash_seed() { return reinterpret_cast<std::uintptr_t>(&window); }

template <class State>
State& held(const std::unique_ptr<State>& state) {
  if (!state) throw std::invalid_argument("KeyIndex: this object was moved from; assign another to it first");
  return *state;
}

}  // namespace

// Open addressing with linear probing, over texts that lie end to end in one string.
class KeyIndex::State {
 public:
  explicit State(std::size_t columns) : columns_(columns) {}

  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] std::string_view text(std::size_t id, std::size_t column) const {
    const std::size_t cell = id * columns_ + column;
    return {text_.data() + starts_[cell], starts_[cell + 1] - starts_[cell]};
  }

  void insert(std::string_view call, std::span<const std::string_view> keys, std::span<std::int64_t> ids) {
    for_each_key(call, keys, ids, [&](const std::string_view* key, std::uint64_t hash) {
      const std::int64_t id = id_in(slots_[place_of(key, hash)]);
      return id >= 0 ? id : append(key, hash);
    });
  }

  void find(std::string_view call, std::span<const std::string_view> keys, std::span<std::int64_t> ids) const {
    for_each_key(call, keys, ids,
                 [&](const std::string_view* key, std::uint64_t hash) { return id_in(slots_[place_of(key, hash)]); });
  }

 private:
  template <class Lookup>
  void for_each_key(std::string_view call, std::span<const std::string_view> keys, std::span<std::int64_t> ids,
                    Lookup lookup) const {
    if (keys.size() % columns_ != 0 || keys.size() / columns_ != ids.size()) {
      throw std::invalid_argument(
          fmt::format("KeyIndex::{}: {} texts are needed, one for each column of each key, not {}", call,
                      ids.size() * columns_, keys.size()));
    }
    for_each_hash(
        ids.size(), slots_, [&](std::size_t i, std::size_t column) { return keys[i * columns_ + column]; },
        [&](std::size_t i, std::uint64_t hash) { ids[i] = lookup(&keys[i * columns_], hash); });
  }

  // Calls `visit(i, hash)` for each of `count` keys, having asked for their places in `slots` well before.
  template <class Text, class Visit>
  void for_each_hash(std::size_t count, const std::vector<std::uint64_t>& slots, Text text_of, Visit visit) const {
    std::array<std::uint64_t, window> hashes{};
    for (std::size_t first = 0; first < count; first += window) {
      const std::size_t length = std::min(window, count - first);
      for (std::size_t i = 0; i < length; ++i) {
        std::uint64_t hash = hash_seed();
        for (std::size_t column = 0; column < columns_; ++column) {
          const std::string_view part = text_of(first + i, column);
          hash = XXH3_64bits_withSeed(part.data(), part.size(), hash);
        }
        hashes[i] = hash;
        __builtin_prefetch(&slots[hash & (slots.size() - 1)]);
      }
      for (std::size_t i = 0; i < length; ++i) visit(first + i, hashes[i]);
    }
  }

  [[nodiscard]] bool equals(std::size_t id, const std::string_view* key) const {
    for (std::size_t column = 0; column < columns_; ++column) {
      if (text(id, column) != key[column]) return false;
    }
    return true;
  }

  // The key's slot, or the free one where it would go.
  [[nodiscard]] std::size_t place_of(const std::string_view* key, std::uint64_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
      const std::uint64_t slot = slots_[place];
      if (slot == 0 || ((slot ^ hash) <= id_bits && equals(id_in(slot), key))) return place;
    }
  }

  static void put(std::vector<std::uint64_t>& slots, std::uint64_t hash, std::size_t id) {
    const std::size_t mask = slots.size() - 1;
    std::size_t place = hash & mask;
    while (slots[place] != 0) place = (place + 1) & mask;
    slots[place] = slot_for(hash, id);
  }

  void double_slots() {
    std::vector<std::uint64_t> slots(2 * slots_.size());
    for_each_hash(
        size_, slots, [&](std::size_t id, std::size_t column) { return text(id, column); },
        [&](std::size_t id, std::uint64_t hash) { put(slots, hash, id); });
    slots_.swap(slots);
  }

  std::int64_t append(const std::string_view* key, std::uint64_t hash) {
    if (4 * (size_ + 1) > 3 * slots_.size()) double_slots();
    // Drops what an insertion that ran out of memory may have left.
    starts_.resize(size_ * columns_ + 1);
    text_.resize(starts_.back());
    // The columns are joined first, as they may be views of `text_` itself, which growing it would invalidate.
    joined_.clear();
    for (std::size_t column = 0; column < columns_; ++column) {
      joined_ += key[column];
      starts_.push_back(text_.size() + joined_.size());
    }
    text_ += joined_;
    put(slots_, hash, size_);
    return static_cast<std::int64_t>(size_++);
  }

  std::size_t columns_;
  std::size_t size_ = 0;
  std::string text_;
  std::string joined_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(16);
};

KeyIndex::KeyIndex(std::int64_t columns) {
  if (columns < 1) throw std::invalid_argument(fmt::format("KeyIndex: columns is {}, but must be 1 or more", columns));
  state_ = std::make_unique<State>(columns);
}

KeyIndex::KeyIndex(const KeyIndex& other) : state_(std::make_unique<State>(held(other.state_))) {}

KeyIndex& KeyIndex::operator=(const KeyIndex& other) {
  if (this != &other) state_ = std::make_unique<State>(held(other.state_));
  return *this;
}

KeyIndex::KeyIndex(KeyIndex&& other) noexcept = default;
KeyIndex& KeyIndex::operator=(KeyIndex&& other) noexcept = default;
KeyIndex::~KeyIndex() = default;

std::int64_t KeyIndex::insert(std::string_view key) { return insert(std::initializer_list<std::string_view>{key}); }

std::int64_t KeyIndex::insert(std::initializer_list<std::string_view> key) {
  std::int64_t id = -1;
  held(state_).insert("insert", key, {&id, 1});
  return id;
}

std::int64_t KeyIndex::find(std::string_view key) const { return find(std::initializer_list<std::string_view>{key}); }

std::int64_t KeyIndex::find(std::initializer_list<std::string_view> key) const {
  std::int64_t id = -1;
  held(state_).find("find", key, {&id, 1});
  return id;
}

void KeyIndex::insert_many(std::span<const std::string_view> keys, std::span<std::int64_t> ids) {
  held(state_).insert("insert_many", keys, ids);
}

void KeyIndex::find_many(std::span<const std::string_view> keys, std::span<std::int64_t> ids) const {
  held(state_).find("find_many", keys, ids);
}

std::string_view KeyIndex::key(std::int64_t id, std::int64_t column) const {
  if (id < 0 || id >= size() || column < 0 || column >= columns()) {
    throw std::invalid_argument(
        fmt::format("KeyIndex::key: id is {} and column is {}, but there are {} keys of {} columns", id, column, size(),
                    columns()));
  }
  return held(state_).text(id, column);
}

std::int64_t KeyIndex::size() const { return static_cast<std::int64_t>(held(state_).size()); }
std::int64_t KeyIndex::columns() const { return static_cast<std::int64_t>(held(state_).columns()); }

}  // namespace manybayes
