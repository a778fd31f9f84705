// Reads a table for a path or a backtest, and gives the results its lines.
#include "host/table/history/history.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/table/cells/numbers.hpp"
#include "host/table/cells/text.hpp"
#include "host/table/cells/times.hpp"
#include "host/table/models/results.hpp"

namespace manybayes::table {
namespace {

// Hours are not whole in days, nor tenths in binary, so a distance within rounding of the span counts as the span.
bool spans(double then, double now, double span) {
  return now - then >= span - 4 * std::numeric_limits<double>::epsilon() * std::max(std::abs(then), std::abs(now));
}

Reach reach_of(const HistoryOptions& options, TableSettings& settings) {
  const auto length_of = [&](std::string_view option, const std::string& text) {
    require_time(settings, fmt::format("`{}`", option));
    const Duration duration = read_duration(option, text);
    if (duration.has_unit) settings.columns.dates = true;
    return duration.length;
  };
  Reach reach;
  reach.rows = options.window_rows.value_or(reach.rows);
  if (reach.rows < 1) fail<std::invalid_argument>("`window_rows` is {}, but must be 1 or more", reach.rows);
  if (!options.window.empty()) reach.span = length_of("window", options.window);
  const std::string& horizon = options.horizon;
  if (!horizon.empty() && read_number(horizon.substr(0, horizon.find_last_of(decimal_digits) + 1)) != 0.0)
    reach.horizon = length_of("horizon", horizon);
  return reach;
}

void drop_notes(Chunk& chunk, std::size_t stride) {
  const auto drop = [&](auto& cells, std::size_t each) {
    std::erase_if(
        cells, [&, first = cells.data()](const auto& cell) { return chunk.gaps[(&cell - first) / each] == Gap::note; });
  };
  drop(chunk.numbers, stride);
  drop(chunk.keys, 1);
  for (std::vector<std::string>& texts : chunk.kept) drop(texts, 1);
  std::erase(chunk.gaps, Gap::note);
}

TableColumns labels_of(RowReader& reader, Chunk& chunk, const std::vector<std::string>& kept, bool carry) {
  const ColumnRoles& roles = reader.roles();
  TableColumns columns;
  for (std::size_t j = 0; j < roles.keys.size(); ++j) {
    TableColumn& column = columns.emplace_back(TableColumn{.name = roles.keys[j], .spelt = reader.key_types()[j]});
    if (!carry) continue;
    const KeyIndex& raw = reader.keys()->raw();
    const Likeness likeness = reader.keys()->likeness(roles)[j];
    for (std::int64_t key = 0; key < raw.size(); ++key)
      column.texts.push_back(label_text(raw.key(key, static_cast<std::int64_t>(j)), likeness));
    column.codes = chunk.keys;
  }
  for (std::size_t j = 0; j < kept.size(); ++j) {
    columns.push_back({.name = kept[j], .spelt = carry ? reader.kept_types()[j] : CellType::text});
    if (carry) columns.back().texts = std::move(chunk.kept[j]);
  }
  return columns;
}

TableColumn some_lines(const TableColumn& column, std::size_t first, std::size_t end) {
  TableColumn piece = {.name = column.name, .spelt = column.spelt};
  for (std::size_t line = first; line < std::min(end, column.rows()); ++line) {
    column.spelt ? piece.texts.push_back(column.text(line)) : piece.numbers.push_back(column.numbers[line]);
  }
  return piece;
}

}  // namespace

bool Reach::knows(double then, double now) const { return then < now && spans(then, now, horizon); }

bool Reach::has_dropped(double then, double now) const {
  return span && then < now && spans(then, now, *span + horizon);
}

History::History(const Context& context, const TableSettings& given, TableReader& table, const HistoryOptions& options,
                 const TableListener& listener)
    : settings(checked(given)),
      reach(reach_of(options, settings)),
      workers(context, options.reading),
      whole_(options.whole) {
  const TableSettings asked = settings;
  const std::vector<std::string> kept = kept_names(options.keep, asked.columns);
  const Request request = {.settings = asked,
                           .reading = Reading::rows,
                           .options = options.reading,
                           .listener = listener,
                           .keep_last_row = options.keep_last_row,
                           .keep = options.carry ? kept : std::vector<std::string>(),
                           .context = context};
  RowReader reader(table, request);
  Chunk chunk;
  reader.read(chunk, SIZE_MAX);
  const Matches matches = reader.match_keys();
  note_row_counts(reader.table(), reader.digest(), listener);
  warn_of_look_alikes(matches.fresh, "the keys", listener);
  settings.columns = reader.roles();
  models = asked.columns.keys.empty() ? 1 : matches.fresh.size();
  check_size(context, settings.columns, settings.prior ? 0 : models);
  if (settings.prior) {
    Prior prior = given_prior(settings, settings.columns);
    const bool flat = is_same_prior(prior, Prior::flat(prior.features(), settings.family)) && !prior.dispersion();
    settings.prior = flat ? flat_prior(settings.family) : [prior](std::int64_t /*terms*/) { return prior; };
    prior_fixes_terms = !flat;
  }
  if (options.check_terms) options.check_terms(term_names(settings.columns));

  // The notes of a text file get no line. A data frame's results must still fit its rows.
  if (reader.table().line > 0 && reader.digest().ignored > 0) drop_notes(chunk, reader.fields().layout().stride());
  note_arrivals(reader.fields(), chunk);
  reader.fields().widen(chunk.numbers);
  layout = reader.fields().wide_layout();
  labels_ = labels_of(reader, chunk, kept, options.carry);
  numbers_ = std::move(chunk.numbers);
  gaps_ = std::move(chunk.gaps);
  keys = std::move(chunk.keys);
  for (std::int64_t line = 0; line < lines(); ++line) {
    const bool placed = is_usable(line) || (gaps_[line] == Gap::cell && std::isfinite(time(line)));
    keys[line] = placed ? matches.ids[keys[line]] : -1;
  }
}

void History::note_arrivals(const Fields& fields, const Chunk& chunk) {
  const ColumnRoles& roles = settings.columns;
  const RowLayout& narrow = fields.layout();
  const auto cell = [&](std::size_t line, std::size_t slot) { return chunk.numbers[line * narrow.stride() + slot]; };
  for (std::size_t j = 0; j < roles.features.size(); ++j) {
    if (!roles.categories.contains(roles.features[j])) continue;
    const std::size_t slot = j + (roles.intercept ? 1 : 0);
    const auto category = [&](std::size_t line) { return fields.categories(slot).place(cell(line, slot)); };
    std::vector<double>& firsts = arrivals[roles.features[j]];
    firsts.assign(roles.categories.at(roles.features[j]).size(), std::numeric_limits<double>::max());
    for (std::size_t line = 0; line < chunk.rows(); ++line) {
      if (chunk.gaps[line] != Gap::none) continue;
      double& first = firsts[category(line)];
      first = std::min(first, narrow.time ? cell(line, narrow.features + *narrow.time) : static_cast<double>(line));
    }
    category_times_.resize(chunk.rows(), -HUGE_VAL);
    for (std::size_t line = 0; line < chunk.rows(); ++line)
      category_times_[line] = std::max(category_times_[line], category(line) < 0 ? HUGE_VAL : firsts[category(line)]);
  }
}

void History::deliver(TableColumns results, const TakeColumns& take, const TableListener& listener) {
  constexpr std::size_t cells_in_a_piece = 1 << 20;
  TableColumns columns = std::move(labels_);
  const std::size_t labels = columns.size();
  std::ranges::move(results, std::back_inserter(columns));
  keep_names_apart(columns, labels, 0, listener);
  if (whole_) return static_cast<void>(take(columns));
  const std::size_t step = cells_in_a_piece / columns.size();
  for (std::size_t first = 0; first == 0 || first < keys.size(); first += step) {
    TableColumns piece;
    for (const TableColumn& column : columns) piece.push_back(some_lines(column, first, first + step));
    if (!take(piece)) return;
  }
}

void require_time(const TableSettings& settings, std::string_view job) {
  if (settings.columns.time.empty())
    fail<std::invalid_argument>("{} needs `time`, the column that says when each row was observed", job);
}

}  // namespace manybayes::table
