// What models remember of the tables that they have had.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/table_models.hpp"

namespace manybayes::table {

/// A change of more than this share of the evidence is large: a search from the earlier prior saves little, and a cold
/// one repeats that of a single fit.
inline constexpr double small_drift = 1.0 / 20;

class Ledger {
 public:
  /// All so far, each counted once.
  std::int64_t rows = 0;
  /// The share of all the evidence that has changed since a pooled prior was learned, up to 1.
  double drift = 1;

  /// Returns false if the addition is a repeat that is to do nothing, and throws if it is one to refuse. `about` starts
  /// the messages.
  [[nodiscard]] bool admits(const TableDigest& digest, const AddOptions& options, std::string_view about,
                            const TableListener& listener) const;
  void record(const TableDigest& digest, const AddOptions& options);

  /// Some models have lost their rows, or all have. So a table that came before may be needed again.
  void note_removal(bool of_all);

  /// Have both had one table that no other could be by chance?
  [[nodiscard]] bool overlaps(const Ledger& other) const;
  void take_in(const Ledger& other);

  /// As `Attachments::history`. It also says whether the columns are settled.
  [[nodiscard]] std::string text(bool settled) const;
  /// Nothing if the text is not one of those.
  static std::optional<Ledger> read(std::string_view text, bool& settled);

 private:
  struct Entry {
    /// Odd if the table is distinctive.
    std::uint64_t table = 0;
    /// Zero for none.
    std::uint64_t batch = 0;
    /// No rows have been taken out since.
    bool whole = true;
  };

  static Entry entry_of(const TableDigest& digest, const AddOptions& options);
  void append(const Entry& entry);

  /// The oldest first.
  std::vector<Entry> entries_;
};

}  // namespace manybayes::table
