// Drops the rows with gaps, and absorbs each chunk of the rest.
#include "host/table/models/staging.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/table/models/state.hpp"

namespace manybayes::table {
namespace {

// `gone` is rising.
void drop_rows(UsedRows& rows, std::size_t stride, std::span<const std::size_t> gone) {
  const auto close_up = [gone](auto& cells, std::size_t width) {
    const auto at = [&](std::size_t row) { return cells.begin() + static_cast<std::ptrdiff_t>(row * width); };
    for (std::size_t i = 0; i < gone.size(); ++i)
      std::copy(at(gone[i] + 1), i + 1 < gone.size() ? at(gone[i + 1]) : cells.end(), at(gone[i] - i));
    cells.resize(cells.size() - gone.size() * width);
  };
  close_up(rows.numbers, stride);
  close_up(rows.keys, 1);
}

class Summariser {
 public:
  Summariser(const Context& context, const Request& request, const RowLayout& layout)
      : layout_(layout),
        summary_(context, 0, static_cast<std::int64_t>(layout.features), {.half_life = request.settings.half_life}) {}

  void add(UsedRows& rows, std::int64_t keys, bool extremes) {
    summary_.add_models(keys - summary_.models());
    if (extremes) set_extremes_aside(rows);
    absorb(rows);
  }

  void finish(std::int64_t keys, Staged& staged) {
    summary_.add_models(keys - summary_.models());
    absorb(extreme_);
    std::ranges::sort(extreme_.keys);
    extreme_.keys.erase(std::ranges::unique(extreme_.keys).begin(), extreme_.keys.end());
    if (std::vector<std::int64_t> rejected(extreme_.keys.size()); !rejected.empty()) {
      summary_.select(extreme_.keys).condition(Prior::flat(summary_.features())).describe({.rejected_rows = rejected});
      staged.rejected = std::reduce(rejected.begin(), rejected.end());
    }
    staged.times = summary_.times();
    staged.summary = std::move(summary_);
  }

 private:
  void absorb(const UsedRows& used) {
    if (used.keys.empty()) return;
    Rows rows = layout_.rows_of(used.numbers);
    if (summary_.models() > 1) rows.groups = Groups::ids(used.keys);
    summary_.update(rows);
  }

  // A model's status speaks of its latest call. So the rows that may overflow come last, and it does not depend on
  // where the chunks were cut.
  void set_extremes_aside(UsedRows& rows) {
    std::vector<std::size_t> gone;
    for (std::size_t row = 0; row < rows.keys.size(); ++row) {
      const auto numbers = std::span(rows.numbers).subspan(row * layout_.stride(), layout_.stride());
      if (are_usual(numbers)) continue;
      extreme_.append({{numbers.begin(), numbers.end()}, {rows.keys[row]}});
      gone.push_back(row);
    }
    drop_rows(rows, layout_.stride(), gone);
  }

  RowLayout layout_;
  Summary summary_;
  UsedRows extreme_;
};

std::vector<double> latest_times(const UsedRows& rows, const RowLayout& layout, std::int64_t keys) {
  std::vector<double> times(layout.time ? keys : 0, -HUGE_VAL);
  for (std::size_t row = 0; layout.time && row < rows.keys.size(); ++row) {
    const double* const others = &rows.numbers[row * layout.stride() + layout.features];
    if (layout.count && others[*layout.count] == 0) continue;
    times[rows.keys[row]] = std::max(times[rows.keys[row]], others[*layout.time]);
  }
  return times;
}

}  // namespace

Staged stage(const Context& context, RowReader& reader, const Request& request, const Wanted& wants) {
  const Fields& fields = reader.fields();
  const std::size_t stride = fields.layout().stride();
  const auto keys = [&] { return reader.keys() != nullptr ? reader.keys()->raw().size() : 1; };
  Staged staged;
  std::optional<Summariser> summariser;
  const auto take = [&](UsedRows& rows) {
    check_size(context, reader.roles(), keys());
    // As soon as the terms are known, so that a bad prior does not wait for the table's end.
    if (!staged.prior && request.settings.prior && wants.prior)
      staged.prior = given_prior(request.settings, reader.roles());
    fields.widen(rows.numbers);
    if (!wants.summary) return staged.rows.append(rows);
    if (!summariser) summariser.emplace(context, request, fields.wide_layout());
    summariser->add(rows, keys(), reader.has_extremes());
  };
  const auto rows_at_once = [&] {
    return chunk_rows(fields.finding_categories() ? stride : fields.wide_layout().stride(), keys());
  };

  Spool spool(stride);
  Chunk chunk;
  UsedRows rows;
  for (bool more = true, spooling = fields.finding_categories(); more;) {
    more = reader.read(chunk, rows_at_once());
    rows = {std::move(chunk.numbers), std::move(chunk.keys)};
    drop_rows(rows, stride, chunk.skipped);
    spooling = fields.finding_categories() || (spooling && fields.has_categories());
    spooling ? spool.add(rows) : take(rows);
    chunk.numbers = std::move(rows.numbers);  // So that the memory is used again.
    chunk.keys = std::move(rows.keys);
  }
  chunk = {};
  while (spool.take(rows, rows_at_once())) take(rows);
  if (!summariser) take(rows = {});
  if (summariser) {
    summariser->finish(keys(), staged);
  } else {
    staged.times = latest_times(staged.rows, fields.wide_layout(), keys());
  }
  return staged;
}

}  // namespace manybayes::table
