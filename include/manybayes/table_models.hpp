// A model for each key of a table. The command, Python's table classes and Dask are clients of this.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/attachments.hpp"
#include "manybayes/context.hpp"
#include "manybayes/export.hpp"
#include "manybayes/pooling.hpp"
#include "manybayes/summary.hpp"
#include "manybayes/table_reader.hpp"

namespace manybayes {

namespace table {
struct State;
}

/// Gives the prior once the number of terms is known.
using PriorMaker = std::function<Prior(std::int64_t terms)>;

/// No prior at all, which for linear models gives least squares.
MANYBAYES_API PriorMaker flat_prior(Family family = Family::gaussian);

/// What is to be fitted.
struct TableSettings {
  /// The first table with a usable row settles the rest: `categories` that are absent or empty, `by_value`, `trends`,
  /// `percentages` and `dates`.
  ColumnRoles columns = {};
  Family family = Family::gaussian;
  /// In the unit of the time column, which is days for dates.
  std::optional<double> half_life = {};
  /// Left out, the prior is learned from all the groups, as `pooling` says. So is a dispersion that it lacks.
  PriorMaker prior = {};
  /// Its method `laplace` also serves a given prior.
  PoolOptions pooling = {};
  /// `columns` is complete, so no table adds to it.
  bool settled = false;

  /// From a text such as "30", "12h" or "2 weeks". A unit says that the times are dates.
  MANYBAYES_API void set_half_life(std::string_view text);
};

/// How a table or other models are added.
struct AddOptions {
  ReadOptions reading = {};
  /// The last row is data, though it looks like totals.
  bool keep_last_row = false;
  /// Takes rows whose times are far beyond all others.
  bool trust_times = false;
  /// Counts rows that the models have had already once more.
  bool again = false;
  /// Names this addition. If the models have had it, nothing is done.
  std::string batch_id = {};
  /// Starts the table's keys afresh.
  bool replace = false;
  /// The time as of which an `ml` or `reml` prior is learned, in place of the latest row's: a number or a
  /// date.
  std::string as_of = {};
  /// For a shard of a family that iterates: its leader has learned the prior from this table, so it stays as it is.
  bool keep_prior = false;
};

/// What was found in a table. Those of a table's parts add up.
struct TableDigest {
  std::int64_t used = 0;
  /// Skipped. Their keys still get models.
  std::int64_t missing_cell = 0;
  std::int64_t empty_key = 0;
  /// Repeated headers, units and footers.
  std::int64_t ignored = 0;
  /// Of the used rows, modulo 2^64.
  std::uint64_t hash = 0;
  /// No other table would have these rows by chance.
  bool distinctive = false;
};

struct TableUpdate {
  TableDigest digest = {};
  /// The models of the table's keys, in rising order. Empty if the table was a repeat, and nothing was done.
  std::vector<std::int64_t> models = {};
};

struct ForecastOptions {
  ReadOptions reading = {};
  /// The probability between `lower` and `upper`.
  double level = 0.95;
  /// Adds the column `quantile`.
  std::optional<double> quantile = {};
  /// Adds columns such as `quantile_0.1`.
  std::vector<double> quantiles = {};
  /// Columns of the table to put after the results.
  std::vector<std::string> keep = {};
  /// Left out, each row is as of its own time, or else of the latest row learned from.
  std::string as_of = {};
  /// False leaves the key columns and the kept ones without their cells, for a caller that has those at hand.
  bool carry = true;
};

struct ReportOptions {
  /// Adds the bounds of each coefficient's central interval with this probability.
  std::optional<double> level = {};
  /// Left out, the time of the latest row.
  std::string as_of = {};
  /// In place of all.
  std::optional<std::vector<std::int64_t>> models = {};
};

/// Gets the results in pieces with the same columns, and at least one. It returns whether it wants more.
using TakeColumns = std::function<bool(TableColumns& piece)>;

/// Which of a table's columns are read.
enum class Reading : std::uint8_t { rows, queries, keys };

struct DesignOptions {
  Reading purpose = Reading::rows;
  /// False leaves out `x` and the other numbers, for a caller that wants only the rows' models.
  bool arrays = true;
  AddOptions adding = {};
};

/// A table as the arrays that `Summary` and `Posterior` take. An array is empty if the table has no such column.
struct Design {
  ColumnRoles columns = {};
  TableDigest digest = {};
  /// rows x terms.
  std::vector<double> x = {};
  std::vector<double> y = {};
  std::vector<double> weights = {};
  std::vector<double> counts = {};
  std::vector<double> times = {};
  std::vector<double> logit_offsets = {};
  std::vector<double> exposures = {};
  /// For each term, its place among `columns.features`, or -1 for the intercept.
  std::vector<std::int64_t> term_features = {};
  /// The rows that lack nothing.
  std::vector<std::int64_t> used = {};
  /// Each row's model, or -1 for a row with no key. Ids from `TableModels::models()` on are those of `new_keys`.
  std::vector<std::int64_t> ids = {};
  KeyIndex new_keys = KeyIndex();
};

/// A Bayesian regression for each key of a table, by the rules of docs/reading.md.
///
/// A call that throws has changed nothing, unless the machine itself failed. Const calls may run concurrently; any
/// other needs the object alone. A copy shares the models until one of the two changes them.
class MANYBAYES_API TableModels {
 public:
  /// Has no rows yet. Throws `std::invalid_argument` if the settings contradict each other.
  TableModels(const Context& context, TableSettings settings);

  TableModels(const TableModels& other);
  TableModels& operator=(const TableModels& other);
  TableModels(TableModels&& other) noexcept;
  TableModels& operator=(TableModels&& other) noexcept;
  ~TableModels();

  /// Adds a table's rows, and models for its new keys. It costs only the table, however many models there are. For
  /// linear models, any split of a table gives the result of one call.
  TableUpdate update(TableReader& table, const AddOptions& options = {}, const TableListener& listener = {});
  /// Adds the rows of other models with the same settings, matching them by key.
  void merge(const TableModels& other, const AddOptions& options = {}, const TableListener& listener = {});
  /// Removes the models of the table's keys, and returns their number. The later ids move up.
  std::int64_t drop(TableReader& table, const ReadOptions& options = {}, const TableListener& listener = {});
  /// Multiplies the count of every row so far by a factor from 0 to 1.
  void forget(double factor);
  /// Changes how a pooled prior is learned from now on.
  void set_pooling(const PoolOptions& options);

  /// A line for each row: the keys, `mean`, three variances, `lower`, `upper` and `status`.
  void predict(TableReader& table, const TakeColumns& take, const ForecastOptions& options = {},
               const TableListener& listener = {}) const;
  /// A line for each model: the keys, `rows`, `status`, `coef_` and `se_` of each term, the noise and the evidence.
  void describe(const TakeColumns& take, const ReportOptions& options = {}, const TableListener& listener = {}) const;
  /// A line for each model and term: the keys, `term`, `mean`, `standard_error` and `status`.
  void coefficients(const TakeColumns& take, const ReportOptions& options = {},
                    const TableListener& listener = {}) const;
  /// A line for each term of a pooled prior's `Population`: `term`, `mean`, `standard_error`, `lower`, `upper` and
  /// `spread`. Throws `TableError` if the prior has none.
  void population(const TakeColumns& take, double level = 0.95, const TableListener& listener = {}) const;
  /// Reads a whole table into memory as `update` or `predict` would, and changes nothing.
  [[nodiscard]] Design design(TableReader& table, const DesignOptions& options = {},
                              const TableListener& listener = {}) const;

  /// Replaces the file whole or not at all. Throws `FileError` rather than replace a file that is no model file, one
  /// that another writer has changed since these models were loaded from it, or one with rows by models with none.
  void save(const std::string& path, const TableListener& listener = {}) const;
  /// Throws what `save` would for a file that is no model file or cannot be written, before the work is done.
  static void check_destination(const std::string& path);
  [[nodiscard]] static TableModels load(const Context& context, const std::string& path);
  /// Waits until no other writer has the file, and keeps them out until it is saved or the result is destroyed.
  [[nodiscard]] static std::shared_ptr<void> lock(const std::string& path, const TableListener& listener = {});
  /// As `save` and `load`, in memory. A prior that is due to be learned stays due.
  [[nodiscard]] std::string to_bytes() const;
  [[nodiscard]] static TableModels from_bytes(const Context& context, std::string_view bytes);

  /// The one in use. Like every call that needs it, this first learns a pooled one if the rows have changed enough.
  [[nodiscard]] Prior prior(const TableListener& listener = {}) const;
  /// How that went. Empty if the prior was given, is flat or weak for lack of groups, or was read from a file.
  [[nodiscard]] std::optional<PooledPrior> pooled(const TableListener& listener = {}) const;
  /// These three stay as they are when the models change. The keys are null without key columns, and the summary is
  /// null unless the models are linear and keep their prior apart.
  [[nodiscard]] std::shared_ptr<const Posterior> posterior(const TableListener& listener = {}) const;
  [[nodiscard]] std::shared_ptr<const Summary> summary() const;
  [[nodiscard]] std::shared_ptr<const KeyIndex> keys() const;

  /// With all that the tables have settled.
  [[nodiscard]] const TableSettings& settings() const;
  /// The name of each coefficient, such as "intercept", "price" or "shelf[top]".
  [[nodiscard]] std::vector<std::string> terms() const;
  [[nodiscard]] std::int64_t models() const;
  [[nodiscard]] std::optional<double> latest_time() const;

  // For models that are spread over shards by key. A leader with no keys holds what they have in common.

  /// Copies of some models, each named once.
  [[nodiscard]] TableModels select(const std::vector<std::int64_t>& ids) const;
  /// Remembers a table that went to the shards. Returns false, or throws, where `update` would not count it.
  bool admit(const TableDigest& digest, std::optional<double> latest_time, const AddOptions& options = {},
             const TableListener& listener = {});
  /// Learns a pooled prior, if that is due, from shards that have so many models in all. Returns whether it did.
  bool learn_from_shards(const AskShards& ask, std::int64_t models, const TableListener& listener = {});
  /// Names a shard's groups that its prior has set aside, as a leader cannot.
  void warn_of_far_groups(const TableListener& listener) const;
  /// Takes the leader's prior, its latest time and its memory of tables.
  void follow(const TableModels& leader);

 private:
  explicit TableModels(std::unique_ptr<table::State> state);

  std::unique_ptr<table::State> state_;
};

}  // namespace manybayes
