// Walks through each model's rows, and ridge tuning, on arrays that may be anywhere.
#include "kernels/cuda/learn/evidence.hpp"

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/predict/queries.hpp"
#include "kernels/cuda/runtime/feed.hpp"

namespace manybayes::kernels::cuda {
namespace {

// Only a backtest has a `commit`.
void walk_rows(Call& call, const Destination& batch, std::int64_t models, const Walking& what, Commit* commit) {
  const Rows& rows = what.rows;
  RowPass pass{.walk = walk_of(what, batch.records, batch.priors.terms, triangles_of(batch.priors.records)),
               .out = what.out,
               .request = request_of(what.prediction())};
  Walk& walk = pass.walk;
  const Spares spares = take_working_memory(call, working_values(walk.records.order), rows.x.shape[0]);
  Feed feed(call);
  feed.read({&walk.x, &walk.y, &walk.weights, &walk.counts, &walk.factors});
  feed.write(outputs_of(pass.out));
  feed.cut_by_groups(rows.groups, models, rows.x.shape[0], Feed::whole_segments);
  constexpr Cuts cuts{.fewest_medium_rows = INT64_MAX, .chunk_rows = Tuning().queries_per_chunk};
  const Planner planner(call, cuts, feed.extent(), feed.kind());

  feed.run([&](const Piece& piece) {
    using Vector = View<const Real, 1>;
    pass.queries = queries_of({.y = Vector(walk.y), .weights = Vector(walk.weights)});
    pass.order = piece.grouping.order;
    const Plan plan = planner.plan(piece.grouping.segments);
    if (commit != nullptr) commit->began = true;
    for (const Jobs& jobs : {plan.chunks, plan.short_jobs}) {
      pass.jobs = jobs;
      walk_jobs(call.device(), pass, spares, commit != nullptr);
    }
  });
}

}  // namespace

void DeviceBatch::backtest(const Walking& what, Commit& commit) {
  Call call(*gpu_, "manybayes::backtest");
  walk_rows(call, destination(false), models_, what, &commit);
}

void DeviceBatch::leave_one_out(const Walking& what) const {
  Call call(*gpu_, "manybayes::leave_one_out");
  walk_rows(call, destination(false), models_, what, nullptr);
}

void DeviceBatch::tune_ridge(const RidgeTuning& tuning) const {
  Call call(*gpu_, "manybayes::tune_ridge");
  RidgeWalk walk{records_, nullptr, tuning.unpenalised, tuning.max_steps, tuning.out, tuning.found, tuning.plug_in};
  View<const Index, 1> columns(tuning.columns);
  Feed feed(call);
  feed.read({&columns}, Feed::Axis::whole);
  for (RidgeFit* fit : {&walk.out, &walk.found}) feed.write({&fit->strength, &fit->noise_variance, &fit->status});
  feed.cut_anywhere(models_);
  walk.columns = &at<std::int32_t>(columns, 0);
  const Spares spares = take_working_memory(call, ridge_values(records_.features()), models_);
  feed.run([&](const Piece& piece) {
    walk.records.zeroth = records_.zeroth + piece.first_row * records_.pitch();
    tune_ridges(call.device(), walk, piece.rows, spares);
  });
}

}  // namespace manybayes::kernels::cuda
