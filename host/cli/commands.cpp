// The subcommands that work on models.
#include "host/cli/commands.hpp"

#include <utility>

#include "host/cli/history.hpp"
#include "host/cli/merging.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/prior_file.hpp"
#include "host/cli/report.hpp"

namespace manybayes::cli {
namespace {

void change_pooling(TableModels& models, const Job& job) {
  if (!job.variance_floor) return;
  PoolOptions pooling = models.settings().pooling;
  pooling.variance_floor = *job.variance_floor;
  models.set_pooling(pooling);
}

void conclude(Report& report, const Job& job, const TableModels& models,
              std::optional<std::vector<std::int64_t>> only = {}) {
  const ReportOptions options = {.level = job.level, .as_of = job.adding.as_of, .models = std::move(only)};
  const Prior prior = models.prior(listener());
  // A bad time is to be found before anything is saved.
  const ReportOptions trial = {.as_of = options.as_of, .models = std::vector<std::int64_t>()};
  if (!trial.as_of.empty())
    with_options([&] { models.describe([](const TableColumns& /*piece*/) { return true; }, trial); });
  report.conclude([&](const TakeColumns& take, const TableListener& hearer) { models.describe(take, options, hearer); },
                  [&](const std::string& path) {
                    if (!job.save_prior.empty()) write_prior_file(job.save_prior, prior, models.terms());
                    if (!path.empty()) models.save(path, listener());
                  });
}

Report changing(const Job& job) {
  // So that a file which is no model is called that, and not unwritable.
  static_cast<void>(file_kind(job.models.front()));
  return {job, job.models.front()};
}

}  // namespace

void fit(const Job& job) {
  check_usage(job);
  if (!job.settings.half_life && !job.auto_half_life && !job.settings.columns.time.empty())
    say("warning: --time changes nothing in a fit without --half-life");
  Report report(job, job.save);
  std::vector<std::string> named;
  TableModels models(report.context(), with_half_life(report.context(), job, settings_of(job, &named)));
  with_options([&] { return models.update(*open_table(job), job.adding, listener()); });
  check_prior_terms(job.prior, named, models.terms());
  conclude(report, job, models);
}

void update(const Job& job) {
  Report report = changing(job);
  report.wait_for_turn();
  TableModels models = TableModels::load(report.context(), job.models.front());
  change_pooling(models, job);
  TableUpdate done = with_options([&] { return models.update(*open_table(job), job.adding, listener()); });
  conclude(report, job, models, job.changed_only ? std::optional(std::move(done.models)) : std::nullopt);
}

void drop(const Job& job) {
  Report report = changing(job);
  report.wait_for_turn();
  TableModels models = TableModels::load(report.context(), job.models.front());
  say("dropped " + counted(models.drop(*open_table(job), job.adding.reading, listener()), "key"));
  conclude(report, job, models);
}

void merge(const Job& job) {
  merge_files<TableModels>(
      job, [&](TableModels& models, const TableListener& hearer) { return models.admit({}, {}, job.adding, hearer); },
      // Also first, as a family that iterates learns its prior in each merge.
      [&](TableModels& models) { change_pooling(models, job); },
      [&](Report& report, const TableModels& models) { conclude(report, job, models); });
}

void show(const Job& job) {
  Report report(job, "");
  conclude(report, job, TableModels::load(report.context(), job.models.front()));
}

void population(const Job& job) {
  Report report(job, "");
  const TableModels models = TableModels::load(report.context(), job.models.front());
  report.conclude([&](const TakeColumns& take, const TableListener& hearer) {
    models.population(take, job.level.value_or(0.95), hearer);
  });
}

void predict(const Job& job) {
  Report report(job, "");
  const TableModels models = TableModels::load(report.context(), job.models.front());
  report.conclude([&](const TakeColumns& take, const TableListener& hearer) {
    with_options([&] { models.predict(*open_table(job), take, forecast_options(job), hearer); });
  });
}

}  // namespace manybayes::cli
