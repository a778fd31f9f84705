// Makes a `MixedModel`, refuses settings that contradict each other, and adds rows to it.
#include "manybayes/mixed_model.hpp"

#include <fmt/ranges.h>

#include "host/files/schema.hpp"
#include "host/mixed/state.hpp"

namespace manybayes {
namespace mixed {
namespace {

void require(bool sound, const char* message) {
  if (!sound) throw std::invalid_argument(message);
}

State state_of(const Context& context, MixedSettings settings) {
  ColumnRoles& columns = settings.columns;
  const bool short_way =
      !columns.target.empty() || !columns.features.empty() || !columns.keys.empty() || !settings.common.empty();
  require(settings.formula.empty() || !short_way,
          "a `formula` takes the place of `target`, `features`, `by` and `common`");
  require(!settings.formula.empty() || !columns.target.empty(), "a `formula` or a `target` is needed");
  for (const std::string& name : settings.common) {
    if (!table::is_among(columns.features, name)) continue;
    table::fail<std::invalid_argument>("{} is among both `features` and `common`", table::shown(name));
  }
  require(columns.time.empty(), "a mixed model takes no `time` or `half_life` yet");
  require(settings.method != PoolMethod::laplace,
          "`method`: mixed models of the other families are variational, and have no laplace");
  Formula formula(settings.formula.empty() ? formula_of(columns, std::exchange(settings.common, {}))
                                           : settings.formula);
  require(formula.transform == Transform::none || settings.family == Family::gaussian,
          "only the gaussian `family` takes a transform of its target");
  settings.formula = formula.text;
  columns.target = formula.target;
  columns.features = formula.features;
  columns.keys = formula.keys;
  columns.intercept = true;
  for (const std::string& name : formula.factors) columns.categories.try_emplace(name);

  // The table engine checks the rest. Only it lacks offsets for linear models.
  TableSettings plain = {
      .columns = columns, .family = settings.family, .pooling = {.noise = settings.noise, .method = settings.method}};
  const std::string offsets = std::exchange(plain.columns.logit_offsets, {});
  columns = TableModels(context, std::move(plain)).settings().columns;
  columns.logit_offsets = offsets;
  if (settings.method != PoolMethod::bayes) settings.noise = PooledNoise::common;
  return {context, std::move(settings), std::move(formula)};
}

void check_adding(const AddOptions& options) {
  require(!options.replace, "a mixed model takes no `replace` yet; fit it again");
  require(options.as_of.empty() && !options.trust_times,
          "a mixed model has no times, so it takes no `as_of` or `trust_times`");
}

void require_same_settings(const MixedSettings& ours, const MixedSettings& theirs) {
  const auto agreements = [](const MixedSettings& settings) {
    const ColumnRoles& columns = settings.columns;
    std::string categories;
    for (const auto& [name, listed] : columns.categories)
      categories += fmt::format("{}={} ", name, fmt::join(listed, ","));
    return std::vector<std::pair<std::string_view, std::string>>{
        {"formula", settings.formula},
        {"family", std::string(facts_of(settings.family).name)},
        {"method", std::string(files::method_names.at(static_cast<std::size_t>(settings.method)))},
        {"common_noise", settings.noise == PooledNoise::common ? "true" : "false"},
        {"weights", columns.weights},
        {"counts", columns.counts},
        {"trials", columns.trials},
        {"exposure", columns.exposure},
        {"logit_offsets", columns.logit_offsets},
        {"categories", categories}};
  };
  const auto our_list = agreements(ours);
  const auto their_list = agreements(theirs);
  if (const auto [our, their] = std::ranges::mismatch(our_list, their_list); our != our_list.end()) {
    table::fail("the models differ in their `{}`: the first has {}, but the other {}", our->first,
                table::shown(our->second), table::shown(their->second));
  }
}

void take_rows(State& state, std::unique_ptr<Data> all) {
  compact(all->rows, state.settings.family == Family::gaussian, state.context);
  state.data = std::move(all);
  state.point.reset();
  state.fit.reset();
}

}  // namespace

State& held(const std::unique_ptr<State>& state) {
  require(state != nullptr, "MixedModel: this object was moved from; assign another to it first");
  return *state;
}

}  // namespace mixed

MixedModel::MixedModel(const Context& context, MixedSettings settings)
    : state_(std::make_unique<mixed::State>(mixed::state_of(context, std::move(settings)))) {}
MixedModel::MixedModel(const MixedModel& other)
    : state_(std::make_unique<mixed::State>(mixed::held(other.state_).copy())) {}
MixedModel::MixedModel(MixedModel&& other) noexcept = default;
MixedModel& MixedModel::operator=(MixedModel&& other) noexcept = default;
MixedModel::~MixedModel() = default;

MixedModel& MixedModel::operator=(const MixedModel& other) {
  if (this != &other) *this = MixedModel(other);
  return *this;
}

TableDigest MixedModel::update(TableReader& table, const AddOptions& options, const TableListener& listener) {
  mixed::State& state = mixed::held(state_);
  mixed::check_adding(options);
  mixed::ReadTable read =
      mixed::read_table(state.context, table, state.formula, state.settings, state.data.get(), options, listener);
  if (!state.ledger.admits(read.digest, options, read.about, listener)) return read.digest;
  table::Ledger ledger = state.ledger;
  ledger.record(read.digest, options);
  if (read.data && state.data) read.data = mixed::join(state.formula, *state.data, *read.data, listener);
  if (read.data) mixed::take_rows(state, std::move(read.data));
  state.ledger = std::move(ledger);
  return read.digest;
}

void MixedModel::merge(const MixedModel& other, const AddOptions& options, const TableListener& listener) {
  mixed::State& ours = mixed::held(state_);
  const mixed::State theirs = mixed::held(other.state_).copy();
  mixed::check_adding(options);
  mixed::require_same_settings(ours.settings, theirs.settings);
  if (!ours.ledger.admits({}, options, "", listener)) return;
  if (!options.again && ours.ledger.overlaps(theirs.ledger)) {
    table::fail("both have had the same table, so its rows would count twice; give `again` if they are to");
  }
  table::Ledger ledger = ours.ledger;
  ledger.take_in(theirs.ledger);
  ledger.record({}, options);
  std::vector<std::string> missing = ours.settings.columns.missing;
  for (const std::string& mark : theirs.settings.columns.missing) {
    if (!table::is_among(missing, mark)) missing.push_back(mark);
  }
  if (theirs.data) {
    mixed::take_rows(ours, ours.data ? mixed::join(ours.formula, *ours.data, *theirs.data, listener)
                                     : std::make_unique<mixed::Data>(*theirs.data));
  }
  ours.settings.columns.missing = std::move(missing);
  ours.ledger = std::move(ledger);
}

bool MixedModel::admit(const AddOptions& options, const TableListener& listener) {
  table::Ledger& ledger = mixed::held(state_).ledger;
  if (!ledger.admits({}, options, "", listener)) return false;
  ledger.record({}, options);
  return true;
}

MixedFit MixedModel::learn(const TableListener& listener) const {
  const auto fit = mixed::fit_of(mixed::held(state_), listener);
  return {fit->status() == Status::ok, static_cast<int>(fit->estimate->point().steps), fit->estimate->log_likelihood()};
}

Verification MixedModel::verify(const TableListener& listener) const {
  return mixed::fit_of(mixed::held(state_), listener)->estimate->verify();
}

const MixedSettings& MixedModel::settings() const { return mixed::held(state_).settings; }

std::vector<std::string> MixedModel::terms() const {
  const mixed::State& state = mixed::held(state_);
  return state.data ? state.data->terms.names : std::vector<std::string>();
}

std::vector<std::string> MixedModel::groupings() const {
  std::vector<std::string> names;
  for (const mixed::Formula::Grouping& grouping : mixed::held(state_).formula.groupings) names.push_back(grouping.name);
  return names;
}

}  // namespace manybayes
