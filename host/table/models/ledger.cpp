// Knows a table or a batch again, and reads and writes a model file's history.
#include "host/table/models/ledger.hpp"

#include <xxhash.h>

#include <algorithm>
#include <locale>
#include <sstream>

#include "host/table/messages.hpp"

namespace manybayes::table {

Ledger::Entry Ledger::entry_of(const TableDigest& digest, const AddOptions& options) {
  const std::string& id = options.batch_id;
  return {(digest.hash << 1) | (digest.distinctive ? 1 : 0), id.empty() ? 0 : XXH3_64bits(id.data(), id.size()) | 1};
}

bool Ledger::admits(const TableDigest& digest, const AddOptions& options, std::string_view about,
                    const TableListener& listener) const {
  const Entry entry = entry_of(digest, options);
  if (const auto earlier = std::ranges::find(entries_, entry.batch, &Entry::batch);
      entry.batch != 0 && earlier != entries_.end()) {
    if (earlier->table >> 1 != entry.table >> 1) {
      fail("{}the models have had the `batch_id` {} already, but with other rows; give these a new one", about,
           shown(options.batch_id));
    }
    note(listener, "{}the models have had the batch {} already, so nothing is added", about, shown(options.batch_id));
    return false;
  }
  if (options.again || options.replace || !digest.distinctive ||
      std::ranges::count(entries_, entry.table, &Entry::table) == 0) {
    return true;
  }
  if (entry.batch == 0) {
    fail(
        "{}the models have had these very rows already; give `again` if they are to count twice, or a `batch_id` so "
        "that a repeat does nothing",
        about);
  }
  warn(listener,
       "{}the models have had these very rows under another name, so nothing is added; give `again` if they are to "
       "count twice",
       about);
  return false;
}

void Ledger::append(const Entry& entry) {
  constexpr std::size_t most_entries = 1000;
  std::erase(entries_, entry);
  entries_.push_back(entry);
  if (entries_.size() > most_entries) entries_.erase(entries_.begin());
}

void Ledger::record(const TableDigest& digest, const AddOptions& options) {
  rows += digest.used;
  if (digest.distinctive || !options.batch_id.empty()) append(entry_of(digest, options));
}

bool Ledger::overlaps(const Ledger& other) const {
  return std::ranges::any_of(other.entries_, [this](const Entry& entry) {
    return entry.table % 2 == 1 && std::ranges::count(entries_, entry.table, &Entry::table) > 0;
  });
}

void Ledger::take_in(const Ledger& other) {
  rows = std::min(rows + other.rows, INT64_MAX / 4);
  for (const Entry& entry : other.entries_) append(entry);
}

std::string Ledger::text(bool settled) const {
  std::string words = fmt::format("{:d} {} {}", settled, rows, drift);
  for (const Entry& entry : entries_) words += fmt::format(" {:x}/{:x}", entry.table, entry.batch);
  return words;
}

std::optional<Ledger> Ledger::read(std::string_view text, bool& settled) {
  std::istringstream in{std::string(text)};
  in.imbue(std::locale::classic());
  Ledger ledger;
  in >> settled >> ledger.rows >> ledger.drift >> std::hex;
  while (in && !in.eof()) {
    Entry entry;
    if (char slash = 0; !(in >> entry.table >> slash >> entry.batch) || slash != '/') return std::nullopt;
    ledger.append(entry);
  }
  const bool sound = in && ledger.rows >= 0 && ledger.rows <= INT64_MAX / 2 && ledger.drift >= 0 && ledger.drift <= 1;
  return sound ? std::optional(ledger) : std::nullopt;
}

}  // namespace manybayes::table
