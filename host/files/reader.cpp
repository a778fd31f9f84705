// Checks a model file's metadata, layout and checksum.
#include "host/files/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <utility>

namespace manybayes {
namespace files {
namespace {

std::string_view entry(const Metadata& metadata, std::string_view name) {
  const auto found = metadata.find(name);
  return found == metadata.end() ? std::string_view() : found->second;
}

// Zero if there is no such tensor or axis, which `check_layout` then finds wrong if it is.
std::int64_t extent(const Tensors& tensors, std::string_view name, std::size_t axis) {
  const auto found = tensors.find(name);
  return found != tensors.end() && axis < found->second.shape.size() ? found->second.shape[axis] : 0;
}

void check_metadata(const File& file, const Metadata& metadata) {
  if (entry(metadata, "format") != format_name) file.fail("is a safetensors file, but not a model file");
  const auto require = [&](std::string_view name, const std::vector<std::string_view>& known) {
    if (std::ranges::count(known, entry(metadata, name)) == 0) {
      file.fail(fmt::format("has {} {:.40?}, but this release of manybayes reads only \"{}\"", name,
                            entry(metadata, name), fmt::join(known, "\" and \"")));
    }
  };
  require("version", {format_version});
  if (entry(metadata, "kind") == "mixed") file.fail("holds a mixed model, which only MixedModel reads or replaces");
  require("kind", {summary_kind, posterior_kind});
  std::vector<std::string_view> names(families.size());
  std::ranges::transform(families, names.begin(), &FamilyFacts::name);
  require("family", names);
  if (metadata.contains("pooled")) require("pooled", {own_noise, common_noise});
  if (metadata.contains("method")) require("method", {method_names.begin(), method_names.end()});
  if (metadata.contains("forgotten")) require("forgotten", {"true"});
  // What a later release adds may change the meaning of the rest. So nothing is ignored.
  constexpr std::array<std::string_view, 12> known = {"format",         "version",   "kind",      "family",
                                                      "checksum",       "columns",   "half_life", "pooled",
                                                      "variance_floor", "forgotten", "history",   "method"};
  for (const auto& [name, value] : metadata) {
    if (std::ranges::count(known, name) == 0) {
      file.fail(fmt::format("has the metadata {:.40?}, which this release of manybayes does not know", name));
    }
  }
}

}  // namespace

Reader::Reader(const File& file) : file_(file) {
  std::string bytes = read_header_bytes(file_);
  data_start_ = std::ssize(bytes);
  header_ = decode_header(file_, bytes);
  check_metadata(file_, metadata());
  infer_sizes();
  check_layout();
  check_checksum(file_, std::move(bytes), entry(metadata(), "checksum"));
}

void Reader::damaged(std::string_view how) const { file_.fail(fmt::format("is damaged: {}", how)); }

std::optional<double> Reader::positive_number(const char* name, std::string_view in_words) const {
  if (!metadata().contains(name)) return std::nullopt;
  const std::string_view text = entry(metadata(), name);
  double value = 0;
  const char* const end = std::to_address(text.end());
  if (std::from_chars(std::to_address(text.begin()), end, value).ptr != end || !std::isfinite(value) || value <= 0) {
    // With a precision, fmt 12 gives an empty text only its opening quote.
    damaged(fmt::format("its {} {:?} is not a positive number", in_words, fmt::format("{:.40}", text)));
  }
  return value;
}

Attachments Reader::attachments() const {
  Attachments found = {.variance_floor = positive_number("variance_floor", "variance floor")};
  if (metadata().contains("pooled")) {
    found.pooled = entry(metadata(), "pooled") == common_noise ? PooledNoise::common : PooledNoise::own;
  }
  if (metadata().contains("method")) {
    found.method =
        static_cast<PoolMethod>(std::ranges::find(method_names, entry(metadata(), "method")) - method_names.begin());
  }
  if (metadata().contains("columns")) found.columns = decode_roles(file_, entry(metadata(), "columns"));
  found.history = entry(metadata(), "history");
  return found;
}

void Reader::infer_sizes() {
  const Tensors& tensors = header_.tensors;
  const bool single = tensors.contains("triangles") && tensors.at("triangles").dtype == "F32";
  const auto family = static_cast<Family>(std::ranges::find(families, entry(metadata(), "family"), &FamilyFacts::name) -
                                          families.begin());
  sizes_ = {.models = extent(tensors, "triangles", 0),
            .features = 1,
            .state = single ? Element::float32 : Element::float64,
            .family = family,
            .timed = metadata().contains("half_life"),
            .priors = extent(tensors, "prior_mean", 0),
            .key_columns = extent(tensors, "key_ends", 1),
            .key_bytes = extent(tensors, "key_text", 0),
            .populations = tensors.contains("prior_population"),
            .extra_dof = tensors.contains("prior_population") && !holds_summary() && family == Family::gaussian,
            .ages = tensors.contains("ages") && metadata().contains("half_life") &&
                    (holds_summary() || family != Family::gaussian),
            .sites = family == Family::logistic ? tensors.contains("site") : family != Family::gaussian};
  const std::int64_t triangle = extent(tensors, "triangles", 1);
  while (sizes_.triangle() < triangle && sizes_.features < max_features) ++sizes_.features;
  if (sizes_.triangle() != triangle) damaged(fmt::format("its triangles are not of 1 to {} features", max_features));
  if (sizes_.models > file_.size()) file_.fail(fmt::format("is cut short: it cannot hold {} models", sizes_.models));
  if (holds_summary() && sizes_.iterated()) damaged(fmt::format("{} models have no summary", facts_of(family).name));
  const bool priors_fit =
      holds_summary() ? sizes_.priors <= 1 : sizes_.priors >= 1 && std::in_range<std::int32_t>(sizes_.priors);
  if (!priors_fit) damaged(fmt::format("a {} cannot have {} priors", entry(metadata(), "kind"), sizes_.priors));
}

void Reader::check_layout() const {
  const Tensors expected = lay_out(sizes_);
  for (const auto& [name, tensor] : header_.tensors) {
    if (!expected.contains(name)) {
      file_.fail(fmt::format("has the tensor {:.40?}, which this release of manybayes does not expect", name));
    }
  }
  for (const auto& [name, tensor] : expected) {
    const auto found = header_.tensors.find(name);
    if (found == header_.tensors.end() || found->second != tensor) {
      damaged(fmt::format("the tensor \"{}\" is missing, or has the wrong type, shape or place", name));
    }
  }
  const std::int64_t needed = data_bytes(expected);
  const std::int64_t present = file_.size() - data_start_;
  if (present < needed) file_.fail(fmt::format("is cut short: it has {} of its {} bytes of data", present, needed));
  if (present > needed) damaged(fmt::format("{} bytes follow its data", present - needed));
}

}  // namespace files

FileKind file_kind(const std::string& path) {
  const files::File file(path);
  const files::Metadata metadata = files::decode_header(file, files::read_header_bytes(file)).metadata;
  files::check_metadata(file, metadata);
  return metadata.at("kind") == files::summary_kind ? FileKind::summary : FileKind::posterior;
}

}  // namespace manybayes
