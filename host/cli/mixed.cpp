// Passes the subcommands on to `MixedModel`, and refuses the options that only one kind of model takes.
#include "host/cli/mixed.hpp"

#include "host/cli/backend.hpp"
#include "host/cli/merging.hpp"
#include "host/cli/report.hpp"
#include "manybayes/mixed_model.hpp"

namespace manybayes::cli::mixed {
namespace {

MixedSettings mixed_settings(const Job& job) {
  const TableSettings& settings = job.settings;
  return {job.formula, settings.family, settings.columns, job.common, settings.pooling.noise, settings.pooling.method};
}

MixedReport report_of(const Job& job) { return {job.level, job.grouping, job.contrasts}; }

// Nothing is printed or saved until the model is learned, and has passed any verification.
void finish(Report& report, const MixedModel& model, const Job& job, const Report::Print& print) {
  model.learn(listener());
  if (job.verify) require_verified(model.verify(), "the mixed model", "coefficient");
  report.conclude(
      [&](const TakeColumns& take, const TableListener& hearer) { with_options([&] { print(take, hearer); }); },
      [&](const std::string& path) {
        if (!path.empty()) model.save(path, listener());
      });
}

void print_groups(Report& report, const MixedModel& model, const Job& job) {
  finish(report, model, job, [&](const TakeColumns& take, const TableListener& hearer) {
    job.contrasts.empty() ? model.describe(take, report_of(job), hearer)
                          : model.coefficients(take, report_of(job), hearer);
  });
}

}  // namespace

bool is_wanted(const Job& job) {
  const bool wanted =
      job.models.empty() ? !job.formula.empty() || !job.common.empty() : MixedModel::is_in(job.models.front());
  using Given = std::pair<bool, const char*>;
  for (const auto& [given, option] :
       {Given(!job.total_by.empty(), "--total-by"), Given(!job.contrasts.empty(), "--contrast"),
        Given(!job.grouping.empty(), "--grouping"), Given(job.variation, "--variation")}) {
    if (wanted || !given) continue;
    static_cast<void>(file_kind(job.models.front()));
    fail<UsageError>("{} needs a mixed model, which knows what the groups have in common; fit one with --formula",
                     option);
  }
  for (const auto& [given, option] :
       {Given(job.prior != "pooled", "--prior"), Given(!job.save_prior.empty(), "--save-prior"),
        Given(job.variance_floor.has_value(), "--variance-floor"),
        Given(job.settings.half_life || job.auto_half_life, "--half-life"), Given(!job.adding.as_of.empty(), "--as-of"),
        Given(job.changed_only, "--changed-only")}) {
    if (wanted && given) fail<UsageError>("a mixed model takes no {}", option);
  }
  if (!job.formula.empty() && !job.settings.columns.intercept)
    throw UsageError("--no-intercept: a formula says that by 0 +");
  return wanted;
}

void fit(const Job& job) {
  // On a context that costs nothing, so that bad usage is found first.
  with_options([&] { return MixedModel(Context::reference(), mixed_settings(job)); });
  Report report(job, job.save);
  MixedModel model(report.context(), mixed_settings(job));
  with_options([&] { return model.update(*open_table(job), job.adding, listener()); });
  print_groups(report, model, job);
}

void update(const Job& job) {
  Report report(job, job.models.front());
  report.wait_for_turn();
  MixedModel model = MixedModel::load(report.context(), job.models.front());
  with_options([&] { return model.update(*open_table(job), job.adding, listener()); });
  print_groups(report, model, job);
}

void merge(const Job& job) {
  merge_files<MixedModel>(
      job, [&](MixedModel& model, const TableListener& hearer) { return model.admit(job.adding, hearer); },
      [](const MixedModel& /*model*/) {},
      [&](Report& report, const MixedModel& model) { print_groups(report, model, job); });
}

void drop(const Job& job) {
  fail("{}: holds a mixed model, from which no key can be dropped yet; fit it again", job.models.front());
}

void show(const Job& job) {
  Report report(job, "");
  print_groups(report, MixedModel::load(report.context(), job.models.front()), job);
}

void population(const Job& job) {
  Report report(job, "");
  const MixedModel model = MixedModel::load(report.context(), job.models.front());
  finish(report, model, job, [&](const TakeColumns& take, const TableListener& hearer) {
    job.variation ? model.variation(take, hearer) : model.population(take, report_of(job), hearer);
  });
}

void predict(const Job& job) {
  Report report(job, "");
  const MixedModel model = MixedModel::load(report.context(), job.models.front());
  finish(report, model, job, [&](const TakeColumns& take, const TableListener& hearer) {
    job.total_by.empty() ? model.predict(*open_table(job), take, forecast_options(job), hearer)
                         : model.totals(*open_table(job), job.total_by, take, forecast_options(job), hearer);
  });
}

}  // namespace manybayes::cli::mixed
