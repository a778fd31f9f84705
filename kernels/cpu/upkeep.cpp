// Selecting, resetting, forgetting and maximum likelihood. Each model is touched once, by one worker.
#include "kernels/small/upkeep.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/merge_batch.hpp"

namespace manybayes::kernels::cpu {
namespace {

/// The models that a call names.
class Entries {
 public:
  Entries(const Store& batch, const Array& ids)
      : records_(batch.records), ids_(ids), size_(ids.given() ? ids.shape[0] : batch.models) {}

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// An entry's model. It also asks for a later entry's record.
  [[nodiscard]] std::int64_t visit(std::int64_t entry) const {
    constexpr std::int64_t ahead = 8;
    if (entry + ahead < size_) prefetch_head(records_, model(entry + ahead));
    return model(entry);
  }

 private:
  [[nodiscard]] std::int64_t model(std::int64_t entry) const { return ids_.given() ? index_at(ids_, entry) : entry; }

  Records records_;
  Array ids_;
  std::int64_t size_;
};

/// Calls `work(entry, model)` for each entry, where that only moves a record's bytes.
template <class Work>
void for_each_entry(Threads& threads, const Store& batch, const Array& ids, const Work& work) {
  const Entries entries(batch, ids);
  Tasks tasks(entries.size(), rows_per_task(batch.records.order));
  threads.run(threads.workers_for(tasks.count()), [&](int /*worker*/) {
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      for (std::int64_t entry = task.begin; entry < task.end; ++entry) work(entry, entries.visit(entry));
    }
  });
}

/// `to` may be the model's own triangle.
template <class From, class To>
void fade(const From* from, To* to, const Records& records, double factor) {
  const int order = records.order;
  const double root = std::sqrt(factor);
  const double smallest = smallest_normal(records.state);
  for (int i = 0; i < triangle_size(order); ++i) to[i] = static_cast<To>(faded(from[i], root, smallest));
  for (int j = 0; j < order; ++j) clear_if_vanishing(to, order, j, records.state);
}

/// One worker's forgetting. Models that have a prior to absorb wait until there are enough to fill the lanes.
class Forgetter {
 public:
  static std::size_t scratch_bytes(const Simd& simd, int order) {
    return whole_lines(sizeof(double) * 2 * merged_together(order) * triangle_size(order)) + simd.scratch_bytes(order);
  }

  Forgetter(const Simd& simd, const Store& batch, Arena scratch)
      : simd_(simd),
        batch_(batch),
        size_(triangle_size(batch.records.order)),
        buffers_(scratch.take<double>(2 * size_ * merged_together(batch.records.order))),
        scratch_(scratch) {}

  template <class State>
  void forget(std::int64_t model, double factor) {
    if (factor == 1) return;
    const Records& records = batch_.records;
    Tally& tally = records.tally(model);
    State* const triangle = records.triangle<State>(model);
    const double* const prior = batch_.priors.triangle(tally.prior);
    forget_rows(tally, factor, records.state);
    batch_.verdicts[model] = Verdict::unknown;
    if (tally.rows == 0) return write_triangle(records, model, prior);
    if (batch_.priors.terms[tally.prior].flat_directions == records.features()) {
      return fade(triangle, triangle, records, factor);
    }

    double* const base = buffers_ + 2 * size_ * waiting_;
    double* const rows = base + size_;
    fade(triangle, base, records, factor);
    std::transform(prior, prior + size_, rows, [root = std::sqrt(1 - factor)](double entry) { return root * entry; });
    models_[waiting_] = model;
    merges_[waiting_++] = {base, rows, records.state == Element::float64 ? records.triangle<double>(model) : base};
    if (waiting_ == merged_together(records.order)) finish();
  }

  void finish() {
    if (waiting_ == 0) return;
    simd_.merge(std::span(merges_).first(waiting_), batch_.records.order, scratch_);
    for (int i = 0; batch_.records.state != Element::float64 && i < waiting_; ++i) {
      write_triangle(batch_.records, models_[i], merges_[i].result);
    }
    waiting_ = 0;
  }

 private:
  const Simd& simd_;
  const Store& batch_;
  std::int64_t size_;
  double* buffers_;
  Arena scratch_;
  std::array<Merge, most_merged_together> merges_;
  std::array<std::int64_t, most_merged_together> models_{};
  int waiting_ = 0;
};

template <class State>
void put_fit(const Records& records, std::int64_t model, const double* coefficients, Status status,
             const MaximumLikelihood& out, std::int64_t entry) {
  const State* const triangle = records.triangle<State>(model);
  const bool needs_noise = out.noise_variance.given() || out.log_likelihood.given();
  double size = 0;
  for (int j = 0; needs_noise && j < records.order; ++j) {
    size += size_over_residual(triangle, records.order, j, coefficients);
  }
  for (int j = 0; j < records.features(); ++j) put_real(out.coefficients, coefficients[j], entry, j);
  put_likelihood(out, entry, status, records.tally(model), triangle[triangle_size(records.order) - 1], size,
                 records.state);
}

}  // namespace

std::unique_ptr<Batch> CpuBatch::select(const View<const Index, 1>& ids) const {
  auto copies = std::make_unique<CpuBatch>(*this, ids.shape[0]);
  for_each_entry(machine_.threads, store(), ids,
                 [&](std::int64_t entry, std::int64_t model) { copies->copy_record(entry, *this, model); });
  return copies;
}

void CpuBatch::reset(const View<const Index, 1>& ids, Commit& commit) {
  const Destination destination = store().destination(true);
  commit.began = true;
  for_each_entry(machine_.threads, store(), ids,
                 [&](std::int64_t /*entry*/, std::int64_t model) { destination.pass_over(model); });
}

void CpuBatch::restore(std::span<const std::int64_t> ids, const Batch& copies, std::span<const std::int64_t> places) {
  HostBatch::restore(ids, copies, places);
  for (const std::int64_t id : ids) store().verdicts[id] = Verdict::unknown;
}

void CpuBatch::forget(const Forgetting& what, Commit& commit) {
  const Store batch = store();
  const Entries entries(batch, what.ids);
  Tasks tasks = tasks_of_at_least(models_per_task(batch.records.order), entries.size());
  Crew crew(machine_.threads, tasks.count(), Forgetter::scratch_bytes(machine_.simd, batch.records.order));
  commit.began = true;
  crew.run(tasks.count(), [&](Arena scratch) {
    Forgetter forgetter(machine_.simd, batch, scratch);
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      for (std::int64_t entry = task.begin; entry < task.end; ++entry) {
        if (batch.records.state == Element::float64) {
          forgetter.forget<double>(entries.visit(entry), factor_at(what, entry));
        } else {
          forgetter.forget<float>(entries.visit(entry), factor_at(what, entry));
        }
      }
    }
    forgetter.finish();
  });
}

void CpuBatch::maximum_likelihood(const View<const Index, 1>& ids, const MaximumLikelihood& out) const {
  const int features = records().features();
  const Priors least_squares{.features = features, .terms = {least_squares_terms}, .triangles = {}};
  const Store batch{records(), least_squares, models(), store().verdicts};
  const std::int64_t grain = models_per_task(records().order);
  Tasks tasks(ids.given() ? ids.shape[0] : models(), grain);
  const std::size_t own_bytes = 3 * cache_line + sizeof(double) * grain * (features + 2);
  Crew crew(machine_.threads, tasks.count(), own_bytes + machine_.simd.scratch_bytes(records().order));
  crew.run(tasks.count(), [&](Arena scratch) {
    auto* const chosen = scratch.take<std::int64_t>(grain);
    auto* const coefficients = scratch.take<double>(grain * features);
    auto* const statuses = scratch.take<Status>(grain);
    const auto put = records().state == Element::float64 ? put_fit<double> : put_fit<float>;
    for (Range task = tasks.claim(); !task.empty(); task = tasks.claim()) {
      const std::int64_t count = task.size();
      for (std::int64_t i = 0; i < count; ++i) chosen[i] = ids.given() ? index_at(ids, task.begin + i) : task.begin + i;
      const View<const Index, 1> some(chosen, {count});
      const Description solved{.mean = {coefficients, {count, features}}, .status = {statuses, {count}}};
      Tasks all_at_once(count, count);
      machine_.simd.describe({batch, some, solved}, all_at_once, scratch);
      for (std::int64_t i = 0; i < count; ++i) {
        put(records(), chosen[i], coefficients + i * features, statuses[i], out, task.begin + i);
      }
    }
  });
}

}  // namespace manybayes::kernels::cpu
