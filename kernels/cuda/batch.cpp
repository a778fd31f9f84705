// A batch's memory: making it, growing it, and copying models in and out.
#include "kernels/cuda/batch.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "kernels/cuda/absorb/absorb.hpp"
#include "kernels/cuda/combine/records.hpp"
#include "kernels/cuda/plan.hpp"
#include "kernels/cuda/runtime/host_arrays.hpp"
#include "kernels/cuda/runtime/scratch.hpp"
#include "kernels/cuda/runtime/staging.hpp"
#include "kernels/interface/host_records.hpp"
#include "kernels/interface/upkeep.hpp"

namespace manybayes::kernels::cuda {
namespace {

// Room on the host for records that are laid out as on the device. They start as zeros.
struct HostImage {
  HostImage(const Records& like, std::int64_t count)
      : bytes(count * like.pitch()), records{bytes.data(), like.order, like.state} {}

  void put(std::int64_t i, const Tally& tally, const double* triangle) const {
    records.tally(i) = tally;
    store_triangle(records, i, triangle);
  }

  std::vector<std::byte> bytes;
  Records records;
};

// How many of `count` records to copy at a time.
std::int64_t slab_of(const Device& device, const Records& records, std::int64_t count) {
  return std::min(count, std::max<std::int64_t>(device.staging_bytes() / records.pitch(), 1));
}

}  // namespace

DeviceBatch::DeviceBatch(std::shared_ptr<Gpu> gpu, const BatchSpec& spec)
    : gpu_(std::move(gpu)),
      default_prior_(spec.priors->default_prior),
      likelihood_(spec.priors->likelihood),
      records_{.order = spec.priors->features + 1, .state = spec.state},
      models_(spec.models) {
  Call call(*gpu_, "manybayes::create");
  call.refuse_capture("it allocates models");
  reserve(models_, 0);
  upload_priors(*spec.priors);

  RecordCopies copies{.to = records_, .first = -1, .count = 1, .from = priors_.records, .fallback = default_prior_};
  copy_records(call.device(), copies);
  copies.first = 0;
  copies.count = models_;
  if (!spec.prior_of.empty()) copies.sources = on_device(call, View<const Index, 1>(spec.prior_of));
  copy_records(call.device(), copies);
}

DeviceBatch::DeviceBatch(const DeviceBatch& like, std::int64_t models)
    : gpu_(like.gpu_),
      prior_memory_(like.prior_memory_),
      priors_(like.priors_),
      default_prior_(like.default_prior_),
      likelihood_(like.likelihood_),
      records_(like.records_),
      models_(models) {
  reserve(models_, 0);
  copy_records(gpu_->device(), {.to = records_, .first = -1, .count = 1, .from = like.records_, .fallback = -1});
}

// The blank record, the priors' records, their terms, and then `least_squares_terms`.
void DeviceBatch::upload_priors(const Priors& priors) {
  const Device& device = gpu_->device();
  const std::int64_t count = std::ssize(priors.terms);
  HostImage image(records_, count + 1);
  for (std::int32_t prior = 0; prior < count; ++prior) image.put(prior + 1, {.prior = prior}, priors.triangle(prior));

  const std::size_t record_bytes = (count + 1) * records_.pitch();
  std::vector<PriorTerms> all_terms = priors.terms;
  all_terms.push_back(least_squares_terms);
  const std::size_t term_bytes = all_terms.size() * sizeof(PriorTerms);
  prior_memory_ = device.allocate(record_bytes + term_bytes);
  void* const terms = prior_memory_.get() + record_bytes;
  device.upload(prior_memory_.get(), image.records.zeroth, record_bytes);
  device.upload(terms, all_terms.data(), term_bytes);
  priors_ = {{prior_memory_.get() + records_.pitch(), records_.order, records_.state},
             static_cast<const PriorTerms*>(terms),
             count};
}

void DeviceBatch::reserve(std::int64_t capacity, std::int64_t kept) {
  if (capacity > SortedIds::most_models) {
    throw DeviceError("a CUDA device can hold at most " + std::to_string(SortedIds::most_models) +
                      " models in one batch, but " + std::to_string(capacity) + " were asked for");
  }
  const Device& device = gpu_->device();
  DeviceMemory grown = device.allocate((capacity + 1) * records_.pitch());
  if (kept > 0) {
    check(
        cudaMemcpyAsync(grown.get(), memory_.get(), kept * records_.pitch(), cudaMemcpyDeviceToDevice, device.stream()),
        "move the models");
  }
  memory_ = std::move(grown);
  records_.zeroth = memory_.get() + records_.pitch();
  capacity_ = capacity;
}

void DeviceBatch::add_models(std::int64_t count) {
  const Call call(*gpu_, "manybayes::add_models");
  call.refuse_capture("it adds models");
  const std::int64_t total = models_ + count;
  if (total > capacity_) {
    reserve(std::max(total, std::min(capacity_ + capacity_ / 2, SortedIds::most_models)), models_ + 1);
  }
  copy_records(call.device(),
               {.to = records_, .first = models_, .count = count, .from = priors_.records, .fallback = default_prior_});
  models_ = total;
}

Snapshot DeviceBatch::read(std::span<const std::int64_t> ids, Parts parts) const {
  Call call(*gpu_, "manybayes::read");
  begin_waiting_call(call);
  const std::int64_t count = std::ssize(ids);
  // A record of order zero is a tally alone.
  const Records like{.order = parts == Parts::tallies ? 0 : records_.order, .state = records_.state};
  const std::int64_t size = triangle_size(like.order);
  Snapshot snapshot{std::vector<Tally>(count), std::vector<double>(count * size)};

  const std::int64_t slab = slab_of(call.device(), like, count);
  const Array sources = on_device(call, View<const Index, 1>(ids));
  const Records gathered = take_records(call, like, slab);
  HostImage image(like, slab);
  for (std::int64_t first = 0; first < count; first += slab) {
    const std::int64_t some = std::min(slab, count - first);
    copy_records(call.device(),
                 {.to = gathered, .count = some, .from = records_, .sources = slice(sources, first, some)});
    call.device().download(image.records.zeroth, gathered.zeroth, some * like.pitch());
    for (std::int64_t i = 0; i < some; ++i) {
      snapshot.tallies[first + i] = image.records.tally(i);
      load_triangle(image.records, i, snapshot.triangles.data() + (first + i) * size);
    }
  }
  return snapshot;
}

void DeviceBatch::write(std::int64_t first, const Snapshot& models) {
  Call call(*gpu_, "manybayes::write");
  begin_waiting_call(call);
  const std::int64_t count = std::ssize(models.tallies);
  const std::int64_t size = triangle_size(records_.order);
  const std::int64_t slab = slab_of(call.device(), records_, count);
  HostImage image(records_, slab);
  for (std::int64_t done = 0; done < count; done += slab) {
    const std::int64_t some = std::min(slab, count - done);
    for (std::int64_t i = 0; i < some; ++i)
      image.put(i, models.tallies[done + i], &models.triangles[(done + i) * size]);
    call.device().upload(words_of(records_, first + done), image.records.zeroth, some * records_.pitch());
  }
}

}  // namespace manybayes::kernels::cuda
