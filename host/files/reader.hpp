// Reading the parts of a model file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/files/schema.hpp"

namespace manybayes::files {

/// An open model file whose version, layout, length and checksum are right. Its values are still to be checked.
class Reader {
 public:
  /// The file must outlive it.
  explicit Reader(const File& file);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] const Metadata& metadata() const { return header_.metadata; }
  [[nodiscard]] const Sizes& sizes() const { return sizes_; }
  [[nodiscard]] bool holds_summary() const { return metadata().at("kind") == summary_kind; }
  [[nodiscard]] std::optional<double> half_life() const { return positive_number("half_life", "half-life"); }
  /// Those that the metadata holds, which are all but the keys and the prior.
  [[nodiscard]] Attachments attachments() const;

  /// `count` elements of a tensor, which must hold them, from element `first`.
  template <class T>
  [[nodiscard]] std::vector<T> read(const char* tensor, std::int64_t first, std::int64_t count) const {
    constexpr auto size = static_cast<std::int64_t>(sizeof(T));
    std::vector<T> values(count);
    file_.read(data_start_ + header_.tensors.at(tensor).begin + first * size, values.data(), count * size);
    return values;
  }

  [[noreturn]] void damaged(std::string_view how) const;

 private:
  [[nodiscard]] std::optional<double> positive_number(const char* name, std::string_view in_words) const;
  void infer_sizes();
  void check_layout() const;

  const File& file_;
  Header header_;
  Sizes sizes_;
  std::int64_t data_start_ = 0;
};

}  // namespace manybayes::files
