// A grouping of rows as the host knows it, which lets it cut them into pieces along the models' boundaries.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cuda/plan.hpp"
#include "kernels/cuda/runtime/host_arrays.hpp"
#include "kernels/cuda/runtime/staging.hpp"

namespace manybayes::kernels::cuda {

/// Some whole segments, or a part of one that is too long for a piece.
struct Piece {
  std::int64_t first_segment = 0;
  std::int64_t segments = 0;
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  bool is_part = false;
  /// For a part: its segment's rows in earlier pieces, and in all.
  std::int64_t rows_before = 0;
  std::int64_t length = 0;
  /// What the device sees, once the piece is sent.
  SortedIds grouping = {};
};

class HostGroups {
 public:
  /// `indices` are good, and on the host. They must outlive this.
  HostGroups(Groups::Kind kind, const Array& indices, std::int64_t models, std::int64_t rows);

  /// Pieces of at most `most_rows` rows and segments. Every part of a segment but its last has exactly that many.
  [[nodiscard]] std::vector<Piece> cut(std::int64_t most_rows, std::int64_t most_segments) const;

  [[nodiscard]] Extent extent_of(const std::vector<Piece>& pieces) const;
  /// What the device will see.
  [[nodiscard]] Groups::Kind kind() const { return offsets_.given() ? Groups::Kind::offsets : Groups::Kind::uniform; }
  /// The most that `send` stages for this many segments.
  [[nodiscard]] std::int64_t staged_bytes(std::int64_t segments) const;

  [[nodiscard]] Segments send(Staging& staging, const Piece& piece) const;
  /// Whether the rows must be put in order by id, and if so which of them a piece has.
  [[nodiscard]] bool gathers() const { return !order_.empty(); }
  [[nodiscard]] const std::int64_t* order_of(const Piece& piece) const {
    return gathers() ? &order_[piece.first_row] : nullptr;
  }

 private:
  [[nodiscard]] std::int64_t offset(std::int64_t segment) const;
  [[nodiscard]] std::int64_t length(std::int64_t segment) const { return offset(segment + 1) - offset(segment); }
  [[nodiscard]] std::int64_t model(std::int64_t segment) const { return models_.empty() ? segment : models_[segment]; }
  void group_by_id(const Array& ids, std::int64_t models);

  std::int64_t segments_;
  std::int64_t rows_;
  Array offsets_;
  // With ids: the rows in order of their models, and the segments of that order.
  std::vector<std::int64_t> order_;
  std::vector<std::int64_t> starts_;
  std::vector<std::int64_t> models_;
};

}  // namespace manybayes::kernels::cuda
