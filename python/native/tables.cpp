// TableModels, whose results become lists and NumPy arrays.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <iterator>

#include "python/native/arguments.hpp"
#include "python/native/bindings.hpp"
#include "python/native/calls.hpp"
#include "python/native/frame_reader.hpp"
#include "python/native/reports.hpp"

namespace manybayes::python {
namespace {

nb::object decoded(std::string_view text, const char* errors = "surrogateescape") {
  return nb::steal(PyUnicode_DecodeUTF8(std::to_address(text.begin()), std::ssize(text), errors));
}

// Passes on to a `Hearing` of manybayes/_tables/hearing.py. Taking the GIL for every few rows would be slow.
TableListener listener_of(nb::handle hearing) {
  const auto call = [hearing](const char* name, auto value) {
    const nb::gil_scoped_acquire locked;
    answer_signals();
    hearing.attr(name)(value);
  };
  return {.warning =
              [hearing](const std::string& message) {
                const nb::gil_scoped_acquire locked;
                hearing.attr("warnings").attr("append")(decoded(message, "replace"));
              },
          .rows_read =
              [call, unreported = std::int64_t{0}](std::int64_t rows) mutable {
                unreported += rows;
                if (unreported >= 1 << 18) call("rows_read", std::exchange(unreported, 0));
              },
          .search_step = [call](int step, double /*log_evidence*/) { call("search_step", step); }};
}

template <class Options>
Options with_reading(const nb::dict& given) {
  Arguments in(given);
  auto options = in.get<Options>();
  options.reading = in.get<ReadOptions>();
  return options;
}

// Joins the pieces. Those that have the same texts for their codes go on sharing them.
TakeColumns joining(TableColumns& whole) {
  return [&whole](TableColumns& piece) {
    const auto append = [](auto& to, auto& more) { std::ranges::move(more, std::back_inserter(to)); };
    for (std::size_t j = 0; j < whole.size(); ++j) {
      append(whole[j].numbers, piece[j].numbers);
      if (whole[j].codes && whole[j].texts == piece[j].texts) piece[j].texts.clear();
      for (std::size_t row = 0; whole[j].codes && row < piece[j].codes->size(); ++row) {
        whole[j].codes->push_back((*piece[j].codes)[row] + (piece[j].texts.empty() ? 0 : std::ssize(whole[j].texts)));
      }
      append(whole[j].texts, piece[j].texts);
    }
    if (whole.empty()) whole = std::move(piece);
    return true;
  };
}

// Each is its name, its numbers or its texts, its codes, and what its texts spell.
nb::list to_lists(TableColumns columns) {
  constexpr std::array types = {"text", "integer", "real", "truth", "date", "instant", "zoned"};
  nb::list lists;
  for (TableColumn& column : columns) {
    nb::list texts;
    for (const std::string& text : column.texts) texts.append(decoded(text));
    lists.append(nb::make_tuple(column.name,
                                column.spelt ? nb::object(texts) : to_numpy(std::exchange(column.numbers, {})),
                                column.codes ? to_numpy(*column.codes) : nb::none(),
                                column.spelt ? types.at(static_cast<std::size_t>(*column.spelt)) : ""));
  }
  return lists;
}

TableModels create(const Context& context, const nb::dict& given) {
  Arguments in(given);
  auto settings = in.get<TableSettings>();
  settings.pooling = in.get<PoolOptions>();
  settings.pooling.progress = {};
  bool flat = false;
  std::optional<Prior> prior;
  std::string half_life;
  in.read("family", settings.family);
  in.read("flat", flat);
  in.read("prior", prior);
  in.read("half_life_text", half_life);
  if (flat) settings.prior = flat_prior(settings.family);
  if (prior) settings.prior = [one = *prior](std::int64_t /*terms*/) { return one; };
  if (in.find("half_life_text").is_valid()) settings.set_half_life(half_life);
  return {context, std::move(settings)};
}

nb::object settings_of(const TableModels& self) {
  const TableSettings& settings = self.settings();
  nb::object fields = to_python(settings);
  fields["pooling"] = to_python(settings.pooling);
  fields["family"] = to_python(settings.family);
  fields["pools"] = !settings.prior;
  return fields;
}

nb::dict design_of(const TableModels& self, nb::handle source, int purpose, bool arrays, const nb::dict& given,
                   nb::handle hearing) {
  const DesignOptions options = {static_cast<Reading>(purpose), arrays, with_reading<AddOptions>(given)};
  const auto table = reader_of(source);
  Design design = run({reading(self)}, [&] { return self.design(*table, options, listener_of(hearing)); });
  nb::dict fields;
  for (const auto& [name, values] : {std::pair("x", &design.x),
                                     {"y", &design.y},
                                     {"weights", &design.weights},
                                     {"counts", &design.counts},
                                     {"times", &design.times},
                                     {"logit_offsets", &design.logit_offsets},
                                     {"exposures", &design.exposures}}) {
    fields[name] = to_numpy(*values);
  }
  fields["term_features"] = to_numpy(design.term_features);
  fields["used"] = to_numpy(design.used);
  fields["ids"] = to_numpy(design.ids);
  fields["digest"] = to_python(design.digest);
  fields["new_keys"] = std::move(design.new_keys);
  return fields;
}

auto reporting(decltype(&TableModels::describe) method) {
  return [method](const TableModels& self, const nb::dict& given, nb::handle hearing) {
    const auto options = Arguments(given).get<ReportOptions>();
    TableColumns columns;
    run({reading(self)}, [&] { (self.*method)(joining(columns), options, listener_of(hearing)); });
    return to_lists(std::move(columns));
  };
}

// For a const call that takes only a listener.
template <class Result>
auto listening(Result (TableModels::*method)(const TableListener&) const) {
  return [method](const TableModels& self, nb::handle hearing) {
    return run({reading(self)}, [&] { return (self.*method)(listener_of(hearing)); });
  };
}

struct FileTurn {
  std::shared_ptr<void> lock;
};

void bind_table_changes(nb::class_<TableModels>& type) {
  type.def("update",
           [](TableModels& self, nb::handle source, const nb::dict& given, nb::handle hearing) {
             const auto options = with_reading<AddOptions>(given);
             const auto table = reader_of(source);
             return to_python(
                 run({changing(self)}, [&] { return self.update(*table, options, listener_of(hearing)).digest; }));
           })
      .def("merge",
           [](TableModels& self, const TableModels& other, const nb::dict& given, nb::handle hearing) {
             const auto options = with_reading<AddOptions>(given);
             run({changing(self), reading(other)}, [&] { self.merge(other, options, listener_of(hearing)); });
           })
      .def("drop",
           [](TableModels& self, nb::handle source, nb::handle hearing) {
             const auto table = reader_of(source);
             run({changing(self)}, [&] { return self.drop(*table, {}, listener_of(hearing)); });
           })
      .def("forget", [](TableModels& self, double factor) { run({changing(self)}, [&] { self.forget(factor); }); })
      .def(
          "admit",
          [](TableModels& self, const nb::dict& digest, std::optional<double> time, const nb::dict& given,
             nb::handle hearing) {
            return self.admit(Arguments(digest).get<TableDigest>(), time, with_reading<AddOptions>(given),
                              listener_of(hearing));
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("learn_from_shards",
           [](TableModels& self, nb::handle ask, std::int64_t models, nb::handle hearing) {
             return run({changing(self)},
                        [&] { return self.learn_from_shards(asking(ask), models, listener_of(hearing)); });
           })
      .def("follow", &TableModels::follow);
}

void bind_table_files(nb::class_<TableModels>& type) {
  type.def("save",
           [](const TableModels& self, const nb::bytes& name, nb::handle hearing) {
             const std::string path = path_of(name);
             run({reading(self)}, [&] { self.save(path, listener_of(hearing)); });
           })
      .def_static("load",
                  [](const Context& context, const nb::bytes& name) {
                    const std::string path = path_of(name);
                    return run({}, [&] { return TableModels::load(context, path); });
                  })
      .def_static("lock",
                  [](const nb::bytes& name) {
                    const std::string path = path_of(name);
                    return run({}, [&] { return FileTurn{TableModels::lock(path)}; });
                  })
      .def("to_bytes",
           [](const TableModels& self) {
             const std::string bytes = run({reading(self)}, [&] { return self.to_bytes(); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def_static("from_bytes", [](const Context& context, const nb::bytes& given) {
        const std::string_view bytes(given.c_str(), given.size());
        return run({}, [&] { return TableModels::from_bytes(context, bytes); });
      });
}

}  // namespace

void bind_tables(nb::module_& module) {
  nb::class_<FileTurn>(module, "FileTurn").def("release", [](FileTurn& self) { self.lock.reset(); });
  nb::class_<TableModels> type(module, "TableModels");
  bind_table_changes(type);
  bind_table_files(type);
  type.def_static("create", create)
      .def("copy", [](const TableModels& self) { return run({reading(self)}, [&] { return self; }); })
      .def("select",
           [](const TableModels& self, nb::handle given) {
             const std::vector<std::int64_t> ids = from_numpy<std::int64_t>(given);
             return run({reading(self)}, [&] { return self.select(ids); });
           })
      .def("predict",
           [](const TableModels& self, nb::handle source, const nb::dict& given, nb::handle hearing) {
             const auto options = with_reading<ForecastOptions>(given);
             const auto table = reader_of(source);
             TableColumns columns;
             run({reading(self)}, [&] { self.predict(*table, joining(columns), options, listener_of(hearing)); });
             return to_lists(std::move(columns));
           })
      .def("describe", reporting(&TableModels::describe))
      .def("coefficients", reporting(&TableModels::coefficients))
      .def("population",
           [](const TableModels& self, double level, nb::handle hearing) {
             TableColumns columns;
             run({reading(self)}, [&] { self.population(joining(columns), level, listener_of(hearing)); });
             return to_lists(std::move(columns));
           })
      .def("warn_of_far_groups", listening(&TableModels::warn_of_far_groups))
      .def("design", design_of)
      .def("prior", listening(&TableModels::prior))
      .def("pooled", [](const TableModels& self,
                        nb::handle hearing) { return to_python(listening(&TableModels::pooled)(self, hearing)); })
      .def("posterior", listening(&TableModels::posterior))
      .def("summary", &TableModels::summary)
      .def("keys", &TableModels::keys)
      .def("settings", settings_of)
      .def("terms", &TableModels::terms)
      .def("models", &TableModels::models)
      .def("latest_time", &TableModels::latest_time);
  module.def("find_column", find_column);
  module.def("usual_spellings", [](const std::vector<std::string>& texts) {
    nb::list usual;
    for (const std::string& text : texts) usual.append(usual_spelling(text));
    return usual;
  });
}

}  // namespace manybayes::python
