// Binds a call by its C++ signature alone, which says how to convert each argument and which objects it changes.
#pragma once

#include <nanobind/stl/optional.h>

#include <functional>
#include <stdexcept>

#include "python/native/arguments.hpp"
#include "python/native/calls.hpp"
#include "python/native/reports.hpp"

namespace manybayes::python {

/// Python has `given`, and the call takes `value`. By default nanobind has converted it already.
template <class Declared, class T = std::remove_cvref_t<Declared>>
struct Parameter {
  Declared given;
  Declared value = given;
};

template <class Declared, class Struct>
requires std::is_aggregate_v<Struct>
struct Parameter<Declared, Struct> {
  const nb::dict& given;
  Arguments in{given};
  Struct value = in.get<Struct>();
};

template <class Declared, class Number>
struct Parameter<Declared, std::vector<Number>> {
  nb::handle given;
  std::vector<Number> value = from_numpy<Number>(given);
};

/// A file's content.
template <class Declared>
struct Parameter<Declared, std::string_view> {
  const nb::bytes& given;
  std::string_view value{given.c_str(), given.size()};
};

inline std::string path_of(const nb::bytes& name) {
  std::string path(name.c_str(), name.size());
  if (path.find('\0') != std::string::npos) throw std::invalid_argument("a path cannot hold a null character");
  return path;
}

template <class Declared>
struct Parameter<Declared, std::string> {
  const nb::bytes& given;
  std::string value = path_of(given);
};

template <class Declared>
struct Parameter<Declared, AskShards> {
  nb::handle given;
  AskShards value = [ask = given](const std::vector<double>& question) {
    const nb::gil_scoped_acquire locked;
    std::vector<std::vector<double>> answers;
    const nb::object replies = ask(to_numpy(question));
    for (const nb::handle reply : replies) answers.push_back(from_numpy<double>(reply));
    return answers;
  };
};

/// Only models can change, so any other argument needs no turn.
template <class T>
Use use_of(T& value) {
  if constexpr (requires { value.models(); }) return {nb::find(value), !std::is_const_v<T>};
  return {};
}

/// Calls in its turn and without the GIL, and converts the result. A string is a file's content.
nb::object call_in_turn(const auto& call, auto&&... values) {
  const auto result = [&] { return run({use_of(values)...}, [&] { return std::invoke(call, values...); }); };
  if constexpr (std::is_void_v<decltype(result())>) {
    result();
    return nb::none();
  } else if constexpr (std::same_as<decltype(result()), std::string>) {
    const std::string content = result();
    return nb::bytes(content.data(), content.size());
  } else {
    return to_python(result());
  }
}

/// Python gives an argument for each of these parameters, and a dict for a struct.
template <class... Declared>
auto taking(auto call) {
  return [call](decltype(Parameter<Declared>::given)... given) {
    return call_in_turn(call, Parameter<Declared>{given}.value...);
  };
}

/// The class that Python knows, for the one that declares a method.
template <class Owner>
using Bound = std::conditional_t<std::is_base_of_v<Owner, Posterior>, Posterior,
                                 std::conditional_t<std::is_base_of_v<Owner, Summary>, Summary, Owner>>;

template <class Result, class... Declared>
auto bound(Result (*function)(Declared...)) {
  return taking<Declared...>(function);
}

template <class Owner, class Result, class... Declared>
auto bound(Result (Owner::*method)(Declared...)) {
  return taking<Bound<Owner>&, Declared...>(method);
}

template <class Owner, class Result, class... Declared>
auto bound(Result (Owner::*method)(Declared...) const) {
  return taking<const Bound<Owner>&, Declared...>(method);
}

}  // namespace manybayes::python
