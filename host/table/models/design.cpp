// Shows a table as the models would read it.
#include "host/files/roles.hpp"
#include "host/table/models/state.hpp"
#include "host/table/rows/row_reader.hpp"

namespace manybayes {

Design TableModels::design(TableReader& table, const DesignOptions& options, const TableListener& listener) const {
  const Reading reading = options.purpose;
  const table::State& state = reading == Reading::queries ? table::with_models(state_) : table::held(state_);
  const TableSettings settings = reading == Reading::queries ? state.settings : table::settings_for_table(state);
  const table::Request request = table::request_of(state, settings, reading, options.adding, listener);
  table::RowReader reader(table, request);
  table::Chunk chunk;
  reader.read(chunk, SIZE_MAX);
  table::Matches matches = reader.match_keys();
  Design design = {.columns = reader.roles(), .digest = reader.digest(), .new_keys = std::move(matches.fresh)};
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    design.ids.push_back(chunk.gaps[row] <= table::Gap::cell ? matches.ids[chunk.keys[row]] : -1);
    if (chunk.gaps[row] == table::Gap::none) design.used.push_back(static_cast<std::int64_t>(row));
  }
  if (reading == Reading::keys || !options.arrays) return design;

  table::check_size(state.context, design.columns, 0);
  reader.fields().widen(chunk.numbers);
  const table::RowLayout layout = reader.fields().wide_layout();
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    const double* const numbers = &chunk.numbers[row * layout.stride()];
    design.x.insert(design.x.end(), numbers, numbers + layout.features);
    for (const auto& [place, values] : {std::pair(layout.y, &design.y),
                                        {layout.weight, &design.weights},
                                        {layout.count, &design.counts},
                                        {layout.time, &design.times},
                                        {layout.logit_offset, &design.logit_offsets},
                                        {layout.exposure, &design.exposures}}) {
      if (place) values->push_back(numbers[layout.features + *place]);
    }
  }
  const ColumnRoles& columns = design.columns;
  design.term_features.assign(columns.intercept ? 1 : 0, -1);
  for (std::int64_t j = 0; j < std::ssize(columns.features); ++j) {
    const std::string& name = columns.features[j];
    design.term_features.insert(
        design.term_features.end(),
        columns.categories.contains(name) ? files::indicated_categories(columns, name).size() : 1, j);
  }
  return design;
}

}  // namespace manybayes
