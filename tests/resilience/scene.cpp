#include "tests/resilience/scene.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <span>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "tests/support/device_memory.hpp"

namespace manybayes::tests {
namespace {

Prior prior_for(const Setting& setting, double variance) {
  const std::vector<double> mean(setting.features);
  if (setting.family != Family::gaussian) {
    const double dispersion = facts_of(setting.family).has_dispersion ? 0.5 : std::nan("");
    return Prior::of_family(
        {.family = setting.family, .mean = mean, .covariance = {variance}, .dispersion = dispersion});
  }
  return Prior::normal_inverse_gamma({.mean = mean, .covariance = {variance}, .shape = 2, .scale = 1});
}

std::int64_t row_count(const Setting& setting) { return setting.models * setting.rows_each + setting.extra_rows; }

std::vector<double> counting_from(double first, std::int64_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

template <class T>
void append(std::string& bits, const std::vector<T>& values) {
  bits.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

}  // namespace

Inputs::Inputs(const Setting& chosen, Context (*make)())
    : setting(chosen), make_context(make), prior(prior_for(chosen, 1)), priors{{prior, prior_for(chosen, 2)}} {
  const std::int64_t models = setting.models;
  std::vector<std::int64_t> backward;
  attachments.keys.emplace();
  for (std::int64_t model = 0; model < models; ++model) {
    priors.index.push_back(model % 2);
    backward.push_back(models - 1 - model);
    attachments.keys->insert("the store with the number " + std::to_string(model));
  }
  attachments.columns = {.target = "the units that were sold",
                         .features = std::vector<std::string>(setting.features, "a feature with a long name"),
                         .keys = {"store"},
                         .time = setting.options.half_life ? "day" : ""};
  for (std::size_t j = 0; j < attachments.columns->features.size(); ++j) {
    attachments.columns->features[j] += std::to_string(j);
  }
  ids = {place(backward), {models}, setting.memory};
  zeros = {place(std::vector<std::int32_t>(models)), {models}, setting.memory};
  factors = {place(std::vector(models, 0.5)), {models}, setting.memory};
  make_rows();
  make_models();
}

template <class T>
T* Inputs::place(std::vector<T> values) {
  const auto on_host = std::make_shared<std::vector<T>>(std::move(values));
  arrays_.push_back(setting.memory == Memory::host ? std::shared_ptr<void>(on_host, on_host->data())
                                                   : copy_to_device(std::as_bytes(std::span(*on_host))));
  return static_cast<T*>(arrays_.back().get());
}

void Inputs::make_rows() {
  const std::int64_t count = row_count(setting);
  const auto column = [&](const std::vector<double>& values) {
    return View<const Real, 1>(place(values), {values.size()}, setting.memory);
  };
  std::mt19937 random(1);
  const auto draw = [&] { return static_cast<double>(random()) * 0x1p-31 - 1; };
  std::vector<double> x(count * setting.features);
  std::vector<double> y(count);
  std::ranges::generate(x, draw);
  std::ranges::generate(y, [&] { return setting.family != Family::gaussian ? std::ceil(draw()) : draw(); });
  seen = {.x = {place(x), {count, setting.features}, setting.memory}, .y = column(y)};

  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int64_t> owners(setting.extra_rows);
  for (std::int64_t model = 1; model <= setting.models; ++model) {
    offsets.push_back(setting.extra_rows + model * setting.rows_each);
  }
  for (std::int64_t row = 0; std::ssize(owners) < count; ++row) owners.push_back(row % setting.models);
  if (setting.grouping == Groups::Kind::offsets) {
    seen.groups = Groups::offsets({place(offsets), {offsets.size()}, setting.memory});
  } else if (setting.grouping == Groups::Kind::ids) {
    seen.groups = Groups::ids({place(owners), {count}, setting.memory});
  }

  if (setting.weighted) {
    seen.counts = column(std::vector(count, 2.0));
    (setting.family != Family::gaussian ? seen.logit_offsets : seen.weights) = column(std::vector(count, 0.25));
  }

  rows = halved = seen;
  halved.counts = column(std::vector(count, setting.weighted ? 1 : 0.5));
  if (setting.models > 1) y.back() = std::nan("");
  rows.y = column(y);
  shared = {.x = {place(x), {setting.rows_each, setting.features}, setting.memory},
            .y = {place(y), {setting.rows_each, setting.models}, setting.memory}};
  queries = {.x = seen.x, .groups = seen.groups};
  if (!setting.options.half_life) return;
  seen.times = halved.times = column(counting_from(0, count));
  rows.times = queries.times = column(counting_from(count, count));
  shared.times = column(counting_from(count - setting.rows_each - 1, setting.rows_each));
  later = 2 * count;
}

void Inputs::make_models() {
  const auto keep = [&](const auto& models, std::string& bytes, const std::string& path) {
    bytes = models.to_bytes();
    std::ofstream(path, std::ios::binary) << models.to_bytes(attachments);
  };
  Posterior posterior(make_context(), setting.models, prior, setting.options);
  posterior.fit(seen);
  keep(posterior, posterior_bytes, posterior_path);
  if (setting.family != Family::gaussian) return;
  Summary summary(make_context(), setting.models, setting.features, setting.options);
  summary.update(seen);
  keep(summary, summary_bytes, summary_path);
}

Subjects::Subjects(std::string_view operation, const Inputs& in, Context shared_context)
    : context(std::move(shared_context)) {
  if (operation.starts_with("Posterior_")) posterior = Posterior::from_bytes(context, in.posterior_bytes);
  if (operation.starts_with("Summary_")) summary = Summary::from_bytes(context, in.summary_bytes);
  if (operation == "Posterior_merge") other_posterior = Posterior::from_bytes(context, in.posterior_bytes);
  if (operation.starts_with("Summary_merge")) other = Summary::from_bytes(context, in.summary_bytes);
}

std::string Subjects::bits() const { return posterior ? posterior->to_bytes() : summary ? summary->to_bytes() : ""; }

Results::Results(const Setting& setting, const Folder& folder)
    : path(folder / "saved"),
      memory_(setting.memory),
      on_host_(sizeof(double) * (8 * row_count(setting) + 8 * setting.models * setting.features)),
      on_device_(memory_ == Memory::device ? copy_to_device(on_host_) : nullptr) {}

Results::~Results() { std::filesystem::remove(path); }

void* Results::take(std::int64_t elements) {
  auto* const first = memory_ == Memory::device ? static_cast<std::byte*>(on_device_.get()) : on_host_.data();
  const std::size_t start = std::exchange(taken_, taken_ + elements * sizeof(double));
  if (taken_ > on_host_.size()) throw std::logic_error("the results need more room");
  return first + start;
}

std::string Results::bits() const {
  std::string bits = bytes;
  std::vector<std::byte> arrays = on_host_;
  if (on_device_) copy_from_device(arrays, on_device_.get());
  append(bits, arrays);
  append(bits, numbers);
  if (posterior) bits += posterior->to_bytes(attachments);
  if (summary) bits += summary->to_bytes(attachments);
  if (prior) {
    append(bits, prior->mean());
    append(bits, prior->precision_factor());
  }
  return bits + (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

}  // namespace manybayes::tests
