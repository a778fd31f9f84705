// Reads each table as if it were the first, so that an update is a merge, and may bring new categories.
#include "host/mixed/reading.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "host/table/cells/numbers.hpp"
#include "host/table/models/state.hpp"

namespace manybayes::mixed {
namespace {

using table::Chunk;
using table::fail;
using table::Gap;
using table::is_among;
using table::shown;

// Sums of their squares cannot overflow.
bool is_usable(double value) { return std::abs(value) < 1e60; }

std::size_t slot_of(const ColumnRoles& roles, const std::string& feature) {
  return 1 + (std::ranges::find(roles.features, feature) - roles.features.begin());
}

std::vector<double> numbers_at(const Chunk& chunk, std::size_t stride, std::size_t slot) {
  std::vector<double> values(chunk.rows());
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = chunk.numbers[row * stride + slot];
  return values;
}

std::vector<std::int32_t> categories_at(const table::Fields& fields, const Chunk& chunk, std::size_t slot) {
  std::vector<std::int32_t> places(chunk.rows());
  const table::Categories& categories = fields.categories(slot);
  for (std::size_t row = 0; row < places.size(); ++row) {
    if (chunk.gaps[row] != Gap::none) continue;
    places[row] = static_cast<std::int32_t>(categories.place(chunk.numbers[row * fields.layout().stride() + slot]));
  }
  return places;
}

void renumber(std::span<std::int32_t> ids, const std::vector<std::int64_t>& to) {
  for (std::int32_t& id : ids) id = static_cast<std::int32_t>(to[id]);
}

table::Matches match_all(const table::Labels& known, const KeyIndex& texts, table::Likeness likeness) {
  return table::match(known, texts, std::vector<std::uint8_t>(texts.size(), 1), {&likeness, 1});
}

KeyIndex index_of(const std::vector<std::string>& texts) {
  KeyIndex index;
  for (const std::string& text : texts) index.insert(text);
  return index;
}

// The table engine's order for a column that has none of its own.
std::vector<std::string> in_plain_order(std::vector<std::string> texts) {
  std::ranges::sort(texts);
  if (std::ranges::all_of(texts, table::is_number)) std::ranges::stable_sort(texts, {}, table::read_number);
  return texts;
}

bool is_crossed(const Formula& formula) {
  const auto has_all_keys = [&](const Formula::Grouping& one) { return one.keys.size() == formula.keys.size(); };
  return std::ranges::none_of(formula.groupings, has_all_keys);
}

void check_row_memory(double bytes, std::size_t rows) {
  if (bytes < 1e8 || 3 * bytes <= table::usable_memory()) return;
  fail("a mixed model keeps its rows, and {} of them need over {:.1f} GB of memory, but there are {:.1f}", rows,
       3 * bytes / 1e9, table::usable_memory() / 1e9);
}

// The used rows of one chunk, once the table has ended and its categories are known.
class Converter {
 public:
  Converter(const table::RowReader& reader, const Formula& formula, const Data& data, Family family)
      : reader_(reader), formula_(formula), data_(data), has_noise_(facts_of(family).outcome == Outcome::number) {}

  RowSet convert(const Chunk& chunk, std::vector<std::vector<std::int32_t>> keys) {
    const table::RowLayout& layout = reader_.fields().layout();
    const auto other = [&](std::optional<std::size_t> place) {
      return place ? numbers_at(chunk, layout.stride(), layout.features + *place) : std::vector(chunk.rows(), 1.0);
    };
    const std::vector<double> counts = other(layout.count);
    const std::vector<double> weights = other(layout.weight);
    const std::vector<double> exposures = other(layout.exposure);
    used_.clear();
    for (std::int32_t row = 0; row < std::ssize(counts); ++row) {
      if (chunk.gaps[row] == Gap::none && counts[row] > 0 && weights[row] > 0 && exposures[row] > 0)
        used_.push_back(row);
    }
    RowSet rows =
        features_of(reader_, chunk, formula_, data_.roles, data_.terms,
                    [&](const Expression& part, const std::vector<double>& values) { check(spelt(part), values); });
    rows.labels.insert(rows.labels.begin(), std::make_move_iterator(keys.begin()), std::make_move_iterator(keys.end()));
    rows.y = other(layout.y);
    constexpr std::array functions = {"", "log", "log1p", "sqrt"};
    const std::string_view function = functions.at(static_cast<std::size_t>(formula_.transform));
    if (!function.empty()) std::ranges::transform(rows.y, rows.y.begin(), function_called(function));
    check(function.empty() ? formula_.target : fmt::format("{}({})", function, formula_.target), rows.y);
    rows.has_negatives = std::ranges::any_of(used_, [&](std::int32_t row) { return rows.y[row] < 0; });
    check("the offset", rows.offsets);
    rows.counts = counts;
    if (has_noise_) {
      rows.weights.resize(rows.size());
      for (const std::int32_t row : used_) {
        rows.y[row] -= rows.offsets[row];
        rows.weights[row] = weights[row] * counts[row];
        if (layout.weight) rows.log_weights += counts[row] * std::log(weights[row]);
      }
      rows.offsets.clear();
    }
    check("the weight or count", has_noise_ ? rows.weights : rows.counts);
    for (const std::int32_t row : used_) {
      if (!std::ranges::all_of(std::span(rows.products).subspan(row * rows.width, rows.width), is_usable))
        stop("an interaction", row, HUGE_VAL);
    }
    earlier_rows_ += std::ssize(counts);
    if (used_.size() < rows.size()) rows.select(used_);
    return rows;
  }

 private:
  void check(const std::string& what, const std::vector<double>& values) const {
    for (const std::int32_t row : used_) {
      if (!is_usable(values[row])) stop(what, row, values[row]);
    }
  }

  [[noreturn]] void stop(const std::string& what, std::int32_t row, double value) const {
    const bool from_text = reader_.table().line > 0;
    fail("{}in row {}{}, {} is {}{}", table::about(reader_.table()), earlier_rows_ + row + (from_text ? 1 : 0),
         from_text ? " after the header" : "", shown(what),
         std::isfinite(value) ? fmt::format("{}", value) : "not finite",
         std::isfinite(value)                    ? ", which is too large"
         : what.starts_with("log(") && value < 0 ? "; log1p takes zeros"
                                                 : "");
  }

  const table::RowReader& reader_;
  const Formula& formula_;
  const Data& data_;
  bool has_noise_;
  std::vector<std::int32_t> used_;
  std::int64_t earlier_rows_ = 0;
};

void require_same_kinds(const ColumnRoles& ours, const ColumnRoles& theirs) {
  const auto kind = [](const ColumnRoles& roles, const std::string& name) {
    if (roles.categories.contains(name)) return "categories";
    return is_among(roles.trends, name) ? "dates" : is_among(roles.percentages, name) ? "percentages" : "plain numbers";
  };
  for (const std::vector<std::string>* names : {&ours.features, &ours.percentages, &theirs.percentages}) {
    for (const std::string& name : *names) {
      if (std::string_view(kind(ours, name)) == kind(theirs, name)) continue;
      fail("column {} has held {}, but now holds {}", shown(name), kind(ours, name), kind(theirs, name));
    }
  }
}

// R makes categories of true and false. That is the same model as 1 and 0 make, unless neither is a baseline.
void check_truths(const table::RowReader& reader, const Formula& formula, const Data& data) {
  const auto width = [](const Terms& terms) {
    std::size_t sum = terms.common.terms.size();
    for (const Terms::Part& part : terms.groupings) sum += part.terms.size();
    return sum;
  };
  for (const std::string& name : reader.fields().truths()) {
    ColumnRoles roles = data.roles;
    roles.categories[name] = {"false", "true"};
    if (width(Terms(formula, roles)) == width(data.terms)) continue;
    fail(
        "{0}column {1} holds true and false, and here neither is a baseline; write factor({2}) in the `formula` for a "
        "term of each, as R has, or I(1 * {2}) for the one of true",
        table::about(reader.table()), shown(name), spelt_name(name));
  }
}

// A category whose rows all weigh nothing is as if they were not there, unless it was listed.
void drop_empty_categories(const Formula& formula, const ColumnRoles& given, Data& data) {
  for (std::size_t factor = 0; factor < data.terms.factors.size(); ++factor) {
    const std::string& name = data.terms.factors[factor];
    if (given.categories.contains(name) && !given.categories.at(name).empty()) continue;
    std::vector<std::int32_t>& ids = data.rows.labels[data.keys.size() + factor];
    std::vector<std::string>& categories = data.roles.categories.at(name);
    std::vector<std::int64_t> places(categories.size(), -1);
    for (const std::int32_t id : ids) places[id] = 0;
    std::vector<std::string> kept;
    for (std::size_t id = 0; id < places.size(); ++id) {
      if (places[id] < 0) continue;
      places[id] = std::ssize(kept);
      kept.push_back(std::move(categories[id]));
    }
    categories = std::move(kept);
    renumber(ids, places);
  }
  data.terms = Terms(formula, data.roles);
}

}  // namespace

std::vector<std::vector<std::int32_t>> split_keys(const table::RowReader& reader, const Chunk& chunk, bool all,
                                                  std::vector<KeyIndex>& texts) {
  if (reader.keys() == nullptr) return {};
  const KeyIndex& raw = reader.keys()->raw();
  std::vector<std::int64_t> places(raw.size(), -1);
  std::vector<std::int64_t> wanted;
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    if ((!all && chunk.gaps[row] != Gap::none) || places[chunk.keys[row]] >= 0) continue;
    places[chunk.keys[row]] = std::ssize(wanted);
    wanted.push_back(chunk.keys[row]);
  }
  std::vector<std::vector<std::int32_t>> labels;
  std::vector<std::string_view> cells(wanted.size());
  std::vector<std::int64_t> ids(wanted.size());
  for (std::int64_t column = 0; column < raw.columns(); ++column) {
    std::ranges::transform(wanted, cells.begin(), [&](std::int64_t key) { return raw.key(key, column); });
    texts[column].insert_many(cells, ids);
    std::ranges::transform(chunk.keys, labels.emplace_back(chunk.rows()).begin(), [&](std::int64_t key) {
      return places[key] < 0 ? 0 : static_cast<std::int32_t>(ids[places[key]]);
    });
  }
  return labels;
}

RowSet features_of(const table::RowReader& reader, const Chunk& chunk, const Formula& formula, const ColumnRoles& roles,
                   const Terms& terms, const CheckValues& check) {
  const table::Fields& fields = reader.fields();
  const table::RowLayout& layout = fields.layout();
  const std::size_t length = chunk.rows();
  const ColumnValues column = [&](const std::string& name) {
    if (!roles.categories.contains(name)) return numbers_at(chunk, layout.stride(), slot_of(roles, name));
    std::vector<double> numbers;
    for (const std::string& text : roles.categories.at(name)) {
      if (!table::is_number(text))
        fail("{}the formula takes column {} for numbers, but it holds {}", table::about(reader.table()), shown(name),
             shown(text));
      numbers.push_back(*table::read_number(text));
    }
    std::vector<double> values;
    for (const std::int32_t place : categories_at(fields, chunk, slot_of(roles, name)))
      values.push_back(numbers[place]);
    return values;
  };
  const auto values_of = [&](const Expression& part) {
    std::vector<double> values = evaluate(part, length, column);
    check(part, values);
    return values;
  };
  RowSet rows;
  rows.width = terms.products.size();
  rows.products.assign(length * rows.width, 1);
  for (std::size_t j = 0; j < rows.width; ++j) {
    for (const std::size_t variable : terms.products[j]) {
      const std::vector<double> values = values_of(formula.variables[variable]);
      for (std::size_t row = 0; row < length; ++row) rows.products[row * rows.width + j] *= values[row];
    }
  }
  rows.offsets.resize(length);
  const auto add_offset = [&](const std::vector<double>& values) {
    std::ranges::transform(rows.offsets, values, rows.offsets.begin(), std::plus());
  };
  for (const Expression& offset : formula.offsets) add_offset(values_of(offset));
  if (layout.logit_offset) add_offset(numbers_at(chunk, layout.stride(), layout.features + *layout.logit_offset));
  if (layout.exposure) {
    std::vector<double> exposures = numbers_at(chunk, layout.stride(), layout.features + *layout.exposure);
    std::ranges::transform(exposures, exposures.begin(), function_called("log"));
    add_offset(exposures);
  }
  for (const std::string& factor : terms.factors)
    rows.labels.push_back(categories_at(fields, chunk, slot_of(roles, factor)));
  return rows;
}

ReadTable read_table(const Context& context, TableReader& table, const Formula& formula, const MixedSettings& settings,
                     const Data* earlier, const AddOptions& options, const TableListener& listener) {
  TableSettings wanted = {.columns = settings.columns, .family = settings.family};
  if (earlier != nullptr) {
    for (const auto& [name, categories] : earlier->roles.categories) wanted.columns.categories.try_emplace(name);
    wanted.columns.trends = earlier->roles.trends;
  }
  const table::Request request = {.settings = wanted,
                                  .reading = Reading::rows,
                                  .options = options.reading,
                                  .listener = listener,
                                  .keep_last_row = options.keep_last_row,
                                  .keys_by_chunk = is_crossed(formula),
                                  .context = context};
  table::RowReader reader(table, request);
  const std::size_t stride = reader.fields().layout().stride();
  std::vector<KeyIndex> texts(formula.keys.size());
  std::deque<std::pair<Chunk, std::vector<std::vector<std::int32_t>>>> chunks;
  for (std::size_t more = 1, length = 0; more != 0;) {
    auto& [chunk, keys] = chunks.emplace_back();
    more = reader.read(chunk, table::chunk_rows(stride + texts.size(), texts.empty() ? 0 : texts[0].size())) ? 1 : 0;
    keys = split_keys(reader, chunk, false, texts);
    chunk.keys = std::vector<std::int64_t>();
    length += chunk.rows();
    check_row_memory(8.0 * static_cast<double>(length * (stride + 3)), length);
  }
  ReadTable found = {nullptr, reader.digest(), table::about(reader.table())};
  const TableDigest& digest = found.digest;
  const auto skipped = [](std::int64_t count, const char* cause) {
    return count > 0 ? fmt::format("; skipped {} with {}", table::counted(count, "row"), cause) : "";
  };
  table::note(listener, "{}used {}{}{}", found.about, table::counted(digest.used, "row"),
              skipped(digest.missing_cell, "a missing cell"), skipped(digest.empty_key, "an empty key"));
  if (digest.used == 0) return found;

  auto data = std::make_unique<Data>(Data{reader.roles(), Terms(formula, reader.roles()), {}});
  check_truths(reader, formula, *data);
  check_row_memory(8.0 * static_cast<double>(digest.used * (data->terms.products.size() + 3)), digest.used);
  data->rows.reserve(digest.used, data->terms.products.size());
  Converter converter(reader, formula, *data, settings.family);
  for (; !chunks.empty(); chunks.pop_front())
    data->rows.append(converter.convert(chunks.front().first, std::move(chunks.front().second)));
  for (std::size_t j = 0; j < texts.size(); ++j) {
    table::Matches matches = match_all(table::Labels(KeyIndex()), texts[j], reader.keys()->likeness(data->roles)[j]);
    renumber(data->rows.labels[j], matches.ids);
    table::warn_of_look_alikes(matches.fresh, fmt::format("in column {},", shown(formula.keys[j])), listener);
    data->keys.emplace_back(std::move(matches.fresh));
  }
  for (const auto& [name, categories] : data->roles.categories) {
    table::warn_of_look_alikes(index_of(categories), fmt::format("in column {},", shown(name)), listener);
  }
  if (data->rows.size() == 0) return found;
  drop_empty_categories(formula, settings.columns, *data);
  found.data = std::move(data);
  return found;
}

std::unique_ptr<Data> join(const Formula& formula, const Data& ours, const Data& theirs,
                           const TableListener& listener) {
  require_same_kinds(ours.roles, theirs.roles);
  check_row_memory(ours.rows.bytes() + theirs.rows.bytes(), ours.rows.size() + theirs.rows.size());
  const auto match = [&](const table::Labels& known, const KeyIndex& texts, const std::string& name) {
    table::Matches matches = match_all(
        known, texts, table::likeness_of(is_among(ours.roles.by_value, name), is_among(theirs.roles.by_value, name)));
    // It is the only sign of labels that a spreadsheet has respelt, as 007 to 7.
    if (matches.fresh.size() > 0) {
      table::note(listener, "column {} has {}, such as {}", shown(name),
                  table::counted(matches.fresh.size(), "new label"), table::shown_label(matches.fresh, 0));
    }
    return matches;
  };
  auto both = std::make_unique<Data>(ours);
  both->rows.append(theirs.rows);
  for (std::size_t j = 0; j < ours.keys.size(); ++j) {
    table::Matches matches = match(ours.keys[j], theirs.keys[j].index(), formula.keys[j]);
    renumber(std::span(both->rows.labels[j]).subspan(ours.rows.size()), matches.ids);
    both->keys[j].append(std::move(matches.fresh));
  }
  for (auto& [name, categories] : both->roles.categories) {
    const std::vector<std::string>& others = theirs.roles.categories.at(name);
    const table::Matches matches = match(table::Labels(index_of(categories)), index_of(others), name);
    const bool plain = categories == in_plain_order(categories) && others == in_plain_order(others);
    for (std::int64_t id = 0; id < matches.fresh.size(); ++id) categories.emplace_back(matches.fresh.key(id));
    const KeyIndex sorted = index_of(plain ? in_plain_order(categories) : categories);
    std::vector<std::int64_t> places;
    for (const std::string& text : categories) places.push_back(sorted.find(text));
    if (plain) categories = in_plain_order(categories);
    const auto factor = std::ranges::find(ours.terms.factors, name);
    if (factor == ours.terms.factors.end()) continue;
    const std::span<std::int32_t> ids = both->rows.labels[ours.keys.size() + (factor - ours.terms.factors.begin())];
    renumber(ids.subspan(ours.rows.size()), matches.ids);
    renumber(ids, places);
  }
  both->terms = Terms(formula, both->roles);
  return both;
}

}  // namespace manybayes::mixed
