// Absorbs a long model's pieces, and merges them in a fixed tree.
#include "kernels/cpu/absorb/long_models.hpp"

#include <algorithm>

namespace manybayes::kernels::cpu {
namespace {

std::int64_t pieces_in_a_round(int order) {
  constexpr std::int64_t budget_bytes = 8 << 20;
  return std::clamp<std::int64_t>(budget_bytes / Records{.order = order}.pitch(), 8, 1024);
}

}  // namespace

LongModels::LongModels(Machine& machine, Crew& crew, const RowSource& source, const Destination& destination)
    : machine_(machine),
      crew_(crew),
      source_(source),
      destination_(destination),
      order_(destination.records.order),
      most_pieces_(pieces_in_a_round(order_)),
      no_prior_{.features = order_ - 1, .terms = {{}}, .triangles = std::vector<double>(triangle_size(order_))},
      slots_{.order = order_},
      slot_memory_(machine.threads.scratch(), (most_pieces_ + 1) * slots_.pitch()) {
  slots_.zeroth = slot_memory_.data<std::byte>();
  spans_.reserve(most_pieces_);
  pieces_.reserve(most_pieces_);
  merges_.reserve(most_pieces_);
}

// A span that does not close its model fills a whole round, so its running triangle stays in slot 0 for the next.
void LongModels::absorb(std::span<const Segment> models) {
  const std::int64_t piece = piece_rows(order_);
  for (const Segment& model : models) {
    for (std::int64_t done = 0; done < model.count;) {
      const std::int64_t pieces = std::min(most_pieces_, (model.count - done + piece - 1) / piece);
      if (std::ssize(spans_) + std::ssize(pieces_) + pieces > most_pieces_) run_round();
      const std::int64_t slot = std::ssize(spans_) + std::ssize(pieces_);
      spans_.push_back({model, slot, pieces, done == 0, done + pieces * piece >= model.count});
      for (std::int64_t i = 1; i <= pieces; ++i, done += piece) {
        pieces_.push_back({model.model, model.first + done, std::min(piece, model.count - done), slot + i});
        slots_.tally(slot + i) = {};
      }
    }
  }
  if (!spans_.empty()) run_round();
}

void LongModels::run_round() {
  Segments pieces(machine_.threads, pieces_, order_);
  const Destination slots{slots_, &no_prior_, nullptr, destination_.range};
  RowSource source = source_;
  source.summing = Summing::freely;
  crew_.run(pieces.task_count(), [&](Arena scratch) { machine_.simd.absorb(source, slots, pieces, nullptr, scratch); });
  merge_spans();
  for (std::size_t i = 0; i < spans_.size(); ++i) settle_span(spans_[i], merges_[i].largest_square);
  spans_.clear();
  pieces_.clear();
}

// Leaves each span's last merge, into its running triangle, in `merges_`.
void LongModels::merge_spans() {
  const auto triangle = [this](std::int64_t slot) { return slots_.triangle<double>(slot); };
  for (std::int64_t gap = 1; gap < most_pieces_; gap *= 2) {
    merges_.clear();
    for (const Span& span : spans_) {
      for (std::int64_t slot = span.slot + 1; slot + gap <= span.slot + span.pieces; slot += 2 * gap) {
        merges_.push_back({triangle(slot), triangle(slot + gap), triangle(slot)});
      }
    }
    run_merges();
  }
  merges_.clear();
  for (const Span& span : spans_) {
    double* const running = triangle(span.slot);
    merges_.push_back(
        {span.opens ? destination_.start(span.model.record, running) : running, triangle(span.slot + 1), running});
  }
  run_merges();
}

void LongModels::run_merges() {
  Tasks tasks(std::ssize(merges_), models_per_task(order_));
  crew_.run(tasks.count(), [&](Arena scratch) {
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      machine_.simd.merge(std::span(merges_).subspan(task.begin, task.size()), order_, scratch);
    }
  });
}

void LongModels::settle_span(const Span& span, double largest_square) {
  if (span.opens) intake_ = {};
  for (std::int64_t i = 1; i <= span.pieces; ++i) intake_.add(intake_of(slots_.tally(span.slot + i)));
  if (span.closes) {
    destination_.commit(span.model.record, intake_, span.model.count, slots_.triangle<double>(span.slot),
                        largest_square);
  }
}

}  // namespace manybayes::kernels::cpu
