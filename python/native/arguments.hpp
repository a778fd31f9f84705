// Turns the dict that the Python layer passes into the library's structs, and its vectors and texts into Python's.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "host/options/fields.hpp"

namespace manybayes::python {

namespace nb = nanobind;

/// An array taken over by DLPack. Its producer cannot free the memory while this lives.
struct Tensor {
  nb::ndarray<nb::ro> array;

  /// Takes a capsule, or a NumPy array.
  static Tensor from(nb::handle source, bool writable);
  [[nodiscard]] Element element() const;
};

/// Named values. One that is absent or None leaves the library's default in place.
/// It keeps alive the arrays that it has given views of, and is for use with the GIL held.
class Arguments {
 public:
  explicit Arguments(nb::dict values) : values_(std::move(values)) {}

  /// One of the library's structs, from the values that are named as its fields. Outputs are named "out.field".
  template <class Struct>
  Struct get() {
    Struct value = {};
    fill(value);
    return value;
  }

  /// Null if there is none such.
  [[nodiscard]] nb::handle find(const char* name) const;

  template <class Kind, int Rank>
  void read(const char* name, View<Kind, Rank>& view) {
    constexpr bool output = !std::is_const_v<Kind>;
    view = View<Kind, Rank>(array(output ? (std::string("out.") + name).c_str() : name, Rank, output));
  }
  template <class T>
  void read(const char* name, std::optional<T>& value) {
    if (find(name).is_valid()) read(name, value.emplace());
  }
  void read(const char* name, bool& value) const;
  void read(const char* name, int& value) const { cast(name, value, "a 32-bit integer"); }
  void read(const char* name, std::int64_t& value) const { cast(name, value, "a 64-bit integer"); }
  void read(const char* name, std::uint64_t& value) const { cast(name, value, "an integer from 0 to 2**64 - 1"); }
  void read(const char* name, double& value) const { cast(name, value, "a number"); }
  void read(const char* name, std::string& value) const { cast(name, value, "a string"); }
  void read(const char* name, std::vector<double>& values) const;
  void read(const char* name, std::vector<std::int64_t>& values) const;
  void read(const char* name, std::vector<std::string>& values) const { cast(name, values, "a sequence of strings"); }
  void read(const char* name, std::map<std::string, std::vector<std::string>>& values) const {
    cast(name, values, "a dict of sequences of strings");
  }
  void read(const char* name, std::optional<Prior>& prior);
  void read(const char* name, KeyIndex& keys) const;
  void read(const char* name, ColumnRoles& roles) const;
  void read(const char* name, CUstream_st*& stream) const;
  void read(const char* name, Element& state) const { choose(name, state, {"float64", "float32"}, Element::float64); }
  void read(const char* name, Policy& policy) const { choose(name, policy, {"thompson", "upper_bound", "mean"}); }
  void read(const char* name, PooledNoise& noise) const { choose(name, noise, {"own", "common"}); }
  void read(const char* name, PoolMethod& method) const { choose(name, method, {"bayes", "ml", "reml", "laplace"}); }
  void read(const char* name, Family& family) const;
  // These three go by other names in Python.
  void read(const char* /*name*/, Loss::Kind& kind) const { choose("loss", kind, {"squared", "absolute"}); }
  void read(const char* /*name*/, Randomness& random) { fill(random); }
  void read(const char* name, Groups& groups);

 private:
  Array array(const char* name, int rank, bool writable);

  void cast(const char* name, auto& value, const char* what) const {
    const nb::handle given = find(name);
    if (!given.is_valid() || nb::try_cast(given, value)) return;
    throw nb::type_error(nb::str("{} is {!r:.80}, but must be {}").format(name, given, what).c_str());
  }

  /// Sets an enumerator from its name. `names` are in the order of the enumerators, starting at `first`.
  template <class Enum>
  void choose(const char* name, Enum& value, const std::vector<std::string_view>& names, Enum first = {}) const {
    if (find(name).is_valid()) value = static_cast<Enum>(static_cast<int>(first) + place_among(name, names));
  }
  [[nodiscard]] int place_among(const char* name, const std::vector<std::string_view>& names) const;

  void read_fields(auto& value) {
    detail::for_each_field([this](const char* name, auto& field) { this->read(name, field); }, value);
  }

  template <class Struct>
  void fill(Struct& value) {
    read_fields(value);
    if constexpr (requires { value.reading; }) read_fields(value.reading);
  }
  void fill(View<const Index, 1>& ids) { read("ids", ids); }
  void fill(std::vector<ActionCost>& costs);
  void fill(PriorTable& table);
  void fill(SampleOptions& options);
  void fill(PoolOptions& options);

  nb::dict values_;
  std::vector<Tensor> held_;
};

/// By default, a text that is not UTF-8 can be encoded again as it was.
inline nb::object decoded(std::string_view text, const char* errors = "surrogateescape") {
  nb::object result = nb::steal(PyUnicode_DecodeUTF8(std::to_address(text.begin()), std::ssize(text), errors));
  if (!result.is_valid()) throw nb::python_error();
  return result;
}

/// A new NumPy vector, and its elements. NumPy allocates it, so that it owns its memory.
template <class T>
std::pair<nb::object, std::span<T>> new_vector(std::size_t size) {
  nb::object vector = nb::module_::import_("numpy").attr("empty")(size, std::is_same_v<T, double> ? "f8" : "i8");
  T* const elements = nb::cast<nb::ndarray<T>>(vector).data();
  return {std::move(vector), {elements, size}};
}

template <class T>
nb::object to_numpy(const std::vector<T>& values) {
  auto [vector, elements] = new_vector<T>(values.size());
  std::copy(values.begin(), values.end(), elements.begin());
  return vector;
}

/// A copy of a contiguous NumPy vector of that very type.
template <class T>
std::vector<T> from_numpy(nb::handle source) {
  const auto vector = nb::cast<nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>>(source);
  return {vector.data(), vector.data() + vector.size()};
}

}  // namespace manybayes::python
