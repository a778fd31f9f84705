// Splits CSV records, a block of the input at a time.
#include "host/csv/records.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "host/table/messages.hpp"

namespace manybayes::table {
namespace {

// A block is read behind so much room, in which the end of the one before it nearly always fits.
constexpr std::size_t room_in_front = std::size_t{1} << 14;

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

// The first delimiter or line end from `at`. There is one before `end`.
const char* find_cell_end(const char* at, const char* end, char delimiter) {
  // Eight bytes at a time, which for most cells is one step with no branch to mispredict.
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t ones = 0x0101010101010101;
  for (; end - at >= 8; at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, at, 8);
    // The top bit of the first byte that equals the ASCII character c is set, and no earlier one is.
    const auto match = [word](char c) { return (word ^ (ones * c)) - ones; };
    const std::uint64_t found = (match(delimiter) | match('\n') | match('\r')) & ~word & (ones << 7);
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  while (*at != delimiter && !is_line_end(*at)) ++at;
  return at;
}

const char* skip_blanks(const char* at, char delimiter) {
  while (*at == ' ' || (*at == '\t' && delimiter != '\t')) ++at;
  return at;
}

// The first quote from `at` that is not escaped, or null.
const char* find_closing_quote(const char* at, const char* end, bool backslashes) {
  for (; at < end; at += 2) {
    at = backslashes ? std::find_if(at, end, [](char c) { return c == '"' || c == '\\'; })
                     : static_cast<const char*>(std::memchr(at, '"', end - at));
    if (at == nullptr || at == end) break;
    if (*at == '"' && at[1] != '"') return at;
  }
  return nullptr;
}

std::int64_t count_line_ends(const char* at, const char* end) {
  std::int64_t count = 0;
  for (; at != end; ++at) count += *at == '\n' || (*at == '\r' && at[1] != '\n') ? 1 : 0;
  return count;
}

// The length of the line end that `text` starts with.
std::size_t line_end_bytes(std::string_view text) { return text.starts_with("\r\n") ? 2 : 1; }

}  // namespace

std::string Cell::unescaped(bool backslashes) const {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (quoted && (text[i] == '"' || (backslashes && text[i] == '\\')) && i + 1 < text.size()) ++i;
    plain += text[i];
  }
  return plain;
}

Split split_record(std::string_view text, Dialect dialect, Record& record) {
  const char delimiter = dialect.delimiter;
  const bool aligned = delimiter == ' ';
  const char* const end = text.data() + text.size();
  record.cells.clear();
  record.lines = 1;
  const char* start = text.data();
  if (aligned) start = skip_blanks(start, ' ');
  for (;;) {
    const char* stop = find_cell_end(start, end, delimiter);
    if (aligned) stop = std::find(start, stop, '\t');
    std::string_view cell(start, stop);
    if (const char* opening = skip_blanks(start, delimiter); *opening == '"') {
      const char* closing = find_closing_quote(opening + 1, end, dialect.backslashes);
      if (closing == nullptr) return Split::unclosed_quote;
      const char* after = skip_blanks(closing + 1, delimiter);
      if (*after == delimiter || is_line_end(*after) || (aligned && after > closing + 1)) {
        if (closing > stop) record.lines += count_line_ends(stop, closing);
        cell = {opening + 1, closing};
        stop = aligned ? closing + 1 : after;
      } else if (closing[-1] == '\\') {
        return Split::escaped_quote;
      } else if (closing > stop) {
        return Split::stray_quote;
      }  // Else the quotes are part of a plain cell, as in `"Big" Joe`, and there is no doubt where that ends.
    }
    // Field by field: copying a whole `Cell` through the stack stalls the processor, which doubles the time.
    Cell& added = record.cells.emplace_back();
    added.text = cell;
    added.quoted = cell.data() != start;
    if (aligned) stop = skip_blanks(stop, ' ');
    if (is_line_end(*stop)) {
      record.bytes = stop - text.data() + line_end_bytes({stop, end});
      return Split::complete;
    }
    if (record.cells.size() == max_record_cells) return Split::too_many_cells;
    start = aligned ? stop : stop + 1;
  }
}

std::size_t next_line(std::string_view text, std::size_t place) {
  const std::size_t end = text.find_first_of("\r\n", place);
  return end == std::string_view::npos ? text.size() : end + line_end_bytes(text.substr(end));
}

Records::Records(Input input) : input_(std::move(input)) {
  constexpr std::string_view byte_order_mark = "\ufeff";
  read_block();
  if (std::string_view(buffer_).substr(start_).starts_with(byte_order_mark)) start_ += byte_order_mark.size();
  end_ = std::max(start_, end_);
}

void Records::read_ahead(std::size_t bytes) {
  std::packaged_task<bool()> read([&] {
    next_buffer_.resize(room_in_front);
    return input_.append_to(next_buffer_, bytes);
  });
  ahead_ = read.get_future();
  read();
}

void Records::read_block() {
  const std::size_t left = buffer_.size() - start_;
  // Doubling keeps the rescanning of a long record linear.
  if (!ahead_.valid()) read_ahead(std::max(block_bytes, std::min(left, max_record_bytes / 4)));
  more_ = ahead_.get();
  const std::size_t in_room = std::min(left, room_in_front);
  next_buffer_.replace(room_in_front - in_room, in_room, buffer_, start_, left);
  buffer_.swap(next_buffer_);
  start_ = room_in_front - in_room;
  if (!more_ && buffer_.size() > start_ && !is_line_end(buffer_.back())) buffer_ += '\n';
  // A CR that ends the block may be half of a CRLF.
  const std::size_t undecided = more_ && buffer_.size() > start_ && buffer_.ends_with('\r') ? 1 : 0;
  end_ =
      start_ + (std::string_view(buffer_).substr(start_, buffer_.size() - start_ - undecided).find_last_of("\r\n") + 1);
}

void Records::turn_block() {
  if (more_) read_block();
}

Split Records::peek(Dialect dialect, Record& record) {
  constexpr std::size_t most = max_record_bytes + 2;  // With a CRLF.
  for (;; read_block()) {
    if (start_ < end_) {
      const Split split = split_record(lines(), dialect, record);
      if (split == Split::complete && record.bytes > most) return Split::too_long;
      if (split != Split::unclosed_quote || !more_) return split;
    }
    if (!more_) return Split::no_more;
    if (buffer_.size() - start_ > most) return Split::too_long;
  }
}

void Records::advance(std::size_t bytes, std::int64_t lines) {
  start_ += bytes;
  line_ += lines;
}

std::string_view Records::skip_line() {
  const std::string_view text = lines();
  const std::size_t length = text.find_first_of("\r\n");
  if (length > max_record_bytes) throw TableError(describe(Split::too_long, {}));
  start_ += length + line_end_bytes(text.substr(length));
  ++line_;
  return text.substr(0, length);
}

std::string_view Records::lines_ahead() {
  constexpr std::size_t most = block_bytes / 4;
  if (more_ && buffer_.size() - start_ <= most) read_block();
  const std::string_view text(buffer_.data() + start_, std::min(end_ - start_, most));
  return text.substr(0, text.find_last_of("\r\n") + 1);
}

std::string Records::describe(Split fault, const Record& record) const {
  if (fault == Split::too_many_cells) {
    return fmt::format("{}:{}: the record has more than {} cells", name(), line_, max_record_cells);
  }
  if (fault == Split::too_long) {
    return fmt::format("{}:{}: the record is longer than {} MiB; is a quote left unclosed?", name(), line_,
                       max_record_bytes >> 20);
  }
  return fmt::format(
      "{}:{}: column {} opens a quote that {}; a quote inside a quoted cell is written twice, or with "
      "`backslash_escapes` behind a backslash",
      name(), line_ + record.lines - 1, record.cells.size() + 1,
      fault == Split::unclosed_quote ? "is never closed" : "is not closed at the end of a cell");
}

}  // namespace manybayes::table
