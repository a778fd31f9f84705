// manybayes._native, which only the package calls. _native.pyi declares it.
#include <pthread.h>

#include <array>
#include <exception>
#include <stdexcept>

#include "python/native/bindings.hpp"
#include "python/native/signatures.hpp"

namespace manybayes::python {
namespace {

// Python writes Posterior.fit where C++ writes Posterior::fit.
nb::object in_python_terms(const std::exception& error) {
  return decoded(error.what(), "replace").attr("replace")("::", ".");
}

nb::object own_error(const char* name) { return nb::module_::import_("manybayes._errors").attr(name); }

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](nb::handle type, nb::handle value) { PyErr_SetObject(type.ptr(), value.ptr()); };
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {       // NOLINT(bugprone-empty-catch): what the signal's handler raised is still set.
  } catch (const TableError& error) {  // Its message holds the user's own texts, which stay as they are.
    const bool of_type = dynamic_cast<const ColumnTypeError*>(&error) != nullptr;
    raise(of_type ? PyExc_TypeError : PyExc_ValueError, decoded(error.what(), "replace"));
  } catch (const std::invalid_argument& error) {
    raise(PyExc_ValueError, in_python_terms(error));
  } catch (const DeviceError& error) {
    raise(own_error("DeviceError"), in_python_terms(error));
  } catch (const FileError& error) {
    raise(own_error("FileError"), nb::steal(PyUnicode_DecodeFSDefault(error.what())));
  } catch (const NothingToPool& error) {
    const nb::object value = own_error("NothingToPool")(in_python_terms(error));
    value.attr("exact_fits") = error.exact_fits;
    raise(value.type(), value);
  }
}

nb::object in_turn(nb::handle object, bool changes, nb::handle work) { return glance({object, changes}, work); }

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_static("take", &Tensor::from)
      .def("shape",
           [](const Tensor& tensor) {
             nb::list shape;
             for (std::size_t axis = 0; axis < tensor.array.ndim(); ++axis) shape.append(tensor.array.shape(axis));
             return nb::tuple(shape);
           })
      .def("element",
           [](const Tensor& tensor) { return nb::make_tuple(tensor.array.dtype().code, tensor.array.dtype().bits); });
}

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def_static("automatic",
                  [](const nb::dict& given) {
                    Arguments in(given);
                    const AutomaticOptions options = {in.get<CpuOptions>(), in.get<CudaOptions>()};
                    const nb::gil_scoped_release unlocked;
                    return Context::automatic(options);
                  })
      .def_static("cpu", [](const nb::dict& given) { return Context::cpu(Arguments(given).get<CpuOptions>()); })
      .def_static("cuda", bound(&Context::cuda))
      .def_static("reference", &Context::reference)
      .def("verifying", [](const Context& self,
                           const nb::dict& given) { return self.verifying(Arguments(given).get<VerifyOptions>()); })
      .def("verification", bound(&Context::verification))
      .def("name", &Context::name)
      .def("hardware", &Context::hardware)
      .def("reason", &Context::reason)
      .def("device", &Context::device)
      .def("wait", &Context::wait, nb::call_guard<nb::gil_scoped_release>());
}

Family family_in(const nb::dict& given) {
  Family family = Family::gaussian;
  Arguments(given).read("family", family);
  return family;
}

nb::tuple family_facts(const nb::dict& given) {
  const FamilyFacts& facts = facts_of(family_in(given));
  return nb::make_tuple(std::array{"number", "share", "count"}.at(static_cast<std::size_t>(facts.outcome)),
                        facts.has_dispersion);
}

void bind_prior(nb::module_& module) {
  module.def("family_facts", family_facts);
  nb::class_<Prior>(module, "Prior")
      .def_static("normal", bound(&Prior::normal))
      .def_static("normal_inverse_gamma", bound(&Prior::normal_inverse_gamma))
      .def_static("of_family", bound(&Prior::of_family))
      .def_static("flat",
                  [](std::int64_t features, const nb::dict& given) { return Prior::flat(features, family_in(given)); })
      .def("family", [](const Prior& self) { return to_python(self.family()); })
      .def("features", &Prior::features)
      .def("mean", [](const Prior& self) { return to_numpy(self.mean()); })
      .def("precision_factor", [](const Prior& self) { return to_numpy(self.precision_factor()); })
      .def("covariance", bound(&Prior::covariance))
      .def("noise_variance", &Prior::noise_variance)
      .def("shape", &Prior::shape)
      .def("scale", &Prior::scale)
      .def("dispersion", &Prior::dispersion)
      .def("dispersion_error", &Prior::dispersion_error)
      .def("population", [](const Prior& self, double level) { return to_python(self.population(level)); })
      .def("population_numbers", [](const Prior& self) { return to_numpy(self.population_numbers()); })
      .def("with_population", bound(&Prior::with_population));
}

}  // namespace
}  // namespace manybayes::python

NB_MODULE(_native, module) {  // NOLINT: the macro is nanobind's.
  using namespace manybayes::python;
  // Objects that daemon threads or other extensions still hold at exit are not leaks.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  ::pthread_atfork(nullptr, nullptr, Turn::forget_other_threads);

  module.def("version", &manybayes::version);
  module.def("in_turn", in_turn);
  bind_tensor(module);
  bind_context(module);
  bind_prior(module);
  bind_keys(module);
  bind_models(module);
  bind_tables(module);
}
