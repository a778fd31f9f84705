// The command line. This is the only file that sees CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <charconv>
#include <functional>
#include <vector>

#include "host/cli/commands.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/mixed.hpp"
#include "host/cli/output.hpp"
#include "host/options/ranges.hpp"

namespace manybayes::cli {
namespace {

constexpr auto overview = R"(Examples:
  manybayes fit sales.csv --by store --target units --features price,promoted --save sales.model
  manybayes predict sales.model next_week.csv --level 0.9
  manybayes update sales.model this_week.csv
  manybayes backtest sales.csv --by store --target units --features price --time date

Results are CSV on standard output; counts and warnings go to standard error.
Exit status: 0 if the job ran, even if some models have a bad status; 1 for bad input, a failed
write or a failed verification; 2 for bad usage. Each subcommand has its own --help.)";

constexpr auto fit_details =
    R"(Prints a line for each model: the keys, rows, status, coef_ and se_ of each feature, noise_sd,
dof and log_evidence. A feature holds numbers, dates or categories. A row with an empty key, or
with a missing cell such as NA in a used column, is skipped and counted.

With --formula or --common, all the rows make one mixed model, and the lines are the groups of its
main grouping. Save it, and see population for the common terms.

A prior file has "mean"; then "covariance", "precision" or "precision_factor" (a number, a
diagonal or a matrix, with the intercept first); then "noise_variance", or "shape" and "scale":
  {"mean": 0, "covariance": [100, 1], "shape": 2, "scale": 1}
The other families' priors have none of those three, but may fix a "dispersion".

A logistic target is 0 or 1, true or false, or yes or no; with --trials it counts the ones, and
with --counts it may be their share. A poisson or negative-binomial target is a count. The
second learns how much more than Poisson it varies, and student-t the scale of a noise that
has outliers; each prints that as its dispersion.)";

constexpr auto predict_details =
    R"(Prints a line for each row: the keys, mean, variance, epistemic_variance, aleatoric_variance,
lower, upper and status. A key that the model has not seen is answered from the prior. The time
column is used if the table has it, and intervals need the column of any weights. For logistic
models, mean is the probability of a 1, and lower and upper bound that probability. For
counts they bound the expected count, which is mean, and quantiles are of the count itself.)";

constexpr auto update_details =
    R"(Adds the rows to MODEL, with a new model for each new key, learns a pooled prior again, and
prints the models as fit does. MODEL is replaced whole or not at all, and updates of one file
take turns. A table that MODEL has had already is refused. In the families that are not
gaussian, the earlier rows take part only approximately.)";

constexpr auto merge_details =
    R"(Gives the result of one fit to all the files' rows, matching models by key. The files must
have the same columns, half-life and choice of prior. In the families that are not gaussian,
the result is only near that one.)";

constexpr auto population_details =
    R"(Prints a line for each term: its mean over the groups, with standard_error, lower and upper,
and its spread, which is the standard deviation from group to group.)";

constexpr auto path_details =
    R"(Prints a line for each row, in the table's order: the keys, the kept columns, and the columns of
fit as of just after that row. Rows are taken in the order of --time, or else as they come. A
model has all its key's rows so far, unless a window or a half-life says otherwise. A skipped
row keeps its line, but takes no place in a window. A pooled prior is learned from earlier
times only, and again whenever the rows have grown by an eighth, or sooner if the models forget.
Only for gaussian models.)";

constexpr auto backtest_details =
    R"(Prints a line for each row: the keys, the time, the kept columns, what predict would have given
from earlier times only, and then actual, log_density and earlier_rows. A pooled prior is
learned from those times too, and again whenever the rows have grown by an eighth, or sooner if
the models forget.

The scores go to standard error, overall and by how many earlier rows the key had. Beside the
model they have one_for_all, one regression for all keys, and each_alone, one with no prior
or half-life for each key. A baseline that cannot forecast a row borrows the forecast of the
line above. A higher log_score is better, and coverage should be near --level.)";

constexpr auto reading = "Reading the table";
constexpr auto computing = "Computing";

using Setter = std::function<void(const std::string&)>;

// What the library refuses in an option's text is bad usage.
CLI::Option* add_value(CLI::App& command, const char* option, const char* type, const char* help, const Setter& set) {
  const auto set_each = [option, set](const CLI::results_t& texts) {
    try {
      std::ranges::for_each(texts, set);
    } catch (const std::invalid_argument& error) {
      throw UsageError(error.what()[0] == '`' ? error.what() : fmt::format("{}: {}", option, error.what()));
    }
    return true;
  };
  return command.add_option(option, set_each, help)->type_name(type);
}

CLI::Option* add_text(CLI::App& command, const char* option, const char* type, std::string& value, const char* help) {
  return add_value(command, option, type, help, [&value](const std::string& given) {
    if (given.empty()) throw std::invalid_argument("the name is empty");
    value = given;
  });
}

CLI::Option* add_destination(CLI::App& command, const char* option, const char* type, std::string& path,
                             const char* help) {
  return add_value(command, option, type, help, [&path](const std::string& given) {
    if (given.empty() || given == "-") throw std::invalid_argument("a file's name is needed");
    path = given;
  });
}

// A list is a CSV record, so that quotes let an entry hold a comma.
CLI::Option* add_list(CLI::App& command, const char* option, const char* type, const char* help, const Setter& add) {
  return add_value(command, option, type, help,
                   [add](const std::string& list) { std::ranges::for_each(csv_cells(list), add); })
      ->take_all();
}

CLI::Option* add_names(CLI::App& command, const char* option, const char* type, std::vector<std::string>& names,
                       const char* help) {
  return add_list(command, option, type, help, [&names](const std::string& name) {
    if (name.empty()) throw std::invalid_argument("a name is empty");
    names.push_back(name);
  });
}

double number_in(const detail::Range& range, std::string_view given) {
  double value = 0;
  const std::string_view digits = given.substr(given.starts_with('+') ? 1 : 0);
  const char* const end = std::to_address(digits.end());
  if (std::from_chars(std::to_address(digits.begin()), end, value).ptr != end || !range.holds(value)) {
    fail("{} is not {}", shown(given), range.words);
  }
  return value;
}

void add_table(CLI::App& command, Job& job) {
  command
      .add_option("TABLE", job.table, "A CSV file, perhaps packed by gzip; a .parquet file; or - for standard input")
      ->required()
      ->type_name("");
  add_value(command, "--delimiter", "CHAR", "Between cells (default: whichever of , ; tab | space fits the header)",
            [&job](const std::string& given) {
              const std::string text = given == "tab" || given == "\\t" ? "\t" : given == "space" ? " " : given;
              if (text.size() != 1) fail(R"({} is not "tab", "space" or one character)", shown(text));
              job.csv.delimiter = text[0];
            })
      ->group(reading);
  command.add_option("--decimal", job.adding.reading.decimal, "The mark, . or , (default: as the numbers show)")
      ->check(CLI::IsMember({".", ","}).description(""))
      ->type_name("CHAR")
      ->group(reading);
  add_text(command, "--encoding", "NAME", job.csv.encoding, "Such as WINDOWS-1252 or UTF-16 (default: UTF-8)")
      ->group(reading);
  add_text(command, "--time-format", "FORMAT", job.adding.reading.time_format,
           "Such as %d/%m/%Y (default: dates that start with the year)")
      ->group(reading);
  command.add_flag("--backslash-escapes", job.csv.backslash_escapes, R"(Inside quotes, \" is a quote)")->group(reading);
}

void add_backend(CLI::App& command, Job& job) {
  command.add_option("--backend", job.backend, "auto (the default), cuda, cpu or reference")
      ->check(CLI::IsMember({"auto", "cuda", "cpu", "reference"}).description(""))
      ->type_name("NAME")
      ->group(computing);
  command.add_option("--threads", job.cpu.threads, "CPU threads (default, and 0: one for each core)")
      ->check(CLI::Range(0, detail::most_threads).description(""))
      ->type_name("N")
      ->group(computing);
}

void add_results(CLI::App& command, Job& job, const char* level_help, const char* as_of_help) {
  add_value(command, "--level", "P", level_help,
            [&job](const std::string& text) { job.level = number_in(detail::probability_range, text); });
  if (as_of_help != nullptr) add_text(command, "--as-of", "TIME", job.adding.as_of, as_of_help);
  add_destination(command, "--output", "FILE", job.output,
                  "Write the results there: as Parquet if it ends in .parquet");
  add_backend(command, job);
  command.add_flag("--verify", job.verify, "Recompute every model on the reference backend, and compare")
      ->group(computing);
}

CLI::App* add_command(CLI::App& app, const char* name, const char* summary, const char* details,
                      Job* with_model = nullptr) {
  CLI::App* command = app.add_subcommand(name, summary);
  command->footer(details);
  if (with_model != nullptr) {
    add_value(*command, "MODEL", "", "A file that fit --save wrote", [with_model](const std::string& path) {
      with_model->models = {path};
    })->required();
  }
  return command;
}

void add_settings(CLI::App& command, Job& job) {
  TableSettings& settings = job.settings;
  ColumnRoles& columns = settings.columns;
  add_text(command, "--target", "COL", columns.target, "The column to predict");
  add_names(command, "--features", "A,B", columns.features, "Columns to predict it from (default: only the intercept)");
  add_names(command, "--by", "KEY1,KEY2", columns.keys,
            "Key columns: each key is a group, with a model (default: one model)");
  add_list(command, "--categories", "A,B=x",
           "Features that are categories; B=x,B=y lists those of B, the baseline first",
           [&columns](const std::string& entry) {
             const std::size_t sign = entry.find('=', 1);
             std::vector<std::string>& categories = columns.categories[entry.substr(0, sign)];
             if (sign != std::string::npos) categories.push_back(entry.substr(sign + 1));
           });
  command.add_flag_callback(
      "--no-intercept", [&columns] { columns.intercept = false; }, "Leave out the intercept");
  add_text(command, "--weights", "COL", columns.weights, "Precisions: weight 2 halves a row's noise variance");
  add_text(command, "--counts", "COL", columns.counts, "Repeats: count 2 is the same row twice");
  add_text(command, "--trials", "COL", columns.trials,
           "For logistic models, the trials of which the target counts the ones");
  add_text(command, "--exposure", "COL", columns.exposure,
           "For counts, what multiplies each row's mean, such as days open");
  add_text(command, "--logit-offsets,--offset", "COL", columns.logit_offsets,
           "A known term of each row's linear predictor, in any family but gaussian");
  std::vector<std::string> family_names;
  family_names.reserve(families.size());
  for (const FamilyFacts& facts : families) family_names.emplace_back(facts.name);
  add_value(command, "--family", "NAME", "gaussian (default), logistic, poisson, negative-binomial or student-t",
            [&settings](const std::string& name) {
              settings.family =
                  static_cast<Family>(std::ranges::find(families, name, &FamilyFacts::name) - families.begin());
            })
      ->check(CLI::IsMember(family_names).description(""));
  add_text(command, "--prior", "pooled|flat|FILE.json", job.prior,
           "pooled (the default) is learned from all groups; flat is no prior");
  command.add_flag_callback(
      "--common-noise", [&settings] { settings.pooling.noise = PooledNoise::common; },
      "Pool with one noise variance for all groups, as a mixed model has");
  add_value(command, "--method", "NAME",
            "bayes (the default), or as lme4 does: ml, reml, or laplace for other families",
            [&settings](const std::string& name) {
              settings.pooling.method = name == "ml"        ? PoolMethod::ml
                                        : name == "reml"    ? PoolMethod::reml
                                        : name == "laplace" ? PoolMethod::laplace
                                                            : PoolMethod::bayes;
            })
      ->check(CLI::IsMember({"bayes", "ml", "reml", "laplace"}).description(""));
  add_value(command, "--half-life", "H",
            "A row counts half after H of --time: days for dates, or such as 12h; auto picks it by backtest",
            [&job](const std::string& text) {
              job.auto_half_life = text == "auto";
              if (!job.auto_half_life && text != "none") job.settings.set_half_life(text);
            });
  add_text(command, "--time", "COL", columns.time, "When each row was observed: a number or a date");
  add_names(command, "--missing", "A,B", columns.missing, "More marks of a missing cell, such as -999")->group(reading);
}

void add_windows(CLI::App& command, Job& job) {
  command.add_option("--window-rows", job.history.window_rows, "Keep only each key's last N usable rows")
      ->type_name("N");
  add_text(command, "--window", "SPAN", job.history.window, "Keep only the rows later than this ago, such as 90d");
  add_names(command, "--keep", "A,B", job.forecast.keep, "Columns of the table to put after the keys");
}

}  // namespace

std::function<void()> parse_arguments(int count, const char* const* arguments) {
  CLI::App app("Fits many small Bayesian regressions at once: one for each key of a table.", "manybayes");
  app.set_version_flag("--version", "manybayes " + version());
  app.require_subcommand(0, 1);

  Job job;
  CLI::App* fitting = add_command(app, "fit", "Fit a Bayesian regression to each group of a table", fit_details);
  CLI::App* predicting =
      add_command(app, "predict", "Predict each row of a table, with its uncertainty", predict_details, &job);
  CLI::App* updating = add_command(app, "update", "Add a table's rows to saved models", update_details, &job);
  CLI::App* merging = add_command(app, "merge", "Combine models that were fitted to different rows", merge_details);
  CLI::App* dropping = add_command(app, "drop", "Take the keys that a table lists out of saved models", "", &job);
  CLI::App* showing = add_command(app, "show", "Print saved models, as fit did", "", &job);
  CLI::App* summing =
      add_command(app, "population", "Print how the coefficients vary over the groups", population_details, &job);
  CLI::App* tracing = add_command(app, "path", "Print how the coefficients moved, row by row", path_details);
  CLI::App* testing = add_command(app, "backtest", "Predict each row from the past, and score that", backtest_details);
  CLI::App* informing = add_command(app, "info", "Say which backend would be used, and why", "");

  for (CLI::App* command : {fitting, tracing, testing}) add_settings(*command, job);
  add_names(*fitting, "--common", "A,B", job.common, "More features, each with one coefficient for all groups");
  add_text(*fitting, "--formula", "TEXT", job.formula,
           "In place of the target, the features and the keys, as in lme4: y ~ x + (x | region/store) + (1 | week)");
  add_destination(*fitting, "--save", "MODEL", job.save, "Save the models, for the other subcommands");
  for (CLI::App* command : {tracing, testing}) {
    add_windows(*command, job);
    command->get_option("--target")->required();
  }
  testing->get_option("--time")->required();
  add_text(*testing, "--horizon", "SPAN", job.history.horizon,
           "Predict from rows at least this much older, such as 7d");
  add_destination(*testing, "--scores", "FILE", job.scores, "Write the scores there too, as a table");
  add_destination(*testing, "--save", "MODEL", job.save, "Then fit all the rows, and save the models")
      ->excludes("--window", "--window-rows");
  for (CLI::App* command : {predicting, testing}) {
    add_list(*command, "--quantile", "Q1,Q2",
             "Add a column for each: the value that is not exceeded with probability Q",
             [&job](const std::string& text) {
               job.forecast.quantiles.push_back(number_in(detail::probability_range, text));
             });
  }
  add_names(*predicting, "--keep", "A,B", job.forecast.keep, "Columns of the table to put after the results");
  add_names(*predicting, "--total-by", "A,B", job.total_by,
            "Of a mixed model: predict the sums of the rows that agree in those");
  add_text(*showing, "--grouping", "NAME", job.grouping,
           "Of a mixed model: whose groups to print (default: the main one's)");
  for (CLI::App* command : {showing, summing}) {
    add_value(*command, "--contrast", "TEXT",
              "Of a mixed model: print this, such as 2 * price - deal, in place of the terms",
              [&job](const std::string& text) { job.contrasts.push_back(text); })
        ->take_all();
  }
  summing->add_flag("--variation", job.variation, "Of a mixed model: print the spreads, the correlations and the noise")
      ->excludes("--contrast");
  updating->add_flag("--replace", job.adding.replace, "Start the table's keys afresh");
  updating->add_flag("--changed-only", job.changed_only, "Print only the models of the table's keys");
  merging->add_option("MODEL", job.models, "Files that fit --save wrote")->required()->type_name("");
  add_destination(*merging, "--save", "MODEL", job.save, "Where the result goes, which may be one of them")->required();
  for (CLI::App* command : {fitting, predicting, updating, dropping, tracing, testing}) add_table(*command, job);
  for (CLI::App* command : {fitting, updating, tracing, testing}) {
    command->add_flag("--keep-last-row", job.adding.keep_last_row, "The last row is data, though it looks like totals")
        ->group(reading);
  }
  for (CLI::App* command : {updating, merging}) {
    command->add_flag("--again", job.adding.again, "Count rows that the models have had already once more");
  }
  for (CLI::App* command : {fitting, updating, merging, testing}) {
    add_text(*command, "--batch-id", "ID", job.adding.batch_id,
             "Name these rows, so that adding them again does nothing");
    command->add_flag("--trust-times", job.adding.trust_times, "Take rows whose times are far beyond all others");
  }
  for (CLI::App* command : {fitting, updating, merging, tracing, testing}) {
    add_value(*command, "--variance-floor", "V", "Pool with no variance below V (default: as saved, or 1e-8)",
              [&job](const std::string& text) { job.variance_floor = number_in(detail::logit_floor_range, text); });
  }
  for (CLI::App* command : {fitting, updating, merging, dropping, showing}) {
    add_destination(*command, "--save-prior", "FILE.json", job.save_prior, "Save the prior, for fit --prior");
    add_results(*command, job, "Add each coefficient's interval of this probability",
                "With a half-life, report as of then (default: the latest row's time)");
  }
  add_results(*predicting, job, "The probability between lower and upper (default: 0.95)",
              "With a half-life, predict as of then (default: each row's time)");
  for (CLI::App* command : {summing, testing})
    add_results(*command, job, "The probability between lower and upper (default: 0.95)", nullptr);
  add_results(*tracing, job, "Add each coefficient's interval of this probability", nullptr);
  add_backend(*informing, job);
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
  job.adding.reading.threads = job.cpu.threads;
  if (fitting->parsed() && !job.settings.half_life && !job.adding.as_of.empty())
    throw UsageError(job.auto_half_life ? "--as-of needs a --half-life other than auto, which may choose none"
                                        : "--as-of needs --half-life and --time");
  if (fitting->parsed() && job.formula.empty() && job.settings.columns.target.empty())
    throw UsageError("--target is required, or --formula");
  for (const auto& [command, plain, of_mixed] : {std::tuple(fitting, &fit, &mixed::fit),
                                                 {predicting, &predict, &mixed::predict},
                                                 {updating, &update, &mixed::update},
                                                 {merging, &merge, &mixed::merge},
                                                 {dropping, &drop, &mixed::drop},
                                                 {showing, &show, &mixed::show},
                                                 {summing, &population, &mixed::population},
                                                 {tracing, &path, &path},
                                                 {testing, &backtest, &backtest},
                                                 {informing, &info, &info}}) {
    if (command->parsed())
      return [job, works = std::pair(plain, of_mixed)] { (mixed::is_wanted(job) ? works.second : works.first)(job); };
  }
  throw UsageError(
      "the first word must be fit, predict, update, merge, drop, show, population, path, backtest or info");
}

}  // namespace manybayes::cli
