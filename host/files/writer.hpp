// Fills a file's tensors, each from its start, in any interleaving, and then gives the file its checksum.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "host/files/schema.hpp"
#include "kernels/interface/watch.hpp"

namespace manybayes::files {

/// With no path, the file is made in memory.
class Writer {
 public:
  Writer(const std::string* path, std::string header, Tensors tensors)
      : header_(std::move(header)), unwritten_(std::move(tensors)) {
    if (path != nullptr) {
      on_disk_.emplace(*path);
    } else {
      in_memory_.resize(header_.size() + data_bytes(unwritten_));
    }
  }

  template <class Values>
  void append(const char* tensor, const Values& values) {
    kernels::stop_if_interrupted();
    std::int64_t& next = unwritten_.at(tensor).begin;
    const auto bytes = static_cast<std::int64_t>(std::span(values).size_bytes());
    write(std::ssize(header_) + next, values.data(), bytes);
    next += bytes;
  }

  /// Returns the file that was made in memory.
  std::string commit() {
    sum_ = on_disk_ ? checksum(on_disk_->file(), header_) : checksum({"", in_memory_}, header_);
    header_.replace(header_.find(blank_checksum), blank_checksum.size(), sum_);
    write(0, header_.data(), std::ssize(header_));
    if (on_disk_) on_disk_->commit();
    return std::move(in_memory_);
  }
  /// The checksum that `commit` wrote.
  std::string& sum() { return sum_; }

 private:
  void write(std::int64_t offset, const void* bytes, std::int64_t count) {
    if (on_disk_) return on_disk_->write(offset, bytes, count);
    std::copy_n(static_cast<const char*>(bytes), count, in_memory_.begin() + offset);
  }

  std::string header_;
  Tensors unwritten_;
  std::optional<Replacement> on_disk_;
  std::string in_memory_;
  std::string sum_;
};

}  // namespace manybayes::files
