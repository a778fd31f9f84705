// One model for a whole table, with common, nested and crossed effects. See docs/mixed.md.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "manybayes/export.hpp"
#include "manybayes/table_models.hpp"
#include "manybayes/verification.hpp"

namespace manybayes {

namespace mixed {
struct State;
}

struct MixedSettings {
  /// As in lme4: "log(units) ~ log(price) + (log(price) | region/store) + (1 | week)".
  std::string formula = {};
  Family family = Family::gaussian;
  /// Its `weights`, `counts`, `trials`, `exposure`, `logit_offsets`, `categories` and `missing`. With no formula, each
  /// of its `keys` has its own `features` and `intercept` for the `target`.
  ColumnRoles columns = {};
  /// With no formula: further features, each with one coefficient for all the keys.
  std::vector<std::string> common = {};
  /// For linear models, `own` gives each level of the main grouping a noise variance.
  PooledNoise noise = PooledNoise::own;
  /// `bayes`, or for linear models lme4's `ml` or `reml`, whose noise is always common.
  PoolMethod method = PoolMethod::bayes;
};

struct MixedReport {
  /// The probability between `lower` and `upper`. Left out, `population` takes 0.95 and the others have no bounds.
  std::optional<double> level = {};
  /// Whose groups are reported, such as "region:store" or just "store". Left out, the main grouping's.
  std::string grouping = {};
  /// Linear combinations such as "2 * price - shelf[top]", in place of the terms.
  std::vector<std::string> contrasts = {};
};

/// How the search for the variances went.
struct MixedFit {
  bool converged = false;
  int steps = 0;
  /// As lme4's `logLik`, for `ml` and `reml`. Otherwise NaN.
  double log_likelihood = 0;
};

/// A mixed model of a table, which is read by the rules of docs/reading.md. It keeps what it needs of the rows, so
/// updates and merges give the result of one fit. The variances are learned when a result first needs them.
///
/// A call that throws has changed nothing. Const calls may run concurrently; any other needs the object alone. Copies
/// share their rows and results. Of `AddOptions` and `ForecastOptions`, those about times and `replace` are refused.
class MANYBAYES_API MixedModel {
 public:
  /// Has no rows yet. Throws `std::invalid_argument` for a bad formula, or settings that contradict each other.
  MixedModel(const Context& context, MixedSettings settings);

  MixedModel(const MixedModel& other);
  MixedModel& operator=(const MixedModel& other);
  MixedModel(MixedModel&& other) noexcept;
  MixedModel& operator=(MixedModel&& other) noexcept;
  ~MixedModel();

  /// Adds a table's rows, with any new levels and categories.
  TableDigest update(TableReader& table, const AddOptions& options = {}, const TableListener& listener = {});
  /// Adds the rows of another model with the same settings.
  void merge(const MixedModel& other, const AddOptions& options = {}, const TableListener& listener = {});
  /// Remembers the options' `batch_id`, for merges that count as one. Returns false if the model has had it.
  bool admit(const AddOptions& options, const TableListener& listener = {});

  /// Learns the variances, unless that is done. Throws `TableError` if the rows determine none, or if the model would
  /// not fit in memory. So does every call that gives results.
  MixedFit learn(const TableListener& listener = {}) const;

  /// As `TableModels::predict`, on the target's original scale. The status is `new_key` if any level is new.
  void predict(TableReader& table, const TakeColumns& take, const ForecastOptions& options = {},
               const TableListener& listener = {}) const;
  /// The same for the sum of the rows that agree in some columns: those, `rows`, and then the results.
  void totals(TableReader& table, const std::vector<std::string>& by, const TakeColumns& take,
              const ForecastOptions& options = {}, const TableListener& listener = {}) const;
  /// A line for each term or contrast: `term`, `mean`, `standard_error`, `lower`, `upper`, `spread`,
  /// `probability_positive`, `dof`, and `spread_` of each grouping.
  void population(const TakeColumns& take, const MixedReport& options = {}, const TableListener& listener = {}) const;
  /// `grouping`, `term`, `other_term`, `spread` and `correlation`: a line for each effect, each pair, and the noise.
  void variation(const TakeColumns& take, const TableListener& listener = {}) const;
  /// A line for each group: its keys, `rows`, `status`, `coef_` and `se_` of each term or contrast, and `noise_sd`.
  void describe(const TakeColumns& take, const MixedReport& options = {}, const TableListener& listener = {}) const;
  /// A line for each group and term or contrast: the keys, `term`, `mean`, `standard_error`, `probability_positive` and
  /// `status`.
  void coefficients(const TakeColumns& take, const MixedReport& options = {}, const TableListener& listener = {}) const;
  /// Solves the model again by plain dense formulas, and compares. Throws `TableError` beyond 3,000 coefficients.
  [[nodiscard]] Verification verify(const TableListener& listener = {}) const;

  /// As those of `TableModels`, whose `lock` serves these files too. `to_bytes` does not learn the variances.
  void save(const std::string& path, const TableListener& listener = {}) const;
  [[nodiscard]] static MixedModel load(const Context& context, const std::string& path);
  [[nodiscard]] std::string to_bytes() const;
  [[nodiscard]] static MixedModel from_bytes(const Context& context, std::string_view bytes);
  /// Does the file's header say that it holds a mixed model? False if it cannot be read.
  [[nodiscard]] static bool is_in(const std::string& path);
  /// Throws what `save` would for a file that is no model file or cannot be written, before the work is done.
  static void check_destination(const std::string& path);

  /// With the formula in its usual spelling, and with the target, features and keys that it reads.
  [[nodiscard]] const MixedSettings& settings() const;
  /// Such as "intercept", "log(price)" or "origin[JFK]". Empty until there are rows.
  [[nodiscard]] std::vector<std::string> terms() const;
  /// Such as "region" and "region:store".
  [[nodiscard]] std::vector<std::string> groupings() const;

 private:
  std::unique_ptr<mixed::State> state_;
};

}  // namespace manybayes
