// Reads each type of field from a Python value.
#include "python/native/arguments.hpp"

#include <stdexcept>

#include "python/native/calls.hpp"

namespace manybayes::python {
namespace {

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

void Arguments::read(const char* name, std::vector<double>& values) const {
  if (const nb::handle given = find(name); given.is_valid()) values = from_numpy<double>(given);
}

void Arguments::read(const char* name, std::vector<std::int64_t>& values) const {
  if (const nb::handle given = find(name); given.is_valid()) values = from_numpy<std::int64_t>(given);
}

void Arguments::read(const char* name, std::optional<Prior>& prior) {
  if (const nb::handle given = find(name); given.is_valid()) prior = nb::cast<const Prior&>(given);
}

void Arguments::read(const char* name, KeyIndex& keys) const {
  const auto& given = nb::cast<const KeyIndex&>(find(name));
  keys = run({reading(given)}, [&] { return given; });
}

void Arguments::read(const char* name, ColumnRoles& roles) const {
  Arguments(nb::cast<nb::dict>(find(name))).fill(roles);
}

void Arguments::read(const char* name, CUstream_st*& stream) const {
  std::uint64_t address = 0;
  read(name, address);
  stream = reinterpret_cast<CUstream_st*>(address);  // NOLINT(performance-no-int-to-ptr): Python has no pointers.
}

void Arguments::read(const char* name, Family& family) const {
  std::vector<std::string_view> names(families.size());
  std::ranges::transform(families, names.begin(), &FamilyFacts::name);
  choose(name, family, names);
}

void Arguments::read(const char* /*name*/, Groups& groups) {
  View<const Index, 1> ids;
  View<const Index, 1> offsets;
  std::optional<std::int64_t> rows_per_model;
  read("ids", ids);
  read("offsets", offsets);
  read("rows_per_model", rows_per_model);
  if (int{ids.given()} + int{offsets.given()} + int{rows_per_model.has_value()} > 1) {
    throw std::invalid_argument("give only one of ids, offsets and rows_per_model");
  }
  if (ids.given()) groups = Groups::ids(ids);
  if (offsets.given()) groups = Groups::offsets(offsets);
  if (rows_per_model) groups = Groups::uniform(*rows_per_model);
}

void Arguments::fill(std::vector<ActionCost>& costs) {
  std::vector<double> pairs;
  read("costs", pairs);
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) costs.push_back({pairs[i], pairs[i + 1]});
}

void Arguments::fill(PriorTable& table) {
  read_fields(table);
  for (const nb::handle prior : find("priors")) table.priors.push_back(nb::cast<const Prior&>(prior));
}

void Arguments::fill(SampleOptions& options) {
  read_fields(options);
  if (find("x").is_valid()) options.ids = {};  // Beside x, they are the queries'.
}

void Arguments::fill(PoolOptions& options) {
  read_fields(options);
  // Even with no callback, each step is a chance for Ctrl-C, which a GPU gives no other.
  options.progress = [progress = find("progress")](int step, double log_evidence) {
    const nb::gil_scoped_acquire locked;
    answer_signals();
    if (progress.is_valid()) progress(step, log_evidence);
  };
}

int Arguments::place_among(const char* name, const std::vector<std::string_view>& names) const {
  std::string given;
  read(name, given);
  const auto found = std::find(names.begin(), names.end(), given);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  nb::list known;
  for (const std::string_view one : names) known.append(std::string(one));
  throw std::invalid_argument(nb::str("{} is {!r}, but must be one of {}").format(name, given, known).c_str());
}

}  // namespace manybayes::python
