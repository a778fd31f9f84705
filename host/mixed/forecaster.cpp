// Predicts each row of a table, on the target's original scale.
#include "host/mixed/forecaster.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace manybayes {
namespace mixed {
namespace {

TableSettings query_settings(const State& state, bool totals) {
  TableSettings settings = {.columns = state.data->roles, .family = state.settings.family, .settled = true};
  ColumnRoles& roles = settings.columns;
  roles.missing = state.settings.columns.missing;
  if (totals && !roles.trials.empty()) roles.features.push_back(roles.trials);
  return settings;
}

}  // namespace

Forecasts::Forecasts(const ForecastOptions& options, std::size_t lines)
    : mean(lines),
      epistemic(lines),
      aleatoric(lines),
      probabilities{(1 - options.level) / 2, (1 + options.level) / 2},
      level_(options.level) {
  table::check_probability("level", options.level);
  const auto add = [&](const std::string& name, double probability) {
    table::check_probability("quantile", probability);
    if (table::is_among(names, name)) return;
    names.push_back(name);
    probabilities.push_back(probability);
  };
  if (options.quantile) add("quantile", *options.quantile);
  for (const double probability : options.quantiles) add(fmt::format("quantile_{}", probability), probability);
  bounds.assign(names.size(), std::vector<double>(lines));
}

void Forecasts::set(std::size_t line, const Latent& latent, Transform transform) {
  const double m = latent.mean;
  const double whole = latent.epistemic + latent.noise;
  const double lift = transform == Transform::log1p ? 1 : 0;
  if (transform == Transform::none) {
    std::tie(mean[line], epistemic[line], aleatoric[line]) = std::tuple(m, latent.epistemic, latent.noise);
  } else if (transform == Transform::sqrt) {
    // A negative root stands for zero. The variance is shared out as it is for the plain square.
    const double above = student_probability(m / std::sqrt(whole), HUGE_VAL);
    const double edge = std::sqrt(whole / (2 * std::numbers::pi)) * std::exp(-m * m / (2 * whole));
    const double plain = (4 * m * m + 2 * whole) * whole;
    mean[line] = std::max((m * m + whole) * above + m * edge, 0.0);
    const double fourth = (m * m * (m * m + 6 * whole) + 3 * whole * whole) * above + m * (m * m + 5 * whole) * edge;
    const double variance = above == 1 ? plain : std::max(fourth - mean[line] * mean[line], 0.0);
    epistemic[line] = variance * (4 * m * m + 2 * latent.epistemic) * latent.epistemic / plain;
    aleatoric[line] = variance - epistemic[line];
  } else {
    const double level = std::exp(m + whole / 2);
    mean[line] = level - lift;
    epistemic[line] = level * level * std::expm1(latent.epistemic);
    aleatoric[line] = level * level * std::exp(latent.epistemic) * std::expm1(latent.noise);
  }
  double width = 0;
  for (std::size_t j = 0; j < bounds.size(); ++j) {
    width = j == 1 ? -width : std::sqrt(whole) * student_quantile(probabilities[j], latent.freedom);
    const double bound = m + width;
    bounds[j][line] = transform == Transform::none   ? bound
                      : transform == Transform::sqrt ? std::pow(std::max(bound, 0.0), 2)
                                                     : std::exp(bound) - lift;
  }
}

// One model with a standard Normal coefficient gives each line its variance, and an offset gives it its mean.
void Forecasts::set_by_family(const Context& context, Family family, double dispersion,
                              const std::vector<Latent>& latents, std::span<const double> weights) {
  if (latents.empty()) return;
  std::vector<double> deviations, offsets, exposures;
  for (const Latent& latent : latents) {
    deviations.push_back(std::sqrt(latent.epistemic));
    offsets.push_back(latent.mean == -HUGE_VAL ? 0 : latent.mean);
    exposures.push_back(latent.mean == -HUGE_VAL ? 0 : 1);
  }
  Queries queries = {.x = {deviations.data(), {deviations.size(), 1}}, .logit_offsets = offsets};
  if (facts_of(family).outcome == Outcome::count) queries.exposures = exposures;
  if (facts_of(family).outcome == Outcome::number) queries.weights = weights;
  const Posterior standard(context, 1,
                           Prior::of_family({.family = family,
                                             .mean = {0},
                                             .covariance = {1},
                                             .dispersion = facts_of(family).has_dispersion ? dispersion : NAN}));
  standard.predict(queries,
                   {.mean = mean,
                    .epistemic_variance = epistemic,
                    .aleatoric_variance = aleatoric,
                    .lower = bounds[0],
                    .upper = bounds[1]},
                   {.level = level_});
  for (std::size_t j = 2; j < bounds.size(); ++j)
    standard.predict(queries, {.quantile = bounds[j]}, {.quantile = probabilities[j]});
}

void Forecasts::tabulate(const std::vector<Status>& statuses, bool noise, table::StatusCounts& counts,
                         TableColumns& columns) {
  const auto add = [&](const std::string& name, std::vector<double> numbers, bool known) {
    for (std::size_t line = 0; line < numbers.size(); ++line) {
      if (!known || statuses[line] == Status::invalid_data || statuses[line] == Status::unidentified)
        numbers[line] = NAN;
    }
    columns.push_back({name, std::move(numbers)});
  };
  std::vector<double> variance(mean.size());
  std::ranges::transform(epistemic, aleatoric, variance.begin(), std::plus());
  add("mean", std::move(mean), true);
  add("variance", std::move(variance), noise);
  add("epistemic_variance", std::move(epistemic), true);
  add("aleatoric_variance", std::move(aleatoric), noise);
  for (std::size_t j = 0; j < bounds.size(); ++j) {
    add(names[j], std::move(bounds[j]), noise);
    if (j == 1) columns.push_back(counts.add(statuses));
  }
}

Forecaster::Forecaster(const State& state, TableReader& table, const ForecastOptions& options,
                       std::vector<std::string> kept, bool totals, const TableListener& listener)
    : fit(fit_of(state, listener)),
      state_(state),
      options_(options),
      totals_(totals),
      settings_(query_settings(state, totals)),
      request_{.settings = settings_,
               .reading = Reading::queries,
               .options = options.reading,
               .listener = listener,
               .keep = std::move(kept),
               .context = state.context},
      reader_(table, request_),
      keys_(totals ? fit->data->keys : std::vector<table::Labels>()),
      new_levels_(fit->levels.size()),
      new_rows_(fit->levels.size()) {
  if (!options.as_of.empty()) throw std::invalid_argument("a mixed model has no times, so it takes no `as_of`");
  if (has_weights()) return;
  const std::string lack = fmt::format("{}there is no column {} to say how noisy each row is",
                                       table::about(reader_.table()), table::shown(settings_.columns.weights));
  if (state.formula.transform != Transform::none)
    table::fail("{}, which a transformed target's mean depends on; add one, which may hold 1", lack);
  table::warn(listener, "{}, so the intervals are left empty; add one, which may hold 1", lack);
}

bool Forecaster::has_weights() const { return settings_.columns.weights.empty() || reader_.fields().layout().weight; }

double Forecaster::trials(std::size_t row) const {
  const table::RowLayout& layout = reader_.fields().layout();
  return totals_ && !settings_.columns.trials.empty() ? chunk.numbers[row * layout.stride() + layout.features - 1] : 1;
}

// The notes of a text file get no line. A data frame's results must still fit its rows.
void Forecaster::drop_notes() {
  if ((reader_.table().line == 0 && !totals_) || std::ranges::count(chunk.gaps, table::Gap::note) == 0) return;
  const auto drop = [this](auto& cells, std::size_t width) {
    std::erase_if(cells, [&, first = cells.data()](const auto& cell) {
      return chunk.gaps[(&cell - first) / width] == table::Gap::note;
    });
  };
  drop(chunk.numbers, reader_.fields().layout().stride());
  drop(chunk.keys, 1);
  for (std::vector<std::string>& column : chunk.kept) drop(column, 1);
  std::erase(chunk.gaps, table::Gap::note);
}

void Forecaster::find_levels() {
  texts_ = std::vector<KeyIndex>(fit->data->keys.size());
  text_ids_ = split_keys(reader_, chunk, true, texts_);
  rows_.labels.insert(rows_.labels.begin(), text_ids_.begin(), text_ids_.end());
  for (std::size_t j = 0; j < texts_.size(); ++j) {
    std::vector<std::uint8_t> wanted(texts_[j].size());
    for (std::size_t row = 0; row < chunk.rows(); ++row)
      wanted[text_ids_[j][row]] |= chunk.gaps[row] == table::Gap::none ? 1 : 0;
    const table::Likeness likeness = reader_.keys()->likeness(settings_.columns)[j];
    table::Matches matches = table::match(totals_ ? keys_[j] : fit->data->keys[j], texts_[j], wanted, {&likeness, 1});
    for (std::int32_t& id : rows_.labels[j]) id = static_cast<std::int32_t>(matches.ids[id]);
    if (totals_) keys_[j].append(std::move(matches.fresh));
  }
  levels.assign(fit->levels.size(), std::vector<std::int32_t>(chunk.rows()));
  for (std::size_t g = 0; g < levels.size(); ++g) {
    const Levels& known = fit->levels[g];
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      levels[g][row] = known.find(rows_, row);
      if (levels[g][row] < known.size()) continue;
      statuses[row] = std::max(statuses[row], Status::new_key);
      new_rows_[g] += chunk.gaps[row] == table::Gap::none ? 1 : 0;
      if (!totals_) continue;
      std::vector<std::int32_t> labels;
      labels.reserve(known.columns.size());
      for (const std::size_t j : known.columns) labels.push_back(rows_.labels[j][row]);
      levels[g][row] += new_levels_[g].try_emplace(std::move(labels), new_levels_[g].size()).first->second;
    }
  }
}

// A future week makes every row `new_key`, which would hide a misspelt store.
void Forecaster::note_new_levels() const {
  for (std::size_t g = 0; g < new_rows_.size(); ++g) {
    if (new_rows_[g] == 0) continue;
    table::note(request_.listener, "{}has {} with a new {}", table::about(reader_.table()),
                table::counted(new_rows_[g], "row"), table::shown(state_.formula.groupings[g].name));
  }
}

const Combination& Forecaster::combination(std::size_t row) {
  const Terms& terms = fit->data->terms;
  const auto add = [&](const Terms::Part& part, std::int32_t grouping, std::int32_t level) {
    part.for_each_value(
        rows_.products.data() + row * rows_.width,
        [&](std::size_t factor) { return rows_.labels[texts_.size() + factor][row]; },
        [&](std::int32_t column, double value) {
          combination_.push_back({grouping, level, column, value});
        });
  };
  combination_.clear();
  add(terms.common, Weight::common, 0);
  for (std::int32_t g = 0; g < std::ssize(levels); ++g) add(terms.groupings[g], g, levels[g][row]);
  return combination_;
}

bool Forecaster::read(bool variances) {
  const table::RowLayout& layout = reader_.fields().layout();
  const bool more = reader_.read(chunk, table::chunk_rows(layout.stride() + 16));
  drop_notes();
  rows_ =
      features_of(reader_, chunk, state_.formula, settings_.columns, fit->data->terms, [](const auto&, const auto&) {});
  statuses.assign(chunk.rows(), Status::ok);
  latents.assign(chunk.rows(), {});
  weights.assign(chunk.rows(), 1);
  find_levels();
  const Estimate& estimate = *fit->estimate;
  const std::optional<std::size_t> noisy = estimate.problem().noisy;
  const auto is_finite = [](double value) { return std::abs(value) < 1e150; };
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    const double* const others = chunk.numbers.data() + row * layout.stride() + layout.features;
    const bool unexposed = layout.exposure && others[*layout.exposure] == 0 && rows_.offsets[row] == -HUGE_VAL;
    if (chunk.gaps[row] != table::Gap::none || !(is_finite(rows_.offsets[row]) || unexposed) || trials(row) < 0 ||
        !std::ranges::all_of(std::span(rows_.products).subspan(row * rows_.width, rows_.width), is_finite)) {
      statuses[row] = Status::invalid_data;
      continue;
    }
    if (layout.weight) weights[row] = others[*layout.weight];
    const Noise noise = estimate.noise(noisy ? levels[*noisy][row] : 0);
    const Moments moments = variances ? estimate.moments(combination(row), scratch) : Moments();
    Latent& latent =
        latents[row] = {moments.mean + rows_.offsets[row], moments.variance, noise.variance / weights[row]};
    const double whole = latent.epistemic + latent.noise;
    const double share = std::isfinite(whole) && whole > 0 ? latent.noise / whole : 1;
    latent.freedom = 1 / (1 / estimate.freedom(moments, whole) + share * share / noise.freedom);
    if (fit->status() != Status::ok) statuses[row] = fit->status();
    // As for any model of counts, so vague a rate has a mean that says nothing.
    const bool vague = facts_of(state_.settings.family).outcome == Outcome::count && latent.epistemic > 16 &&
                       latent.mean + latent.epistemic / 2 > 0;
    if (!moments.determined || vague) statuses[row] = Status::unidentified;
  }
  if (!more) note_new_levels();
  return more;
}

Forecasts Forecaster::forecasts() const {
  Forecasts all(options_, latents.size());
  const Estimate& estimate = *fit->estimate;
  if (const Family family = state_.settings.family; family != Family::gaussian) {
    if (totals_) all.bounds.resize(2);
    all.set_by_family(state_.context, family, estimate.dispersion(), latents, weights);
    return all;
  }
  if (totals_) all.bounds.clear();
  for (std::size_t row = 0; row < latents.size(); ++row) all.set(row, latents[row], state_.formula.transform);
  raise_to_zero(all);
  return all;
}

void Forecaster::raise_to_zero(Forecasts& all) const {
  if (state_.formula.transform != Transform::log1p || fit->data->rows.has_negatives) return;
  for (double& mean : all.mean) mean = std::max(mean, 0.0);
  for (std::vector<double>& bounds : all.bounds) {
    for (double& bound : bounds) bound = std::max(bound, 0.0);
  }
}

TableColumn Forecaster::key_column(std::size_t j) const {
  TableColumn column = {.name = settings_.columns.keys[j], .spelt = reader_.key_types()[j]};
  if (!options_.carry) return column;
  const table::Likeness likeness = reader_.keys()->likeness(settings_.columns)[j];
  for (std::int64_t id = 0; id < texts_[j].size(); ++id)
    column.texts.push_back(table::label_text(texts_[j].key(id), likeness));
  column.codes.emplace(text_ids_[j].begin(), text_ids_[j].end());
  return column;
}

}  // namespace mixed

void MixedModel::predict(TableReader& table, const TakeColumns& take, const ForecastOptions& options,
                         const TableListener& listener) const {
  const mixed::State& state = mixed::held(state_);
  const std::vector<std::string>& keys = state.formula.keys;
  std::vector<std::string> kept;
  for (const std::string& name : options.keep) {
    if (!table::is_among(kept, name) && !table::is_among(keys, name)) kept.push_back(name);
  }
  mixed::Forecaster forecaster(state, table, options, options.carry ? kept : std::vector<std::string>(), false,
                               listener);
  table::StatusCounts counts;
  for (bool more = true, first = true; more; first = false) {
    more = forecaster.read(true);
    TableColumns columns;
    for (std::size_t j = 0; j < keys.size(); ++j) columns.push_back(forecaster.key_column(j));
    forecaster.forecasts().tabulate(forecaster.statuses, forecaster.has_weights(), counts, columns);
    for (std::size_t j = 0; j < kept.size(); ++j) {
      columns.push_back(
          {.name = kept[j], .spelt = options.carry ? forecaster.reader().kept_types()[j] : CellType::text});
      if (options.carry) columns.back().texts = std::move(forecaster.chunk.kept[j]);
    }
    table::keep_names_apart(columns, keys.size(), kept.size(), first ? listener : TableListener());
    if (!take(columns)) return;
  }
  table::note(listener, "{}", counts.summary("prediction"));
}

}  // namespace manybayes
