// The command line. This is the only file that sees CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <functional>
#include <vector>

#include "host/cli/commands.hpp"
#include "host/cli/option_values.hpp"
#include "host/cli/output.hpp"
#include "host/csv/messages.hpp"
#include "manybayes/context.hpp"

namespace manybayes::cli {
namespace {

constexpr auto overview = R"(Examples:
  manybayes fit sales.csv --by store --target units --features price,promoted --save sales.model
  manybayes predict sales.model next_week.csv --level 0.9
  manybayes update sales.model this_week.csv

Results are CSV on standard output; counts and warnings go to standard error.
Exit status: 0 if the job ran, even if some models have a bad status; 1 for bad input, a failed
write or a failed verification; 2 for bad usage. Each subcommand has its own --help.)";

constexpr auto fit_details =
    R"(Prints a line for each model: the keys, rows, status, coef_ and se_ of each feature, noise_sd,
dof and log_evidence. A row with an empty key, or with an empty, NA, NaN or null cell in a used
number column, is skipped and counted.

A prior file has "mean"; then "covariance", "precision" or "precision_factor" (a number, a
diagonal or a matrix, with the intercept first); then "noise_variance", or "shape" and "scale":
  {"mean": 0, "covariance": [100, 1], "shape": 2, "scale": 1}
A logistic prior has none of those three. A logistic target is 0 or 1, true or false, or yes or
no; with --counts it may be the share of ones.)";

constexpr auto predict_details =
    R"(Prints a line for each row: the keys, mean, variance, epistemic_variance, aleatoric_variance,
lower, upper and status. A key that the model has not seen is answered from the prior. The
weights column and the time column are used if the table has them. For logistic models, mean
is the probability of a 1, and lower and upper bound that probability.)";

constexpr auto update_details =
    R"(Adds the rows to MODEL, with a new model for each new key, learns a pooled prior again, and
prints the models as fit does. MODEL is replaced whole or not at all, and updates of one file
take turns. Logistic models keep their prior, and updating them is only approximate.)";

constexpr auto merge_details =
    R"(Gives the result of one fit to all the files' rows, matching models by key. The files must
have the same columns, half-life and choice of prior. Logistic models cannot be merged.)";

using Setter = std::function<void(const std::string&)>;

CLI::Option* add_value(CLI::App& command, const char* option, const char* type, const char* help, const Setter& set) {
  return command.add_option_function<std::string>(option, set, help)->type_name(type);
}

CLI::Option* add_destination(CLI::App& command, const char* option, const char* type, std::string& path,
                             const char* help) {
  return add_value(command, option, type, help, [option, &path](const std::string& given) {
    if (given.empty() || given == "-") fail<UsageError>("{}: a file's name is needed", option);
    path = given;
  });
}

CLI::Option* add_column(CLI::App& command, const char* option, std::string& name, const char* help) {
  return add_value(command, option, "COL", help,
                   [option, &name](const std::string& text) { name = column_name(option, text); });
}

CLI::Option* add_columns(CLI::App& command, const char* option, std::vector<std::string>& names, const char* help) {
  const auto append = [option, &names](const CLI::results_t& lists) {
    for (const std::string& list : lists) append_names(option, list, names);
    return true;
  };
  return command.add_option(option, append, help)->take_all();
}

constexpr auto reading = "Reading the table";

void add_table(CLI::App& command, TableOptions& table) {
  command.add_option("TABLE", table.path, "A CSV file with a header, or - for standard input")
      ->required()
      ->type_name("");
  add_value(command, "--delimiter", "CHAR", "Between cells (default: whichever of , ; tab | fits the header)",
            [&table](const std::string& text) { table.delimiter = delimiter_of(text); })
      ->group(reading);
  add_value(command, "--decimal", "CHAR", "The mark, . or , (default: as the numbers show); allows 1,234.5",
            [&table](const std::string& text) { table.decimal = decimal_mark_of(text); })
      ->group(reading);
  command.add_option("--encoding", table.encoding, "Such as WINDOWS-1252 or UTF-16 (default: UTF-8)")
      ->type_name("NAME")
      ->group(reading);
  command.add_option("--time-format", table.time_format, "Such as %d/%m/%Y (default: numbers or ISO 8601)")
      ->type_name("FORMAT")
      ->group(reading);
}

void add_training_table(CLI::App& command, TableOptions& table) {
  add_table(command, table);
  command.add_flag("--keep-last-row", table.keep_last_row, "The last row is data, though it looks like totals")
      ->group(reading);
}

constexpr auto computing = "Computing";

void add_backend(CLI::App& command, JobOptions& job) {
  command.add_option("--backend", job.backend, "auto (the default), cuda, cpu or reference")
      ->check(CLI::IsMember({"auto", "cuda", "cpu", "reference"}).description(""))
      ->type_name("NAME")
      ->group(computing);
  command.add_option("--threads", job.cpu.threads, "CPU threads (default, and 0: one for each core)")
      ->check(CLI::Range(0, detail::most_threads).description(""))
      ->type_name("N")
      ->group(computing);
}

void add_job(CLI::App& command, JobOptions& job, const char* as_of_help) {
  add_value(command, "--as-of", "TIME", as_of_help, [&job](const std::string& text) { job.as_of = time_of(text); });
  add_backend(command, job);
  command.add_flag("--verify", job.verify, "Recompute every model on the reference backend, and compare")
      ->group(computing);
}

void add_model(CLI::App& command, std::string& path) {
  command.add_option("MODEL", path, "A file that fit --save wrote")->required()->type_name("");
}

CLI::App* add_fit(CLI::App& app, FitOptions& options, JobOptions& job) {
  CLI::App* command = app.add_subcommand("fit", "Fit a Bayesian regression to each group of a table");
  command->footer(fit_details);
  ColumnRoles& columns = options.columns;
  columns.intercept = true;
  add_column(*command, "--target", columns.target, "The column to predict")->required();
  add_columns(*command, "--features", columns.features, "Columns to predict it from (default: only the intercept)")
      ->type_name("A,B");
  add_columns(*command, "--by", columns.keys, "Key columns: each key is a group, with a model (default: one model)")
      ->type_name("KEY1,KEY2");
  command->add_flag_callback(
      "--no-intercept", [&columns] { columns.intercept = false; }, "Leave out the intercept");
  add_column(*command, "--weights", columns.weights, "Precisions: weight 2 halves a row's noise variance");
  add_column(*command, "--counts", columns.counts, "Repeats: count 2 is the same row twice");
  add_column(*command, "--logit-offsets", columns.logit_offsets,
             "For logistic models, a known term of each row's logit");
  add_value(*command, "--family", "NAME", "gaussian (the default), or logistic for a target of 0 and 1",
            [&options](const std::string& name) {
              options.family = name == "logistic" ? Family::logistic : Family::gaussian;
            })
      ->check(CLI::IsMember({"gaussian", "logistic"}).description(""));
  command->add_option("--prior", options.prior, "pooled (the default) is learned from all groups; flat is no prior")
      ->type_name("pooled|flat|FILE.json");
  command->add_flag_callback(
      "--common-noise", [&job] { job.pooling.pooled = PooledNoise::common; },
      "Pool with one noise variance for all groups, as a mixed model has");
  add_value(*command, "--half-life", "H", "A row counts half after H of --time: days for dates, or such as 12h",
            [&options](const std::string& text) { set_half_life(text, options); });
  add_column(*command, "--time", columns.time, "When each row was observed: a number or a date");
  add_destination(*command, "--save", "MODEL", options.save, "Save the models, for the other subcommands");
  add_training_table(*command, options.table);
  return command;
}

CLI::App* add_predict(CLI::App& app, PredictionOptions& options) {
  CLI::App* command = app.add_subcommand("predict", "Predict each row of a table, with its uncertainty");
  command->footer(predict_details);
  add_model(*command, options.model);
  add_table(*command, options.table);
  add_value(*command, "--level", "P", "The probability between lower and upper (default: 0.95)",
            [&options](const std::string& text) { options.how.level = probability_of("--level", text); });
  add_value(*command, "--quantile", "Q", "Add a column: the value that is not exceeded with probability Q",
            [&options](const std::string& text) {
              options.how.quantile = probability_of("--quantile", text);
              options.with_quantile = true;
            });
  return command;
}

CLI::App* add_update(CLI::App& app, std::string& model, TableOptions& table) {
  CLI::App* command = app.add_subcommand("update", "Add a table's rows to saved models");
  command->footer(update_details);
  add_model(*command, model);
  add_training_table(*command, table);
  return command;
}

CLI::App* add_merge(CLI::App& app, std::vector<std::string>& models, std::string& save) {
  CLI::App* command = app.add_subcommand("merge", "Combine models that were fitted to different rows");
  command->footer(merge_details);
  command->add_option("MODEL", models, "Files that fit --save wrote")->required()->type_name("");
  add_destination(*command, "--save", "MODEL", save, "Where the result goes, which may be one of them")->required();
  return command;
}

}  // namespace

std::function<void()> parse_arguments(int count, const char* const* arguments) {
  CLI::App app("Fits many small Bayesian regressions at once: one for each key of a table.", "manybayes");
  app.set_version_flag("--version", "manybayes " + version());
  app.require_subcommand(0, 1);

  JobOptions job;
  FitOptions fitting;
  PredictionOptions predicting;
  std::string model;
  TableOptions table;
  std::vector<std::string> shards;
  CLI::App* fit_command = add_fit(app, fitting, job);
  CLI::App* predict_command = add_predict(app, predicting);
  CLI::App* update_command = add_update(app, model, table);
  CLI::App* merge_command = add_merge(app, shards, model);
  CLI::App* show_command = app.add_subcommand("show", "Print saved models, as fit did");
  CLI::App* info_command = app.add_subcommand("info", "Say which backend would be used, and why");
  add_model(*show_command, model);
  for (CLI::App* command : {fit_command, update_command, merge_command}) {
    add_value(*command, "--variance-floor", "V", "Pool with no variance below V (default: as saved, or 1e-8)",
              [&job](const std::string& text) {
                job.pooling.variance_floor = number_in(detail::logit_floor_range, "--variance-floor", text);
              });
  }
  for (CLI::App* command : {fit_command, update_command, merge_command, show_command}) {
    add_destination(*command, "--save-prior", "FILE.json", job.save_prior, "Save the prior, for fit --prior");
    add_job(*command, job, "With a half-life, report as of then (default: the latest row's time)");
  }
  add_job(*predict_command, job, "With a half-life, predict as of then (default: each row's time)");
  add_backend(*info_command, job);
  app.footer(overview);  // Last, or the subcommands would inherit it.

  const auto print = [](const std::string& text) { return [text] { write_standard_output(text); }; };
  try {
    app.parse(count, arguments);
  } catch (const CLI::CallForHelp&) {
    return print(app.help());
  } catch (const CLI::CallForVersion& request) {
    return print(std::string(request.what()) + '\n');
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) throw UsageError(error.what());
  }

  if (fit_command->parsed()) {
    check_fit(fitting, job);
    return [=] { fit(fitting, job); };
  }
  if (predict_command->parsed()) return [=] { predict(predicting, job); };
  if (update_command->parsed()) return [=] { update(model, table, job); };
  if (merge_command->parsed()) return [=] { merge(shards, model, job); };
  if (show_command->parsed()) return [=] { show(model, job); };
  if (info_command->parsed()) return [=] { info(job); };
  throw UsageError("the first word must be fit, predict, update, merge, show or info");
}

}  // namespace manybayes::cli
