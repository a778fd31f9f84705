// Where the command's results go.
#pragma once

#include <zlib.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "host/cli/parquet.hpp"
#include "host/files/file.hpp"
#include "manybayes/table_models.hpp"

namespace manybayes::cli {

/// Returns false if the reader has closed the pipe, which is no error. Throws on any other failure.
bool write_standard_output(std::string_view text);

/// Standard output, or a file whose name says whether it is CSV, packed CSV or Parquet.
class Output {
 public:
  /// The empty path is standard output.
  explicit Output(const std::string& path);

  /// Writes each piece as it comes, and wants no more once the reader has closed the pipe.
  [[nodiscard]] TakeColumns taker();
  /// Only now does a file take the place of an earlier one.
  void commit();

  /// Could a write wait for as long as some reader likes?
  [[nodiscard]] bool may_stall() const;

 private:
  bool write(std::string_view text);

  std::string path_;
  std::optional<files::Replacement> file_;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> text_ = {nullptr, gzclose};
  std::optional<ParquetWriter> parquet_;
  bool has_header_ = false;
};

}  // namespace manybayes::cli
