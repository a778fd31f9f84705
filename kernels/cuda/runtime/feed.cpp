// Chooses the route that a call's arrays take to the device, and cuts them into pieces.
#include "kernels/cuda/runtime/feed.hpp"

#include <algorithm>
#include <stdexcept>

#include "kernels/interface/grouping.hpp"

namespace manybayes::kernels::cuda {

namespace {

// Throws as a kernel's fault would, unless the ids or offsets that were copied to the host are good.
void check_copy(const Groups& groups, const Array& copy, std::int64_t rows, std::int64_t models,
                std::int64_t lowest_id) {
  if (!are_valid(with_indices(groups, copy), rows, models, lowest_id))
    report(groups.kind() == Groups::Kind::ids ? Fault::ids : Fault::offsets);
}

}  // namespace

void Feed::add(std::span<Array* const> arrays, Axis axis, bool output) {
  for (Array* array : arrays) {
    if (array->given()) members_.at(size_++) = {array, *array, axis, output};
  }
}

std::int64_t Feed::host_bytes(Axis axis) {
  std::int64_t bytes = 0;
  for (const Member& member : members())
    bytes += member.axis == axis && on_host(member.whole) ? row_bytes(member.whole) : 0;
  return bytes;
}

void Feed::begin(bool must_wait) {
  waits_ = must_wait || std::ranges::any_of(members(), on_host, &Member::whole);
  if (waits_) begin_waiting_call(call_);
  for (const Member& member : members()) {
    if (member.axis == Axis::whole) *member.argument = on_device(call_, member.whole);
  }
}

Array Feed::to_host(const Array& array) { return host_copies_.emplace_back(call_.device(), array).array(); }

void Feed::check(const Groups& groups, std::int64_t models, std::int64_t rows) const {
  const Array& indices = groups.indices();
  if (!waits_ || !indices.given() || on_host(indices)) return;
  check_copy(groups, HostArray(call_.device(), indices).array(), rows, models, -1);
}

void Feed::cut_anywhere(std::int64_t rows, std::int64_t most_rows) {
  begin(false);
  const std::int64_t bytes = host_bytes(Axis::rows);
  const std::int64_t slab = std::min({rows, rows_per_piece(call_.device(), bytes), most_rows});
  rows_ = rows;
  all_.segments.rows = slab;
  piece_count_ = rows > 0 ? divide_up(rows, slab) : 0;
  if (waits_) staging_.reserve(slab * bytes, piece_count_);
}

void Feed::cut_by_groups(const Groups& groups, std::int64_t segments, std::int64_t rows, std::int64_t grain) {
  const bool by_id = groups.kind() == Groups::Kind::ids;
  const bool too_many_to_sort = by_id && rows > SortedIds::most_rows;
  // The host can gather each model's inputs, but nothing would scatter its outputs.
  const bool has_outputs = std::ranges::any_of(members(), &Member::output);
  if (too_many_to_sort && has_outputs) {
    throw std::invalid_argument("on a GPU, this call takes at most 2,147,483,647 rows by id; give offsets instead");
  }
  indices_ = groups.indices();
  begin(on_host(indices_) || too_many_to_sort);
  if (waits_) {
    const Array indices = to_host(indices_);
    if (!on_host(indices_)) check_copy(groups, indices, rows, segments, 0);
    if (!by_id || too_many_to_sort || !(has_outputs || can_upload_whole(rows))) {
      return cut_on_host(groups, indices, segments, rows, grain);
    }
    read({&indices_});
    upload_whole(rows);
  }
  rows_ = rows;
  all_.segments = {.kind = groups.kind(), .count = segments, .rows = rows, .offsets = indices_};
  if (by_id) all_ = sort_ids(call_, indices_, 0, segments);
}

// The device groups rows far faster than the host, but must hold them all to do so.
bool Feed::can_upload_whole(std::int64_t rows) {
  constexpr std::int64_t most_pieces = 64;
  constexpr std::int64_t grouping_bytes = 32;
  const std::int64_t bytes = host_bytes(Axis::rows);
  const std::int64_t pieces = divide_up(rows, rows_per_piece(call_.device(), bytes));
  if (pieces <= 1 || !on_host(members_.front().whole)) return true;
  return pieces <= most_pieces && rows * (bytes + grouping_bytes) <= call_.device().free_bytes() / 2;
}

// The last slab of the inputs shares its piece with all the outputs, and `run` ends it.
void Feed::upload_whole(std::int64_t rows) {
  const auto is_sent = [](const Member& member) { return !member.output && on_host(member.whole); };
  std::int64_t bytes = 0;
  for (const Member& member : members()) bytes += is_sent(member) ? row_bytes(member.whole) : 0;
  const std::int64_t slab = std::min(rows, rows_per_piece(call_.device(), bytes));
  for (const Member& member : members()) {
    if (!is_sent(member)) continue;
    // The copy of a large table is not kept as scratch, which would stay with the context.
    const std::int64_t size = rows * row_bytes(member.whole);
    std::byte* const room =
        slab < rows ? large_copies_.emplace_back(call_.device().allocate(size)).get() : call_.take<std::byte>(size);
    *member.argument = dense_like(member.whole, room, Memory::device);
  }

  staging_.reserve(slab * bytes + rows * (host_bytes(Axis::rows) - bytes), slab < rows ? 2 : 1);
  for (std::int64_t first = 0; first < rows; first += slab) {
    if (first > 0) staging_.run([] {});
    const std::int64_t count = std::min(slab, rows - first);
    for (const Member& member : members()) {
      if (is_sent(member))
        staging_.send_to(slice(*member.argument, first, count).data, slice(member.whole, first, count));
    }
  }
  staging_.await_uploads();
  for (Member& member : members()) member.whole = *member.argument;
}

void Feed::cut_on_host(const Groups& groups, const Array& indices, std::int64_t segments, std::int64_t rows,
                       std::int64_t grain) {
  if (groups.kind() == Groups::Kind::ids) {  // Each model's rows must arrive together, so the host gathers them.
    for (Member& member : members()) member.whole = to_host(member.whole);
  }
  const HostGroups& host = groups_.emplace(groups.kind(), indices, segments, rows);
  const std::int64_t each_row = host_bytes(Axis::rows);
  const std::int64_t each_segment = host_bytes(Axis::segments);
  const std::int64_t most_segments = rows_per_piece(call_.device(), each_segment);
  std::int64_t most_rows = rows_per_piece(call_.device(), each_row);
  if (grain != whole_segments) most_rows = std::max<std::int64_t>(most_rows / grain, 1) * grain;
  pieces_ = host.cut(most_rows, most_segments);
  if (grain == whole_segments && std::ranges::any_of(pieces_, &Piece::is_part)) {
    pieces_ = host.cut(extent().longest, most_segments);
  }
  piece_count_ = std::ssize(pieces_);
  const Extent most = extent();
  staging_.reserve(most.rows * each_row + most.segments * each_segment + host.staged_bytes(most.segments),
                   piece_count_);
}

bool Feed::try_to_cover(std::int64_t models) {
  if (groups_) return !groups_->gathers();
  all_.segments.cover(models);
  return true;
}

Piece Feed::stage(std::int64_t i) {
  const std::int64_t first = i * all_.segments.rows;
  Piece piece = groups_ ? pieces_[i]
                        : Piece{.segments = all_.segments.count,
                                .first_row = first,
                                .rows = std::min(all_.segments.rows, rows_ - first)};
  const std::int64_t* const order = groups_ ? groups_->order_of(piece) : nullptr;
  for (const Member& member : members()) {
    if (member.axis == Axis::whole) continue;
    const Array part = member.axis == Axis::segments
                           ? slice(member.whole, piece.first_segment, piece.segments)
                           : slice(member.whole, order != nullptr ? 0 : piece.first_row, piece.rows);
    *member.argument = member.output ? staging_.expect(part) : staging_.send(part, order);
  }
  piece.grouping = groups_ ? SortedIds{groups_->send(staging_, piece)} : all_;
  return piece;
}

}  // namespace manybayes::kernels::cuda
