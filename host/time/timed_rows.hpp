// A call's rows as the host reads them to apply a half-life.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "host/checks/checks.hpp"
#include "host/models/models.hpp"
#include "kernels/interface/host_array.hpp"
#include "kernels/interface/upkeep.hpp"
#include "kernels/math/row_weight.hpp"

namespace manybayes::detail {

using kernels::HostArray;

/// An array that may not be needed, and so is downloaded only when it is.
class LazyArray {
 public:
  LazyArray(kernels::Backend& backend, const Array& array) : backend_(backend), array_(array) {}

  /// Whether `test` holds for any entry of a row, among the columns from `first` up to `end`.
  template <class Test>
  bool any(std::int64_t row, Test test, std::int64_t first = 0, std::int64_t end = INT64_MAX) {
    if (!array_.given()) return false;
    const Array& values = (copy_ ? *copy_ : copy_.emplace(backend_, array_)).array();
    for (std::int64_t column = first; column < std::min(end, values.shape[1]); ++column) {
      if (test(kernels::real_at(values, row, column))) return true;
    }
    return false;
  }

 private:
  kernels::Backend& backend_;
  Array array_;
  std::optional<HostArray> copy_;
};

/// What each of a call's rows does to its model's time, and what it then counts for.
class TimedRows {
 public:
  TimedRows(const Callee& callee, const Models& models, const Rows& rows, const kernels::RowRules& rules)
      : clock_(models.clock()),
        least_count_(kernels::fewest_rows(models.state())),
        judge_{rules, models.state()},
        likelihood_(callee.likelihood),
        times_(callee.backend, rows.times),
        weights_(callee.backend, rows.weights),
        counts_(callee.backend, rows.counts),
        x_(callee.backend, rows.x),
        y_(callee.backend, rows.y),
        logit_offsets_(callee.backend, rows.logit_offsets) {}

  TimedRows(const Callee& callee, const Models& models, const SharedRows& rows, const kernels::RowRules& rules)
      : TimedRows(callee, models, {rows.x, View<const Real, 1>(rows.y), rows.weights, rows.counts, {}, rows.times},
                  rules) {}

  /// Which columns of a shared design's y can spoil a row.
  void use_responses(std::int64_t first, std::int64_t end) {
    first_response_ = first;
    end_response_ = end;
  }

  [[nodiscard]] double time(std::int64_t row) const { return kernels::real_at(times_.array(), row); }

  /// The time of a model that was at `now`, once it has been given the row.
  double after(std::int64_t row, double now) { return time(row) > now && moves_time(row) ? time(row) : now; }

  /// What the row counts for at `now`, or what makes the backend treat it as it should.
  double count_at(std::int64_t row, double now) {
    const double count = kernels::real_or_one(counts_.array(), row);
    const double then = time(row);
    if (fate(row) != kernels::Fate::absorbed) return count;
    if (!std::isfinite(then)) return std::abs(then);
    if (now - then != last_age_) {
      last_age_ = now - then;
      last_decay_ = clock_.decay(then, now);
    }
    const double decayed = count * last_decay_;
    if (decayed >= least_count_) return decayed;
    // Zero would hide a bad row, which must be as bad however late it is.
    return is_bad(row, [](double value) { return !std::isfinite(value); }) ? least_count_ : 0;
  }

  /// Nothing, for a row that is not absorbed.
  Ages ages_of(std::int64_t row) {
    if (fate(row) != kernels::Fate::absorbed || !std::isfinite(time(row))) return {};
    if (is_bad(row, [](double value) { return !std::isfinite(value); })) return {};
    const double count = kernels::real_or_one(counts_.array(), row);
    return {time(row), count, count};
  }

 private:
  /// Few rows get this far, so it stays out of the loops over all of them.
  [[gnu::noinline]] bool moves_time(std::int64_t row) {
    if (time(row) == kernels::infinity || fate(row) != kernels::Fate::absorbed) return false;
    // A model that rejects all its rows gets its time back anyway.
    if (judge_.rules.all_or_nothing && !judge_.rules.skip_nan_rows) return true;
    const double multiple = kernels::real_or_one(weights_.array(), row) * kernels::real_or_one(counts_.array(), row);
    return !is_bad(row, [&](double value) { return judge_.overflows(multiple, value); });
  }

  [[nodiscard]] kernels::Fate fate(std::int64_t row) const {
    if (!weights_.array().given() && !counts_.array().given()) return kernels::Fate::absorbed;
    return judge_.of_weights(kernels::real_or_one(weights_.array(), row), kernels::real_or_one(counts_.array(), row));
  }

  template <class Test>
  bool is_bad(std::int64_t row, Test test) {
    if (likelihood_.iterated() && y_.any(row, [this](double y) { return !likelihood_.allows(y); })) return true;
    return y_.any(row, test, first_response_, end_response_) || x_.any(row, test) || logit_offsets_.any(row, test);
  }

  const Clock& clock_;
  /// Decay ends here for a late row as it does for a model, before the state would have to hold subnormal numbers.
  double least_count_;
  kernels::RowJudge judge_;
  kernels::Likelihood likelihood_;
  HostArray times_;
  HostArray weights_;
  HostArray counts_;
  LazyArray x_;
  LazyArray y_;
  LazyArray logit_offsets_;
  std::int64_t first_response_ = 0;
  std::int64_t end_response_ = 1;
  // Neighbouring rows often share their times.
  double last_age_ = 0;
  double last_decay_ = 1;
};

}  // namespace manybayes::detail
