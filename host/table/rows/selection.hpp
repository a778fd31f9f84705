// What a job wants of a table, and the columns that are picked for it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/table/cells/labels.hpp"
#include "host/table/rows/names.hpp"
#include "manybayes/table_models.hpp"

namespace manybayes::table {

struct Request {
  const TableSettings& settings;
  Reading reading;
  const ReadOptions& options;
  const TableListener& listener;
  /// The models' keys, if they have any.
  const Labels* keys = nullptr;
  /// The models have had a row with a time, which settles whether times are dates.
  bool had_times = false;
  /// False leaves a query's time unread.
  bool own_times = true;
  bool keep_last_row = true;
  std::vector<std::string> keep = {};
  /// Each chunk has raw keys of its own, as for queries. Crossed keys would otherwise be as many as the rows.
  bool keys_by_chunk = false;
  /// Its threads read the table. With none, the calling thread does.
  std::optional<Context> context = {};
};

class Selection {
 public:
  Selection(TableReader& reader, const Request& request);

  [[nodiscard]] const TableHeader& table() const { return table_; }
  /// Its place in each batch. Throws if it is absent, or stands for another name too.
  std::size_t require(const std::string& name, TableReader::Use use);
  /// Nothing if it is absent or has no name.
  std::optional<std::size_t> take(const std::string& name, TableReader::Use use);
  std::size_t take(std::size_t place, TableReader::Use use);

  [[nodiscard]] const std::vector<TableReader::Selected>& selected() const { return selected_; }

 private:
  TableHeader table_;
  ColumnFinder finder_;
  std::vector<TableReader::Selected> selected_;
  std::map<std::size_t, std::string> claims_;
};

}  // namespace manybayes::table
