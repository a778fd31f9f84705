#include <limits>
#include <vector>

#include "host/cli/backend.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/output.hpp"
#include "host/cli/show.hpp"
#include "host/cli/table.hpp"

namespace manybayes::cli {
namespace {

// Predicts a table chunk by chunk, and prints a line for each row.
class Predictor {
 public:
  Predictor(const TableModels& models, double level)
      : models_(models),
        level_(level),
        out_(models.columns.keys,
             {"mean", "variance", "epistemic_variance", "aleatoric_variance", "lower", "upper", "status"}) {}

  /// Returns false once nobody reads the output.
  bool answer(const Table& table, Chunk& chunk) {
    predict(table, chunk);
    print(chunk);
    return out_.wanted();
  }

  void finish() {
    out_.flush();
    if (out_.wanted()) note("{} on {}", counts_.summary("prediction"), models_.posterior.context().name());
  }

 private:
  static constexpr std::size_t width = 6;

  void predict(const Table& table, Chunk& chunk) {
    const std::size_t count = chunk.rows();
    for (std::size_t row = 0; row < count; ++row) {
      // The library answers a NaN with `invalid_data`, which is what an empty key is to get.
      if (chunk.gaps[row] == Gap::key) chunk.numbers[row * table.stride()] = std::numeric_limits<double>::quiet_NaN();
    }
    const Rows rows = table.rows_of(chunk.numbers);
    Queries queries = {.x = rows.x, .weights = rows.weights};
    if (models_.keys) {
      ids_.resize(count);
      models_.keys->find_many(chunk.keys, ids_);
      queries.groups = Groups::ids(ids_);
    }
    results_.resize(width * count);
    statuses_.resize(count);
    const auto column = [&](std::size_t j) { return View<Real, 1>(&results_[j * count], {count}); };
    models_.posterior.predict(queries,
                              {.mean = column(0),
                               .variance = column(1),
                               .epistemic_variance = column(2),
                               .aleatoric_variance = column(3),
                               .lower = column(4),
                               .upper = column(5),
                               .status = statuses_},
                              {.level = level_});
  }

  void print(const Chunk& chunk) {
    const std::size_t count = chunk.rows();
    const std::size_t key_columns = models_.columns.keys.size();
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t j = 0; j < key_columns; ++j) out_.text(chunk.keys[row * key_columns + j]);
      for (std::size_t j = 0; j < width; ++j) out_.number(results_[j * count + row]);
      out_.status(statuses_[row]);
      out_.end_line();
      counts_.add(statuses_[row]);
    }
    out_.flush();  // So that an error in a later chunk leaves whole lines, and all that came before it.
  }

  const TableModels& models_;
  double level_;
  CsvWriter out_;
  StatusCounts counts_;
  std::vector<std::int64_t> ids_;
  std::vector<double> results_;
  std::vector<Status> statuses_;
};

}  // namespace

void predict(const PredictionOptions& options, const BackendOptions& backend) {
  const Context context = make_context(backend);
  const TableModels models = load_models(context, options.model);
  ColumnRoles queried = models.columns;
  queried.target.clear();
  queried.counts.clear();
  Table table(options.table, queried);
  Predictor predictor(models, options.level);
  table.for_each_chunk(backend.threads != 1, [&](Chunk& chunk) { return predictor.answer(table, chunk); });
  predictor.finish();
  conclude_verification(context, backend);
}

}  // namespace manybayes::cli
