// Adds a table to the models, and takes keys out of them.
#include <algorithm>

#include "host/table/cells/text.hpp"
#include "host/table/models/dispersion.hpp"
#include "host/table/models/information.hpp"
#include "host/table/models/staging.hpp"
#include "host/table/models/state.hpp"
#include "manybayes/interruption.hpp"

namespace manybayes {
namespace table {

void note_row_counts(const TableHeader& table, const TableDigest& digest, const TableListener& listener) {
  std::string skipped;
  if (digest.missing_cell > 0)
    skipped += fmt::format("; skipped {} with a missing cell", counted(digest.missing_cell, "row"));
  if (digest.empty_key > 0) skipped += fmt::format("; skipped {} with an empty key", counted(digest.empty_key, "row"));
  note(listener, "{}used {}{}", about(table), counted(digest.used, "row"), skipped);
}

// They may well differ, as codes do, so they are kept apart. Among very many codes, some look alike by chance.
void warn_of_look_alikes(const KeyIndex& labels, std::string_view what, const TableListener& listener) {
  constexpr std::int64_t most_labels = 10'000;
  KeyIndex seen;
  for (std::int64_t id = 0; id < labels.size() && labels.size() <= most_labels; ++id) {
    std::string looks;
    for (std::int64_t column = 0; column < labels.columns(); ++column)
      looks += appearance(labels.key(id, column)) + '\n';
    if (const std::int64_t first = seen.insert(looks); first != id) {
      return warn(listener, "{} {} and {} look alike, but are kept apart; if they are one, spell them the same", what,
                  shown_label(labels, first), shown_label(labels, id));
    }
  }
}

namespace {

bool is_first(const State& state) { return !state.settings.settled || !(state.summary || state.posterior); }

void note_counts(const State& state, const RowReader& reader, const KeyIndex& fresh, const TableListener& listener) {
  note_row_counts(reader.table(), reader.digest(), listener);
  // It is the only sign of keys that a spreadsheet has respelt, as 007 to 7.
  if (state.models() > 0 && fresh.size() > 0) {
    note(listener, "{}has {}, such as {}", about(reader.table()), counted(fresh.size(), "new key"),
         shown_label(fresh, 0));
  }
}

std::vector<std::int64_t> distinct_models(std::vector<std::int64_t> ids) {
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  std::erase(ids, -1);
  return ids;
}

// The first raw key of each model brings its very bits, and no copy is made if there are no others.
void take_first_summary(State& state, Summary staged, Matches matches) {
  std::vector<std::int64_t> firsts;
  for (std::int64_t raw = 0; raw < staged.models(); ++raw) {
    if (matches.ids[raw] != std::ssize(firsts)) continue;
    firsts.push_back(raw);
    matches.ids[raw] = -1;
  }
  if (std::ssize(firsts) == staged.models()) {
    state.summary = std::make_shared<Summary>(std::move(staged));
  } else {
    state.summary = std::make_shared<Summary>(staged.select(firsts));
    state.summary->merge(staged, {.into = matches.ids});
  }
  if (state.keys) unshared(state.keys).append(std::move(matches.fresh));
}

// Only a prior with a flat direction can leave rows without a mode.
void warn_of_lost_rows(const Posterior& posterior, std::span<const std::int64_t> ids, const TableListener& listener) {
  std::vector<std::int64_t> rejected(ids.size());
  std::vector<Status> statuses(ids.size());
  posterior.describe({.rejected_rows = rejected, .status = statuses}, {.ids = ids});
  std::int64_t lost = 0;
  std::int64_t overflowed = 0;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    lost += statuses[i] == Status::ok && posterior.family() != Family::gaussian ? rejected[i] : 0;
    overflowed += statuses[i] == Status::invalid_data ? rejected[i] : 0;
  }
  if (overflowed > 0) warn_of_overflow(overflowed, listener);
  if (lost > 0) {
    warn(listener, "the models leave out {} that they could not use at the time; fit all the rows at once",
         counted(lost, "earlier row"));
  }
}

class Update {
 public:
  Update(const State& state, TableReader& table, const AddOptions& options, const TableListener& listener)
      : options_(options),
        listener_(listener),
        settings_(settings_for_table(state)),
        request_(request_of(state, settings_, Reading::rows, options, listener)),
        reader_(table, request_),
        staged_(stage(state.context, reader_, request_,
                      {.summary = !state.posterior && settings_.family == Family::gaussian, .prior = is_first(state)})),
        matches_(reader_.match_keys()),
        changed_(distinct_models(matches_.ids)) {
    note_counts(state, reader_, matches_.fresh, listener);
    warn_of_look_alikes(matches_.fresh, "the keys", listener);
    for (const auto& [column, categories] : reader_.roles().categories) {
      if (settings_.columns.categories.contains(column)) continue;
      KeyIndex labels;
      for (const std::string& category : categories) labels.insert(category);
      warn_of_look_alikes(labels, fmt::format("in column {},", shown(column)), listener);
    }
  }

  TableUpdate apply(State& state) {
    const TableDigest& digest = reader_.digest();
    if (!state.ledger.admits(digest, options_, about(reader_.table()), listener_)) return {digest, {}};
    check(state);
    if (staged_.rejected > 0) warn_of_overflow(staged_.rejected, listener_);
    information_ = information_on_the_prior(state);

    // Work that may fail or take long is done on a copy, which at first shares the models. The rest runs to its end.
    constexpr std::int64_t models_copied_per_row = 16;  // In the time that absorbing a row takes.
    if (is_first(state) || state.models() == 0 ||
        (state.posterior && digest.used * models_copied_per_row >= state.models()) || may_learn(state)) {
      State changed = state;
      add_to(changed);
      state = std::move(changed);
    } else {
      const Interruption never([] { return false; });
      add_to(state);
    }
    if (state.posterior) warn_of_lost_rows(*state.posterior, changed_, listener_);
    return {digest, std::move(changed_)};
  }

 private:
  [[nodiscard]] Rows staged_rows() const {
    Rows rows = reader_.fields().wide_layout().rows_of(staged_.rows.numbers);
    rows.groups = Groups::ids(staged_.rows.keys);
    return rows;
  }

  [[nodiscard]] double information_on_the_prior(const State& state) const {
    const double lost = options_.replace ? information_share(state, changed_) : 0;
    if (reader_.digest().used == 0) return lost;
    return lost + (staged_.summary ? information_share(state, *staged_.summary)
                                   : information_share(state, staged_rows(), std::ssize(matches_.ids)));
  }

  [[nodiscard]] bool may_learn(const State& state) const {
    if (!state.learns()) return false;
    State after = state;
    record_change(after, std::ssize(changed_), reader_.digest().used, std::max(state.latest, latest_of(staged_.times)),
                  information_);
    return options_.replace || learning_is_due(after);
  }

  void check(const State& state) {
    const TableDigest& digest = reader_.digest();
    check_size(state.context, reader_.roles(), state.models() + matches_.fresh.size());
    if (options_.replace && digest.used == 0) {
      if (digest.missing_cell > 0)
        fail("{}there is no usable row to put in the place of the models' own", about(reader_.table()));
      changed_.clear();
    }
    if (!reader_.times() || options_.trust_times) return;
    reader_.times()->check({.dates = reader_.roles().dates,
                            .latest = state.latest,
                            // A shard's leader may have counted this very table.
                            .earlier_rows = state.latest ? state.ledger.rows : 0,
                            .key_times = [&] { return times_after(state, matches_.ids, staged_.times); },
                            .about = [&](std::int64_t place) { return about(reader_.table(), place); }});
  }

  void add_to(State& state) {
    const TableDigest& digest = reader_.digest();
    const ColumnRoles& columns = reader_.roles();
    for (std::int64_t& key : staged_.rows.keys) key = matches_.ids[key];

    state.pooling_time = read_as_of(options_.as_of, state, columns.dates);
    state.settings.columns.dates = columns.dates;
    if (is_first(state)) settle(state, columns, settings_.settled || digest.used > 0, staged_.prior);

    std::optional<StandingDispersion> standing;
    if (options_.replace && !changed_.empty() && changed_.front() < state.models()) {
      standing = prepare_dispersion(state, changed_, digest.used, options_.keep_prior);
      state.ledger.note_removal(std::ranges::lower_bound(changed_, state.models()) - changed_.begin() ==
                                state.models());
    }
    if (state.summary && state.models() == 0) {
      take_first_summary(state, std::move(*staged_.summary), std::move(matches_));
    } else {
      add_keys(state, std::move(matches_.fresh));
      if (options_.replace)
        state.summary ? unshared(state.summary).reset(changed_) : unshared(state.posterior).reset(changed_);
      if (state.summary && digest.used > 0) unshared(state.summary).merge(*staged_.summary, {.into = matches_.ids});
    }
    const auto latest = std::max(options_.replace ? latest_of(state.times()) : state.latest, latest_of(staged_.times));
    record_change(state, digest.used > 0 ? std::ssize(changed_) : 0, digest.used, latest, information_);
    if (state.pooling_time) state.ledger.drift = 1;
    if (state.posterior && digest.used > 0) update_posterior(state, staged_rows(), options_.keep_prior, listener_);
    if (standing) check_borne_out(state, *standing);
    state.ledger.record(digest, options_);
    if (digest.used > 0) check_changed_models(state, changed_, listener_);
  }

  const AddOptions& options_;
  const TableListener& listener_;
  TableSettings settings_;
  Request request_;
  RowReader reader_;
  Staged staged_;
  Matches matches_;
  std::vector<std::int64_t> changed_;
  double information_ = 0;
};

}  // namespace
}  // namespace table

TableUpdate TableModels::update(TableReader& table, const AddOptions& options, const TableListener& listener) {
  table::State& state = table::held(state_);
  return table::Update(state, table, options, listener).apply(state);
}

std::int64_t TableModels::drop(TableReader& table, const ReadOptions& options, const TableListener& listener) {
  const table::State& state = table::with_models(state_);
  if (!state.keys) table::fail("there is one model, with no key to drop it by");
  const Design found = design(table, {.purpose = Reading::keys, .adding = {.reading = options}}, listener);
  if (found.new_keys.size() > 0) {
    table::warn(listener, "the models lack {} of the table, such as {}", table::counted(found.new_keys.size(), "key"),
                table::shown_label(found.new_keys, 0));
  }
  std::vector<std::int64_t> gone = table::distinct_models(found.ids);
  table::check_dispersion_without(state, gone);
  std::vector<bool> dropped(state.models() + found.new_keys.size());
  for (const std::int64_t id : found.ids) {
    if (id >= 0) dropped[id] = true;
  }
  std::vector<std::int64_t> kept = table::first_ids(state.models());
  const auto count = static_cast<std::int64_t>(std::erase_if(kept, [&](std::int64_t id) { return dropped[id]; }));
  TableModels rest = select(kept);
  rest.state_->latest = state.latest;
  rest.state_->files = state.files;
  if (count > 0) rest.state_->ledger.note_removal(kept.empty());
  table::record_change(*rest.state_, count, 0, table::latest_of(rest.state_->times()),
                       table::information_share(state, std::move(gone)));
  if (rest.state_->posterior) table::update_posterior(*rest.state_, {}, false, listener);
  *this = std::move(rest);
  return count;
}

}  // namespace manybayes
