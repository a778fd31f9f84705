// Holds a first table's rows until its end has shown all the categories.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

namespace manybayes::table {

/// Rows that lack nothing, with their raw keys.
struct UsedRows {
  std::vector<double> numbers;
  std::vector<std::int64_t> keys;

  void append(const UsedRows& more) {
    numbers.insert(numbers.end(), more.numbers.begin(), more.numbers.end());
    keys.insert(keys.end(), more.keys.begin(), more.keys.end());
  }
};

/// Keeps what would take much memory in a temporary file that has no name.
class Spool {
 public:
  explicit Spool(std::size_t stride) : stride_(stride) {}

  void add(const UsedRows& rows);
  /// Gives the next rows in order, at most so many. Returns false if there are none.
  bool take(UsedRows& rows, std::size_t most);

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  std::size_t stride_;
  /// The first rows, and how many of them have been taken.
  UsedRows held_;
  std::size_t taken_ = 0;
  /// The later ones in runs, each with its keys and then its numbers.
  std::unique_ptr<std::FILE, Close> file_;
  std::vector<std::size_t> runs_;
  std::size_t runs_taken_ = 0;
};

}  // namespace manybayes::table
