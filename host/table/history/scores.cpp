// Judges each forecast by its outcome, and averages over the lines.
#include "host/table/history/scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace manybayes::table {
namespace {

constexpr std::array<const char*, 3> methods = {"model", "one_for_all", "each_alone"};
// The fewest earlier rows in each band.
constexpr std::array<double, 7> bands = {0, 1, 3, 10, 30, 100, 300};

std::string band_name(std::size_t band) {
  if (band + 1 == bands.size()) return fmt::format("{} or more", bands[band]);
  return band == 0 ? "0" : fmt::format("{} to {}", bands[band], bands[band + 1] - 1);
}

double pinball_loss(double outcome, double quantile, double probability) {
  return (outcome - quantile) * (outcome < quantile ? probability - 1 : probability);
}

// No interval of whole numbers has just its level. So a count is inside by the share of its own probability that is.
double share_inside(double exceedance, double chance, double level) {
  const double tail = (1 - level) / 2;
  const double top = exceedance + chance;
  if (top == exceedance) return exceedance >= tail && exceedance <= 1 - tail ? 1 : 0;
  return std::max(std::min(top, 1 - tail) - std::max(exceedance, tail), 0.0) / (top - exceedance);
}

/// Of one line, or summed over some.
struct Losses {
  double rows = 0;
  double borrowed = 0;
  double squared = 0;
  double absolute = 0;
  double log_density = 0;
  double pinball = 0;
  double inside = 0;

  void add(const Losses& one, double times) {
    for (const auto sum : {&Losses::rows, &Losses::borrowed, &Losses::squared, &Losses::absolute, &Losses::log_density,
                           &Losses::pinball, &Losses::inside})
      this->*sum += times * one.*sum;
  }
};

class Judge {
 public:
  Judge(const History& history, double level, const std::vector<double>& probabilities)
      : history_(history), level_(level), probabilities_(probabilities) {}

  [[nodiscard]] Losses losses(const Forecasts& forecasts, std::int64_t line) const {
    const double outcome = history_.other(line, history_.layout.y);
    const double miss = outcome - forecasts.of(&Predictions::mean)[line];
    Losses found = {.rows = 1, .squared = miss * miss, .absolute = std::abs(miss)};
    found.log_density = forecasts.log_density[line];
    const Outcome kind = facts_of(history_.settings.family).outcome;
    if (kind == Outcome::share) {  // The interval and the quantiles are of a probability, which is never seen.
      found.pinball = found.inside = NAN;
      return found;
    }
    const double lower = forecasts.of(&Predictions::lower)[line];
    const double upper = forecasts.of(&Predictions::upper)[line];
    found.inside = kind == Outcome::count
                       ? share_inside(forecasts.exceedance[line], std::exp(found.log_density), level_)
                       : static_cast<double>(outcome >= lower && outcome <= upper);
    if (probabilities_.empty()) {
      found.pinball =
          (pinball_loss(outcome, lower, (1 - level_) / 2) + pinball_loss(outcome, upper, (1 + level_) / 2)) / 2;
    }
    for (std::size_t j = 0; j < probabilities_.size(); ++j)
      found.pinball += pinball_loss(outcome, forecasts.quantiles[j][line], probabilities_[j]) / probabilities_.size();
    return found;
  }

 private:
  const History& history_;
  double level_;
  const std::vector<double>& probabilities_;
};

}  // namespace

TableColumns scores_of(const History& history, const Contenders& contenders, double level,
                       const std::vector<double>& probabilities) {
  const std::array all = {&contenders.model, &contenders.one_for_all, &contenders.each_alone};
  const Judge judge(history, level, probabilities);
  std::array<std::array<Losses, methods.size()>, bands.size() + 1> sums = {};
  for (std::int64_t line = 0; line < history.lines(); ++line) {
    const double say = say_of(history, line);
    if (say == 0 || std::isnan(contenders.model.log_density[line])) continue;
    const std::size_t band = std::ranges::upper_bound(bands, contenders.model.earlier_rows[line]) - bands.begin();
    Losses losses;
    for (std::size_t method = 0; method < all.size(); ++method) {
      // After an exact fit a baseline has no spread at all, which nobody would take for a forecast.
      const bool answers = method == 0 || (std::isfinite(all[method]->log_density[line]) &&
                                           all[method]->of(&Predictions::variance)[line] > 0);
      losses.borrowed = 1;
      if (answers) losses = judge.losses(*all[method], line);
      for (const std::size_t place : {std::size_t{0}, band}) sums.at(place).at(method).add(losses, say);
    }
  }

  TableColumns columns = {{.name = "earlier_rows", .spelt = CellType::text},
                          {.name = "method", .spelt = CellType::text}};
  for (const char* name : {"rows", "borrowed", "rmse", "mae", "log_score", "pinball", "coverage"})
    columns.push_back({name});
  for (std::size_t place = 0; place < sums.size(); ++place) {
    for (std::size_t method = 0; method < methods.size() && (place == 0 || sums[place][0].rows > 0); ++method) {
      const Losses& sum = sums[place][method];
      columns[0].texts.push_back(place == 0 ? "all" : band_name(place - 1));
      columns[1].texts.emplace_back(methods[method]);
      auto column = columns.begin() + 2;
      for (const double value : {sum.rows, sum.borrowed, std::sqrt(sum.squared / sum.rows), sum.absolute / sum.rows,
                                 sum.log_density / sum.rows, sum.pinball / sum.rows, sum.inside / sum.rows})
        (column++)->numbers.push_back(value);
    }
  }
  return columns;
}

}  // namespace manybayes::table
