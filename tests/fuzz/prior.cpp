// A prior file is refused with a clear message, or else its prior comes back whole from a prior file and a model file.
#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "host/cli/prior_file.hpp"
#include "manybayes/summary.hpp"
#include "manybayes/table_reader.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace manybayes::fuzz {
namespace {

std::optional<Prior> read(std::string_view bytes, Family family, std::int64_t features) {
  const std::string path = file_holding(bytes);
  try {
    return cli::read_prior_file(path, family, features);
  } catch (const TableError& refusal) {
    require_clear(refusal, path);
    return std::nullopt;
  }
}

bool same(const Prior& first, const Prior& second) {
  return first.family() == second.family() && first.mean() == second.mean() &&
         first.precision_factor() == second.precision_factor() && first.noise_variance() == second.noise_variance() &&
         first.shape() == second.shape() && first.scale() == second.scale() &&
         first.dispersion() == second.dispersion();
}

std::optional<Posterior> start_at(const Prior& prior) try {
  return Posterior(Context::reference(), 1, prior);
} catch (const std::invalid_argument& refusal) {
  require(std::string_view(refusal.what()).ends_with("change the units of the data"), refusal.what());
  return std::nullopt;
}

}  // namespace

void try_input(std::string_view bytes) {
  // The models that the prior is for follow from the text, so that any prior file is a seed.
  const bool noisy = bytes.find("noise") != std::string_view::npos || bytes.find("shape") != std::string_view::npos;
  const std::int64_t commas = std::ranges::count(bytes.substr(0, bytes.find(']')), ',');
  Family family = noisy || commas == 0 ? Family::gaussian : Family::logistic;
  if (bytes.find("dispersion") != std::string_view::npos) {
    family = commas % 2 == 0 ? Family::student_t : Family::negative_binomial;
  }
  const std::int64_t features = std::min<std::int64_t>(commas + 1, 8);

  const std::optional<Prior> prior = read(bytes, family, features);
  if (!prior) return;
  require(prior->family() == family && prior->features() == features, "the prior fits the models");
  const std::string text = cli::prior_text(*prior);
  require(same(cli::read_prior_file(file_holding(text), family, features), *prior), "this reads back: " + text);
  if (const std::optional<Posterior> posterior = start_at(*prior)) {
    require(same(Posterior::from_bytes(posterior->context(), posterior->to_bytes()).default_prior(), *prior),
            "a model file keeps the prior");
  }
}

}  // namespace manybayes::fuzz
