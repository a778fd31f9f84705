// Stores and copies records in host memory.
#include "kernels/interface/host_records.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "kernels/interface/huge_pages.hpp"

namespace manybayes::kernels {

HostBatch::HostBatch(const BatchSpec& spec)
    : priors_(spec.priors), records_{.order = spec.priors->features + 1, .state = spec.state}, models_(spec.models) {
  reserve(models_);
  prepare_to_fill(memory_.get(), static_cast<std::size_t>((models_ + 1) * records_.pitch()));
  restart(-1, priors_->default_prior);
  for (std::int64_t model = 0; model < models_; ++model) {
    const std::int32_t prior = spec.prior_of.empty() ? priors_->default_prior : spec.prior_of[model];
    if (spec.restarts_next) {
      records_.tally(model) = {.prior = prior};
    } else {
      restart(model, prior);
    }
  }
}

HostBatch::HostBatch(const HostBatch& like, std::int64_t models)
    : priors_(like.priors_), records_(like.records_), models_(models) {
  reserve(models_);
  copy_record(-1, like, -1);
}

// realloc moves a large block by remapping its pages, so growing never holds two copies of the models.
void HostBatch::reserve(std::int64_t capacity) {
  if (capacity >= PTRDIFF_MAX / records_.pitch()) throw std::bad_alloc();
  const auto bytes = static_cast<std::size_t>((capacity + 1) * records_.pitch());
  void* const old = memory_.release();
  void* const grown = std::realloc(old, bytes);
  memory_.reset(grown != nullptr ? grown : old);
  if (grown == nullptr) throw std::bad_alloc();
  prefer_huge_pages(grown, bytes);
  records_.zeroth = static_cast<std::byte*>(grown) + records_.pitch();
  capacity_ = capacity;
}

void HostBatch::add_models(std::int64_t count) {
  const std::int64_t total = models_ + count;
  if (total > capacity_) reserve(std::max(total, capacity_ + capacity_ / 2));
  for (; models_ < total; ++models_) restart(models_, priors_->default_prior);
}

Snapshot HostBatch::read(std::span<const std::int64_t> ids, Parts parts) const {
  const std::size_t size = parts == Parts::tallies ? 0 : triangle_size(records_.order);
  Snapshot snapshot{std::vector<Tally>(ids.size()), std::vector<double>(ids.size() * size)};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    snapshot.tallies[i] = records_.tally(ids[i]);
    if (size > 0) load_triangle(records_, ids[i], &snapshot.triangles[i * size]);
  }
  return snapshot;
}

void HostBatch::write(std::int64_t first, const Snapshot& models) {
  const std::int64_t size = triangle_size(records_.order);
  for (std::int64_t i = 0; i < std::ssize(models.tallies); ++i) {
    records_.tally(first + i) = models.tallies[i];
    store_triangle(records_, first + i, &models.triangles[i * size]);
  }
}

void HostBatch::restore(std::span<const std::int64_t> ids, const Batch& copies, std::span<const std::int64_t> places) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    Tally& tally = records_.tally(ids[i]);
    const Tally rejections = tally;
    copy_record(ids[i], dynamic_cast<const HostBatch&>(copies), places[i]);
    tally.rejected_rows = rejections.rejected_rows;
    tally.latest_rejected = rejections.latest_rejected;
  }
}

void HostBatch::copy_record(std::int64_t model, const HostBatch& from, std::int64_t original) {
  const std::int64_t pitch = records_.pitch();
  std::memcpy(records_.zeroth + model * pitch, from.records_.zeroth + original * pitch, pitch);
}

void HostBatch::restart(std::int64_t model, std::int32_t prior) {
  records_.tally(model) = {.prior = prior};
  store_triangle(records_, model, priors_->triangle(prior));
}

}  // namespace manybayes::kernels
