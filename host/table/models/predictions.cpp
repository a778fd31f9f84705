// Predicts a table chunk by chunk, from only the models that it names.
#include <algorithm>
#include <cmath>
#include <map>

#include "host/table/cells/times.hpp"
#include "host/table/models/results.hpp"
#include "host/table/rows/row_reader.hpp"

namespace manybayes {
namespace table {
namespace {

class Predictor {
 public:
  Predictor(const State& state, TableReader& table, const ForecastOptions& options, const TableListener& listener)
      : state_(state),
        options_(options),
        listener_(listener),
        time_(report_time(options.as_of, state, listener)),
        kept_(kept_names(options.keep, state.settings.columns)),
        request_{.settings = state.settings,
                 .reading = Reading::queries,
                 .options = options.reading,
                 .listener = listener,
                 .keys = state.keys.get(),
                 .had_times = state.latest.has_value(),
                 .own_times = options.as_of.empty(),
                 .keep = options.carry ? kept_ : std::vector<std::string>()},
        reader_(table, request_),
        layout_(reader_.fields().wide_layout()),
        prior_(learned_prior(state, listener)),
        quantiles_(quantile_columns(options.quantile, options.quantiles)) {
    check_probability("level", options.level);
  }

  void run(const TakeColumns& take) {
    const ColumnRoles& roles = state_.settings.columns;
    if (lacks_weights()) {
      warn(listener_,
           "{}there is no column {} to say how noisy each row is, so the intervals are left empty; add one, "
           "which may hold 1",
           about(reader_.table()), shown(roles.weights));
    }
    if (time_ && request_.own_times && !layout_.time) {
      note(listener_, "{}has no column {}, so every row is as of {}", about(reader_.table()), shown(roles.time),
           time_text(*time_, roles.dates));
    }
    for (bool more = true, first = true; more; first = false) {
      more = reader_.read(chunk_, chunk_rows(layout_.stride() + 16));
      TableColumns piece = answer();
      keep_names_apart(piece, roles.keys.size(), kept_.size(), first ? listener_ : TableListener());
      if (!take(piece)) return;
    }
    note(listener_, "{} on {}", counts_.summary("prediction"), state_.context.name());
  }

 private:
  [[nodiscard]] bool lacks_weights() const { return !layout_.weight && !state_.settings.columns.weights.empty(); }

  TableColumns answer() {
    const Matches matches = reader_.match_keys();
    const std::size_t rows = chunk_.rows();
    reader_.fields().widen(chunk_.numbers);
    ids_.resize(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::int64_t id = matches.ids[chunk_.keys[row]];
      ids_[row] = id < state_.models() ? id : -1;
      // The library answers a NaN with `invalid_data`, which is what a row with any gap is to get.
      if (chunk_.gaps[row] != Gap::none) chunk_.numbers[row * layout_.stride()] = NAN;
    }
    results_.assign(moments.size() + quantiles_.size(), std::vector<double>(rows));
    statuses_.resize(rows);
    if (rows > 0) predict_chunk();
    for (std::size_t j = 0; j < results_.size() && lacks_weights(); ++j) {
      const bool needs_noise =
          j >= moments.size() || (moments[j] != &Predictions::mean && moments[j] != &Predictions::epistemic_variance);
      if (needs_noise) std::ranges::fill(results_[j], NAN);
    }
    return tabulate(matches);
  }

  void predict_chunk() {
    if (state_.posterior) return predict_rows(*state_.posterior, 0, ids_, true);
    // Once the rows have named about as many models as there are, conditioning all of them once is cheaper.
    rows_so_far_ += std::ssize(ids_);
    if (!layout_.time && !whole_ && rows_so_far_ >= state_.models()) {
      whole_ = aged(state_.summary->condition(prior_), std::vector(time_ ? state_.models() : 0, time_.value_or(0)));
    }
    if (whole_) return predict_rows(*whole_, 0, ids_, false);
    for (std::size_t first = 0; first < ids_.size();) first = predict_some(first);
  }

  // Makes a copy for each model and time, until there are enough. Returns where it stopped.
  std::size_t predict_some(std::size_t first) {
    std::map<std::pair<std::int64_t, double>, std::int64_t> copies;
    std::vector<std::int64_t> models;
    std::vector<double> times;
    std::vector<std::int64_t> ids;
    for (std::size_t row = first; row < ids_.size() && models.size() < models_at_once(state_.terms()); ++row) {
      if (ids_[row] < 0 || chunk_.gaps[row] != Gap::none) {
        ids.push_back(-1);
        continue;
      }
      double time =
          layout_.time ? chunk_.numbers[row * layout_.stride() + layout_.features + *layout_.time] : time_.value_or(0);
      if (time_) time = std::max(time, state_.times()[ids_[row]]);
      const auto [copy, is_new] = copies.try_emplace({ids_[row], time}, std::ssize(models));
      if (is_new) models.push_back(ids_[row]);
      if (is_new && time_) times.push_back(time);
      ids.push_back(copy->second);
    }
    predict_rows(aged(state_.summary->select(models).condition(prior_), times), first, ids, false);
    return first + ids.size();
  }

  void predict_rows(const Posterior& posterior, std::size_t first, std::span<const std::int64_t> ids, bool ages) {
    const Rows rows =
        layout_.rows_of(std::span(chunk_.numbers).subspan(first * layout_.stride(), ids.size() * layout_.stride()));
    Queries queries = {.x = rows.x,
                       .weights = rows.weights,
                       .groups = Groups::ids(ids),
                       .logit_offsets = rows.logit_offsets,
                       .exposures = rows.exposures};
    PredictOptions how = {.level = options_.level};
    if (ages) queries.times = rows.times;
    if (ages && !layout_.time) how.as_of = time_;
    const auto place = [&](std::size_t j) { return std::span(results_[j]).subspan(first, ids.size()); };
    Predictions out = {.status = std::span(statuses_).subspan(first, ids.size())};
    for (std::size_t j = 0; j < moments.size(); ++j) out.*moments[j] = place(j);
    for (std::size_t j = 0; j == 0 || j < quantiles_.size(); ++j) {
      if (j < quantiles_.size()) {
        how.quantile = quantiles_[j].second;
        out.quantile = place(moments.size() + j);
      }
      posterior.predict(queries, std::exchange(out, {}), how);
    }
  }

  // A key is printed as the table has it, so that the two can be joined.
  [[nodiscard]] TableColumn key_column(std::size_t j, const Matches& matches) const {
    TableColumn column = {.name = state_.settings.columns.keys[j], .spelt = reader_.key_types()[j]};
    if (!options_.carry) return column;
    const KeyIndex& raw = reader_.keys()->raw();
    const Likeness likeness = reader_.keys()->likeness(state_.settings.columns)[j];
    const auto place = static_cast<std::int64_t>(j);
    for (std::int64_t key = 0; key < raw.size(); ++key) {
      std::string& text = column.texts.emplace_back(label_text(raw.key(key, place), likeness));
      const std::int64_t id = matches.ids[key];
      if (text.starts_with('\'') && id >= 0 && id < state_.models()) text = state_.keys->index().key(id, place);
    }
    column.codes = chunk_.keys;
    return column;
  }

  TableColumns tabulate(const Matches& matches) {
    // The notes of a text file get no line. A data frame's results must still fit its rows.
    if (reader_.table().line > 0 && std::ranges::count(chunk_.gaps, Gap::note) > 0) {
      const auto drop_notes = [this](auto& cells) {
        std::erase_if(cells,
                      [&, first = cells.data()](const auto& cell) { return chunk_.gaps[&cell - first] == Gap::note; });
      };
      std::ranges::for_each(results_, drop_notes);
      std::ranges::for_each(chunk_.kept, drop_notes);
      drop_notes(chunk_.keys);
      drop_notes(statuses_);
    }
    TableColumns columns;
    for (std::size_t j = 0; j < state_.settings.columns.keys.size(); ++j) columns.push_back(key_column(j, matches));
    for (std::size_t j = 0; j < moments.size(); ++j) columns.push_back({moment_names[j], std::move(results_[j])});
    columns.push_back(counts_.add(statuses_));
    for (std::size_t j = 0; j < quantiles_.size(); ++j)
      columns.push_back({quantiles_[j].first, std::move(results_[moments.size() + j])});
    for (std::size_t j = 0; j < kept_.size(); ++j) {
      columns.push_back({.name = kept_[j], .spelt = options_.carry ? reader_.kept_types()[j] : CellType::text});
      if (options_.carry) columns.back().texts = std::move(chunk_.kept[j]);
    }
    return columns;
  }

  const State& state_;
  const ForecastOptions& options_;
  const TableListener& listener_;
  /// For rows that have none of their own.
  std::optional<double> time_;
  std::vector<std::string> kept_;
  Request request_;
  RowReader reader_;
  RowLayout layout_;
  Prior prior_;
  std::vector<std::pair<std::string, double>> quantiles_;

  std::int64_t rows_so_far_ = 0;
  std::optional<Posterior> whole_;
  Chunk chunk_;
  std::vector<std::int64_t> ids_;
  std::vector<std::vector<double>> results_;
  std::vector<Status> statuses_;
  StatusCounts counts_;
};

}  // namespace
}  // namespace table

void TableModels::predict(TableReader& table, const TakeColumns& take, const ForecastOptions& options,
                          const TableListener& listener) const {
  const table::State& state = table::with_models(state_);
  if (facts_of(state.settings.family).has_dispersion && !state.posterior->default_prior().dispersion())
    table::fail("the models have had no rows to learn their dispersion from, and their `prior` gives none");
  table::Predictor(state, table, options, listener).run(take);
}

}  // namespace manybayes
