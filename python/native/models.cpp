// Posterior, Summary and pooling.
#include <tuple>

#include "python/native/bindings.hpp"
#include "python/native/signatures.hpp"

namespace manybayes::python {
namespace {

template <class... Parameters>
nb::object call_with(auto& self, auto method, const nb::dict& given) {
  Arguments in(given);
  const std::tuple<Parameters...> parameters{in.get<Parameters>()...};
  return call_in_turn(method, self, std::get<Parameters>(parameters)...);
}

// As `bound`, for a method that takes only structs, which all come in one dict.
template <class Self, class Result, class... Parameters>
auto from_dict(Result (Self::*method)(const Parameters&...)) {
  return [method](Bound<Self>& self, const nb::dict& given) { return call_with<Parameters...>(self, method, given); };
}

template <class Self, class Result, class... Parameters>
auto from_dict(Result (Self::*method)(const Parameters&...) const) {
  return [method](const Bound<Self>& self, const nb::dict& given) {
    return call_with<Parameters...>(self, method, given);
  };
}

// Even what never changes needs its turn, as `update_pooled` replaces its storage.
template <class Self, class Result>
auto glancing(Result (Self::*method)() const) {
  return [method](const Bound<Self>& self) { return glance(reading(self), [&] { return (self.*method)(); }); };
}

template <class Models>
constexpr auto construct = [](const auto&... arguments) { return Models(arguments...); };

template <class Models, class Source>
auto loading(Models (*load)(const Context&, Source, Attachments*)) {
  return [load](const Context& context, const nb::bytes& given) {
    const Parameter<Source> source{given};
    Attachments attachments;
    Models models = run({}, [&] { return load(context, source.value, &attachments); });
    return nb::make_tuple(std::move(models), to_python(std::move(attachments)));
  };
}

template <class Models>
void forget(Models& self, const nb::dict& given) {
  Arguments in(given);
  double factor = 1;
  View<const Real, 1> factors;
  in.read("factor", factor);
  in.read("factors", factors);
  const auto options = in.get<ForgetOptions>();
  run({changing(self)}, [&] { factors.given() ? self.forget(factors, options) : self.forget(factor, options); });
}

// A class with the calls that both kinds of models have.
template <class Models>
nb::class_<Models> bind_model_set(nb::module_& module, const char* name) {
  return nb::class_<Models>(module, name)
      .def("update", from_dict(&Models::update))
      .def("update_shared", from_dict(&Models::update_shared))
      .def("reset", from_dict(&Models::reset))
      .def("select", from_dict(&Models::select))
      .def("forget", forget<Models>)
      .def("merge", bound(&Models::merge))
      .def("answer_pooling", bound(&Models::answer_pooling))
      .def("advance", bound(&Models::advance))
      .def("copy_to", bound(&Models::copy_to))
      .def("add_models", bound(&Models::add_models))
      .def("times", bound(&Models::times))
      .def("models", glancing(&Models::models))
      .def("features", glancing(&Models::features))
      .def("half_life", glancing(&Models::half_life))
      .def(
          "state",
          [](const Models& self) { return glancing(&Models::state)(self) == Element::float32 ? "float32" : "float64"; })
      .def("save", bound(&Models::save))
      .def("to_bytes", bound(&Models::to_bytes))
      .def_static("load", loading(&Models::load))
      .def_static("from_bytes", loading(&Models::from_bytes));
}

Posterior condition(const Summary& self, const nb::dict& given) {
  Arguments in(given);
  std::optional<Prior> prior;
  in.read("prior", prior);
  if (prior) return run({reading(self)}, [&] { return self.condition(*prior); });
  const auto table = in.get<PriorTable>();
  return run({reading(self)}, [&] { return self.condition(table); });
}

nb::tuple pool_segments(const Summary& self, const nb::dict& given) {
  Arguments in(given);
  View<const Index, 1> segments;
  in.read("segments", segments);
  const auto options = in.get<PoolOptions>();
  SegmentPriors found = run({reading(self)}, [&] { return self.pool_segments(segments, options); });
  return nb::make_tuple(std::move(found.table.priors), to_numpy(found.table.index),
                        std::move(found.table.default_prior), to_python(std::move(found.segments)));
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_model_set<Posterior>(module, "Posterior")
      .def_static("create", taking<const Context&, std::int64_t, const Prior&, ModelOptions>(construct<Posterior>))
      .def_static("from_priors", taking<const Context&, PriorTable, ModelOptions>(construct<Posterior>))
      .def("fit", from_dict(&Posterior::fit))
      .def("fit_and_describe", from_dict(&Posterior::fit_and_describe))
      .def("fit_shared", from_dict(&Posterior::fit_shared))
      // Its structs come apart, as two of them have a `max_steps`.
      .def("update_pooled", bound(&Posterior::update_pooled))
      .def("condition", bound(&Posterior::condition))
      .def("describe", from_dict(&Posterior::describe))
      .def("predict", from_dict(&Posterior::predict))
      .def("backtest", from_dict(&Posterior::backtest))
      .def("leave_one_out", from_dict(&Posterior::leave_one_out))
      .def("sample", from_dict(&Posterior::sample))
      .def("sample_predictions", from_dict(&Posterior::sample_predictions))
      .def("choose", from_dict(&Posterior::choose))
      .def("choose_arms", from_dict(&Posterior::choose_arms))
      .def("decide", from_dict(&Posterior::decide))
      .def("decide_action", from_dict(&Posterior::decide_action))
      .def("default_prior", glancing(&Posterior::default_prior));

  bind_model_set<Summary>(module, "Summary")
      .def_static("create", taking<const Context&, std::int64_t, std::int64_t, ModelOptions>(construct<Summary>))
      .def("condition", condition)
      .def("pool", bound(&Summary::pool))
      .def("pool_segments", pool_segments)
      .def("far_models", bound(&Summary::far_models))
      .def("tune_ridge", from_dict(&Summary::tune_ridge))
      .def("maximum_likelihood", from_dict(&Summary::maximum_likelihood));

  module.def("pool_shards", bound(&pool_shards));
  module.def("pool_logistic", bound(&pool_logistic));
  module.def("holds_summary", [](const nb::bytes& name) { return file_kind(path_of(name)) == FileKind::summary; });
}

}  // namespace manybayes::python
