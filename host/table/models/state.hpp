// All that a `TableModels` holds, and the steps that its calls share.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/table/cells/labels.hpp"
#include "host/table/models/ledger.hpp"
#include "host/table/rows/fields.hpp"
#include "manybayes/table_models.hpp"

namespace manybayes::table {

/// A copy has a mutex of its own.
struct OwnMutex : std::mutex {
  OwnMutex() = default;
  OwnMutex(const OwnMutex& /*other*/) noexcept {}
  OwnMutex& operator=(const OwnMutex& /*other*/) noexcept {
    return *this;
  }  // NOLINT(bugprone-unhandled-self-assignment)
  ~OwnMutex() = default;
};

struct State {
  Context context;
  /// As they were given, and as the tables have settled them.
  TableSettings asked;
  TableSettings settings;

  // Copies share these three until one of them changes. Once there has been a table, there is a summary or a posterior.
  std::shared_ptr<Summary> summary = {};
  std::shared_ptr<Posterior> posterior = {};
  std::shared_ptr<Labels> keys = {};
  std::optional<double> latest = {};
  /// As of which a pooled prior is to be learned, in place of `latest`.
  std::optional<double> pooling_time = {};

  // Const calls fill these in.
  mutable OwnMutex mutex = {};
  mutable Ledger ledger = {};
  /// A summary's. A pooled one may be out of date, or absent, until `learned_prior` is called.
  mutable std::optional<Prior> prior = {};
  mutable std::optional<PooledPrior> pooled = {};
  mutable std::shared_ptr<const Posterior> conditioned = {};
  /// The checksum that each file had when it was loaded or saved.
  mutable std::map<std::string, std::string> files = {};

  [[nodiscard]] std::int64_t models() const {
    return summary ? summary->models() : posterior ? posterior->models() : 0;
  }
  [[nodiscard]] std::int64_t terms() const { return summary ? summary->features() : posterior->features(); }
  [[nodiscard]] const std::vector<double>& times() const { return summary ? summary->times() : posterior->times(); }
  [[nodiscard]] bool pools() const { return !settings.prior; }
  [[nodiscard]] bool laplace() const { return settings.pooling.method == PoolMethod::laplace; }
  /// Whether a posterior has anything to learn from all its models.
  [[nodiscard]] bool learns() const {
    if (!posterior || settings.family == Family::gaussian) return false;
    const Prior& own = posterior->default_prior();
    return pools() || (facts_of(settings.family).has_dispersion && (!own.dispersion() || own.dispersion_error() > 0));
  }
  /// A copy that is safe beside const calls.
  [[nodiscard]] State copy() const {
    const std::lock_guard lock(mutex);
    return *this;
  }
};

State& held(const std::unique_ptr<State>& state);
/// Throws unless there has been a table.
const State& with_models(const std::unique_ptr<State>& state);

/// Makes the object this pointer's own, so that it may be changed.
template <class Models>
Models& unshared(std::shared_ptr<Models>& models) {
  if (models.use_count() == 1) return *models;
  if constexpr (std::copy_constructible<Models>) {
    return *(models = std::make_shared<Models>(*models));
  } else {
    return *(models = std::make_shared<Models>(models->copy_to(models->context())));
  }
}

/// Throws if they contradict each other.
TableSettings checked(TableSettings settings);
/// Until a table has had a usable row, each starts from the settings as they were given.
TableSettings settings_for_table(const State& state);
Request request_of(const State& state, const TableSettings& settings, Reading reading, const AddOptions& options,
                   const TableListener& listener);

/// Gives the state these columns, and models with no rows for the keys that it has. Pooled models need no
/// `prior`.
void settle(State& state, const ColumnRoles& columns, bool for_good, const std::optional<Prior>& prior);
/// In bytes.
double usable_memory();
/// Throws if the columns make no terms, too many, or models that so many keys could not have in memory.
void check_size(const Context& context, const ColumnRoles& columns, std::int64_t models);
/// The one of the settings, for so many terms.
Prior given_prior(const TableSettings& settings, const ColumnRoles& columns);
/// But for any dispersion.
bool is_same_prior(const Prior& first, const Prior& second);

/// Adds the `fresh` keys, and their models.
void add_keys(State& state, KeyIndex fresh);
/// Notes that so many models and rows have changed, and that the latest time is now this one. `information` is
/// their `information_share`.
void record_change(State& state, std::int64_t models, std::int64_t rows, std::optional<double> latest,
                   double information = 0);
void note_row_counts(const TableHeader& table, const TableDigest& digest, const TableListener& listener);
void warn_of_look_alikes(const KeyIndex& labels, std::string_view what, const TableListener& listener);
void warn_of_overflow(std::int64_t rows, const TableListener& listener);
std::optional<double> latest_of(std::span<const double> times);
/// Each model's latest time, once those with these ids have had rows until `times`.
std::vector<double> times_after(const State& state, std::span<const std::int64_t> ids, std::span<const double> times);

/// The time that an option gives, or nothing for the empty text.
std::optional<double> read_as_of(const std::string& text, const State& state, bool dates);
/// The same, or else the latest row's.
std::optional<double> report_time(const std::string& as_of, const State& state, const TableListener& listener);

/// That of a summary or of a posterior. It is learned first if that is due.
Prior learned_prior(const State& state, const TableListener& listener);
/// Warns of far groups among those that have just changed, unless learning the prior again is going to.
void check_changed_models(const State& state, const std::vector<std::int64_t>& ids, const TableListener& listener);
/// For a family that iterates.
bool learning_is_due(const State& state);

/// Gives rows to a posterior, if there are any. In a family that iterates, the prior or its dispersion is first learned
/// again if that is due. `record_change` must have had them.
void update_posterior(State& state, const Rows& rows, bool keep_prior, const TableListener& listener);

/// What a file is called among the `files` that models were loaded from or saved to.
std::string resolved(const std::string& path);
/// Returns the checksum of the model file at `path`, if there is one. Throws if `files` remembers another.
std::string require_no_other_writer(const std::map<std::string, std::string>& files, const std::string& path);

/// The same prior with another dispersion.
Prior with_dispersion(const Prior& prior, double dispersion, double error);

}  // namespace manybayes::table
