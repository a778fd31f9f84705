// Draws and choices, on arrays that may be anywhere.
#include "kernels/cuda/batch.hpp"
#include "kernels/cuda/draw/draws.hpp"
#include "kernels/cuda/iterate/fit.hpp"
#include "kernels/cuda/runtime/feed.hpp"

namespace manybayes::kernels::cuda {

void DeviceBatch::sample(const Sampling& what) const {
  Call call(*gpu_, "manybayes::sample");
  if (what.random.fresh) call.refuse_replay();
  Sampling part = what;
  Feed feed(call);
  feed.read({&part.x, &part.weights, &part.logit_offsets, &part.ids, &part.row_numbers, &part.random.streams});
  feed.read({&part.offsets}, Feed::Axis::whole);
  feed.write({&part.out.coefficients, &part.out.noise_variance, &part.out.mean, &part.out.y, &part.out.status});
  feed.cut_anywhere(what.rows);
  feed.check(what.groups(), models_, what.rows);
  if (what.offsets.given() && !feed.waits()) report_bad_offsets(call.device(), what.offsets, what.rows);
  const bool links = what.likelihood.iterated() && (what.out.mean.given() || what.out.y.given());
  const auto room = [&](bool needed) {
    const std::int64_t rows = feed.extent().rows;
    return needed ? View<Real, 2>(call.take<double>(rows * what.draws), {rows, what.draws}, Memory::device)
                  : View<Real, 2>();
  };
  const Array scores = room(links);
  const Array uniforms = room(links && what.out.y.given());
  feed.run([&](const Piece& piece) {
    part.rows = piece.rows;
    Sampling first = part;
    if (links) first.out = {.mean = scores, .y = uniforms, .status = part.out.status};
    sample_rows(call, source(), first, piece.first_row);
    if (links) link_draws(call.device(), part, first.out);
  });
}

// Each request is a segment, which among arms has one row.
void DeviceBatch::choose(const Choosing& what) const {
  Call call(*gpu_, "manybayes::choose");
  if (what.scoring.random.fresh) call.refuse_replay();
  const Requests& all = what.requests;
  Choosing part = what;
  Feed feed(call);
  feed.read({&part.requests.x, &part.requests.logit_offsets});
  feed.read({&part.requests.ids, &part.scoring.random.streams},
            what.among_arms ? Feed::Axis::whole : Feed::Axis::segments);
  feed.read({&part.scoring.draw_numbers}, Feed::Axis::segments);
  feed.write({&part.out.choice, &part.out.score, &part.out.status}, Feed::Axis::segments);
  feed.cut_by_groups(all.offsets.given() ? Groups::offsets(all.offsets) : Groups(), what.count(), all.x.shape[0],
                     Feed::whole_segments);
  feed.check(Groups::ids(all.ids), models_, all.ids.shape[0]);
  if (all.offsets.given() && !feed.waits()) report_bad_offsets(call.device(), all.offsets, all.x.shape[0]);
  feed.run([&](const Piece& piece) {
    part.requests.offsets = View<const Index, 1>(piece.grouping.segments.offsets);
    choose_best(call, source(), part, piece.first_segment, piece.first_row);
  });
}

}  // namespace manybayes::kernels::cuda
