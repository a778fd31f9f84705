// Cuts time into eras that each have one prior, and each era's lines into tasks of whole keys.
#include "host/table/history/replay.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/files/roles.hpp"
#include "host/table/history/parallel.hpp"
#include "host/table/models/state.hpp"

namespace manybayes::table {
namespace {

class Replay {
 public:
  Replay(const Context& context, const History& history, const Replaying& how)
      : context_(context),
        history_(history),
        how_(how),
        lines_(history, !how.settings.columns.keys.empty(), false),
        usable_(history, !how.settings.columns.keys.empty(), true),
        cursors_(lines_.keys()) {
    const std::int64_t lines_in_a_task = context.device() ? 1 << 20 : 1 << 14;
    for (std::int64_t key = 1; key <= lines_.keys(); ++key) {
      if (key == lines_.keys() || lines_.starts[key] - lines_.starts[tasks_.back()] >= lines_in_a_task)
        tasks_.push_back(key);
    }
    if (how.settings.prior) given_ = given_prior(how.settings, how.settings.columns);
  }

  int run(const std::function<void(const Moments&)>& visit) {
    const State blank = blank_state(given_, 1);
    const bool learns = blank.summary ? blank.pools() && !how_.settings.columns.keys.empty() : blank.learns();
    std::optional<Prior> prior = learns ? std::nullopt : given_;
    const std::vector<double> ends = learns ? schedule() : std::vector<double>();
    int learned = 0;
    for (std::size_t era = 0; era <= ends.size(); ++era) {
      const std::optional<double> end = era < ends.size() ? std::optional(ends[era]) : std::nullopt;
      const State state = blank_state(prior, 1);
      in_parallel(history_.threads, std::ssize(tasks_) - 1,
                  [&](std::int64_t task) { run_task(task, state, prior, end, visit); });
      // Only the lines that are left would gain by it.
      if (!end || !has_lines_left()) break;
      if (std::optional<Prior> next = learn(*end)) {
        prior = std::move(next);
        ++learned;
      }
    }
    return learned;
  }

 private:
  /// How far a key has got: its next line, and the range of the one before.
  struct Cursor {
    std::int64_t line = 0;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  [[nodiscard]] std::span<const std::int64_t> own(const Timelines& all, std::int64_t key) const {
    return std::span(all.lines).subspan(all.starts[key], all.starts[key + 1] - all.starts[key]);
  }

  [[nodiscard]] bool has_lines_left() const {
    for (std::int64_t key = 0; key < lines_.keys(); ++key) {
      if (cursors_[key].line < std::ssize(own(lines_, key))) return true;
    }
    return false;
  }

  [[nodiscard]] State blank_state(const std::optional<Prior>& prior, std::int64_t models) const {
    State state{context_, how_.settings, how_.settings};
    settle(state, how_.settings.columns, true, prior);
    state.keys.reset();
    state.summary ? state.summary->add_models(models) : state.posterior->add_models(models);
    return state;
  }

  /// The latest time that each prior is learned from. Each depends on earlier rows alone.
  [[nodiscard]] std::vector<double> schedule() const {
    constexpr std::size_t growth = 8;
    std::vector<double> times(usable_.lines.size());
    std::ranges::transform(usable_.lines, times.begin(), [this](std::int64_t line) { return history_.time(line); });
    std::ranges::sort(times);
    std::vector<double> ends;
    for (std::size_t due = 1; due <= times.size();) {
      const std::size_t rows = std::ranges::upper_bound(times, ends.emplace_back(times[due - 1])) - times.begin();
      due = rows + (rows + growth - 1) / growth;
    }
    return ends;
  }

  /// As a fit would, of each key's window as of its own latest row until `end`.
  [[nodiscard]] std::optional<Prior> learn(double end) const {
    const auto time_of = [this](std::int64_t line) { return history_.time(line); };
    const Reach window = {how_.reach.rows, how_.reach.span};
    std::vector<Range> ranges;
    for (std::int64_t key = 0; key < usable_.keys(); ++key) {
      auto rows = own(usable_, key);
      rows = {rows.begin(), std::ranges::upper_bound(rows, end, {}, time_of)};
      if (rows.empty()) continue;
      const auto kept = std::ranges::partition_point(
          rows, [&](double time) { return window.has_dropped(time, time_of(rows.back())); }, time_of);
      ranges.push_back(
          {usable_.starts[key], std::max(kept - rows.begin(), std::ssize(rows) - window.rows), std::ssize(rows)});
    }
    // The keys' own order may depend on later rows.
    std::ranges::sort(ranges, {}, [&](const Range& range) {
      return std::pair(time_of(usable_.lines[range.origin]), usable_.lines[range.origin]);
    });
    Runs runs(history_, usable_.lines, how_.settings.half_life.has_value());
    for (const Range& range : ranges) {
      runs.add(range);
      runs.end_run();
    }

    State state = blank_state(given_, runs.runs());
    if (how_.settings.half_life) state.latest = end;
    if (state.summary) {
      state.summary->update(runs.rows());
      return learned_prior(state, {});
    }
    try {
      update_posterior(state, runs.rows(), false, {});
    } catch (const TableError&) {  // The rows so far fit exactly, as the first few do.
      return std::nullopt;
    }
    return learning_is_due(state) ? std::nullopt : std::optional(state.posterior->default_prior());
  }

  /// Moves a key on to its next line, whose range it returns.
  Range advance(std::int64_t key, std::int64_t line) {
    const std::span<const std::int64_t> rows = own(usable_, key);
    const Reach& reach = how_.reach;
    auto& [next, from, to] = cursors_[key];
    ++next;
    if (how_.after_row && history_.is_usable(line)) ++to;
    while (!how_.after_row && to < std::ssize(rows) && reach.knows(history_.time(rows[to]), history_.time(line))) ++to;
    from = std::max(from, to - reach.rows);
    while (reach.span && from < to && reach.has_dropped(history_.time(rows[from]), history_.time(line))) ++from;
    return {usable_.starts[key], from, to};
  }

  void run_task(std::int64_t task, const State& blank, const std::optional<Prior>& prior, std::optional<double> end,
                const std::function<void(const Moments&)>& visit) {
    std::vector<std::int64_t> lines;
    std::vector<Range> ranges;
    for (std::int64_t key = tasks_[task]; key < tasks_[task + 1]; ++key) {
      for (const std::int64_t line : own(lines_, key).subspan(cursors_[key].line)) {
        if (end && how_.reach.knows(*end, history_.time(line))) break;
        lines.push_back(line);
        Range& range = ranges.emplace_back(advance(key, line));
        if (blank.posterior && !prior) range.from = range.to;  // There is no dispersion to fit them with yet.
      }
    }
    Runs runs(history_, usable_.lines, how_.settings.half_life.has_value());
    const TakeFits<Posterior> show = [&](std::size_t first, std::span<const std::int64_t> ids,
                                         const Posterior& models) {
      visit({std::span(lines).subspan(first, ids.size()), std::span(ranges).subspan(first, ids.size()), ids, models});
    };
    if (blank.posterior) return fit_ranges(*blank.posterior, runs, ranges, show, {.laplace = blank.laplace()});
    const Prior in_force = prior.value_or(Prior::flat(blank.terms()));
    fit_ranges<Summary>(*blank.summary, runs, ranges, [&](std::size_t first, auto ids, const Summary& summaries) {
      show(first, ids, summaries.condition(in_force));
    });
  }

  const Context& context_;
  const History& history_;
  const Replaying& how_;
  Timelines lines_;
  Timelines usable_;
  std::vector<Cursor> cursors_;
  /// The first key of each.
  std::vector<std::int64_t> tasks_ = {0};
  std::optional<Prior> given_;
};

}  // namespace

Timelines::Timelines(const History& history, bool by_key, bool only_usable)
    : starts((by_key ? history.models : 1) + 1) {
  const auto for_each_line = [&](auto visit) {
    for (std::int64_t line = 0; line < history.lines(); ++line) {
      if (only_usable ? history.is_usable(line) : history.keys[line] >= 0) visit(line, by_key ? history.keys[line] : 0);
    }
  };
  std::vector<double> latest(keys(), -HUGE_VAL);
  std::vector<std::uint8_t> disordered(keys());
  for_each_line([&](std::int64_t line, std::int64_t key) {
    ++starts[key + 1];
    if (history.time(line) < std::exchange(latest[key], history.time(line))) disordered[key] = 1;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  lines.resize(starts.back());
  std::vector<std::int64_t> places = starts;
  for_each_line([&](std::int64_t line, std::int64_t key) { lines[places[key]++] = line; });
  for (std::int64_t key = 0; key < keys(); ++key) {
    if (disordered[key] == 0) continue;
    std::ranges::stable_sort(lines.begin() + starts[key], lines.begin() + starts[key + 1], {},
                             [&](std::int64_t line) { return history.time(line); });
  }
}

int replay(const Context& context, const History& history, const Replaying& how,
           const std::function<void(const Moments&)>& visit) {
  return Replay(context, history, how).run(visit);
}

std::string learning_in_words(int priors) {
  return priors == 0 ? "" : fmt::format("; the prior was learned {}, from earlier rows only", counted(priors, "time"));
}

}  // namespace manybayes::table
