// The watch for a few times far beyond all others, which would age every model to nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace manybayes::table {

/// What the models were before the rows, and how to speak of them.
struct TimeSetting {
  bool dates = false;
  std::optional<double> latest;
  std::int64_t earlier_rows = 0;
  /// Each model's latest time, as it would be afterwards. It is asked for only if there is a long gap.
  std::function<std::vector<double>()> key_times;
  /// What a message about a row starts with.
  std::function<std::string(std::int64_t place)> about;
};

/// Where the times of some rows lie, a half-life at a time.
class FarTimes {
 public:
  explicit FarTimes(double half_life) : half_life_(half_life) {}

  void add(double time, std::int64_t place);

  /// Throws, and names the rows, if a few follow a long gap and most keys have none there.
  void check(const TimeSetting& setting) const;

 private:
  struct Stretch {
    double first = 0;
    double last = 0;
    std::int64_t rows = 0;
    /// Of a row at `first`.
    std::int64_t place = 0;
  };

  double half_life_;
  std::int64_t rows_ = 0;
  /// Only the latest few thousand, by their number of half-lives.
  std::map<double, Stretch> stretches_;
  /// That of the latest row, in which the next is likely to be.
  double recent_number_ = 0;
  Stretch* recent_ = nullptr;
};

}  // namespace manybayes::table
