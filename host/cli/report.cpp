// Gives a job its settings and its table, and ends the job in the order that loses nothing.
#include "host/cli/report.hpp"

#include <filesystem>
#include <utility>

#include "host/cli/backend.hpp"
#include "host/cli/destination.hpp"
#include "host/cli/prior_file.hpp"

namespace manybayes::cli {

TableSettings settings_of(const Job& job, std::vector<std::string>* named) {
  TableSettings settings = job.settings;
  settings.pooling.variance_floor = job.variance_floor.value_or(settings.pooling.variance_floor);
  if (job.prior == "flat") {
    settings.prior = flat_prior(settings.family);
  } else if (job.prior != "pooled") {
    if (!std::filesystem::exists(job.prior)) fail(R"(--prior: {} is not "pooled", "flat" or a file)", shown(job.prior));
    settings.prior = [&job, named](std::int64_t terms) {
      return read_prior_file(job.prior, job.settings.family, terms, named);
    };
  }
  return settings;
}

void check_usage(const Job& job) {
  with_options([&] { return TableModels(Context::reference(), settings_of(job)); });
}

std::unique_ptr<TableReader> open_table(const Job& job) {
  return names_parquet(job.table) ? parquet_reader(job.table)
                                  : with_options([&] { return csv_reader(job.table, job.csv); });
}

ForecastOptions forecast_options(const Job& job) {
  ForecastOptions options = job.forecast;
  options.reading = job.adding.reading;
  options.as_of = job.adding.as_of;
  options.level = job.level.value_or(options.level);
  if (options.quantiles.size() == 1) options.quantile = std::exchange(options.quantiles, {}).front();
  return options;
}

Report::Report(const Job& job, std::string model) : job_(job), model_(std::move(model)) {
  check_destinations(job, model_);
  output_.emplace(job.output);
  context_ = make_context(job);
}

// The models are saved last, so that a job which fails can be run again. Only a reader that may stall comes after them,
// as it must not keep the other writers waiting.
void Report::conclude(const Print& print, const std::function<void(const std::string& model)>& save) {
  const bool prints_last = output_->may_stall() && !model_.empty();
  if (prints_last && job_.verify) print([](const TableColumns& /*piece*/) { return true; }, {});
  if (!prints_last) print(output_->taker(), listener());
  conclude_verification(*context_, job_);
  if (!prints_last) output_->commit();
  if (save) save(model_);
  turn_.reset();
  if (prints_last) print(output_->taker(), listener());
}

}  // namespace manybayes::cli
