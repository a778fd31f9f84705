// Lays out a model file's tensors, and finds what no file may hold.
#include "host/files/schema.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>
#include <vector>

#include "host/files/roles.hpp"
#include "host/models/learned.hpp"
#include "host/options/ranges.hpp"

namespace manybayes::files {
namespace {

using detail::floor_range;

bool is_triangle(const double* packed, std::int64_t order) {
  bool valid = true;
  for (std::int64_t length = order; length > 0; packed += length--) {
    valid &= packed[0] >= 0;
    for (std::int64_t j = 0; j < length; ++j) valid &= std::isfinite(packed[j]);
  }
  return valid;
}

bool is_tally(const kernels::Tally& tally) {
  // Half the range is left for the rows that are yet to be rejected.
  return std::isfinite(tally.rows) && tally.rows >= 0 && std::isfinite(tally.log_weights) &&
         std::isfinite(tally.extra_dof) && tally.rejected_rows >= 0 && tally.rejected_rows <= INT64_MAX / 2 &&
         tally.latest_rejected <= (kernels::rejected_call | kernels::rejected_some) && tally.not_converged <= 1 &&
         tally.site <= (kernels::site_at_mode | kernels::site_lacks_intercept);
}

// Far more than any table has, and few enough that work on every pair of them is quick.
constexpr std::int64_t max_columns = 4096;

bool are_distinct(const std::vector<std::string>& texts) {
  return std::set<std::string_view>(texts.begin(), texts.end()).size() == texts.size();
}

std::string contradiction_in_lists(const ColumnRoles& roles) {
  for (const auto& [role, names] : {std::pair("features", &roles.features),
                                    {"keys", &roles.keys},
                                    {"by_value", &roles.by_value},
                                    {"trends", &roles.trends},
                                    {"percentages", &roles.percentages},
                                    {"missing", &roles.missing}}) {
    if (std::ssize(*names) > max_columns || !are_distinct(*names)) {
      return fmt::format("the column role \"{}\" must have at most {} names, and none twice", role, max_columns);
    }
  }
  return {};
}

std::string contradiction_in_categories(const ColumnRoles& roles) {
  for (const auto& [column, categories] : roles.categories) {
    if (std::ranges::count(roles.features, column) == 0) {
      return fmt::format("the column roles give categories for {:.40?}, which is not a feature", column);
    }
    if (categories.empty() || !are_distinct(categories) || std::ranges::count(categories, "") > 0) {
      return fmt::format("the categories of {:.40?} must be one or more distinct texts, none of them empty", column);
    }
  }
  for (const std::string& column : roles.by_value) {
    if (std::ranges::count(roles.keys, column) == 0 && !roles.categories.contains(column)) {
      return fmt::format("the column roles match {:.40?} by value, but it holds neither keys nor categories", column);
    }
  }
  return {};
}

}  // namespace

std::int64_t Sizes::population() const { return detail::Learned<double>::size(static_cast<int>(features)); }

Tensors lay_out(const Sizes& sizes) {
  Tensors tensors;
  std::int64_t end = 0;
  const auto add = [&](const char* name, const char* dtype, std::int64_t bytes, std::vector<std::int64_t> shape) {
    const std::int64_t begin = end;
    bool overflow = false;
    for (const std::int64_t extent : shape) overflow |= __builtin_mul_overflow(bytes, extent, &bytes);
    if (overflow || __builtin_add_overflow(begin, bytes, &end)) end = std::numeric_limits<std::int64_t>::max();
    tensors[name] = {dtype, std::move(shape), begin, end};
  };
  const bool single = sizes.state == Element::float32;

  add("rows", "F64", 8, {sizes.models});
  add(sizes.log_tensor(), "F64", 8, {sizes.models});
  if (sizes.extra_dof) add("extra_dof", "F64", 8, {sizes.models});
  if (sizes.sites) add("exposure", "F64", 8, {sizes.models});
  add("rejected_rows", "I64", 8, {sizes.models});
  if (sizes.timed) add("times", "F64", 8, {sizes.models});
  if (sizes.ages) add("ages", "F64", 8, {sizes.models, 3});
  if (sizes.priors > 0) {
    add("prior_mean", "F64", 8, {sizes.priors, sizes.features});
    add("prior_factor", "F64", 8, {sizes.priors, sizes.factor()});
    if (!sizes.iterated()) add("prior_noise", "F64", 8, {sizes.priors, 3});
    if (facts_of(sizes.family).has_dispersion) add("prior_dispersion", "F64", 8, {sizes.priors, 2});
    if (sizes.populations) add("prior_population", "F64", 8, {sizes.priors, sizes.population()});
  }
  if (sizes.key_columns > 0) add("key_ends", "I64", 8, {sizes.models, sizes.key_columns});
  add("triangles", single ? "F32" : "F64", single ? 4 : 8, {sizes.models, sizes.triangle()});
  if (sizes.priors > 1) add("prior_index", "I32", 4, {sizes.models + 1});
  add("latest_rejected", "U8", 1, {sizes.models});
  if (sizes.iterated()) add("not_converged", "U8", 1, {sizes.models});
  if (sizes.sites) add("site", "U8", 1, {sizes.models});
  if (sizes.key_columns > 0) add("key_text", "U8", 1, {sizes.key_bytes});
  return tensors;
}

std::int64_t data_bytes(const Tensors& tensors) {
  std::int64_t end = 0;
  for (const auto& [name, tensor] : tensors) end = std::max(end, tensor.end);
  return end;
}

std::string checksum(const File& file, std::string_view header) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  XXH3_64bits_update(&state, header.data(), header.size());
  const std::int64_t size = file.size();
  std::vector<char> block(std::min(size, std::int64_t{1} << 18));
  for (std::int64_t offset = std::ssize(header); offset < size; offset += std::ssize(block)) {
    const std::int64_t count = std::min(std::ssize(block), size - offset);
    file.read(offset, block.data(), count);
    XXH3_64bits_update(&state, block.data(), count);
  }
  return fmt::format("{:016x}", XXH3_64bits_digest(&state));
}

void check_checksum(const File& file, std::string header, std::string_view stated) {
  const std::size_t place = header.find(stated);
  if (stated.size() != blank_checksum.size() || place == std::string::npos) file.fail("is damaged: it has no checksum");
  header.replace(place, stated.size(), blank_checksum);
  if (checksum(file, header) != stated) file.fail("is damaged: its checksum does not match its contents");
}

std::string impossible_value(const kernels::Snapshot& piece, const Sizes& sizes, std::int64_t first) {
  for (std::int64_t i = 0; i < std::ssize(piece.tallies); ++i) {
    if (!is_triangle(&piece.triangles[i * sizes.triangle()], sizes.features + 1)) {
      return fmt::format("the triangle of model {} is not finite, or has a negative diagonal", first + i);
    }
    if (!is_tally(piece.tallies[i])) return fmt::format("the counts of model {} are out of range", first + i);
  }
  return {};
}

std::string contradiction(const Attachments& attachments, const Sizes& sizes) {
  if (attachments.keys && attachments.keys->size() != sizes.models) {
    return fmt::format("there are {} distinct keys for {} models", attachments.keys->size(), sizes.models);
  }
  if (sizes.key_columns > max_columns) {
    return fmt::format("the keys have {} columns, but {} is the most", sizes.key_columns, max_columns);
  }
  const bool laplace = attachments.method == PoolMethod::laplace;
  if (attachments.method && !laplace && !attachments.pooled)
    return "there is a method of pooling, but the prior is not a pooled one";
  if (attachments.method > PoolMethod::bayes &&
      (attachments.method > PoolMethod::laplace || laplace != sizes.iterated())) {
    return "the method of pooling is none of bayes, ml and reml for linear models, or bayes and laplace for the others";
  }
  if (const std::optional<double> floor = attachments.variance_floor) {
    if (!attachments.pooled) return "there is a variance floor, but the prior is not a pooled one";
    if (!floor_range.holds(*floor)) return fmt::format("the variance floor {} is not {}", *floor, floor_range.words);
  }
  if (attachments.history.find_first_not_of("0123456789abcdef +-./~;=") != std::string::npos) {
    return "the history is not one that tables leave";
  }
  if (!attachments.columns) return {};
  const ColumnRoles& roles = *attachments.columns;
  if (std::string found = contradiction_in_lists(roles); !found.empty()) return found;
  if (std::string found = contradiction_in_categories(roles); !found.empty()) return found;
  const std::int64_t features = feature_count(roles);
  if (features != sizes.features) {
    return fmt::format("the column roles make {} features, but the models have {}", features, sizes.features);
  }
  if (std::ssize(roles.keys) != sizes.key_columns) {
    return fmt::format("the column roles name {} key columns, but the keys have {}", roles.keys.size(),
                       sizes.key_columns);
  }
  if (roles.time.empty() == sizes.timed) {
    return sizes.timed ? "the models have a half-life, but the column roles name no time"
                       : "the column roles name a time, but the models have no half-life";
  }
  if (roles.dates && !sizes.timed) return "the column roles have dates, but name no time";
  if (!roles.trials.empty() && !roles.counts.empty()) return "the column roles name both trials and counts";
  if (const char* const role = role_unfit_for(sizes.family, roles)) {
    return fmt::format("the column roles name {}, but the models are {}", role, facts_of(sizes.family).name);
  }
  return {};
}

}  // namespace manybayes::files
