// Builds each range's model from that of its core.
#include "host/table/history/ranges.hpp"

#include <algorithm>
#include <cmath>

#include "host/table/models/results.hpp"
#include "manybayes/interruption.hpp"

namespace manybayes::table {
namespace {

constexpr std::int64_t blocks_in_a_block = 4;

Range core_of(const Range& range, std::int64_t block) {
  const Range core = {range.origin, (range.from + block - 1) & -block, range.to & -block};
  return core.from < core.to ? core : Range();
}

template <class Models>
class RangeFitter {
 public:
  RangeFitter(const Models& blank, Runs& runs, const UpdateOptions& options)
      : blank_(blank),
        runs_(runs),
        options_(options),
        // Those of a CPU stay in its cache.
        at_once_(std::max<std::size_t>(models_at_once(blank.features()) / (blank.context().device() ? 1 : 16), 8)) {}

  void fit_cores(std::span<const Range> ranges, std::int64_t block, const TakeFits<Models>& take) {
    std::vector<Range> cores;
    std::vector<std::size_t> firsts;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const Range core = core_of(ranges[i], block);
      if (i > 0 && core == cores.back()) continue;
      cores.push_back(core);
      firsts.push_back(i);
    }
    firsts.push_back(ranges.size());
    std::vector<std::int64_t> ids;
    const auto give = [&](std::size_t first_core, const Models& fitted) {
      ids.clear();
      for (std::int64_t id = 0; id < fitted.models(); ++id)
        ids.insert(ids.end(), firsts[first_core + id + 1] - firsts[first_core + id], id);
      take(firsts[first_core], ids, fitted);
    };
    if (cores == std::vector{Range()}) return give(0, blank_);
    fit_cores(cores, block * blocks_in_a_block,
              [&](std::size_t first, std::span<const std::int64_t> inner_ids, const Models& inner) {
                for (std::size_t done = 0; done < inner_ids.size(); done += at_once_) {
                  const auto some = inner_ids.subspan(done, std::min(at_once_, inner_ids.size() - done));
                  give(first + done, extended(inner, some, std::span(cores).subspan(first + done), block));
                }
              });
  }

 private:
  Models extended(const Models& inner, std::span<const std::int64_t> inner_ids, std::span<const Range> ranges,
                  std::int64_t block) {
    // In a family that iterates, an update only comes near one fit, and least near while the rows are few. Rows that
    // have no mode teach a model nothing at all. But a key may never get one, and to start afresh each time would take
    // its rows squared. So a long range waits for a larger block.
    constexpr std::int64_t few_rows = std::same_as<Models, Posterior> ? 96 : 0;
    constexpr std::int64_t most_blocks_afresh = 256;
    Interruption::check();
    std::vector<std::int64_t> ids(inner_ids.begin(), inner_ids.end());
    std::vector<Status> statuses(ids.size(), Status::ok);
    if constexpr (std::same_as<Models, Posterior>) inner.describe({.status = statuses}, {.ids = ids});
    runs_.clear();
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const Range& range = ranges[i];
      const Range core = core_of(range, block * blocks_in_a_block);
      if (core != Range() && range.to - range.from > few_rows && statuses[i] != Status::unidentified) {
        runs_.add({range.origin, range.from, core.from});
        runs_.add({range.origin, core.to, range.to});
      } else if (range.to - range.from <= most_blocks_afresh * block) {
        ids[i] = -1;
        runs_.add(range);
      }
      runs_.end_run();
    }
    Models models = inner.select(ids);
    models.update(runs_.rows(), options_);
    return models;
  }

  const Models& blank_;
  Runs& runs_;
  const UpdateOptions& options_;
  std::size_t at_once_;
};

}  // namespace

Runs::Runs(const History& history, const Terms& terms, std::span<const std::int64_t> listed, bool timed)
    : history_(history), terms_(terms), listed_(listed) {
  const RowLayout& layout = history.layout;
  for (const auto& [role, place] : {std::pair(&Rows::y, layout.y),
                                    {&Rows::weights, layout.weight},
                                    {&Rows::counts, layout.count},
                                    {&Rows::times, timed ? layout.time : std::nullopt},
                                    {&Rows::logit_offsets, layout.logit_offset},
                                    {&Rows::exposures, layout.exposure}}) {
    if (place) others_.push_back({role, layout.features + *place});
  }
}

void Runs::add(const Range& range) {
  const std::size_t features = terms_.places.size();
  if (const std::size_t needed = rows_ + range.to - range.from; needed * features > x_.size()) {
    x_.resize((needed + needed / 2) * features);
    for (Other& other : others_) other.values.resize(needed + needed / 2);
  }
  for (const std::int64_t line : listed_.subspan(range.origin + range.from, range.to - range.from)) {
    const double* const row = history_.row(line);
    double* const x = &x_[rows_ * features];
    for (std::size_t j = 0; j < features; ++j) x[j] = row[terms_.places[j]];
    if (history_.category_time(line) > terms_.until) x[0] = NAN;
    for (Other& other : others_) other.values[rows_] = row[other.place];
    ++rows_;
  }
}

void Runs::clear() {
  rows_ = 0;
  offsets_.resize(1);
}

Rows Runs::rows() const {
  Rows rows = {.x = {x_.data(), {rows_, terms_.places.size()}}, .groups = Groups::offsets(offsets_)};
  for (const Other& other : others_) rows.*other.role = std::span(other.values).first(rows_);
  return rows;
}

template <class Models>
void fit_ranges(const Models& blank, Runs& runs, std::span<const Range> ranges, const TakeFits<Models>& take,
                const UpdateOptions& options) {
  if (!ranges.empty()) RangeFitter(blank, runs, options).fit_cores(ranges, 1, take);
}

template void fit_ranges(const Summary&, Runs&, std::span<const Range>, const TakeFits<Summary>&, const UpdateOptions&);
template void fit_ranges(const Posterior&, Runs&, std::span<const Range>, const TakeFits<Posterior>&,
                         const UpdateOptions&);

}  // namespace manybayes::table
