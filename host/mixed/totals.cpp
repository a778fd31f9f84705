// Predicts sums of rows, with all that their errors have in common.
#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <tuple>

#include "host/mixed/forecaster.hpp"
#include "manybayes/interruption.hpp"

namespace manybayes {
namespace mixed {
namespace {

// Of a Student-t's variance to its squared scale. Tails too heavy for a variance count as the heaviest that has one.
double inflation(double freedom) { return 1 / (1 - 2 / std::max(freedom, 3.0)); }

// Sums of some numbers and of their squares, which give the sum of their products in pairs.
struct Pairs {
  double sum = 0, squares = 0;

  void add(double value) {
    sum += value;
    squares += value * value;
  }
  [[nodiscard]] double products() const { return std::max(sum * sum - squares, 0.0); }
};

// A row's expected value is a line in its predictor, plus a curved rest that is uncorrelated with that line. The lines'
// sum has an exact variance. Two rests have about the square of the correlation of their predictors.
struct Total {
  Status status = Status::ok;
  double rows = 0, trials = 0, mean = 0, aleatoric = 0;
  /// Each row's weights times its slope.
  Combination line;
  std::size_t gathered = 0;
  /// The standard deviations of the rows' lines, and of their rests.
  Pairs lines, rests;
  /// For each new level, the rests times the level's share of the predictor's variance, and times the root of that.
  std::map<std::pair<std::size_t, std::int32_t>, std::pair<Pairs, Pairs>> in_new_levels;
  /// The noise of each level that has its own.
  std::map<std::int32_t, double> noises;
  /// The sum of the squares of the rows' noise variances.
  double noise_squares = 0;

  void gather() {
    const auto place = [](const Weight& weight) { return std::tuple(weight.grouping, weight.level, weight.column); };
    std::ranges::stable_sort(line, {}, place);
    gathered = 0;
    for (const Weight& weight : line) {
      const bool repeats = gathered > 0 && place(line[gathered - 1]) == place(weight);
      repeats ? void(line[gathered - 1].value += weight.value) : void(line[gathered++] = weight);
    }
    line.resize(gathered);
  }

  // The mean squared correlation is the squared mean, plus the scatter that new levels give it.
  [[nodiscard]] double variance_of_rests(double of_lines) const {
    if (rests.products() == 0 || lines.products() == 0) return rests.squares;
    const double correlation = std::clamp((of_lines - lines.squares) / lines.products(), -1.0, 1.0);
    double shared = correlation * correlation * rests.products();
    std::map<std::size_t, double> plain;
    for (const auto& [level, sums] : in_new_levels) {
      shared += sums.first.products();
      plain[level.first] += sums.second.products();
    }
    for (const auto& [grouping, sum] : plain) shared -= sum * sum / rests.products();
    return rests.squares + std::clamp(shared, 0.0, rests.products());
  }
};

class Totaliser {
 public:
  Totaliser(const State& state, TableReader& table, const std::vector<std::string>& by, const ForecastOptions& options,
            const TableListener& listener)
      : state_(state),
        options_(options),
        forecaster_(state, table, options, by, true, listener),
        estimate_(*forecaster_.fit->estimate),
        is_linear_(estimate_.problem().has_noise() && state.formula.transform == Transform::none),
        labels_(KeyIndex(std::max<std::int64_t>(std::ssize(by), 1))) {
    for (bool more = true; more;) {
      more = forecaster_.read(!is_linear_);
      const Forecasts forecasts = forecaster_.forecasts();
      const std::vector<std::int64_t> ids = totals_of_rows();
      for (std::size_t row = 0; row < ids.size(); ++row) add(row, forecasts, totals_[ids[row]]);
    }
  }

  TableColumns tabulate(const std::vector<std::string>& by, table::StatusCounts& counts) {
    TableColumns columns;
    for (std::size_t j = 0; j < by.size(); ++j) {
      TableColumn& column =
          columns.emplace_back(TableColumn{.name = by[j], .spelt = forecaster_.reader().kept_types()[j]});
      for (std::int64_t id = 0; id < std::ssize(totals_); ++id)
        column.texts.emplace_back(labels_.index().key(id, static_cast<std::int64_t>(j)));
    }
    Forecasts forecasts(options_, totals_.size());
    std::vector<Status> statuses;
    columns.push_back({"rows"});
    for (std::size_t line = 0; line < totals_.size(); ++line) {
      Interruption::check();
      finish(line, forecasts);
      statuses.push_back(totals_[line].status);
      columns.back().numbers.push_back(totals_[line].rows);
    }
    forecaster_.raise_to_zero(forecasts);
    forecasts.tabulate(statuses, forecaster_.has_weights(), counts, columns);
    return columns;
  }

 private:
  std::vector<std::int64_t> totals_of_rows() {
    const table::Chunk& chunk = forecaster_.chunk;
    std::vector<std::string_view> texts;
    for (std::size_t row = 0; row < chunk.rows(); ++row) {
      for (const std::vector<std::string>& column : chunk.kept) texts.emplace_back(column[row]);
      if (chunk.kept.empty()) texts.emplace_back("all");
    }
    KeyIndex raw(labels_.index().columns());
    std::vector<std::int64_t> ids(chunk.rows());
    raw.insert_many(texts, ids);
    table::Matches matches = table::match(labels_, raw, std::vector<std::uint8_t>(raw.size(), 1),
                                          std::vector(raw.columns(), table::Likeness::spelling));
    labels_.append(std::move(matches.fresh));
    totals_.resize(labels_.index().size());
    for (std::int64_t& id : ids) id = matches.ids[id];
    return ids;
  }

  void add(std::size_t row, const Forecasts& forecasts, Total& total) {
    constexpr std::array gravity = {Status::ok, Status::new_key, Status::not_converged, Status::unidentified,
                                    Status::invalid_data};
    const Status status = forecaster_.statuses[row];
    if (std::ranges::find(gravity, status) > std::ranges::find(gravity, total.status)) total.status = status;
    ++total.rows;
    if (status == Status::invalid_data) return;
    const Latent& latent = forecaster_.latents[row];
    const double trials = forecaster_.trials(row);
    const Transform transform = state_.formula.transform;
    const double slope = is_linear_                                   ? 1
                         : state_.settings.family == Family::logistic ? trials * forecasts.aleatoric[row]
                         : transform == Transform::sqrt               ? 2 * std::max(latent.mean, 0.0)
                         : transform == Transform::log1p ? std::exp(latent.mean + (latent.epistemic + latent.noise) / 2)
                                                         : forecasts.mean[row];
    const double noise = is_linear_ ? latent.noise : trials * forecasts.aleatoric[row];
    total.trials += trials;
    total.mean += is_linear_ ? latent.mean : trials * forecasts.mean[row];
    total.aleatoric += noise;
    total.noise_squares += noise * noise;
    if (const std::optional<std::size_t> noisy = estimate_.problem().noisy)
      total.noises[forecaster_.levels[*noisy][row]] += noise;
    const Combination& combination = forecaster_.combination(row);
    for (const Weight& weight : combination) total.line.emplace_back(weight).value *= slope;
    if (total.line.size() > 2 * total.gathered + 64) total.gather();
    if (is_linear_ || !(latent.epistemic > 0)) return;

    const double rest =
        std::sqrt(std::max(trials * trials * forecasts.epistemic[row] - slope * slope * latent.epistemic, 0.0));
    total.lines.add(std::abs(slope) * std::sqrt(latent.epistemic));
    total.rests.add(rest);
    for (std::size_t g = 0; g < forecaster_.levels.size(); ++g) {
      const std::int32_t level = forecaster_.levels[g][row];
      if (level < forecaster_.fit->levels[g].size()) continue;
      Combination own;
      std::ranges::copy_if(combination, std::back_inserter(own),
                           [g](const Weight& weight) { return std::cmp_equal(weight.grouping, g); });
      const double share = estimate_.moments(own, forecaster_.scratch).variance / latent.epistemic;
      auto& [squared, plain] = total.in_new_levels[{g, level}];
      squared.add(rest * share);
      plain.add(rest * std::sqrt(share));
    }
  }

  void finish(std::size_t line, Forecasts& out) {
    Total& total = totals_[line];
    total.gather();
    const Moments moments = estimate_.moments(total.line, forecaster_.scratch);
    if (is_linear_ && !moments.determined && total.status != Status::invalid_data) total.status = Status::unidentified;
    const double epistemic = moments.variance + total.variance_of_rests(moments.variance);
    const double variance = epistemic + total.aleatoric;

    // The doubt in each level's own noise, or each row's outliers, averages out over many.
    const bool has_outliers = state_.settings.family == Family::student_t;
    double doubt = has_outliers ? total.noise_squares / 4 : 0;
    double expected = has_outliers ? total.aleatoric * inflation(4) : total.noises.empty() ? total.aleatoric : 0;
    for (const auto& [level, noise] : total.noises) {
      doubt += noise * noise / estimate_.noise(level).freedom;
      expected += noise * inflation(estimate_.noise(level).freedom);
    }
    const double freedom = 1 / (1 / estimate_.freedom(moments, moments.variance + total.aleatoric) +
                                (doubt > 0 ? doubt / (variance * variance) : 0));
    if (is_linear_) {
      const double noise = doubt > 0 ? expected / inflation(total.aleatoric * total.aleatoric / doubt) : expected;
      out.set(line, {total.mean + moments.mean, epistemic, noise, freedom}, Transform::none);
      if (has_outliers) out.aleatoric[line] = expected;
      return;
    }
    bound_curved(line, variance, freedom, out);
    std::tie(out.mean[line], out.epistemic[line], out.aleatoric[line]) =
        std::tuple(total.mean, epistemic, total.aleatoric);
  }

  // By a distribution of the rows' own kind that has the total's mean and variance.
  void bound_curved(std::size_t line, double variance, double freedom, Forecasts& out) {
    const Total& total = totals_[line];
    const Transform transform = state_.formula.transform;
    if (transform == Transform::sqrt) {
      const double square = std::sqrt(std::max(total.mean * total.mean - variance / 2, 0.0));
      out.set(line, {std::sqrt(square), 0, total.mean - square, freedom}, transform);
    } else if (transform != Transform::none) {
      const double lift = transform == Transform::log1p ? total.rows : 0;
      const double spread = std::log1p(variance / std::pow(total.mean + lift, 2));
      out.set(line, {std::log(total.mean + lift) - spread / 2, 0, spread, freedom}, Transform::log);
      for (std::vector<double>& bounds : out.bounds) bounds[line] -= lift;
    } else if (state_.settings.family != Family::logistic) {
      const double square = total.mean * total.mean;
      const double epistemic = variance - total.aleatoric;
      const double spread = square > 0 ? std::log1p(epistemic / square) : 0;
      const double dispersion = (total.aleatoric - total.mean) / (square + epistemic);
      // A Normal in place of the Student-t, as wide at the interval's ends.
      const double widening =
          student_quantile(out.probabilities[1], freedom) / student_quantile(out.probabilities[1], HUGE_VAL);
      ForecastOptions asked;
      asked.quantiles = out.probabilities;
      Forecasts one(asked, 1);
      one.set_by_family(state_.context,
                        state_.settings.family == Family::poisson || !(dispersion > 1e-9 && dispersion < 1e9)
                            ? Family::poisson
                            : Family::negative_binomial,
                        dispersion, {{std::log(total.mean) - spread / 2, spread * widening * widening}}, {});
      for (std::size_t j = 0; j < out.bounds.size(); ++j) {
        const auto place =
            std::ranges::find(one.probabilities.begin() + 2, one.probabilities.end(), out.probabilities[j]);
        out.bounds[j][line] = one.bounds[place - one.probabilities.begin()][0];
      }
    } else {
      // A beta distribution, with half a trial beyond each end, that is then rounded.
      namespace policies = boost::math::policies;
      using Lenient = policies::policy<policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
                                       policies::evaluation_error<policies::ignore_error>>;
      const double range = total.trials + 1;
      const double share = (total.mean + 0.5) / range;
      const double size = share * (1 - share) * range * range / (variance + 1.0 / 12) - 1;
      for (std::size_t j = 0; j < out.bounds.size(); ++j) {
        const double probability = student_probability(student_quantile(out.probabilities[j], freedom), HUGE_VAL);
        const double place =
            size > 0 ? boost::math::ibeta_inv(share * size, (1 - share) * size, probability, Lenient()) : NAN;
        out.bounds[j][line] = std::min(std::floor(place * range), total.trials);
      }
    }
  }

  const State& state_;
  const ForecastOptions& options_;
  Forecaster forecaster_;
  const Estimate& estimate_;
  bool is_linear_;
  table::Labels labels_;
  std::vector<Total> totals_;
};

}  // namespace
}  // namespace mixed

void MixedModel::totals(TableReader& table, const std::vector<std::string>& by, const TakeColumns& take,
                        const ForecastOptions& options, const TableListener& listener) const {
  if (!options.keep.empty()) throw std::invalid_argument("a total has many rows, so it can `keep` no column");
  table::StatusCounts counts;
  TableColumns columns = mixed::Totaliser(mixed::held(state_), table, by, options, listener).tabulate(by, counts);
  table::keep_names_apart(columns, by.size(), 0, listener);
  if (take(columns)) table::note(listener, "{}", counts.summary("total"));
}

}  // namespace manybayes
