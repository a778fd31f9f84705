// Posterior, Summary and pooling.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>
#include <string>
#include <tuple>

#include "python/native/arguments.hpp"
#include "python/native/bindings.hpp"
#include "python/native/calls.hpp"
#include "python/native/reports.hpp"

namespace manybayes::python {
namespace {

// The class that Python knows, for the one that declares a method.
template <class Owner>
using Bound = std::conditional_t<std::is_base_of_v<Owner, Posterior>, Posterior, Summary>;

template <class... Parameters, class Self, class Method>
auto call_with(Use use, Self& self, Method method, const nb::dict& given) {
  Arguments in(given);
  const std::tuple<Parameters...> parameters{in.get<Parameters>()...};
  return run({use}, [&] { return (self.*method)(std::get<Parameters>(parameters)...); });
}

// A method that takes only structs needs nothing but its signature, which says what to read and whether it changes.
template <class Self, class Result, class... Parameters>
auto from_dict(Result (Self::*method)(const Parameters&...)) {
  return [method](Bound<Self>& self, const nb::dict& given) {
    return call_with<Parameters...>(changing(self), self, method, given);
  };
}

template <class Self, class Result, class... Parameters>
auto from_dict(Result (Self::*method)(const Parameters&...) const) {
  return [method](const Bound<Self>& self, const nb::dict& given) {
    return call_with<Parameters...>(reading(self), self, method, given);
  };
}

// Keeps the GIL. Even what never changes needs its turn, as `update_pooled` replaces its storage.
auto glance(const auto& self, const auto& look) {
  const Use use = reading(self);
  const Turn turn({&use, 1});
  return look();
}

template <class Models>
void bind_upkeep(nb::class_<Models>& type) {
  type.def("update", from_dict(&Models::update))
      .def("update_shared", from_dict(&Models::update_shared))
      .def("reset", from_dict(&Models::reset))
      .def("select", from_dict(&Models::select))
      .def("forget",
           [](Models& self, const nb::dict& given) {
             Arguments in(given);
             double factor = 1;
             View<const Real, 1> factors;
             in.read("factor", factor);
             in.read("factors", factors);
             const auto options = in.get<ForgetOptions>();
             run({changing(self)},
                 [&] { factors.given() ? self.forget(factors, options) : self.forget(factor, options); });
           })
      .def("advance", [](Models& self, double time) { run({changing(self)}, [&] { self.advance(time); }); })
      .def("copy_to",
           [](const Models& self, const Context& context) {
             return run({reading(self)}, [&] { return self.copy_to(context); });
           })
      .def("add_models",
           [](Models& self, std::int64_t count) {
             return run({changing(self)}, [&] { return self.add_models(count); });
           })
      .def("models", [](const Models& self) { return glance(self, [&] { return self.models(); }); })
      .def("times", [](const Models& self) { return to_numpy(run({reading(self)}, [&] { return self.times(); })); })
      .def("features", [](const Models& self) { return glance(self, [&] { return self.features(); }); })
      .def("state",
           [](const Models& self) {
             return glance(self, [&] { return self.state() == Element::float32 ? "float32" : "float64"; });
           })
      .def("half_life", [](const Models& self) { return glance(self, [&] { return self.half_life(); }); });
}

template <class Models>
void bind_files(nb::class_<Models>& type) {
  type.def("save",
           [](const Models& self, const nb::bytes& name, const nb::dict& given) {
             const std::string path = path_of(name);
             const auto attachments = Arguments(given).get<Attachments>();
             run({reading(self)}, [&] { self.save(path, attachments); });
           })
      .def_static("load",
                  [](const Context& context, const nb::bytes& name) {
                    const std::string path = path_of(name);
                    Attachments attachments;
                    Models models = run({}, [&] { return Models::load(context, path, &attachments); });
                    return nb::make_tuple(std::move(models), to_python(std::move(attachments)));
                  })
      .def("to_bytes",
           [](const Models& self, const nb::dict& given) {
             const auto attachments = Arguments(given).get<Attachments>();
             const std::string bytes = run({reading(self)}, [&] { return self.to_bytes(attachments); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def_static("from_bytes", [](const Context& context, const nb::bytes& given) {
        const std::string_view bytes(given.c_str(), given.size());
        Attachments attachments;
        Models models = run({}, [&] { return Models::from_bytes(context, bytes, &attachments); });
        return nb::make_tuple(std::move(models), to_python(std::move(attachments)));
      });
}

template <class Models>
void merge(Models& self, const Models& other, const nb::dict& given) {
  Arguments in(given);
  const auto options = in.get<MergeOptions>();
  run({changing(self), reading(other)}, [&] { self.merge(other, options); });
}

// The search's options come apart, as both structs have a `max_steps`.
nb::object update_pooled(Posterior& self, const nb::dict& given, const nb::dict& search) {
  Arguments in(given);
  const auto rows = in.get<Rows>();
  const auto options = in.get<UpdateOptions>();
  const auto pooling = Arguments(search).get<PoolOptions>();
  return to_python(run({changing(self)}, [&] { return self.update_pooled(rows, pooling, options); }));
}

void bind_posterior(nb::class_<Posterior>& type) {
  type.def_static("create",
                  [](const Context& context, std::int64_t models, const Prior& prior, const nb::dict& given) {
                    const auto options = Arguments(given).get<ModelOptions>();
                    return run({}, [&] { return Posterior(context, models, prior, options); });
                  })
      .def_static("from_priors",
                  [](const Context& context, const nb::dict& given) {
                    Arguments in(given);
                    const auto priors = in.get<PriorTable>();
                    const auto options = in.get<ModelOptions>();
                    return run({}, [&] { return Posterior(context, priors, options); });
                  })
      .def("fit", from_dict(&Posterior::fit))
      .def("fit_and_describe", from_dict(&Posterior::fit_and_describe))
      .def("fit_shared", from_dict(&Posterior::fit_shared))
      .def("update_pooled", update_pooled)
      .def("answer_pooling",
           [](const Posterior& self, nb::handle asked, const nb::dict& given) {
             const std::vector<double> question = from_numpy<double>(asked);
             Arguments in(given);
             const auto rows = in.get<Rows>();
             return to_numpy(run({reading(self)}, [&] { return self.answer_pooling(question, rows); }));
           })
      .def("condition",
           [](const Posterior& self, const Prior& prior, const nb::dict& given) {
             const auto options = Arguments(given).get<UpdateOptions>();
             return run({reading(self)}, [&] { return self.condition(prior, options); });
           })
      .def("merge", merge<Posterior>)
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
      .def("default_prior",
           [](const Posterior& self) { return glance(self, [&] { return Prior(self.default_prior()); }); });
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

void bind_summary(nb::class_<Summary>& type) {
  type.def_static("create",
                  [](const Context& context, std::int64_t models, std::int64_t features, const nb::dict& given) {
                    const auto options = Arguments(given).get<ModelOptions>();
                    return run({}, [&] { return Summary(context, models, features, options); });
                  })
      .def("condition", condition)
      .def("merge", merge<Summary>)
      .def("pool",
           [](const Summary& self, const nb::dict& given) { return to_python(from_dict(&Summary::pool)(self, given)); })
      .def("pool_segments", pool_segments)
      .def("answer_pooling",
           [](const Summary& self, nb::handle given) {
             const std::vector<double> question = from_numpy<double>(given);
             return to_numpy(run({reading(self)}, [&] { return self.answer_pooling(question); }));
           })
      .def("far_models",
           [](const Summary& self, const Prior& prior) {
             return to_numpy(run({reading(self)}, [&] { return self.far_models(prior); }));
           })
      .def("tune_ridge", from_dict(&Summary::tune_ridge))
      .def("maximum_likelihood", from_dict(&Summary::maximum_likelihood));
}

nb::object pool_over_shards(std::int64_t features, nb::handle ask, const nb::dict& given) {
  const auto options = Arguments(given).get<PoolOptions>();
  return to_python(run({}, [&] { return pool_shards(features, asking(ask), options); }));
}

nb::object pool_over_rows(const Context& context, std::int64_t models, const nb::dict& given) {
  Arguments in(given);
  const auto rows = in.get<Rows>();
  const auto options = in.get<PoolOptions>();
  return to_python(run({}, [&] { return pool_logistic(context, models, rows, options); }));
}

}  // namespace

std::string path_of(const nb::bytes& name) {
  std::string path(name.c_str(), name.size());
  if (path.find('\0') != std::string::npos) throw std::invalid_argument("a path cannot hold a null character");
  return path;
}

AskShards asking(nb::handle ask) {
  return [ask](const std::vector<double>& question) {
    const nb::gil_scoped_acquire locked;
    std::vector<std::vector<double>> answers;
    const nb::object replies = ask(to_numpy(question));
    for (const nb::handle reply : replies) answers.push_back(from_numpy<double>(reply));
    return answers;
  };
}

void bind_models(nb::module_& module) {
  nb::class_<Posterior> posterior(module, "Posterior");
  bind_upkeep(posterior);
  bind_files(posterior);
  bind_posterior(posterior);

  nb::class_<Summary> summary(module, "Summary");
  bind_upkeep(summary);
  bind_files(summary);
  bind_summary(summary);

  module.def("pool_shards", pool_over_shards);
  module.def("pool_logistic", pool_over_rows);
  module.def("holds_summary", [](const nb::bytes& name) { return file_kind(path_of(name)) == FileKind::summary; });
}

}  // namespace manybayes::python
