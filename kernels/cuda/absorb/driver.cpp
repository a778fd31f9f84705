// Feeds rows, which may be anywhere, to the kernels that absorb them. Every route takes all its scratch before it sets
// `Commit::began`.
#include <algorithm>

#include "kernels/cuda/absorb/absorber.hpp"
#include "kernels/cuda/absorb/shared_design.hpp"
#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/combine/records.hpp"
#include "kernels/cuda/predict/queries.hpp"
#include "kernels/cuda/runtime/feed.hpp"

namespace manybayes::kernels::cuda {
namespace {

// Returns whether it has also written the description, which it can only if all the arrays are on the device.
bool absorb_rows(Call& call, const Destination& destination, const ModelSource& batch, const Absorbing& what,
                 Commit& commit) {
  const Rows& rows = what.rows;
  const int features = destination.records.features();
  RowSource source{rows.x, rows.y, rows.weights, rows.counts, nullptr, {what.how.rules, destination.records.state}};
  source.y.strides[1] = 0;  // Every model reads the same column.
  Feed feed(call);
  feed.read({&source.x, &source.y, &source.weights, &source.counts});
  feed.cut_by_groups(rows.groups, batch.models, rows.x.shape[0], chunk_rows(features, call.device().tuning()));
  // A fit that has no job for some models must restart them all first.
  const bool restart_first = what.how.restart && !feed.try_to_cover(batch.models);
  const Absorber absorber(call, restart_first ? Destination{destination.records, destination.priors} : destination,
                          feed.extent(), feed.kind());
  // Only a restart has a job for every model.
  const bool describes = what.description != nullptr && what.how.restart && features <= most_fused_features &&
                         !feed.waits() && is_on_device(*what.description);
  const FreshDescription description =
      describes ? FreshDescription{true, batch, *what.description} : FreshDescription{};

  commit.began = true;
  if (restart_first) restart_records(call.device(), destination.records, batch.models, destination.priors);
  feed.run([&](const Piece& piece) {
    const Segments& segments = piece.grouping.segments;
    source.order = piece.grouping.order;
    if (!piece.is_part) return absorber.absorb(source, segments, description);
    absorber.absorb_part(source, piece.rows, piece.rows_before);
    if (piece.rows_before + piece.rows == piece.length) absorber.finish_parts(segments.first_model, piece.length);
  });
  return describes;
}

void absorb_shared(Call& call, Destination destination, std::int64_t models, const Absorbing& what, Commit& commit) {
  const Rows& rows = what.rows;
  const std::int64_t count = rows.x.shape[0];
  Array responses = transposed(what.responses);
  if (count == 0 || models == 0) {  // No model gets a row.
    commit.began = true;
    if (what.how.restart) restart_records(call.device(), destination.records, models, destination.priors);
    return;
  }
  // A lone response has nothing to share, and a design may be too large for cuSOLVER.
  if (models == 1 || !SharedDesign::can_factor(count, rows.x.shape[1])) {
    for (std::int64_t model = 0; model < models; ++model, destination.records.zeroth += destination.records.pitch()) {
      const View<const Real, 1> y(transposed(slice(responses, model, 1)));
      call.borrowing([&] {
        absorb_rows(call, destination, {destination.records, nullptr, 1},
                    {{rows.x, y, rows.weights, rows.counts}, what.how}, commit);
      });
    }
    return;
  }

  RowSource design{rows.x, {}, rows.weights, rows.counts, nullptr, {what.how.rules, destination.records.state}};
  Feed feed(call);
  feed.read({&design.x, &design.weights, &design.counts}, Feed::Axis::whole);
  feed.read({&responses});
  // Slabs of responses pass through the products several times, so they are kept small enough for a large cache.
  constexpr std::int64_t slab_bytes = std::int64_t{32} << 20;
  constexpr std::int64_t fewest_models = 16;
  feed.cut_anywhere(models, std::min(std::max(slab_bytes / (8 * count + destination.records.pitch()), fewest_models),
                                     SharedDesign::most_elements / count));
  const SharedDesign factored(call, design, destination, feed.extent().rows);

  commit.began = true;
  feed.run([&](const Piece& piece) { factored.absorb(transposed(responses), piece.first_row); });
}

}  // namespace

void DeviceBatch::absorb(const Absorbing& what, Commit& commit) {
  if (what.responses.given()) {
    Call call(*gpu_, "manybayes::update_shared");
    absorb_shared(call, destination(what.how.restart), models_, what, commit);
  } else if (Call call(*gpu_, "manybayes::update");
             absorb_rows(call, destination(what.how.restart), source(), what, commit)) {
    return;
  }
  if (what.description != nullptr) describe({.out = *what.description});
}

}  // namespace manybayes::kernels::cuda
