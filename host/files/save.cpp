// Saves models, priors and keys, to a file or to memory.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "host/files/schema.hpp"
#include "host/files/writer.hpp"
#include "host/models/models.hpp"
#include "manybayes/posterior.hpp"
#include "manybayes/summary.hpp"

namespace manybayes {
namespace files {
namespace {

template <class Stored, class Field>
std::vector<Stored> column_of(const std::vector<kernels::Tally>& tallies, Field kernels::Tally::*field) {
  std::vector<Stored> values;
  values.reserve(tallies.size());
  for (const kernels::Tally& tally : tallies) values.push_back(static_cast<Stored>(tally.*field));
  return values;
}

void write_models(std::string_view call, Writer& out, const kernels::Batch& batch, const Sizes& sizes) {
  std::vector<std::int64_t> ids;
  for (std::int64_t first = 0; first < sizes.models; first += sizes.piece()) {
    ids.resize(std::min(sizes.piece(), sizes.models - first));
    std::iota(ids.begin(), ids.end(), first);
    const kernels::Snapshot piece = batch.read(ids, kernels::Parts::all);
    // A file that would not load must never take the place of one that does.
    if (const std::string fault = impossible_value(piece, sizes, first); !fault.empty()) {
      throw FileError(fmt::format("{}: nothing was saved, as {}; reset that model", call, fault));
    }
    out.append("rows", column_of<double>(piece.tallies, &kernels::Tally::rows));
    out.append(sizes.log_tensor(), column_of<double>(piece.tallies, &kernels::Tally::log_weights));
    if (sizes.extra_dof) out.append("extra_dof", column_of<double>(piece.tallies, &kernels::Tally::extra_dof));
    out.append("rejected_rows", column_of<std::int64_t>(piece.tallies, &kernels::Tally::rejected_rows));
    out.append("latest_rejected", column_of<std::uint8_t>(piece.tallies, &kernels::Tally::latest_rejected));
    if (sizes.iterated()) {
      out.append("exposure", column_of<double>(piece.tallies, &kernels::Tally::extra_dof));
      out.append("site", column_of<std::uint8_t>(piece.tallies, &kernels::Tally::site));
      out.append("not_converged", column_of<std::uint8_t>(piece.tallies, &kernels::Tally::not_converged));
    }
    if (sizes.priors > 1) out.append("prior_index", column_of<std::int32_t>(piece.tallies, &kernels::Tally::prior));
    if (sizes.state == Element::float32) {
      out.append("triangles", std::vector<float>(piece.triangles.begin(), piece.triangles.end()));
    } else {
      out.append("triangles", piece.triangles);
    }
  }
}

void write_priors(Writer& out, std::span<const Prior> priors, const Sizes& sizes) {
  const std::int64_t d = sizes.features;
  for (std::int64_t first = 0; first < sizes.priors; first += sizes.piece()) {
    std::vector<double> means;
    std::vector<double> factors;
    std::vector<double> noises;
    for (const Prior& prior : priors.subspan(first, std::min(sizes.piece(), sizes.priors - first))) {
      means.insert(means.end(), prior.mean().begin(), prior.mean().end());
      const std::vector<double> factor = prior.precision_factor();
      for (std::int64_t i = 0; i < d; ++i) {
        factors.insert(factors.end(), factor.begin() + i * d + i, factor.begin() + (i + 1) * d);
      }
      if (sizes.iterated()) noises.insert(noises.end(), {prior.dispersion().value_or(0.0), prior.dispersion_error()});
      if (!sizes.iterated())
        noises.insert(noises.end(), {prior.noise_variance().value_or(0.0), prior.shape(), prior.scale()});
      if (!sizes.populations) continue;
      std::vector<double> population = prior.population_numbers();
      population.resize(sizes.population());
      out.append("prior_population", population);
    }
    out.append("prior_mean", means);
    out.append("prior_factor", factors);
    if (!sizes.iterated()) out.append("prior_noise", noises);
    if (facts_of(sizes.family).has_dispersion) out.append("prior_dispersion", noises);
  }
}

std::int64_t text_bytes(const KeyIndex& keys) {
  std::int64_t bytes = 0;
  for (std::int64_t id = 0; id < keys.size(); ++id) {
    for (std::int64_t column = 0; column < keys.columns(); ++column) bytes += std::ssize(keys.key(id, column));
  }
  return bytes;
}

void write_keys(Writer& out, const KeyIndex& keys, const Sizes& sizes) {
  std::int64_t written = 0;
  for (std::int64_t first = 0; first < sizes.models; first += sizes.piece()) {
    std::string text;
    std::vector<std::int64_t> ends;
    for (std::int64_t id = first; id < std::min(first + sizes.piece(), sizes.models); ++id) {
      for (std::int64_t column = 0; column < sizes.key_columns; ++column) {
        text += keys.key(id, column);
        ends.push_back(written + std::ssize(text));
      }
    }
    out.append("key_text", text);
    out.append("key_ends", ends);
    written += std::ssize(text);
  }
}

Metadata metadata_of(std::string_view call, const char* kind, const detail::Models& models,
                     const Attachments& attachments) {
  Metadata metadata = {{"format", format_name},
                       {"version", format_version},
                       {"kind", kind},
                       {"family", std::string(facts_of(models.family()).name)},
                       {"checksum", std::string(blank_checksum)}};
  if (const std::optional<double> half_life = models.clock().half_life) {
    metadata["half_life"] = fmt::format("{}", *half_life);
  }
  if (models.has_forgotten()) metadata["forgotten"] = "true";
  if (attachments.pooled) metadata["pooled"] = attachments.pooled == PooledNoise::common ? common_noise : own_noise;
  if (attachments.variance_floor) metadata["variance_floor"] = fmt::format("{}", *attachments.variance_floor);
  if (attachments.method) metadata["method"] = method_names.at(static_cast<int>(*attachments.method));
  if (attachments.columns) metadata["columns"] = encode_roles(call, *attachments.columns);
  if (!attachments.history.empty()) metadata["history"] = attachments.history;
  return metadata;
}

std::string save(std::string_view call, const std::string* path, const char* kind, const detail::Models& models,
                 std::span<const Prior> priors, const Attachments& attachments) {
  const kernels::Batch& batch = models.batch(call);
  const bool populations =
      std::ranges::any_of(priors, [](const Prior& prior) { return !prior.population_numbers().empty(); });
  const Sizes sizes = {
      .models = models.size(),
      .features = models.features(),
      .state = models.state(),
      .family = models.family(),
      .timed = models.clock().half_life.has_value(),
      .priors = std::ssize(priors),
      .key_columns = attachments.keys ? attachments.keys->columns() : 0,
      .key_bytes = attachments.keys ? text_bytes(*attachments.keys) : 0,
      .populations = populations,
      .extra_dof = populations && std::string_view(kind) == posterior_kind && models.family() == Family::gaussian,
      .ages = std::ranges::any_of(models.clock().ages, [](const detail::Ages& own) { return own.counts > 0; }),
      .sites = models.family() != Family::gaussian};
  if (const std::string fault = contradiction(attachments, sizes); !fault.empty()) {
    throw std::invalid_argument(fmt::format("{}: {}", call, fault));
  }

  Header header = {.metadata = metadata_of(call, kind, models, attachments), .tensors = lay_out(sizes)};
  std::string bytes = encode_header(header);
  if (std::ssize(bytes) > max_header_bytes) {
    throw std::invalid_argument(
        fmt::format("{}: the names of the columns make a header of {} bytes, but {} is the most", call, bytes.size(),
                    max_header_bytes));
  }

  Writer out(path, std::move(bytes), std::move(header.tensors));
  write_models(call, out, batch, sizes);
  if (sizes.timed) out.append("times", models.clock().times);
  if (sizes.ages) {
    out.append("ages", models.clock().ages);
    out.append("ages", std::vector<detail::Ages>(sizes.models - std::ssize(models.clock().ages)));
  }
  if (sizes.priors > 1) out.append("prior_index", std::vector{models.default_prior()});
  write_priors(out, priors, sizes);
  if (attachments.keys) write_keys(out, *attachments.keys, sizes);
  return out.commit();
}

std::string save_posterior(std::string_view call, const std::string* path,
                           const std::unique_ptr<detail::Models>& posterior, const Attachments& attachments) {
  if (attachments.prior) detail::misuse(call, "a prior is attached, but a posterior saves its own; leave it out");
  const detail::Models& models = detail::held(call, posterior);
  return save(call, path, posterior_kind, models, models.priors(), attachments);
}

std::string save_summary(std::string_view call, const std::string* path, const std::unique_ptr<detail::Models>& summary,
                         const Attachments& attachments) {
  const detail::Models& models = detail::held(call, summary);
  std::span<const Prior> priors;
  if (const std::optional<Prior>& prior = attachments.prior) {
    if (prior->features() != models.features()) {
      detail::misuse(call, "the prior has {} features, but the models have {}", prior->features(), models.features());
    }
    if (prior->family() != Family::gaussian) {
      detail::misuse(call, "the prior is {}, but only linear models have a summary", facts_of(prior->family()).name);
    }
    priors = {&*prior, 1};
  }
  return save(call, path, summary_kind, models, priors, attachments);
}

}  // namespace
}  // namespace files

void Posterior::save(const std::string& path, const Attachments& attachments) const {
  files::save_posterior("Posterior::save", &path, models_, attachments);
}

std::string Posterior::to_bytes(const Attachments& attachments) const {
  return files::save_posterior("Posterior::to_bytes", nullptr, models_, attachments);
}

void Summary::save(const std::string& path, const Attachments& attachments) const {
  files::save_summary("Summary::save", &path, models_, attachments);
}

std::string Summary::to_bytes(const Attachments& attachments) const {
  return files::save_summary("Summary::to_bytes", nullptr, models_, attachments);
}

}  // namespace manybayes
