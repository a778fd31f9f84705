// Fits of the families that iterate, on arrays that may be anywhere.
#include <algorithm>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/combine/records.hpp"
#include "kernels/cuda/iterate/fit.hpp"
#include "kernels/cuda/runtime/feed.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::iterate(const Iterating& what, Commit& commit) {
  Call call(*gpu_, "manybayes::iterate");
  const auto held_by = [](const Batch* batch) -> HeldModels {
    if (batch == nullptr) return {};
    const auto& own = dynamic_cast<const DeviceBatch&>(*batch);
    return {own.records_, triangles_of(own.records_), triangles_of(own.priors_.records), own.likelihood_};
  };
  const Rows& rows = what.rows;
  FitJobs update{{held_by(this), held_by(what.sources), held_by(what.starts), rows.x, rows.y, rows.weights, rows.counts,
                  rows.logit_offsets, what.how}};
  Fitting& fit = update.fit;
  fit.keeps_weights = what.keeps_weights;
  const std::int64_t skews = what.skews.given() ? models_ * fit.features() : 0;
  if (skews > 0) fit.skews = call.take<double>(skews);
  if (what.into.given()) {
    begin_waiting_call(call);
    update.jobs = {.kind = Jobs::Kind::by_id, .most = what.into.shape[0], .ids = on_device(call, what.into)};
    update.space = take_fit_space(call, fit, {.segments = update.jobs.most});
    commit.began = true;
    fit_models(call.device(), update);
  } else {
    Feed feed(call);
    feed.read({&fit.x, &fit.y, &fit.weights, &fit.counts, &fit.offsets});
    // Every step reads all of a model's rows.
    feed.cut_by_groups(rows.groups, models_, rows.x.shape[0], Feed::whole_segments);
    const Cuts cuts{what.sources != nullptr ? 0 : 1, most_rows_for_a_small_team + 1, most_rows_for_a_small_team};
    const Planner planner(call, cuts, feed.extent(), feed.kind());
    update.space = take_fit_space(call, fit, feed.extent());

    commit.began = true;
    if (what.how.restart) restart_records(call.device(), records_, models_, priors_);
    feed.run([&](const Piece& piece) {
      const Plan plan = planner.plan(piece.grouping.segments);
      update.order = piece.grouping.order;
      for (const Jobs& jobs : {plan.chunks.owners(), plan.short_jobs}) {
        update.jobs = jobs;
        fit_models(call.device(), update);
      }
    });
  }
  if (skews > 0) call.device().download(what.skews.data, fit.skews, skews * sizeof(double));
}

}  // namespace manybayes::kernels::cuda
