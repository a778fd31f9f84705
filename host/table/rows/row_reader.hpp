// A table's rows as numbers and raw keys, in chunks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/table/rows/digest.hpp"
#include "host/table/rows/far_times.hpp"
#include "host/table/rows/fields.hpp"
#include "host/table/rows/margins.hpp"
#include "host/table/rows/totals.hpp"
#include "host/table/workers.hpp"

namespace manybayes::table {

/// Why a row is not used. A key outranks a cell, and a note is no row at all.
enum class Gap : std::uint8_t { none, cell, key, note };

struct Chunk {
  /// As `Fields::layout` says.
  std::vector<double> numbers;
  /// Raw ids, or zeros if there are no key columns.
  std::vector<std::int64_t> keys;
  std::vector<Gap> gaps;
  /// The rows that have one, rising.
  std::vector<std::size_t> skipped;
  /// The texts of each kept column.
  std::vector<std::vector<std::string>> kept;

  [[nodiscard]] std::size_t rows() const { return gaps.size(); }
};

/// How many rows of so many numbers to handle at once. More give each model more rows a call; fewer stay in the cache.
std::size_t chunk_rows(std::size_t stride, std::int64_t models = 0);

class RowReader {
 public:
  /// Reads as far as the header. Both arguments must outlive it.
  RowReader(TableReader& reader, const Request& request);

  /// Fills the chunk with about so many rows, and returns false if the table has ended. Throws at a bad cell. For
  /// queries, each chunk has raw keys of its own.
  bool read(Chunk& chunk, std::size_t rows);

  [[nodiscard]] const TableHeader& table() const { return selection_.table(); }
  [[nodiscard]] const Fields& fields() const { return fields_; }
  /// Null without key columns.
  [[nodiscard]] const LabelReader* keys() const { return keys_ ? &*keys_ : nullptr; }
  /// What each kept column holds.
  [[nodiscard]] const std::vector<CellType>& kept_types() const { return kept_types_; }
  /// The same for the key columns.
  [[nodiscard]] const std::vector<CellType>& key_types() const { return key_types_; }
  /// The models of the raw keys that have come in a row which is no note.
  [[nodiscard]] Matches match_keys();
  /// Has a used row had numbers that are not usual?
  [[nodiscard]] bool has_extremes() const { return extremes_; }

  // These are whole once the table has ended.
  [[nodiscard]] const ColumnRoles& roles() { return fields_.roles(); }
  [[nodiscard]] const TableDigest& digest() const { return digest_; }
  [[nodiscard]] const std::optional<FarTimes>& times() const { return times_; }

 private:
  /// Usual rows that follow one another in a slice.
  struct Run {
    std::int64_t first = 0;
    std::int64_t count = 0;
    std::uint64_t hashes = 0;
    /// Of all but the last.
    Totals::Targets targets = {};
  };

  /// A slice, and what skimming has made of it.
  struct alignas(128) Part {
    Slice slice;
    /// Its place in the chunk.
    std::size_t start = 0;
    std::span<std::int64_t> keys;
    /// The round has a whole slice after it.
    bool followed = false;
    bool keys_found = false;
    /// Some row may have a word for totals.
    bool labelled = false;
    std::vector<Run> runs;
  };

  /// A column in which to look for a word for totals.
  struct LabelColumn {
    std::size_t column = 0;
    bool is_key = false;
    bool row_names = false;
  };

  bool next_batch();
  void choose_label_columns();
  void make_room(Chunk& chunk, std::size_t rows, std::size_t likely_rows) const;
  void read_round(Chunk& chunk, std::int64_t rows);
  void note_new_keys();

  // These change only the part, its rows, and `wanted_`.
  void skim(Chunk& chunk, Part& part, Scratch& scratch);
  [[nodiscard]] Run run_of(const Part& part, std::int64_t first, std::int64_t count) const;
  void fetch_next(const Part& part, std::int64_t first, std::int64_t count) const;

  void judge(Chunk& chunk, Part& part);
  void add_run(const Part& part, const Run& run, Totals::Label label = Totals::Label::ordinary);
  void judge_row(Chunk& chunk, const Part& part, std::int64_t row);
  Gap judge_incomplete(const Part& part, std::int64_t row);
  void add_to_totals(const Part& part, std::int64_t row, Gap gap, Totals::Label label);
  // A row is one of the batch for the next four.
  [[nodiscard]] Totals::Label label_of(std::int64_t row);
  [[nodiscard]] bool has_mark(std::int64_t row) const;
  [[nodiscard]] bool repeats_header(std::int64_t row) const;
  [[nodiscard]] std::int64_t place_of(std::int64_t row) const;
  [[nodiscard]] bool is_known(std::int64_t key);
  void count(const Chunk& chunk);
  void finish(Chunk& chunk);

  TableReader& reader_;
  const Request& request_;
  Workers workers_;
  Selection selection_;
  std::optional<LabelReader> keys_;
  Fields fields_;
  /// Among the batch's columns, like the next two.
  std::vector<std::size_t> key_columns_;
  std::vector<std::size_t> kept_columns_;
  std::vector<std::size_t> first_columns_;
  /// How many of them have a role.
  std::size_t used_columns_ = 0;

  TableBatch batch_;
  std::vector<Column> columns_;
  std::vector<CellType> key_types_;
  std::vector<CellType> kept_types_;
  /// Before the batch, and in it.
  std::int64_t earlier_rows_ = 0;
  std::int64_t position_ = 0;
  std::vector<LabelColumn> label_columns_;
  /// Those of the used columns.
  std::vector<Column::Memory> memories_;
  /// The chunk's rows so far. Until it is full, its vectors may be longer.
  std::size_t filled_ = 0;
  /// How many slices to skim at once. The first are few, as each shows much of what is usual.
  std::int64_t round_ = 1;
  std::vector<Part> parts_;
  std::vector<Scratch> scratches_;
  TextSpace space_;

  /// For each raw key, whether it gets a model.
  std::vector<std::uint8_t> wanted_;
  /// All raw keys below this are wanted.
  std::size_t all_wanted_ = 0;
  /// For each raw key up to the last that has one, the cause of its rows' being unusual.
  enum class Oddity : std::uint8_t { none, invalid, labelled };
  std::vector<Oddity> oddities_;
  bool extremes_ = false;
  Margins margins_;
  Totals totals_;
  Digester digester_;
  TableDigest digest_;
  std::optional<FarTimes> times_;
};

}  // namespace manybayes::table
