// The tables of a mixed model's coefficients: for the population, for each group, and their variation.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/mixed/state.hpp"
#include "host/table/cells/spelling.hpp"
#include "host/table/models/results.hpp"

namespace manybayes {
namespace mixed {
namespace {

// A term or a contrast.
struct Quantity {
  std::string name;
  Combination common = {};
  /// For each grouping, with no level yet.
  std::vector<Combination> effects = {};
  /// A term is as if the idle ones were left out, but a contrast must not depend on which those are.
  bool is_contrast = false;
  bool is_idle = false;
};

std::vector<Quantity> quantities_of(const Fit& fit, const std::vector<std::string>& contrasts) {
  const Terms& terms = fit.data->terms;
  std::vector<Quantity> all;
  const auto add = [&](const std::string& name, const std::vector<double>& weights) -> Quantity& {
    const auto among = [&](const Terms::Part& part, std::int32_t grouping) {
      Combination some;
      for (std::int32_t column = 0; column < std::ssize(part.terms); ++column) {
        if (weights[part.terms[column]] != 0) some.push_back({grouping, 0, column, weights[part.terms[column]]});
      }
      return some;
    };
    Quantity& one = all.emplace_back(Quantity{name, among(terms.common, Weight::common)});
    for (const Terms::Part& part : terms.groupings)
      one.effects.push_back(among(part, static_cast<std::int32_t>(one.effects.size())));
    return one;
  };
  for (const std::string& text : contrasts) {
    if (std::ranges::count(all, text, &Quantity::name) == 0)
      add(text, parse_contrast(text, terms.names)).is_contrast = true;
  }
  for (std::size_t term = 0; contrasts.empty() && term < terms.names.size(); ++term) {
    std::vector<double> weights(terms.names.size());
    weights[term] = 1;
    add(terms.names[term], weights).is_idle =
        std::ranges::count(fit.estimate->idle(), static_cast<std::int32_t>(term)) > 0;
  }
  return all;
}

// A Student-t.
struct Belief {
  double mean = 0, error = 0, freedom = 0;

  [[nodiscard]] double bound(double probability) const { return mean + error * student_quantile(probability, freedom); }
  [[nodiscard]] double positive() const { return student_probability(mean / error, freedom); }
};

Belief belief_in(const Fit& fit, const Quantity& quantity, const Combination& combination, Estimate::Scratch& scratch,
                 bool thorough) {
  const Moments moments = fit.estimate->moments(combination, scratch, thorough);
  const bool unknown = quantity.is_contrast ? !moments.determined : quantity.is_idle;
  return {moments.mean, unknown ? HUGE_VAL : std::sqrt(moments.variance),
          fit.estimate->freedom(moments, moments.variance)};
}

// By its name, with its columns in any order, or by a column that no smaller grouping has.
std::optional<std::size_t> grouping_called(const Formula& formula, const std::string& name) {
  if (name.empty()) return std::nullopt;
  std::vector<std::string> names;
  names.reserve(formula.groupings.size());
  for (const Formula::Grouping& grouping : formula.groupings) names.push_back(grouping.name);
  if (const auto exact = std::ranges::find(names, name); exact != names.end()) return exact - names.begin();
  std::vector<std::size_t> keys;
  for (std::size_t first = 0, end = 0; first <= name.size(); first = end + 1) {
    end = std::min(name.find_first_of(":/", first), name.size());
    keys.push_back(std::ranges::find(formula.keys, name.substr(first, end - first)) - formula.keys.begin());
  }
  std::optional<std::size_t> found;
  for (std::size_t g = 0; g < names.size(); ++g) {
    const std::vector<std::size_t>& own = formula.groupings[g].keys;
    const bool holds_all = std::ranges::all_of(keys, [&](std::size_t key) { return std::ranges::count(own, key) > 0; });
    if (holds_all && (!found || own.size() < formula.groupings[*found].keys.size())) found = g;
  }
  if (!found)
    table::fail<std::invalid_argument>("`grouping`: there is no {}; the groupings are {}", table::shown(name),
                                       table::listed(names));
  return found;
}

// One grouping's levels. Each has its own effects, and those of the groupings that it is nested in.
class GroupReport {
 public:
  /// The degrees of freedom of a common term cost a solve, so they are right only if `thorough` is set.
  GroupReport(const State& state, const MixedReport& options, bool thorough, const TableListener& listener)
      : state_(state), listener_(listener), grouping_(grouping_called(state.formula, options.grouping)) {
    if (options.level) table::check_probability("level", *options.level);
    fit_ = fit_of(state, listener);
    if (!grouping_) grouping_ = fit_->main;
    quantities_ = quantities_of(*fit_, options.contrasts);
    if (grouping_) keys_ = state.formula.groupings[*grouping_].keys;
    for (std::size_t g = 0; g < fit_->levels.size(); ++g) {
      const auto is_ours = [&](std::size_t key) { return std::ranges::count(keys_, key) > 0; };
      if (std::ranges::all_of(fit_->levels[g].columns, is_ours)) outer_.push_back(g);
    }
    for (const Quantity& quantity : quantities_) {
      const bool varies = std::ranges::any_of(outer_, [&](std::size_t g) { return !quantity.effects[g].empty(); });
      shared_.push_back(varies ? std::nullopt
                               : std::optional(belief_in(*fit_, quantity, quantity.common, scratch_,
                                                         thorough || fit_->estimate->problem().noisy ||
                                                             !fit_->estimate->problem().has_noise())));
    }
  }

  [[nodiscard]] const Fit& fit() const { return *fit_; }
  [[nodiscard]] const std::vector<Quantity>& quantities() const { return quantities_; }

  struct Piece {
    /// The keys.
    TableColumns columns;
    std::vector<double> rows = {}, noise_sd = {};
    /// Level by level.
    std::vector<Belief> beliefs = {};
  };

  void run(const TakeColumns& take, const std::function<void(Piece&)>& tabulate) {
    const std::int32_t levels = grouping_ ? fit_->levels[*grouping_].size() : 1;
    const auto step = static_cast<std::int32_t>(1 + (1 << 18) / (1 + quantities_.size()));
    const TableColumns keys = key_columns();
    for (std::int32_t first = 0; first < levels; first += step) {
      Piece piece = {keys};
      for (std::int32_t level = first; level < std::min(first + step, levels); ++level) add(level, piece);
      tabulate(piece);
      table::keep_names_apart(piece.columns, keys.size(), 0, first == 0 ? listener_ : TableListener());
      if (!take(piece.columns)) return;
    }
    if (grouping_)
      table::note(listener_, "{} of {}", table::counted(levels, "level"),
                  table::shown(state_.formula.groupings[*grouping_].name));
  }

 private:
  [[nodiscard]] TableColumns key_columns() const {
    TableColumns columns;
    for (const std::size_t key : keys_) {
      const KeyIndex& texts = fit_->data->keys[key].index();
      std::optional<CellType> type;
      for (std::int64_t id = 0;
           id < texts.size() && table::is_among(fit_->data->roles.by_value, state_.formula.keys[key]); ++id) {
        const CellType own = table::type_spelt(texts.key(id));
        type = table::common_type(type.value_or(own), own);
      }
      columns.push_back({.name = state_.formula.keys[key], .spelt = type.value_or(CellType::text)});
    }
    return columns;
  }

  void add(std::int32_t level, Piece& piece) {
    const Estimate& estimate = *fit_->estimate;
    probe_.labels.resize(fit_->data->keys.size());
    for (std::size_t j = 0; j < keys_.size(); ++j) {
      probe_.labels[keys_[j]] = {fit_->levels[*grouping_].labels[level * keys_.size() + j]};
      piece.columns[j].texts.emplace_back(fit_->data->keys[keys_[j]].index().key(probe_.labels[keys_[j]].front()));
    }
    const std::optional<std::size_t> noisy = estimate.problem().noisy;
    const bool has_own = noisy && std::ranges::count(outer_, *noisy) > 0;
    const Noise noise = estimate.noise(has_own ? fit_->levels[*noisy].find(probe_, 0) : INT32_MAX);
    piece.rows.push_back(grouping_ ? fit_->counts[*grouping_][level]
                                   : std::reduce(fit_->data->rows.counts.begin(), fit_->data->rows.counts.end()));
    piece.noise_sd.push_back(
        state_.settings.family == Family::gaussian && (has_own || !noisy) ? std::sqrt(noise.variance) : NAN);
    for (std::size_t k = 0; k < quantities_.size(); ++k) {
      if (shared_[k]) {
        piece.beliefs.push_back(*shared_[k]);
        continue;
      }
      combination_ = quantities_[k].common;
      for (const std::size_t g : outer_) {
        for (const Weight& weight : quantities_[k].effects[g])
          combination_.emplace_back(weight).level = fit_->levels[g].find(probe_, 0);
      }
      Belief& belief = piece.beliefs.emplace_back(belief_in(*fit_, quantities_[k], combination_, scratch_, false));
      if (has_own) belief.freedom = 1 / (1 / belief.freedom + 1 / noise.freedom);
    }
  }

  const State& state_;
  const TableListener& listener_;
  std::optional<std::size_t> grouping_;
  std::shared_ptr<const Fit> fit_;
  std::vector<Quantity> quantities_;
  /// For those that are the same in every level.
  std::vector<std::optional<Belief>> shared_;
  std::vector<std::size_t> keys_, outer_;
  RowSet probe_;
  Combination combination_;
  Estimate::Scratch scratch_;
};

template <class Number>
TableColumn column_of(std::string name, const std::vector<Belief>& beliefs, Number number, std::size_t first = 0,
                      std::size_t step = 1) {
  TableColumn column = {std::move(name)};
  for (std::size_t at = first; at < beliefs.size(); at += step)
    column.numbers.push_back(std::invoke(number, beliefs[at]));
  return column;
}

auto bound_at(double probability) {
  return [probability](const Belief& belief) { return belief.bound(probability); };
}

TableColumn names_of(const std::vector<Quantity>& quantities) {
  TableColumn column = {.name = "term", .spelt = CellType::text};
  for (const Quantity& quantity : quantities) column.texts.push_back(quantity.name);
  return column;
}

}  // namespace
}  // namespace mixed

void MixedModel::population(const TakeColumns& take, const MixedReport& options, const TableListener& listener) const {
  using namespace mixed;
  const State& state = held(state_);
  const double level = options.level.value_or(0.95);
  table::check_probability("level", level);
  const auto fit = fit_of(state, listener);
  const std::vector<Quantity> quantities = quantities_of(*fit, options.contrasts);
  Estimate::Scratch scratch;
  std::vector<Belief> beliefs;
  TableColumn whole = {"spread"};
  TableColumns spreads;
  for (const Formula::Grouping& grouping : state.formula.groupings) spreads.push_back({"spread_" + grouping.name});
  for (const Quantity& quantity : quantities) {
    beliefs.push_back(belief_in(*fit, quantity, quantity.common, scratch, true));
    double& sum = whole.numbers.emplace_back();
    for (std::size_t g = 0; g < spreads.size(); ++g) {
      Combination fresh = quantity.effects[g];
      for (Weight& weight : fresh) weight.level = INT32_MAX;
      sum =
          std::hypot(sum, spreads[g].numbers.emplace_back(std::sqrt(fit->estimate->moments(fresh, scratch).variance)));
    }
  }
  TableColumns columns = {names_of(quantities),
                          column_of("mean", beliefs, &Belief::mean),
                          column_of("standard_error", beliefs, &Belief::error),
                          column_of("lower", beliefs, bound_at((1 - level) / 2)),
                          column_of("upper", beliefs, bound_at((1 + level) / 2)),
                          std::move(whole),
                          column_of("probability_positive", beliefs, &Belief::positive),
                          column_of("dof", beliefs, &Belief::freedom)};
  columns.insert(columns.end(), spreads.begin(), spreads.end());
  if (fit->status() != Status::ok) table::warn(listener, "these results are from a search that has not converged");
  take(columns);
}

void MixedModel::variation(const TakeColumns& take, const TableListener& listener) const {
  using namespace mixed;
  const State& state = held(state_);
  const auto fit = fit_of(state, listener);
  const Estimate& estimate = *fit->estimate;
  TableColumns columns = {{.name = "grouping", .spelt = CellType::text},
                          {.name = "term", .spelt = CellType::text},
                          {.name = "other_term", .spelt = CellType::text},
                          {"spread"},
                          {"correlation"}};
  const auto add = [&](const std::array<std::string, 3>& names, double spread, double correlation) {
    for (std::size_t j = 0; j < names.size(); ++j) columns[j].texts.push_back(names[j]);
    columns[3].numbers.push_back(spread);
    columns[4].numbers.push_back(correlation);
  };
  for (std::size_t g = 0; g < fit->levels.size(); ++g) {
    const Terms::Part& part = fit->data->terms.groupings[g];
    const std::string& grouping = state.formula.groupings[g].name;
    const auto name = [&](std::int32_t j) { return fit->data->terms.names[part.terms[j]]; };
    const auto spread = [&](std::int32_t j) { return std::sqrt(estimate.covariance(g, j, j)); };
    for (std::int32_t j = 0; j < std::ssize(part.terms); ++j) add({grouping, name(j), ""}, spread(j), NAN);
    std::int32_t end = 0;
    for (const std::int32_t size : part.blocks) {
      for (std::int32_t j = std::exchange(end, end + size); j < end; ++j) {
        for (std::int32_t i = j + 1; i < end; ++i)
          add({grouping, name(j), name(i)}, NAN,
              std::clamp(estimate.covariance(g, i, j) / spread(i) / spread(j), -1.0, 1.0));
      }
    }
  }
  if (state.settings.family == Family::gaussian)
    add({"", "noise", ""}, std::sqrt(estimate.noise(INT32_MAX).variance), NAN);
  if (facts_of(state.settings.family).has_dispersion) add({"", "dispersion", ""}, estimate.dispersion(), NAN);
  if (fit->status() != Status::ok) table::warn(listener, "these results are from a search that has not converged");
  take(columns);
}

void MixedModel::describe(const TakeColumns& take, const MixedReport& options, const TableListener& listener) const {
  using namespace mixed;
  GroupReport report(held(state_), options, options.level.has_value(), listener);
  const std::vector<Quantity>& quantities = report.quantities();
  report.run(take, [&](GroupReport::Piece& piece) {
    const auto add_pairs = [&](const char* one, auto ones, const char* other, auto others) {
      for (std::size_t k = 0; k < quantities.size(); ++k) {
        piece.columns.push_back(column_of(one + quantities[k].name, piece.beliefs, ones, k, quantities.size()));
        piece.columns.push_back(column_of(other + quantities[k].name, piece.beliefs, others, k, quantities.size()));
      }
    };
    piece.columns.push_back({"rows", piece.rows});
    piece.columns.push_back(table::StatusCounts().add(std::vector(piece.rows.size(), report.fit().status())));
    add_pairs("coef_", &Belief::mean, "se_", &Belief::error);
    piece.columns.push_back({"noise_sd", piece.noise_sd});
    if (facts_of(settings().family).has_dispersion) {
      piece.columns.push_back({"dispersion", std::vector(piece.rows.size(), report.fit().estimate->dispersion())});
    }
    if (options.level)
      add_pairs("lower_", bound_at((1 - *options.level) / 2), "upper_", bound_at((1 + *options.level) / 2));
  });
}

void MixedModel::coefficients(const TakeColumns& take, const MixedReport& options,
                              const TableListener& listener) const {
  using namespace mixed;
  GroupReport report(held(state_), options, true, listener);
  report.run(take, [&](GroupReport::Piece& piece) {
    TableColumns& columns = piece.columns;
    TableColumn names = names_of(report.quantities());
    std::vector<std::int64_t> levels;
    names.codes.emplace();
    for (std::int64_t line = 0; line < std::ssize(piece.beliefs); ++line) {
      levels.push_back(line / std::ssize(names.texts));
      names.codes->push_back(line % std::ssize(names.texts));
    }
    for (TableColumn& key : columns) key.codes = levels;
    columns.push_back(std::move(names));
    columns.push_back(column_of("mean", piece.beliefs, &Belief::mean));
    columns.push_back(column_of("standard_error", piece.beliefs, &Belief::error));
    columns.push_back(column_of("probability_positive", piece.beliefs, &Belief::positive));
    columns.push_back(table::StatusCounts().add(std::vector(levels.size(), report.fit().status())));
    if (!options.level) return;
    columns.push_back(column_of("lower", piece.beliefs, bound_at((1 - *options.level) / 2)));
    columns.push_back(column_of("upper", piece.beliefs, bound_at((1 + *options.level) / 2)));
  });
}

}  // namespace manybayes
