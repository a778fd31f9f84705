// Reads and writes a prior as JSON.
#include "host/cli/prior_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <system_error>
#include <vector>

#include "host/cli/messages.hpp"
#include "host/files/file.hpp"

namespace manybayes::cli {
namespace {

using Json = nlohmann::json;
// What the library throws for a bad prior too. `read_prior_file` adds the file's name to both.
using Invalid = std::invalid_argument;

// A pooled prior of the most features takes about three quarters of this.
constexpr std::size_t most_bytes = std::size_t{128} << 20;

// The parser's complaint, without the text that it last read, which may be huge and may hold any bytes.
std::string_view cause_of(const Json::exception& error) {
  std::string_view message = error.what();  // "[json.exception.kind.number] cause"
  message.remove_prefix(message.find(' ') + 1);
  return message.substr(0, std::min<std::size_t>(message.find("; last read"), 200));
}

Json parse(const std::string& text) {
  constexpr std::int64_t most_numbers = 5 * max_features * max_features;
  const auto require_small = [](bool small) {
    if (!small) fail<Invalid>("it holds more than a prior does");
  };
  // To complain, the parser would spell out each line end in eight bytes, several times over.
  require_small(std::ranges::count_if(text, [](unsigned char c) { return c < ' '; }) <= 2 * most_numbers);
  constexpr std::array<std::string_view, 10> known = {"mean",           "covariance", "precision", "precision_factor",
                                                      "noise_variance", "shape",      "scale",     "dispersion",
                                                      "population",     "terms"};
  std::set<std::string> seen;
  std::int64_t events = 0;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    // With a callback, the parser takes quadratic time over a list of objects.
    require_small(depth <= (event == Json::parse_event_t::object_start ? 0 : 3) && ++events <= most_numbers);
    if (event != Json::parse_event_t::key) return true;
    const auto& field = parsed.get_ref<const std::string&>();
    if (std::ranges::count(known, field) == 0) {
      fail<Invalid>("{} is not a field of a prior; those are {} and {}", shown(field),
                    fmt::join(known.begin(), known.end() - 1, ", "), known.back());
    }
    if (!seen.insert(field).second) fail<Invalid>("{} is given twice", shown(field));
    return true;
  };
  Json json = Json::parse(text, check);
  if (!json.is_object()) fail<Invalid>("it is not a JSON object");
  return json;
}

double number(const Json& value, const char* field) {
  if (!value.is_number()) fail<Invalid>("\"{}\" holds {}, which is not a number", field, shown(value.dump()));
  return value.get<double>();
}

void append_list(const Json& list, const char* field, std::int64_t features, std::vector<double>& values) {
  if (!list.is_array() || std::ssize(list) != features) {
    fail<Invalid>("\"{}\" holds {}, but a list of {} is needed: one for each feature, after one for any intercept",
                  field, shown(list.dump()), counted(features, "number"));
  }
  for (const Json& value : list) values.push_back(number(value, field));
}

// A number stands for that number repeated.
std::vector<double> list(const Json& value, const char* field, std::int64_t features) {
  std::vector<double> values;
  if (value.is_array()) {
    append_list(value, field, features, values);
  } else {
    values.assign(features, number(value, field));
  }
  return values;
}

// Empty if the field is absent; else a diagonal, or a whole matrix row by row.
std::vector<double> matrix(const Json& prior, const char* field, std::int64_t features) {
  if (!prior.contains(field)) return {};
  const Json& value = prior.at(field);
  if (!value.is_array() || value.empty() || !value.front().is_array()) return list(value, field, features);
  if (std::ssize(value) != features) {
    fail<Invalid>("\"{}\" has {}, but needs {}: one for each feature, after one for any intercept", field,
                  counted(std::ssize(value), "row"), features);
  }
  std::vector<double> values;
  for (const Json& row : value) append_list(row, field, features, values);
  return values;
}

template <class Parameters>
Parameters coefficients(const Json& prior, std::int64_t features) {
  if (!prior.contains("mean")) fail<Invalid>("\"mean\" is missing");
  return {.mean = list(prior.at("mean"), "mean", features),
          .covariance = matrix(prior, "covariance", features),
          .precision = matrix(prior, "precision", features),
          .precision_factor = matrix(prior, "precision_factor", features)};
}

Prior make_prior(const Json& prior, Family family, std::int64_t features) {
  const FamilyFacts& facts = facts_of(family);
  if (prior.contains("dispersion") && !facts.has_dispersion)
    fail<Invalid>("it has \"dispersion\", but {} models have none", facts.name);
  if (family != Family::gaussian) {
    for (const char* field : {"noise_variance", "shape", "scale"}) {
      if (!prior.contains(field)) continue;
      fail<Invalid>("it has \"{}\", but {} models have {}", field, facts.name,
                    facts.has_dispersion ? "a \"dispersion\" instead" : "no noise");
    }
    auto parameters = coefficients<FamilyPrior>(prior, features);
    parameters.family = family;
    if (prior.contains("dispersion")) parameters.dispersion = number(prior.at("dispersion"), "dispersion");
    return Prior::of_family(parameters);
  }
  const bool known = prior.contains("noise_variance");
  if (prior.contains("shape") == known || prior.contains("scale") == known) {
    fail<Invalid>(R"(the noise needs either "noise_variance", or both "shape" and "scale")");
  }
  if (known) {
    auto parameters = coefficients<NormalPrior>(prior, features);
    parameters.noise_variance = number(prior.at("noise_variance"), "noise_variance");
    return Prior::normal(parameters);
  }
  auto parameters = coefficients<NormalInverseGammaPrior>(prior, features);
  parameters.shape = number(prior.at("shape"), "shape");
  parameters.scale = number(prior.at("scale"), "scale");
  return Prior::normal_inverse_gamma(parameters);
}

Prior with_any_population(const Json& whole, const Prior& prior) {
  if (!whole.contains("population")) return prior;
  const Json& given = whole.at("population");
  if (!given.is_array()) fail<Invalid>("\"population\" is not the list of numbers that --save-prior writes");
  return prior.with_population(list(given, "population", std::ssize(given)));
}

std::vector<std::string> any_terms(const Json& whole) {
  if (!whole.contains("terms")) return {};
  const Json& given = whole.at("terms");
  if (!given.is_array() || given.empty() ||
      !std::ranges::all_of(given, [](const Json& name) { return name.is_string(); })) {
    fail<Invalid>("\"terms\" holds {}, which is not a list of names", shown(given.dump()));
  }
  return given.get<std::vector<std::string>>();
}

// JSON cannot hold bytes that are not UTF-8, so those are replaced.
std::string json_of(const std::string& name) { return Json(name).dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

void check_prior_terms(const std::string& path, const std::vector<std::string>& named,
                       const std::vector<std::string>& terms) {
  if (named.empty()) return;
  if (named.size() != terms.size()) {
    fail("{}: names {}, but the models have {}", path, counted(std::ssize(named), "term"), terms.size());
  }
  for (std::size_t j = 0; j < terms.size(); ++j) {
    if (json_of(named[j]) == json_of(terms[j])) continue;
    fail(
        "{}: is for other terms: its term {} is {}, but the models' is {}; give the same --features, in the same order",
        path, j + 1, shown(named[j]), shown(terms[j]));
  }
}

Prior read_prior_file(const std::string& path, Family family, std::int64_t features, std::vector<std::string>* terms) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 1 << 16> block{}; file; text.append(block.data(), file.gcount())) {
    if (text.size() > most_bytes) fail("{}: is not a prior: it is longer than {} MiB", path, most_bytes >> 20);
    file.read(block.data(), block.size());
  }
  if (!file.eof()) fail("{}: cannot be read: {}", path, std::generic_category().message(errno));
  // The parser would take one for the end of the text.
  if (text.find('\0') != std::string::npos)
    fail("{}: is not JSON in UTF-8: it holds a zero byte, as UTF-16 does", path);
  try {
    const Json whole = parse(text);
    if (std::vector<std::string> named = any_terms(whole); terms != nullptr) *terms = std::move(named);
    return with_any_population(whole, make_prior(whole, family, features));
  } catch (const Json::exception& error) {
    fail("{}: is not JSON in UTF-8: {}", path, cause_of(error));
  } catch (const Invalid& error) {
    fail("{}: is not a valid prior: {}", path, error.what());
  }
}

std::string prior_text(const Prior& prior, const std::vector<std::string>& terms) {
  const auto row = [](std::span<const double> values) { return fmt::format("[{}]", fmt::join(values, ", ")); };
  const std::vector<double> factor = prior.precision_factor();
  const std::size_t features = prior.mean().size();
  std::string text = fmt::format("{{\n  \"mean\": {},\n  \"precision_factor\": [", row(prior.mean()));
  for (std::size_t i = 0; i < features; ++i) {
    text += fmt::format("{}\n    {}", i > 0 ? "," : "", row(std::span(factor).subspan(i * features, features)));
  }
  text += "\n  ]";
  if (const std::optional<double> variance = prior.noise_variance()) {
    text += fmt::format(",\n  \"noise_variance\": {}", *variance);
  } else if (prior.family() == Family::gaussian) {
    text += fmt::format(",\n  \"shape\": {},\n  \"scale\": {}", prior.shape(), prior.scale());
  }
  if (const std::optional<double> dispersion = prior.dispersion())
    text += fmt::format(",\n  \"dispersion\": {}", *dispersion);
  if (!prior.population_numbers().empty()) text += ",\n  \"population\": " + row(prior.population_numbers());
  for (std::size_t j = 0; j < terms.size(); ++j) {
    text += (j == 0 ? ",\n  \"terms\": [" : ", ") + json_of(terms[j]) + (j + 1 == terms.size() ? "]" : "");
  }
  return text + "\n}\n";
}

void write_prior_file(const std::string& path, const Prior& prior, const std::vector<std::string>& terms) {
  const std::string text = prior_text(prior, terms);
  files::Replacement file(path);
  file.write(0, text.data(), std::ssize(text));
  file.commit();
}

}  // namespace manybayes::cli
