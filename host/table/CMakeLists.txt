# The table engine, with the reader and the writer of CSV.
manybayes_part(
  manybayes_table
  ../csv/header.cpp
  ../csv/input.cpp
  ../csv/reader.cpp
  ../csv/records.cpp
  ../csv/shape.cpp
  ../csv/writer.cpp
  cells/column.cpp
  cells/formulas.cpp
  cells/labels.cpp
  cells/numbers.cpp
  cells/spelling.cpp
  cells/text.cpp
  cells/times.cpp
  readers.cpp
  rows/categories.cpp
  rows/far_times.cpp
  rows/fields.cpp
  rows/label_reader.cpp
  rows/margins.cpp
  rows/names.cpp
  rows/number_reader.cpp
  rows/row_reader.cpp
  rows/selection.cpp
  rows/totals.cpp
  models/descriptions.cpp
  models/design.cpp
  models/dispersion.cpp
  models/estimates.cpp
  models/file_lock.cpp
  models/information.cpp
  models/learning.cpp
  models/ledger.cpp
  models/merging.cpp
  models/predictions.cpp
  models/results.cpp
  models/saving.cpp
  models/spool.cpp
  models/staging.cpp
  models/state.cpp
  models/table_models.cpp
  models/updating.cpp
  history/backtest.cpp
  history/forecasts.cpp
  history/half_life.cpp
  history/history.cpp
  history/path.cpp
  history/ranges.cpp
  history/replay.cpp
  history/scores.cpp)
set_target_properties(manybayes_table PROPERTIES UNITY_BUILD_BATCH_SIZE 13)
target_include_directories(manybayes_table SYSTEM PRIVATE ${DATE_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR})
target_link_libraries(manybayes_table PRIVATE Boost::headers FastFloat::fast_float fmt::fmt Iconv::Iconv manybayes_xxhash
                                              Threads::Threads ZLIB::ZLIB ${UTF8PROC_LIBRARY})
