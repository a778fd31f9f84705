// KeyIndex, a whole column at a time.
#include <algorithm>
#include <deque>
#include <stdexcept>

#include "python/native/arguments.hpp"
#include "python/native/bindings.hpp"
#include "python/native/calls.hpp"
#include "python/native/given_column.hpp"

namespace manybayes::python {
namespace {

constexpr std::size_t keys_at_once = 1024;

// A float or a date has many spellings, of which only the table classes know.
void require_exact_texts(std::string_view format) {
  if (format.starts_with('v') || (format.size() == 1 && format.find_first_of("cCsSiIlLuUzZn") == 0)) return;
  const nb::str message("keys must be strings, integers or categories of them, but these have the Arrow format {!r}");
  throw nb::type_error(message.format(nb::str(format.data(), format.size())).c_str());
}

// Calls `look_up(texts, ids)` for each block of the columns' rows.
template <class LookUp>
nb::object ids_of(Use use, std::int64_t expected_columns, const nb::list& sources, const LookUp& look_up) {
  const std::size_t width = sources.size();
  if (static_cast<std::int64_t>(width) != expected_columns) {
    throw std::invalid_argument(
        nb::str("{} columns were given, but the keys have {}").format(width, expected_columns).c_str());
  }
  std::deque<GivenColumn> columns;
  for (const nb::handle source : sources) {
    require_exact_texts(columns.emplace_back(source).format());
    if (columns.back().size() == columns.front().size()) continue;
    const nb::str message("one column of keys has {} rows, but another has {}");
    throw std::invalid_argument(message.format(columns.front().size(), columns.back().size()).c_str());
  }

  const auto result = new_vector<std::int64_t>(columns.front().size());
  const std::span<std::int64_t> ids = result.second;
  run({use}, [&] {
    std::vector<std::string_view> texts;
    std::vector<std::string_view> own;
    std::vector<std::string> storage(width);
    for (std::size_t first = 0, count = 0; first < ids.size(); first += count) {
      Interruption::check();
      count = keys_at_once;
      for (GivenColumn& column : columns) count = std::min<std::size_t>(count, column.run());
      texts.resize(count * width);
      own.resize(count);
      for (std::size_t j = 0; j < width; ++j) {
        spell_cells(columns[j].take(std::ssize(own)), own, storage[j]);
        for (std::size_t row = 0; row < count; ++row) texts[row * width + j] = own[row];
      }
      look_up(texts, ids.subspan(first, count));
    }
  });
  return result.first;
}

nb::list texts_of(const KeyIndex& keys, std::int64_t column, std::int64_t first, std::int64_t end) {
  const Use use = reading(keys);
  const Turn turn({&use, 1});
  nb::list texts;
  for (std::int64_t id = first; id < end; ++id) texts.append(decoded(keys.key(id, column)));
  return texts;
}

}  // namespace

void bind_keys(nb::module_& module) {
  nb::class_<KeyIndex>(module, "KeyIndex")
      .def(nb::init<std::int64_t>())
      .def("insert",
           [](KeyIndex& self, const nb::list& columns) {
             return ids_of(changing(self), self.columns(), columns,
                           [&](const auto& texts, auto ids) { self.insert_many(texts, ids); });
           })
      .def("find",
           [](const KeyIndex& self, const nb::list& columns) {
             return ids_of(reading(self), self.columns(), columns,
                           [&](const auto& texts, auto ids) { self.find_many(texts, ids); });
           })
      .def("texts", texts_of)
      .def("columns", &KeyIndex::columns)
      .def("size", [](const KeyIndex& self) { return glance(reading(self), [&] { return self.size(); }); });
}

}  // namespace manybayes::python
