// Loads models, priors and keys from a file, and checks every value.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "host/files/reader.hpp"
#include "host/models/models.hpp"
#include "kernels/interface/watch.hpp"
#include "manybayes/posterior.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace files {
namespace {

// Entry `models`, the last, is for the models that are added later.
std::vector<std::int32_t> read_prior_index(const Reader& in, std::int64_t first, std::int64_t count) {
  if (in.sizes().priors <= 1) return std::vector<std::int32_t>(count);
  std::vector<std::int32_t> index = in.read<std::int32_t>("prior_index", first, count);
  for (const std::int32_t prior : index) {
    if (prior < 0 || prior >= in.sizes().priors) {
      in.damaged(fmt::format("a model has prior {}, but there are {}", prior, in.sizes().priors));
    }
  }
  return index;
}

// The first release fitted logistic models by Laplace's method, and kept neither their offsets nor whether they have an
// intercept. Where the column roles cannot make up for that, a site stays frozen.
std::uint8_t unstated_site(const Reader& in) {
  if (!in.sizes().iterated()) return 0;
  const std::optional<ColumnRoles> roles = in.attachments().columns;
  const bool revives = roles && roles->intercept && roles->logit_offsets.empty();
  return kernels::site_at_mode | (revives ? 0 : kernels::site_lacks_intercept);
}

// The piece of models that starts at `first`, checked.
kernels::Snapshot read_models(const Reader& in, std::int64_t first) {
  kernels::stop_if_interrupted();
  const Sizes& sizes = in.sizes();
  const std::int64_t count = std::min(sizes.piece(), sizes.models - first);
  kernels::Snapshot piece;
  if (sizes.state == Element::float32) {
    const auto triangles = in.read<float>("triangles", first * sizes.triangle(), count * sizes.triangle());
    piece.triangles.assign(triangles.begin(), triangles.end());
  } else {
    piece.triangles = in.read<double>("triangles", first * sizes.triangle(), count * sizes.triangle());
  }
  const auto rows = in.read<double>("rows", first, count);
  const auto log_weights = in.read<double>(sizes.log_tensor(), first, count);
  const auto rejected_rows = in.read<std::int64_t>("rejected_rows", first, count);
  const auto latest_rejected = in.read<std::uint8_t>("latest_rejected", first, count);
  const auto not_converged =
      sizes.iterated() ? in.read<std::uint8_t>("not_converged", first, count) : std::vector<std::uint8_t>(count);
  const auto priors = read_prior_index(in, first, count);
  const auto extra_dof = sizes.extra_dof || sizes.sites
                             ? in.read<double>(sizes.sites ? "exposure" : "extra_dof", first, count)
                             : std::vector<double>(count);
  const auto sites = sizes.sites ? in.read<std::uint8_t>("site", first, count) : std::vector(count, unstated_site(in));
  piece.tallies.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) {
    piece.tallies.push_back({rows[i], log_weights[i], rejected_rows[i], priors[i], latest_rejected[i], not_converged[i],
                             sites[i], extra_dof[i]});
  }
  if (const std::string fault = impossible_value(piece, sizes, first); !fault.empty()) in.damaged(fault);
  return piece;
}

std::vector<double> read_times(const Reader& in) {
  if (!in.sizes().timed) return {};
  std::vector<double> times = in.read<double>("times", 0, in.sizes().models);
  const auto bad = std::ranges::find_if_not(times, [](double time) { return time < HUGE_VAL; });
  if (bad != times.end()) in.damaged(fmt::format("the time of model {} is {}", bad - times.begin(), *bad));
  return times;
}

std::vector<detail::Ages> read_ages(const Reader& in) {
  if (!in.sizes().ages) return {};
  std::vector<detail::Ages> ages = in.read<detail::Ages>("ages", 0, in.sizes().models);
  const auto bad = std::ranges::find_if_not(ages, [](const detail::Ages& own) {
    const bool timed = own.counts == 0 ? own.time < HUGE_VAL : std::isfinite(own.time);
    return timed && own.squares >= 0 && own.squares <= own.counts && own.counts < HUGE_VAL;
  });
  if (bad != ages.end()) in.damaged(fmt::format("the ages of model {} are out of range", bad - ages.begin()));
  return ages;
}

// A flat feature has zeros for its row and its column. The factories would change any other triangle, or refuse it.
std::vector<double> unpacked_factor(std::int64_t d, const double* packed) {
  std::vector<double> factor(d * d);
  for (std::int64_t i = 0; i < d; packed += d - i++) {
    const bool flat = std::all_of(packed, packed + d - i, [](double entry) { return entry == 0; });
    if (!flat && packed[0] <= 0) throw std::invalid_argument("its factor has a pivot that is not positive");
    std::copy_n(packed, d - i, &factor[i * d + i]);
  }
  return factor;
}

// `noise` is the prior's row of "prior_noise" or of "prior_dispersion", or zeros.
Prior make_prior(Family family, std::int64_t d, const double* mean, const double* packed, const double* noise) {
  std::vector<double> factor = unpacked_factor(d, packed);
  if (family != Family::gaussian) {
    if (std::isnan(noise[0])) throw std::invalid_argument("its dispersion is NaN");
    return Prior::of_family({.family = family,
                             .mean = {mean, mean + d},
                             .precision_factor = std::move(factor),
                             .dispersion = noise[0] == 0 ? NAN : noise[0],
                             .dispersion_error = noise[1]});
  }
  if (noise[0] == 0) {
    return Prior::normal_inverse_gamma(
        {.mean = {mean, mean + d}, .precision_factor = std::move(factor), .shape = noise[1], .scale = noise[2]});
  }
  if (noise[1] != 0 || noise[2] != 0) throw std::invalid_argument("its noise is both known and unknown");
  return Prior::normal({.mean = {mean, mean + d}, .precision_factor = std::move(factor), .noise_variance = noise[0]});
}

// Among others that have one, a prior with no population has zeros.
Prior with_its_population(const Reader& in, const Prior& prior, std::int64_t place) {
  if (!in.sizes().populations) return prior;
  const std::int64_t size = in.sizes().population();
  std::vector<double> numbers = in.read<double>("prior_population", place * size, size);
  return std::ranges::count(numbers, 0.0) == size ? prior : prior.with_population(std::move(numbers));
}

std::vector<Prior> read_priors(const Reader& in) {
  const Sizes& sizes = in.sizes();
  std::vector<Prior> priors;
  for (std::int64_t first = 0; first < sizes.priors; first += sizes.piece()) {
    const std::int64_t count = std::min(sizes.piece(), sizes.priors - first);
    const auto means = in.read<double>("prior_mean", first * sizes.features, count * sizes.features);
    const auto factors = in.read<double>("prior_factor", first * sizes.factor(), count * sizes.factor());
    const std::int64_t width = sizes.iterated() ? 2 : 3;
    const auto noises =
        sizes.iterated() && !facts_of(sizes.family).has_dispersion
            ? std::vector<double>(count * width)
            : in.read<double>(sizes.iterated() ? "prior_dispersion" : "prior_noise", first * width, count * width);
    try {
      for (std::int64_t i = 0; i < count; ++i) {
        const Prior prior = make_prior(sizes.family, sizes.features, &means[i * sizes.features],
                                       &factors[i * sizes.factor()], &noises[i * width]);
        if (!priors.empty() && prior.dispersion() != priors.front().dispersion())
          throw std::invalid_argument("its dispersion is not the first's");
        priors.push_back(with_its_population(in, prior, first + i));
      }
    } catch (const std::invalid_argument& error) {
      in.damaged(fmt::format("prior {} is invalid ({})", priors.size(), error.what()));
    }
  }
  return priors;
}

KeyIndex read_keys(const Reader& in) {
  const Sizes& sizes = in.sizes();
  KeyIndex keys(sizes.key_columns);
  std::int64_t start = 0;
  for (std::int64_t first = 0; first < sizes.models; first += sizes.piece()) {
    std::vector<std::int64_t> ids(std::min(sizes.piece(), sizes.models - first));
    const auto ends = in.read<std::int64_t>("key_ends", first * sizes.key_columns, std::ssize(ids) * sizes.key_columns);
    if (ends.front() < start || !std::ranges::is_sorted(ends) || ends.back() > sizes.key_bytes) {
      in.damaged("the ends of its keys are out of order");
    }
    const auto text = in.read<char>("key_text", start, ends.back() - start);
    std::vector<std::string_view> texts;
    texts.reserve(ends.size());
    const char* next = text.data();
    for (const std::int64_t end : ends) {
      next += texts.emplace_back(next, end - start).size();
      start = end;
    }
    keys.insert_many(texts, ids);
  }
  if (start != sizes.key_bytes) in.damaged("text follows its last key");
  return keys;
}

struct Loaded {
  std::unique_ptr<detail::Models> models;
  Attachments attachments;
};

Loaded load(std::string_view call, const Context& context, const Reader& in) {
  const Sizes& sizes = in.sizes();
  // A first pass only checks, so that a bad file is refused before the backend is asked for the models' memory.
  for (std::int64_t first = 0; first < sizes.models; first += sizes.piece()) read_models(in, first);

  const ModelOptions options = {.state = sizes.state, .half_life = in.half_life()};
  std::vector<double> times = read_times(in);
  std::vector<detail::Ages> ages = read_ages(in);

  Attachments attachments = in.attachments();
  if (sizes.key_columns > 0) attachments.keys = read_keys(in);
  if (const std::string fault = contradiction(attachments, sizes); !fault.empty()) in.damaged(fault);

  detail::PriorChoice choice = {.models = sizes.models,
                                .priors = read_priors(in),
                                .prior_of = {},
                                .default_prior = read_prior_index(in, sizes.models, 1).front()};
  if (sizes.priors > 1) choice.prior_of = read_prior_index(in, 0, sizes.models);
  if (in.holds_summary()) {
    if (sizes.priors > 0) attachments.prior = choice.priors.front();
    choice.priors = {Prior::flat(sizes.features)};
  }

  auto models = std::make_unique<detail::Models>(call, context, std::move(choice), options);
  models->clock().times = std::move(times);
  models->clock().ages = std::move(ages);
  if (in.metadata().contains("forgotten")) models->set_forgotten();
  for (std::int64_t first = 0; first < sizes.models; first += sizes.piece()) {
    models->batch(call).write(first, read_models(in, first));
  }
  return {std::move(models), std::move(attachments)};
}

std::unique_ptr<detail::Models> load_posterior(std::string_view call, const Context& context, const File& file,
                                               Attachments* attachments) try {
  const Reader in(file);
  if (in.holds_summary() && in.sizes().priors == 0) {
    file.fail("holds a summary with no prior; load it as a Summary, and condition that on one");
  }
  auto [models, found] = load(call, context, in);
  if (const std::optional<Prior> prior = std::exchange(found.prior, std::nullopt)) {
    models = models->condition(call, detail::choose_priors(call, models->size(), *prior));
  }
  if (attachments != nullptr) *attachments = std::move(found);
  return std::move(models);
} catch (const std::invalid_argument& error) {  // A prior can be valid, and yet out of the range of the models' state.
  file.fail(fmt::format("holds a prior that its models cannot take ({})", error.what()));
}

std::unique_ptr<detail::Models> load_summary(std::string_view call, const Context& context, const File& file,
                                             Attachments* attachments) {
  const Reader in(file);
  if (!in.holds_summary()) file.fail("holds a posterior, whose prior cannot be taken out; load it as a Posterior");
  auto [models, found] = load(call, context, in);
  if (attachments != nullptr) *attachments = std::move(found);
  return std::move(models);
}

}  // namespace
}  // namespace files

Posterior Posterior::load(const Context& context, const std::string& path, Attachments* attachments) {
  return Posterior(files::load_posterior("Posterior::load", context, files::File(path), attachments));
}

Posterior Posterior::from_bytes(const Context& context, std::string_view bytes, Attachments* attachments) {
  return Posterior(files::load_posterior("Posterior::from_bytes", context, {"the buffer", bytes}, attachments));
}

Summary Summary::load(const Context& context, const std::string& path, Attachments* attachments) {
  return Summary(files::load_summary("Summary::load", context, files::File(path), attachments));
}

Summary Summary::from_bytes(const Context& context, std::string_view bytes, Attachments* attachments) {
  return Summary(files::load_summary("Summary::from_bytes", context, {"the buffer", bytes}, attachments));
}

}  // namespace manybayes
