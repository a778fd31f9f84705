// Updates with a half-life: the models are aged, and then absorb the rows at their decayed counts.
#include <algorithm>
#include <functional>

#include "host/models/models.hpp"
#include "host/time/ages.hpp"
#include "host/time/timed_rows.hpp"
#include "host/time/timeline.hpp"
#include "kernels/interface/iteration.hpp"

namespace manybayes::detail {
namespace {

using kernels::Absorption;
using kernels::Batch;
using kernels::Commit;
using kernels::real_at;

template <class Absorb>
void absorb_after_moves(Clock& clock, Batch& batch, const Moves& moves, const Absorption& how, Commit& progress,
                        Absorb absorb) {
  if (how.restart) {
    absorb();
    std::ranges::fill(clock.times, never);
    clock.keep(moves, rejected_among(batch, moves.ids));
  } else {
    Aging aging(clock, batch, moves, progress);
    absorb();
    aging.settle(rejected_among(batch, moves.ids));
  }
}

// The time of each model once it has absorbed a shared design. A bad response can hold its own back.
std::vector<double> times_after(TimedRows& timed, std::int64_t rows, std::vector<double> times) {
  timed.use_responses(0, 0);
  double latest = never;
  std::int64_t latest_row = -1;
  for (std::int64_t row = rows - 1; row >= 0; --row) {
    if (timed.after(row, latest) == latest) continue;
    latest = timed.time(row);
    latest_row = row;
  }
  for (std::int64_t model = 0; latest_row >= 0 && model < std::ssize(times); ++model) {
    timed.use_responses(model, model + 1);
    double& now = times[model];
    now = timed.after(latest_row, now);
    for (std::int64_t row = rows - 1; now < latest && row >= 0; --row) now = timed.after(row, now);
  }
  return times;
}

// Models at different times weigh the rows differently, so each needs a copy of the design.
void absorb_unshared(kernels::Backend& backend, Batch& batch, const SharedRows& shared, TimedRows& timed,
                     const std::vector<double>& times, Absorption how, Commit& progress) {
  constexpr std::size_t slab_values = std::size_t{1} << 20;
  const HostArray design(backend, shared.x);
  const HostArray responses(backend, shared.y);
  const HostArray precisions(backend, shared.weights);
  const std::int64_t features = shared.x.shape[1];
  for (std::int64_t model = 0; model < std::ssize(times); how.restart = false) {
    std::vector<double> x;
    std::vector<double> y;
    std::vector<double> weights;
    std::vector<double> counts;
    std::vector<std::int64_t> ids;
    for (; model < std::ssize(times) && x.size() < slab_values; ++model) {
      timed.use_responses(model, model + 1);
      for (std::int64_t row = 0; row < shared.x.shape[0]; ++row) {
        for (std::int64_t j = 0; j < features; ++j) x.push_back(real_at(design.array(), row, j));
        y.push_back(real_at(responses.array(), row, model));
        weights.push_back(kernels::real_or_one(precisions.array(), row));
        counts.push_back(timed.count_at(row, times[model]));
        ids.push_back(model);
      }
    }
    batch.absorb({{{x.data(), {y.size(), features}}, y, weights, counts, Groups::ids(ids)}, how}, progress);
  }
}

}  // namespace

void Models::absorb_timed(std::string_view call, const Rows& rows, const Absorption& how) {
  const Timeline timeline = timeline_at_once(callee(call), *this, rows, how);
  Rows decayed = rows;
  decayed.counts = timeline.counts;
  decayed.times = {};
  commit(call, start_of(how), [&](Batch& models, Commit& progress) {
    absorb_after_moves(clock_, models, timeline.moves, how, progress, [&] {
      family() != Family::gaussian ? models.iterate({decayed, how}, progress) : models.absorb({decayed, how}, progress);
    });
  });
  if (family() == Family::gaussian) return;
  if (how.restart) clock_.ages.clear();
  note_ages(call, *this, rows);
}

void Models::absorb_timed(std::string_view call, const SharedRows& rows, const Absorption& how) {
  const std::int64_t count = rows.x.shape[0];
  TimedRows timed(callee(call), *this, rows, how.rules);
  const std::vector<double> before = how.restart ? std::vector(clock_.times.size(), never) : clock_.times;
  const std::vector<double> after = times_after(timed, count, before);
  Moves moves;
  for (std::int64_t model = 0; model < size_; ++model) {
    if (after[model] == before[model]) continue;
    moves.ids.push_back(model);
    moves.times.push_back(after[model]);
  }

  const bool together = count == 0 || std::ranges::adjacent_find(after, std::not_equal_to()) == after.end();
  std::vector<double> counts(together ? count : 0);
  timed.use_responses(0, size_);
  for (std::int64_t row = 0; size_ > 0 && row < std::ssize(counts); ++row) counts[row] = timed.count_at(row, after[0]);
  commit(call, start_of(how), [&](Batch& models, Commit& progress) {
    absorb_after_moves(clock_, models, moves, how, progress, [&] {
      if (together) return models.absorb({{rows.x, {}, rows.weights, counts}, how, rows.y}, progress);
      absorb_unshared(backend(), models, rows, timed, after, how, progress);
    });
  });
}

}  // namespace manybayes::detail
