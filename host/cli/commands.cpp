// The subcommands that work on models.
#include "host/cli/commands.hpp"

#include <filesystem>
#include <utility>

#include "host/cli/backend.hpp"
#include "host/cli/destination.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/output.hpp"
#include "host/cli/prior_file.hpp"

namespace manybayes::cli {
namespace {

// The library's own word for a bad option is a plain `std::invalid_argument`.
template <class Work>
auto with_options(Work work) {
  try {
    return work();
  } catch (const TableError&) {
    throw;
  } catch (const std::invalid_argument& error) {
    throw UsageError(error.what());
  }
}

std::unique_ptr<TableReader> open_table(const Job& job) {
  return names_parquet(job.table) ? parquet_reader(job.table)
                                  : with_options([&] { return csv_reader(job.table, job.csv); });
}

// `named` gets the terms of a prior file, once that is read.
TableSettings settings_of(const Job& job, std::vector<std::string>* named = nullptr) {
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

void change_pooling(TableModels& models, const Job& job) {
  if (!job.variance_floor) return;
  PoolOptions pooling = models.settings().pooling;
  pooling.variance_floor = *job.variance_floor;
  models.set_pooling(pooling);
}

// What a job that reports on models holds from its start to its end.
class Report {
 public:
  /// The models are saved to `model`, unless that is empty.
  Report(const Job& job, std::string model) : job_(job), model_(std::move(model)) {
    check_destinations(job, model_);
    output_.emplace(job.output);
    context_ = make_context(job);
  }

  [[nodiscard]] const Context& context() const { return *context_; }
  /// Before anything is loaded.
  void wait_for_turn() { turn_ = TableModels::lock(model_, listener()); }
  void leave_unsaved() { model_.clear(); }

  // The models are saved last, so that a job which fails can be run again. Only a reader that may stall comes after
  // them, as it must not keep the other writers waiting.
  void conclude(const TableModels& models, std::optional<std::vector<std::int64_t>> only = {}) {
    const ReportOptions options = {.level = job_.level, .as_of = job_.adding.as_of, .models = std::move(only)};
    const TakeColumns discard = [](const TableColumns& /*piece*/) { return true; };
    const Prior prior = models.prior(listener());
    // A bad time is to be found before anything is saved.
    const ReportOptions trial = {.as_of = options.as_of, .models = std::vector<std::int64_t>()};
    if (!trial.as_of.empty()) with_options([&] { models.describe(discard, trial); });
    const bool prints_last = output_->may_stall() && !model_.empty();
    if (prints_last && job_.verify) models.describe(discard, options);
    if (!prints_last) models.describe(output_->taker(), options, listener());
    conclude_verification(*context_, job_);
    if (!prints_last) output_->commit();
    if (!job_.save_prior.empty()) write_prior_file(job_.save_prior, prior, models.terms());
    if (!model_.empty()) models.save(model_, listener());
    turn_.reset();
    if (prints_last) models.describe(output_->taker(), options, listener());
  }

 private:
  const Job& job_;
  std::string model_;
  std::optional<Output> output_;
  std::optional<Context> context_;
  std::shared_ptr<void> turn_;
};

Report changing(const Job& job) {
  // So that a file which is no model is called that, and not unwritable.
  static_cast<void>(file_kind(job.models.front()));
  return {job, job.models.front()};
}

}  // namespace

void fit(const Job& job) {
  // On a context that costs nothing, so that bad usage is found first.
  with_options([&] { return TableModels(Context::reference(), settings_of(job)); });
  Report report(job, job.save);
  std::vector<std::string> named;
  TableModels models(report.context(), settings_of(job, &named));
  with_options([&] { return models.update(*open_table(job), job.adding, listener()); });
  check_prior_terms(job.prior, named, models.terms());
  report.conclude(models);
}

void update(const Job& job) {
  Report report = changing(job);
  report.wait_for_turn();
  TableModels models = TableModels::load(report.context(), job.models.front());
  change_pooling(models, job);
  TableUpdate done = with_options([&] { return models.update(*open_table(job), job.adding, listener()); });
  report.conclude(models, job.changed_only ? std::optional(std::move(done.models)) : std::nullopt);
}

void drop(const Job& job) {
  Report report = changing(job);
  report.wait_for_turn();
  TableModels models = TableModels::load(report.context(), job.models.front());
  say("dropped " + counted(models.drop(*open_table(job), job.adding.reading, listener()), "key"));
  report.conclude(models);
}

void merge(const Job& job) {
  Report report(job, job.save);
  report.wait_for_turn();
  const auto is_destination = [&](const std::string& path) { return is_same_file(path, job.save); };
  if (!job.adding.batch_id.empty() && std::ranges::any_of(job.models, is_destination)) {
    if (TableModels saved = TableModels::load(report.context(), job.save);
        !saved.admit({}, {}, job.adding, listener())) {
      report.leave_unsaved();
      return report.conclude(saved);
    }
  }
  AddOptions each = job.adding;
  each.batch_id.clear();
  TableModels whole = TableModels::load(report.context(), job.models.front());
  change_pooling(whole, job);  // Also first, as a family that iterates learns its prior in each merge.
  for (auto path = job.models.begin() + 1; path != job.models.end(); ++path) {
    const TableModels more = TableModels::load(report.context(), *path);
    try {
      with_options([&] { whole.merge(more, each, listener()); });
    } catch (const TableError& error) {
      fail("{} and {}: {}", path == job.models.begin() + 1 ? job.models.front() : "the earlier files", *path,
           error.what());
    }
    if (std::any_of(job.models.begin(), path, [&](const std::string& other) { return is_same_file(other, *path); })) {
      say(fmt::format("warning: {} is named again, so its rows count again", *path));
    }
  }
  whole.admit({}, {}, job.adding);
  change_pooling(whole, job);
  report.conclude(whole);
}

void show(const Job& job) {
  Report report(job, "");
  report.conclude(TableModels::load(report.context(), job.models.front()));
}

void population(const Job& job) {
  check_destinations(job, "");
  Output output(job.output);
  const Context context = make_context(job);
  TableModels::load(context, job.models.front()).population(output.taker(), job.level.value_or(0.95), listener());
  conclude_verification(context, job);
  output.commit();
}

void predict(const Job& job) {
  check_destinations(job, "");
  Output output(job.output);
  const Context context = make_context(job);
  const TableModels models = TableModels::load(context, job.models.front());
  ForecastOptions options = job.forecast;
  options.reading = job.adding.reading;
  options.as_of = job.adding.as_of;
  options.level = job.level.value_or(options.level);
  if (options.quantiles.size() == 1) options.quantile = std::exchange(options.quantiles, {}).front();
  with_options([&] { models.predict(*open_table(job), output.taker(), options, listener()); });
  conclude_verification(context, job);
  output.commit();
}

}  // namespace manybayes::cli
