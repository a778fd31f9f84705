// Groups rows on the host, and cuts them into pieces.
#include "kernels/cuda/runtime/host_groups.hpp"

#include <algorithm>
#include <numeric>

namespace manybayes::kernels::cuda {
namespace {

// Stable, and with a cost that is bounded by the rows however many models there are.
std::vector<std::int64_t> order_by_id(const Array& ids, std::int64_t models) {
  const std::int64_t rows = ids.shape[0];
  std::vector<std::int64_t> order(rows);
  if (models > rows) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int64_t row) { return index_at(ids, row); });
    return order;
  }
  std::vector<std::int64_t> next(models);
  for (std::int64_t row = 0; row < rows; ++row) ++next[index_at(ids, row)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::int64_t{0});
  for (std::int64_t row = 0; row < rows; ++row) order[next[index_at(ids, row)]++] = row;
  return order;
}

}  // namespace

HostGroups::HostGroups(Groups::Kind kind, const Array& indices, std::int64_t models, std::int64_t rows)
    : segments_(models), rows_(rows), offsets_(indices) {
  if (kind == Groups::Kind::ids) group_by_id(indices, models);
}

void HostGroups::group_by_id(const Array& ids, std::int64_t models) {
  order_ = order_by_id(ids, models);
  for (std::int64_t position = 0; position < rows_; ++position) {
    const std::int64_t id = index_at(ids, order_[position]);
    if (!models_.empty() && models_.back() == id) continue;
    models_.push_back(id);
    starts_.push_back(position);
  }
  starts_.push_back(rows_);
  segments_ = std::ssize(models_);
  offsets_ = View<const Index, 1>(starts_);
}

std::int64_t HostGroups::offset(std::int64_t segment) const {
  return offsets_.given() ? index_at(offsets_, segment) : segment * (rows_ / segments_);
}

std::vector<Piece> HostGroups::cut(std::int64_t most_rows, std::int64_t most_segments) const {
  std::vector<Piece> pieces;
  for (std::int64_t first = 0; first < segments_;) {
    const std::int64_t first_row = offset(first);
    if (length(first) > most_rows) {
      for (std::int64_t done = 0; done < length(first); done += most_rows) {
        pieces.push_back(
            {first, 1, first_row + done, std::min(most_rows, length(first) - done), true, done, length(first)});
      }
      ++first;
      continue;
    }
    const std::int64_t fitting =
        last_where(first + 1, std::min(segments_, first + std::min(most_rows, most_segments)) + 1,
                   [&](std::int64_t end) { return offset(end) - first_row <= most_rows; });
    pieces.push_back({first, fitting - first, first_row, offset(fitting) - first_row, false});
    first = fitting;
  }
  return pieces;
}

Extent HostGroups::extent_of(const std::vector<Piece>& pieces) const {
  Extent extent;
  for (const Piece& piece : pieces) {
    const bool known = piece.is_part || !offsets_.given();
    extent.segments = std::max(extent.segments, piece.segments);
    extent.rows = std::max(extent.rows, piece.rows);
    extent.longest = std::max(extent.longest, known ? length(piece.first_segment) : piece.rows);
  }
  return extent;
}

std::int64_t HostGroups::staged_bytes(std::int64_t segments) const {
  return (segments + 1) * row_bytes(offsets_) * (models_.empty() ? 1 : 2);
}

Segments HostGroups::send(Staging& staging, const Piece& piece) const {
  Segments segments{.count = piece.segments, .rows = piece.rows, .first_model = model(piece.first_segment)};
  if (piece.is_part || !offsets_.given()) return segments;
  segments.kind = Groups::Kind::offsets;
  segments.offsets = staging.send(slice(offsets_, piece.first_segment, piece.segments + 1));
  segments.first_offset = piece.first_row;
  if (!models_.empty()) {
    segments.models = staging.send(slice(View<const Index, 1>(models_), piece.first_segment, piece.segments));
  }
  return segments;
}

}  // namespace manybayes::kernels::cuda
