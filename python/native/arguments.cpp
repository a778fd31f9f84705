#include "python/native/arguments.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

namespace manybayes::python {
namespace {

template <class T>
void read_as(const char* name, nb::handle given, T& value, const char* what) {
  if (!given.is_valid() || nb::try_cast(given, value)) return;
  throw nb::type_error(nb::str("{} is {!r:.80}, but must be {}").format(name, given, what).c_str());
}

bool is_on_device(const nb::ndarray<nb::ro>& array) {
  return array.device_type() == nb::device::cuda::value || array.device_type() == nb::device::cuda_managed::value;
}

}  // namespace

Tensor Tensor::from(nb::handle source, bool writable) {
  if (nb::ndarray<> array; writable && nb::try_cast(source, array, false)) return {nb::ndarray<nb::ro>(array)};
  if (nb::ndarray<nb::ro> array; !writable && nb::try_cast(source, array, false)) return {array};
  throw std::invalid_argument(writable ? "an array in outputs is read-only" : "an array cannot be read by DLPack");
}

Element Tensor::element() const {
  if (array.dtype() == nb::dtype<double>()) return Element::float64;
  if (array.dtype() == nb::dtype<float>()) return Element::float32;
  if (array.dtype() == nb::dtype<std::int64_t>()) return Element::int64;
  if (array.dtype() == nb::dtype<std::int32_t>()) return Element::int32;
  return array.dtype() == nb::dtype<std::uint8_t>() ? Element::status : Element::none;
}

nb::handle Arguments::find(const char* name) const {
  const nb::handle value = PyDict_GetItemString(values_.ptr(), name);
  return value.is_none() ? nb::handle() : value;
}

Array Arguments::array(const char* name, int rank, bool writable) {
  const nb::handle given = find(name);
  if (!given.is_valid()) return {};
  const Tensor& tensor =
      held_.emplace_back(nb::isinstance<Tensor>(given) ? nb::cast<Tensor>(given) : Tensor::from(given, writable));
  const nb::ndarray<nb::ro>& source = tensor.array;
  if (source.ndim() != static_cast<std::size_t>(rank)) {
    throw std::invalid_argument(nb::str("{} is {}-D, but must be {}-D").format(name, source.ndim(), rank).c_str());
  }
  if (tensor.element() == Element::none) {
    throw nb::type_error(nb::str("{} has a type of element that no call takes").format(name).c_str());
  }
  Array view = {.data = const_cast<void*>(source.data()),
                .element = tensor.element(),
                .memory = is_on_device(source) ? Memory::device : Memory::host};
  for (int axis = 0; axis < rank; ++axis) {
    view.shape[axis] = source.shape_ptr()[axis];
    view.strides[axis] = source.stride(axis);
  }
  return view;
}

void Arguments::read(const char* name, bool& value) const {
  if (const nb::handle given = find(name); given.is_valid()) value = static_cast<bool>(nb::bool_(given));
}

void Arguments::read(const char* name, int& value) const { read_as(name, find(name), value, "a 32-bit integer"); }

void Arguments::read(const char* name, std::int64_t& value) const {
  read_as(name, find(name), value, "a 64-bit integer");
}

void Arguments::read(const char* name, std::uint64_t& value) const {
  read_as(name, find(name), value, "an integer from 0 to 2**64 - 1");
}

void Arguments::read(const char* name, double& value) const { read_as(name, find(name), value, "a number"); }

void Arguments::read(const char* name, std::string& value) const { read_as(name, find(name), value, "a string"); }

void Arguments::read(const char* name, std::vector<std::string>& values) const {
  read_as(name, find(name), values, "a sequence of strings");
}

void Arguments::read(const char* name, std::map<std::string, std::vector<std::string>>& values) const {
  read_as(name, find(name), values, "a dict of sequences of strings");
}

void Arguments::read(const char* name, std::vector<double>& values) const {
  if (const nb::handle given = find(name); given.is_valid()) values = from_numpy<double>(given);
}

void Arguments::read(const char* name, std::vector<std::int64_t>& values) const {
  if (const nb::handle given = find(name); given.is_valid()) values = from_numpy<std::int64_t>(given);
}

void Arguments::read(const char* name, std::optional<Prior>& prior) {
  if (const nb::handle given = find(name); given.is_valid()) prior = nb::cast<const Prior&>(given);
}

void Arguments::read(const char* name, PooledNoise& noise) const { choose(name, noise, {"own", "common"}); }

int Arguments::place_among(const char* name, std::initializer_list<const char*> names) const {
  std::string given;
  read(name, given);
  const auto* const found = std::find(names.begin(), names.end(), given);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  nb::list known;
  for (const char* one : names) known.append(one);
  throw std::invalid_argument(nb::str("{} is {!r}, but must be one of {}").format(name, given, known).c_str());
}

}  // namespace manybayes::python
