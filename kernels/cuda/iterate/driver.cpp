// Logistic fits, on arrays that may be anywhere.
#include <algorithm>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/combine/records.hpp"
#include "kernels/cuda/iterate/logistic.hpp"
#include "kernels/cuda/runtime/feed.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::iterate(const Rows& rows, const Absorption& how, Commit& commit) {
  Call call(*gpu_, "manybayes::update_logistic");
  LogisticUpdate update{
      .source = {.x = rows.x, .y = rows.y, .counts = rows.counts, .judge = {how.rules, records_.state}},
      .offsets = rows.logit_offsets,
      .records = records_,
      .max_steps = how.max_steps};
  Feed feed(call);
  feed.read({&update.source.x, &update.source.y, &update.source.counts, &update.offsets});
  // Every step reads all of a model's rows.
  feed.cut_by_groups(rows.groups, models_, rows.x.shape[0], Feed::whole_segments);
  constexpr Cuts cuts{1, most_logistic_rows_for_a_team + 1, most_logistic_rows_for_a_team};
  const Planner planner(call, cuts, feed.extent(), feed.kind());
  update.spares = take_logistic_spares(call, records_.features(), feed.extent().segments);

  commit.began = true;
  if (how.restart) restart_records(call.device(), records_, models_, priors_);
  feed.run([&](const Piece& piece) {
    const Plan plan = planner.plan(piece.grouping.segments);
    update.source.order = piece.grouping.order;
    LogisticUpdate long_ones = update;
    long_ones.jobs = {.most = std::min(plan.chunks.most, piece.segments)};
    long_ones.long_models = plan.chunks.long_models;
    fit_logistic(call.device(), long_ones);
    update.jobs = plan.short_jobs;
    fit_logistic(call.device(), update);
  });
}

}  // namespace manybayes::kernels::cuda
