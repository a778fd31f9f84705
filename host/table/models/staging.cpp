// Drops the rows with gaps, and absorbs each chunk of the rest while the next is read.
#include "host/table/models/staging.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include "host/table/models/state.hpp"

namespace manybayes::table {
namespace {

// Moves the rows for which `keep(row)` holds to the front, and drops the rest.
template <class Keep>
void filter_rows(UsedRows& rows, std::size_t stride, Keep keep) {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < rows.keys.size(); ++row) {
    if (!keep(row)) continue;
    if (kept != row) std::copy_n(&rows.numbers[row * stride], stride, &rows.numbers[kept * stride]);
    rows.keys[kept++] = rows.keys[row];
  }
  rows.keys.resize(kept);
  rows.numbers.resize(kept * stride);
}

class Summariser {
 public:
  Summariser(const Context& context, const Request& request, const RowLayout& layout)
      : layout_(layout),
        overlap_(request.options.overlap),
        summary_(context, 0, static_cast<std::int64_t>(layout.features), {.half_life = request.settings.half_life}) {}

  /// Takes the rows, and leaves others in their place.
  void add(UsedRows& rows, std::int64_t keys, bool last) {
    wait();
    summary_.add_models(keys - summary_.models());
    std::swap(rows, absorbing_);
    work_ = std::async(overlap_ && !last ? std::launch::async : std::launch::deferred, [this] {
      set_extremes_aside(absorbing_);
      absorb(absorbing_);
    });
  }

  void finish(std::int64_t keys, Staged& staged) {
    wait();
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
  void wait() {
    if (work_.valid()) work_.get();
  }

  void absorb(const UsedRows& used) {
    if (used.keys.empty()) return;
    Rows rows = layout_.rows_of(used.numbers);
    if (summary_.models() > 1) rows.groups = Groups::ids(used.keys);
    summary_.update(rows);
  }

  // A model's status speaks of its latest call. So the rows that may overflow come last, and it does not depend on
  // where the chunks were cut.
  void set_extremes_aside(UsedRows& rows) {
    const auto is_large = [](double value) { return std::abs(value) > 1e70; };  // Four such factors cannot overflow.
    if (std::ranges::none_of(rows.numbers, is_large)) return;
    filter_rows(rows, layout_.stride(), [&](std::size_t row) {
      const auto numbers = std::span(rows.numbers).subspan(row * layout_.stride(), layout_.stride());
      if (std::ranges::none_of(numbers, is_large)) return true;
      extreme_.append({{numbers.begin(), numbers.end()}, {rows.keys[row]}});
      return false;
    });
  }

  RowLayout layout_;
  bool overlap_;
  Summary summary_;
  UsedRows absorbing_;
  UsedRows extreme_;
  /// Last, so that it is waited for before the others are destroyed.
  std::future<void> work_;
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
  const auto take = [&](UsedRows& rows, bool last) {
    check_size(context, reader.roles(), keys());
    // As soon as the terms are known, so that a bad prior does not wait for the table's end.
    if (!staged.prior && request.settings.prior && wants.prior)
      staged.prior = given_prior(request.settings, reader.roles());
    fields.widen(rows.numbers);
    if (!wants.summary) return staged.rows.append(rows);
    if (!summariser) summariser.emplace(context, request, fields.wide_layout());
    summariser->add(rows, keys(), last);
  };
  const auto rows_at_once = [&] {
    return chunk_rows(fields.finding_categories() ? stride : fields.wide_layout().stride(), keys());
  };

  Spool spool(stride);
  Chunk chunk;
  UsedRows rows;
  for (bool more = true, spooling = fields.finding_categories(); more;) {
    more = reader.read(chunk, rows_at_once());
    rows.numbers.swap(chunk.numbers);
    rows.keys.swap(chunk.keys);
    filter_rows(rows, stride, [&](std::size_t row) { return chunk.gaps[row] == Gap::none; });
    spooling = fields.finding_categories() || (spooling && fields.has_categories());
    spooling ? spool.add(rows) : take(rows, !more);
  }
  while (spool.take(rows, rows_at_once())) take(rows, false);
  if (!summariser) take(rows = {}, true);
  if (summariser) {
    summariser->finish(keys(), staged);
  } else {
    staged.times = latest_times(staged.rows, fields.wide_layout(), keys());
  }
  return staged;
}

}  // namespace manybayes::table
