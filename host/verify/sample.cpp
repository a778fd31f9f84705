// Picks the models and rows that a call is checked on.
#include "host/verify/sample.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "host/verify/gather.hpp"
#include "kernels/interface/grouping.hpp"

namespace manybayes::detail::verify {

std::vector<std::int64_t> consecutive(std::int64_t first, std::int64_t end) {
  std::vector<std::int64_t> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Sampler::Sampler(const VerifyOptions& options, std::uint64_t call_number)
    : size_(options.sample), random_(std::mt19937_64(options.seed)() + call_number) {}

void Sampler::top_up(std::vector<std::int64_t>& chosen, const std::vector<std::int64_t>& candidates) {
  std::sample(candidates.begin(), candidates.end(), std::back_inserter(chosen), size_ - std::ssize(chosen), random_);
}

std::vector<std::int64_t> Sampler::among(std::int64_t first, std::int64_t end) {
  std::vector<std::int64_t> chosen;
  top_up(chosen, consecutive(first, end));
  return chosen;
}

std::optional<Sample> Sampler::among(kernels::Backend& backend, const Groups& groups, std::int64_t rows,
                                     std::int64_t models, Use use) {
  const HostArray indices(backend, groups.indices());
  const Groups on_host = kernels::with_indices(groups, indices.array());
  if (!kernels::are_valid(on_host, rows, models, use == Use::query ? -1 : 0)) return std::nullopt;

  std::vector<bool> seen(models + 1);  // Shifted by one, for the id -1.
  std::vector<std::int64_t> with_rows;
  kernels::for_each_run(on_host, rows, [&](std::int64_t model, std::int64_t /*first*/, std::int64_t /*end*/) {
    if (!seen[model + 1]) with_rows.push_back(model);
    seen[model + 1] = true;
  });

  Sample sample;
  top_up(sample.models, with_rows);
  if (use == Use::fit) {
    std::vector<std::int64_t> without_rows = consecutive(0, models);
    std::erase_if(without_rows, [&](std::int64_t model) { return seen[model + 1]; });
    top_up(sample.models, without_rows);
  }
  std::ranges::sort(sample.models);

  kernels::for_each_run(on_host, rows, [&](std::int64_t model, std::int64_t row, std::int64_t end) {
    const auto found = std::ranges::lower_bound(sample.models, model);
    if (found == sample.models.end() || *found != model) return;
    while (row < end) sample.rows.push_back(row++);
    sample.places.resize(sample.rows.size(), found - sample.models.begin());
  });
  return sample;
}

}  // namespace manybayes::detail::verify
