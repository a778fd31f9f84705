// Looks for a long gap in the times, and asks whether the rows beyond it are a mistake or a fresh start.
#include "host/table/rows/far_times.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "host/table/cells/times.hpp"
#include "host/table/messages.hpp"

namespace manybayes::table {
namespace {

// After so many half-lives, the earlier rows count a sixteenth.
constexpr double long_gap = 4;
// How many times the usual step between the rows a gap must be too.
constexpr double unusual_step = 5;
constexpr double century = 36'525;
constexpr double year_9000 = 2'567'655;

// No outage is so long. Among numbers, it is the sign of a stamp in milliseconds beside those in seconds.
bool is_absurd(double before, double after, bool dates) {
  return dates ? after - before > century : before >= 1e6 && after >= 100 * before;
}

}  // namespace

void FarTimes::add(double time, std::int64_t place) {
  constexpr std::size_t most_stretches = 4096;
  ++rows_;
  if (const double number = std::floor(time / half_life_); recent_ == nullptr || number != recent_number_) {
    if (stretches_.size() > most_stretches) stretches_.erase(stretches_.begin());
    recent_ = &stretches_.try_emplace(number, Stretch{time, time, 0, place}).first->second;
    recent_number_ = number;
  }
  if (time < recent_->first) recent_->place = place;
  recent_->first = std::min(recent_->first, time);
  recent_->last = std::max(recent_->last, time);
  ++recent_->rows;
}

void FarTimes::check(const TimeSetting& setting) const {
  std::int64_t beyond = 0;
  for (const auto& [number, stretch] : stretches_) beyond += stretch.rows;
  std::vector<double> steps;
  std::vector<double> key_times;
  const auto is_mistake = [&](double before, double after) {
    if (after - before <= long_gap * half_life_) return false;
    std::ranges::nth_element(steps, steps.begin() + std::ssize(steps) / 2);
    if (!steps.empty() && after - before <= unusual_step * steps[steps.size() / 2]) return false;
    // One row from long ago, as in 1900, does no harm.
    const bool harms = setting.latest || 2 * beyond <= rows_ || (setting.dates && after >= year_9000);
    if (harms && is_absurd(before, after, setting.dates)) return true;

    if (key_times.empty()) std::ranges::sort(key_times = setting.key_times());
    const auto resumed = std::ranges::upper_bound(key_times, before);
    const std::int64_t left_behind = resumed - std::ranges::lower_bound(key_times, before - long_gap * half_life_);
    const bool most_keys_resume = key_times.end() - resumed >= 4 * left_behind;
    const bool few = beyond <= std::max<std::int64_t>(5, (rows_ + left_behind) / 10) &&
                     4 * beyond <= rows_ - beyond + std::max(left_behind, setting.earlier_rows);
    return few && (!most_keys_resume || (beyond == 1 && rows_ >= 5));
  };

  std::optional<double> previous;
  for (auto at = stretches_.begin(); at != stretches_.end(); ++at) {
    const Stretch& stretch = at->second;
    const std::optional<double> before = std::max(previous, setting.latest);
    if (before && is_mistake(*before, stretch.first)) {
      std::string others;
      for (int named = 0; named < 3 && ++at != stretches_.end(); ++named) {
        others += fmt::format("{}{}{}", named == 0 ? " (and " : "; ", setting.about(at->second.place),
                              time_text(at->second.first, setting.dates));
      }
      fail(
          "{}the time {}{} is far beyond all others, which end at {}, and would age every model to nothing; correct "
          "{}, or give `trust_times`",
          setting.about(stretch.place), time_text(stretch.first, setting.dates), others.empty() ? "" : others + ")",
          time_text(*before, setting.dates), beyond == 1 ? "it" : fmt::format("the {} so late", beyond));
    }
    if (previous) steps.push_back(stretch.first - *previous);
    previous = stretch.last;
    beyond -= stretch.rows;
  }
}

}  // namespace manybayes::table
