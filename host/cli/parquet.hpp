// Parquet, by way of PyArrow in a process of its own, so that only those who use it need it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "manybayes/table_reader.hpp"

namespace manybayes::cli {

bool names_parquet(std::string_view path);

/// Runs parquet.py. The two exchange blobs, each of which is its size in 8 bytes and then its bytes.
class PyArrow {
 public:
  /// `task` is "read" or "write". The second writes to `descriptor`.
  PyArrow(const char* task, const std::string& path, int descriptor = -1);
  PyArrow(const PyArrow&) = delete;
  PyArrow& operator=(const PyArrow&) = delete;
  ~PyArrow();

  /// These throw the cause if it has failed.
  void send(std::string_view blob);
  std::string receive();
  std::int64_t receive_count() { return std::stoll(receive()); }

 private:
  std::string path_;
  pid_t process_ = 0;
  int socket_ = -1;
};

std::unique_ptr<TableReader> parquet_reader(const std::string& path);

class ParquetWriter {
 public:
  ParquetWriter(const std::string& path, int descriptor) : process_("write", path, descriptor) {
    process_.receive();  // It has found PyArrow.
  }

  void write(const TableColumns& piece);
  void finish();

 private:
  PyArrow process_;
};

}  // namespace manybayes::cli
