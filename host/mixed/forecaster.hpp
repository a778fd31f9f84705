// Reads a table of queries, and gives each row its distribution. Predictions and totals both start here.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "host/mixed/state.hpp"
#include "host/table/models/results.hpp"

namespace manybayes::mixed {

/// A Normal with some doubt in its variance, on the scale of the transformed target.
struct Latent {
  double mean = 0;
  double epistemic = 0;
  double noise = 0;
  double freedom = 0;
};

/// The numbers of some lines of results.
class Forecasts {
 public:
  Forecasts(const ForecastOptions& options, std::size_t lines);

  /// Takes a line back to the original scale.
  void set(std::size_t line, const Latent& latent, Transform transform);
  /// All the lines of a family that is not the Gaussian, by the backend.
  void set_by_family(const Context& context, Family family, double dispersion, const std::vector<Latent>& latents,
                     std::span<const double> weights);
  /// Blanks what the statuses forbid, and without `noise` all that needs it. Then it appends the columns.
  void tabulate(const std::vector<Status>& statuses, bool noise, table::StatusCounts& counts, TableColumns& columns);

  std::vector<double> mean, epistemic, aleatoric;
  /// The lower and upper bounds, and then the quantiles: their names, probabilities and numbers.
  std::vector<std::string> names = {"lower", "upper"};
  std::vector<double> probabilities;
  std::vector<std::vector<double>> bounds;

 private:
  double level_;
};

class Forecaster {
 public:
  /// The `kept` columns are read as texts. For `totals` a new level is the same one in every chunk, and trials are
  /// read.
  Forecaster(const State& state, TableReader& table, const ForecastOptions& options, std::vector<std::string> kept,
             bool totals, const TableListener& listener);

  /// Returns false after the last chunk, which may be empty. Without `variances`, rows get only their means and noise.
  bool read(bool variances);
  [[nodiscard]] Forecasts forecasts() const;
  /// `log1p` reaches down to -1, but a target that has never been negative gets no mean or bound below zero.
  void raise_to_zero(Forecasts& all) const;
  [[nodiscard]] const Combination& combination(std::size_t row);
  [[nodiscard]] bool has_weights() const;
  [[nodiscard]] double trials(std::size_t row) const;
  [[nodiscard]] const table::RowReader& reader() const { return reader_; }
  /// The chunk's keys as the table has them, so that the two can be joined.
  [[nodiscard]] TableColumn key_column(std::size_t j) const;

  const std::shared_ptr<const Fit> fit;
  Estimate::Scratch scratch;
  table::Chunk chunk;
  /// For each of its rows, and for each grouping.
  std::vector<Latent> latents;
  std::vector<Status> statuses;
  std::vector<double> weights;
  std::vector<std::vector<std::int32_t>> levels;

 private:
  void drop_notes();
  void find_levels();
  void note_new_levels() const;

  const State& state_;
  const ForecastOptions& options_;
  bool totals_;
  TableSettings settings_;
  table::Request request_;
  table::RowReader reader_;
  RowSet rows_;
  std::vector<KeyIndex> texts_;
  std::vector<std::vector<std::int32_t>> text_ids_;
  /// For totals, with the new ones so far.
  std::vector<table::Labels> keys_;
  std::vector<std::map<std::vector<std::int32_t>, std::int32_t>> new_levels_;
  /// For each grouping, the rows so far whose level the fit lacks.
  std::vector<std::int64_t> new_rows_;
  Combination combination_;
};

}  // namespace manybayes::mixed
