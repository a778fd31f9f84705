// `describe` and `predict`, on arrays that may be anywhere.
#include <algorithm>
#include <array>

#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/iterate/fit.hpp"
#include "kernels/cuda/predict/queries.hpp"
#include "kernels/cuda/runtime/feed.hpp"
#include "kernels/cuda/runtime/scratch.hpp"

namespace manybayes::kernels::cuda {
namespace {

using cuda::outputs_of;

std::array<Array*, 12> outputs_of(Describing& what) {
  Description& out = what.out;
  return {&out.mean,
          &out.standard_error,
          &out.covariance,
          &out.scale_matrix,
          &out.noise_sd,
          &out.dof,
          &out.log_evidence,
          &out.rows,
          &out.rejected_rows,
          &out.status,
          &what.noise_variance,
          &what.log_likelihood};
}

void predict_jobs(const Device& device, Prediction prediction, const Jobs& jobs, bool many_queries) {
  prediction.jobs = jobs;
  const Bucket bucket = bucket_of(prediction.models.records.features());
  if (many_queries ? bucket.fused() : bucket.few_queries.threads == 1) {
    predict_by_threads(device, prediction, many_queries);
  } else {
    predict_by_teams(device, prediction);
  }
}

void predict_segments(Call& call, const Prediction& prediction, const Segments& segments) {
  const Device& device = call.device();
  const Cuts cuts{.fewest_medium_rows = fewest_of_many_queries(prediction.models.records.features(), device.tuning()),
                  .chunk_rows = device.tuning().queries_per_chunk};
  const Plan plan = Planner(call, cuts, segments.extent(), segments.kind).plan(segments);
  predict_jobs(device, prediction, plan.chunks, true);
  predict_jobs(device, prediction, plan.medium_jobs, true);
  predict_jobs(device, prediction, plan.short_jobs, false);
}

// Sorting pays only if models have many queries each. Otherwise each row fetches its own model.
void predict_by_id(Call& call, Prediction prediction, const Array& ids) {
  const ModelSource& models = prediction.models;
  if (ids.shape[0] < fewest_of_many_queries(models.records.features(), call.device().tuning()) * (models.models + 1)) {
    predict_jobs(call.device(), prediction, {.kind = Jobs::Kind::by_id, .most = ids.shape[0], .ids = ids}, false);
    return;
  }
  const SortedIds sorted = sort_ids(call, ids, -1, models.models);
  prediction.order = sorted.order;
  predict_segments(call, prediction, sorted.segments);
}

}  // namespace

bool is_on_device(const Description& out) {
  Describing copy{.out = out};
  return std::ranges::none_of(outputs_of(copy), [](const Array* output) { return on_host(*output); });
}

void DeviceBatch::describe(const Describing& what) const {
  const Array& ids = what.ids;
  Call call(*gpu_, "manybayes::describe");
  const std::int64_t entries = ids.given() ? ids.shape[0] : models_;
  const Spares spares = take_spares(call, records_, entries);
  Describing part = what;
  Feed feed(call);
  feed.read({&part.ids});
  feed.write(outputs_of(part));
  feed.cut_anywhere(entries);
  feed.check(Groups::ids(what.ids), models_, entries);
  feed.run([&](const Piece& piece) {
    const Jobs jobs = ids.given() ? Jobs{.kind = Jobs::Kind::by_id, .most = piece.rows, .ids = part.ids}
                                  : Jobs::even(piece.rows, 1, piece.first_row);
    describe_entries(call, jobs, source(), part, spares);
  });
}

// The kernels that project finish the forecasts of linear models too. The others go on to a second one, a piece at a
// time.
void DeviceBatch::predict(const Predicting& what) const {
  Call call(*gpu_, "manybayes::predict");
  if (what.fresh) call.refuse_replay();
  const Groups& groups = what.queries.groups;
  const std::int64_t rows = what.queries.x.shape[0];
  Array ids = groups.kind() == Groups::Kind::ids ? Array{groups.indices()} : Array{};
  Predicting part = what;
  Queries& queries = part.queries;
  Feed feed(call);
  feed.read({&queries.x, &queries.y, &queries.weights, &queries.thresholds, &queries.logit_offsets, &ids});
  feed.write(outputs_of(part.out));
  feed.write({&part.action, &part.expected_cost});
  if (ids.given()) {
    feed.cut_anywhere(rows);
    feed.check(groups, models_, rows);
  } else {
    feed.cut_by_groups(groups, models_, rows, 1);
  }
  const auto project = [&](const Piece& piece, const Prediction& prediction) {
    ids.given() ? predict_by_id(call, prediction, ids) : predict_segments(call, prediction, piece.grouping.segments);
  };
  if (!what.likelihood.iterated()) {
    return feed.run([&](const Piece& piece) {
      project(piece, {.models = source(), .queries = queries, .out = part.out, .request = request_of(part)});
    });
  }

  const std::int64_t most = feed.extent().rows;
  const Predictors predictors{call.take<double>(most), call.take<double>(most), call.take<Status>(most)};
  auto* const normals = call.take<double>(2 * divide_up(what.options.draws, 2));
  part.costs = on_device(call, what.costs);
  draw_averaging_normals(call.device(), what.options, normals);
  feed.run([&](const Piece& piece) {
    project(piece, {.models = source(),
                    .queries = {.x = queries.x},
                    .out = predictors.as_outputs(piece.rows, Memory::device, what.options.plug_in)});
    link_predictors(call.device(), Linking(part, request_of(part), predictors, normals), piece.rows);
  });
}

}  // namespace manybayes::kernels::cuda
