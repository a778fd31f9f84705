// TableModels, MixedModel and a table's history, whose results become lists and NumPy arrays.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <iterator>

#include "host/options/history_fields.hpp"
#include "host/options/mixed_fields.hpp"
#include "python/native/bindings.hpp"
#include "python/native/frame_reader.hpp"
#include "python/native/signatures.hpp"

namespace manybayes::python {
namespace {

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

// A result may be as large as its table, so NumPy gets the vector itself.
template <class T>
nb::object handed_to_numpy(std::vector<T> values) {
  if (values.empty()) return to_numpy(values);
  auto held = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(held.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  std::vector<T>& vector = *held.release();
  return nb::cast(nb::ndarray<nb::numpy, T>(vector.data(), {vector.size()}, owner));
}

// Each is its name, its numbers or its texts, its codes, and what its texts spell.
nb::list to_lists(TableColumns columns) {
  constexpr std::array types = {"text", "integer", "real", "truth", "date", "instant", "zoned"};
  nb::list lists;
  for (TableColumn& column : columns) {
    nb::list texts;
    for (const std::string& text : column.texts) texts.append(decoded(text));
    lists.append(nb::make_tuple(column.name,
                                column.spelt ? nb::object(texts) : handed_to_numpy(std::move(column.numbers)),
                                column.codes ? handed_to_numpy(std::move(*column.codes)) : nb::none(),
                                column.spelt ? types.at(static_cast<std::size_t>(*column.spelt)) : ""));
  }
  return lists;
}

TableSettings settings_from(const nb::dict& given) {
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
  return settings;
}

TableModels create(const Context& context, const nb::dict& given) { return {context, settings_from(given)}; }

// `work` gets what the three calls on a history have in common.
auto on_history(auto work) {
  return [work](const Context& context, const nb::dict& chosen, nb::handle source, const nb::dict& given,
                nb::handle hearing) {
    const TableSettings settings = settings_from(chosen);
    auto options = Arguments(given).get<HistoryOptions>();
    options.whole = true;
    const auto table = reader_of(source);
    return work(context, settings, *table, options, listener_of(hearing));
  };
}

nb::list path_lists(const Context& context, const TableSettings& settings, TableReader& table,
                    const HistoryOptions& options, const TableListener& listener) {
  TableColumns lines;
  run({}, [&] { coefficient_path(context, settings, table, joining(lines), options, listener); });
  return to_lists(std::move(lines));
}

nb::tuple backtest_lists(const Context& context, const TableSettings& settings, TableReader& table,
                         const HistoryOptions& options, const TableListener& listener) {
  TableColumns lines;
  TableColumns scores = run({}, [&] { return backtest(context, settings, table, joining(lines), options, listener); });
  return nb::make_tuple(to_lists(std::move(lines)), to_lists(std::move(scores)));
}

nb::object settings_of(const TableModels& self) {
  const TableSettings& settings = self.settings();
  nb::object fields = to_python(settings);
  fields["pooling"] = to_python(settings.pooling);
  fields["family"] = to_python(settings.family);
  fields["pools"] = !settings.prior;
  return fields;
}

Design design_of(const TableModels& self, TableReader& table, int purpose, bool arrays, const AddOptions& options,
                 const TableListener& listener) {
  return self.design(table, {static_cast<Reading>(purpose), arrays, options}, listener);
}

TableDigest update(TableModels& self, TableReader& table, const AddOptions& options, const TableListener& listener) {
  return self.update(table, options, listener).digest;
}

void drop(TableModels& self, TableReader& table, const TableListener& listener) { self.drop(table, {}, listener); }

template <class Models, class Options>
auto reporting(void (Models::*method)(const TakeColumns&, const Options&, const TableListener&) const) {
  return [method](const Models& self, const nb::dict& given, nb::handle hearing) {
    const auto options = Arguments(given).get<Options>();
    TableColumns columns;
    run({reading(self)}, [&] { (self.*method)(joining(columns), options, listener_of(hearing)); });
    return to_lists(std::move(columns));
  };
}

// With `by`, a mixed model gives totals.
template <class Models>
nb::list predict(const Models& self, nb::handle source, const nb::dict& given, nb::handle hearing) {
  Arguments in(given);
  const auto options = in.get<ForecastOptions>();
  std::optional<std::vector<std::string>> by;
  in.read("by", by);
  const auto table = reader_of(source);
  TableColumns columns;
  run({reading(self)}, [&] {
    if constexpr (std::same_as<Models, MixedModel>) {
      if (by) return self.totals(*table, *by, joining(columns), options, listener_of(hearing));
    }
    self.predict(*table, joining(columns), options, listener_of(hearing));
  });
  return to_lists(std::move(columns));
}

struct FileTurn {
  std::shared_ptr<void> lock;
};

FileTurn lock_file(const nb::bytes& name) {
  const std::string path = path_of(name);
  return run({}, [&] { return FileTurn{TableModels::lock(path)}; });
}

}  // namespace

template <class Declared>
struct Parameter<Declared, TableReader> {
  nb::handle given;
  std::unique_ptr<TableReader> reader = reader_of(given);
  TableReader& value = *reader;
};

template <class Declared>
struct Parameter<Declared, TableListener> {
  nb::handle given;
  TableListener value = listener_of(given);
};

void bind_tables(nb::module_& module) {
  nb::class_<FileTurn>(module, "FileTurn").def("release", [](FileTurn& self) { self.lock.reset(); });
  nb::class_<TableModels>(module, "TableModels")
      .def_static("create", create)
      .def_static("load", bound(&TableModels::load))
      .def_static("from_bytes", bound(&TableModels::from_bytes))
      .def_static("lock", lock_file)
      .def("save", bound(&TableModels::save))
      .def("to_bytes", bound(&TableModels::to_bytes))
      .def("update", bound(&update))
      .def("merge", bound(&TableModels::merge))
      .def("drop", bound(&drop))
      .def("forget", bound(&TableModels::forget))
      .def("admit", bound(&TableModels::admit), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("learn_from_shards", bound(&TableModels::learn_from_shards))
      .def("follow", &TableModels::follow)
      .def("copy", taking<const TableModels&>(std::identity()))
      .def("select", bound(&TableModels::select))
      .def("predict", predict<TableModels>)
      .def("describe", reporting(&TableModels::describe))
      .def("coefficients", reporting(&TableModels::coefficients))
      .def("population",
           [](const TableModels& self, double level, nb::handle hearing) {
             TableColumns columns;
             run({reading(self)}, [&] { self.population(joining(columns), level, listener_of(hearing)); });
             return to_lists(std::move(columns));
           })
      .def("warn_of_far_groups", bound(&TableModels::warn_of_far_groups))
      .def("design", bound(&design_of))
      .def("prior", bound(&TableModels::prior))
      .def("pooled", bound(&TableModels::pooled))
      .def("posterior", bound(&TableModels::posterior))
      .def("summary", &TableModels::summary)
      .def("keys", &TableModels::keys)
      .def("settings", settings_of)
      .def("terms", &TableModels::terms)
      .def("models", &TableModels::models)
      .def("latest_time", &TableModels::latest_time);
  nb::class_<MixedModel>(module, "MixedModel")
      .def_static("create",
                  [](const Context& context, const nb::dict& given) {
                    return MixedModel(context, Arguments(given).get<MixedSettings>());
                  })
      .def_static("load", bound(&MixedModel::load))
      .def_static("from_bytes", bound(&MixedModel::from_bytes))
      .def("save", bound(&MixedModel::save))
      .def("to_bytes", bound(&MixedModel::to_bytes))
      .def("update", bound(&MixedModel::update))
      .def("merge", bound(&MixedModel::merge))
      .def("copy", taking<const MixedModel&>(std::identity()))
      .def("learn", bound(&MixedModel::learn))
      .def("verify", bound(&MixedModel::verify))
      .def("predict", predict<MixedModel>)
      .def("describe", reporting(&MixedModel::describe))
      .def("coefficients", reporting(&MixedModel::coefficients))
      .def("population", reporting(&MixedModel::population))
      .def("variation",
           [](const MixedModel& self, nb::handle hearing) {
             TableColumns columns;
             run({reading(self)}, [&] { self.variation(joining(columns), listener_of(hearing)); });
             return to_lists(std::move(columns));
           })
      .def("settings", [](const MixedModel& self) { return to_python(self.settings()); })
      .def("terms", &MixedModel::terms)
      .def("groupings", &MixedModel::groupings);
  module.def("coefficient_path", on_history(path_lists));
  module.def("backtest", on_history(backtest_lists));
  module.def("best_half_life",
             on_history([](auto&&... arguments) { return run({}, [&] { return best_half_life(arguments...); }); }));
  module.def("find_column", find_column);
  module.def("usual_spellings", [](const std::vector<std::string>& texts) {
    nb::list usual;
    for (const std::string& text : texts) usual.append(usual_spelling(text));
    return usual;
  });
}

}  // namespace manybayes::python
