// Turns the library's structs into the dicts that the Python layer wraps.
#pragma once

#include <array>
#include <concepts>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "python/native/arguments.hpp"

namespace manybayes::python {

/// A struct becomes a dict under the names of its fields, numbers a NumPy array, and an empty optional None.
template <class T>
nb::object to_python(T value) {  // NOLINT(performance-unnecessary-value-param): most types are moved from.
  if constexpr (std::same_as<T, PooledNoise>) {
    return nb::str(value == PooledNoise::common ? "common" : "own");
  } else if constexpr (std::same_as<T, PoolMethod>) {
    return nb::str(std::array{"bayes", "ml", "reml", "laplace"}.at(static_cast<std::size_t>(value)));
  } else if constexpr (std::same_as<T, Family>) {
    return nb::cast(std::string(facts_of(value).name));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_python(std::move(*value)) : nb::none();
  } else if constexpr (std::same_as<T, std::vector<double>> || std::same_as<T, std::vector<std::int64_t>>) {
    return to_numpy(value);
  } else if constexpr (std::same_as<T, std::vector<Discrepancy>> || std::same_as<T, std::vector<PooledPrior>>) {
    nb::list entries;
    for (auto& entry : value) entries.append(to_python(std::move(entry)));
    return entries;
  } else if constexpr (std::is_aggregate_v<T>) {
    nb::dict fields;
    const auto add = [&](const char* name, auto& field) { fields[name] = to_python(std::move(field)); };
    detail::for_each_field(add, value);
    if constexpr (std::same_as<T, Design>) add("dates", value.columns.dates);
    if constexpr (std::same_as<T, PooledPrior>) {
      add("prior", value.prior);
      add("idle_features", value.idle_features);
      add("far_models", value.far_models);
    }
    return fields;
  } else {
    return nb::cast(std::move(value));
  }
}

}  // namespace manybayes::python
