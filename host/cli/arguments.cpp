// The command line. This is the only file that sees CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <vector>

#include "host/cli/commands.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/output.hpp"
#include "host/cli/records.hpp"
#include "host/cli/text.hpp"
#include "manybayes/context.hpp"

namespace manybayes::cli {
namespace {

constexpr auto overview = R"(Examples:
  manybayes fit sales.csv --by store --target units --features price,promoted --save sales.model
  manybayes predict sales.model next_week.csv --level 0.9

Results are CSV on standard output; counts and warnings go to standard error.
Exit status: 0 if the job ran, even if some models have a bad status; 1 for bad input or a
failed verification; 2 for bad usage.)";

constexpr auto fit_details =
    R"(Prints a line for each model: the keys, rows, status, coef_ and se_ of each feature, noise_sd,
dof and log_evidence. A row with an empty key, or with an empty, NA, NaN or null cell in a used
number column, is skipped and counted.

A prior file has "mean"; then "covariance", "precision" or "precision_factor" (a number, a
diagonal or a matrix, with the intercept first); then "noise_variance", or "shape" and "scale":
  {"mean": 0, "covariance": [100, 1], "shape": 2, "scale": 1})";

constexpr auto predict_details =
    R"(Prints a line for each row: the keys, mean, variance, epistemic_variance, aleatoric_variance,
lower, upper and status. A key that the model has not seen is answered from the prior. The
weights column is used if the table has it.)";

std::string column_name(std::string_view option, std::string_view text) {
  const std::optional<std::string> name = normalized(trimmed(text));
  if (!name) fail<UsageError>("{}: the name {} is not UTF-8", option, shown(text));
  if (name->empty()) fail<UsageError>("{}: a column's name is empty", option);
  return *name;
}

// A list is a CSV record, so that quotes let a name hold a comma.
void append_names(std::string_view option, const std::string& list, std::vector<std::string>& names) {
  const std::string line = list + '\n';
  Record record;
  if (split_record(line, ',', record) != Split::complete || record.bytes != line.size()) {
    fail<UsageError>("{}: {} is not a list of names with commas between them", option, shown(list));
  }
  for (const Cell& cell : record.cells) {
    const std::string name = column_name(option, cell.unescaped());
    if (std::ranges::count(names, name) > 0) fail<UsageError>("{}: {} is named twice", option, shown(name));
    names.push_back(name);
  }
}

CLI::Option* add_column(CLI::App& command, const char* option, std::string& name, const char* help) {
  const auto set = [option, &name](const std::string& text) { name = column_name(option, text); };
  return command.add_option_function<std::string>(option, set, help)->type_name("COL");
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
  const auto set_delimiter = [&table](const std::string& given) {
    const std::string text = given == "tab" || given == "\\t" ? "\t" : given;
    if (text.size() != 1 || text.find_first_of("\"\r\n") == 0 || !is_ascii(text)) {
      fail<UsageError>("--delimiter: {} is not \"tab\" or one ASCII character other than a quote", shown(text));
    }
    table.delimiter = text[0];
  };
  const auto set_decimal = [&table](const std::string& text) {
    if (text != "." && text != ",") fail<UsageError>("--decimal: {} is not \".\" or \",\"", shown(text));
    table.decimal = text[0];
  };
  command.add_option("TABLE", table.path, "A CSV file with a header, or - for standard input")
      ->required()
      ->type_name("");
  command
      .add_option_function<std::string>("--delimiter", set_delimiter, "Default: whichever of , ; tab | fits the header")
      ->type_name("CHAR")
      ->group(reading);
  command
      .add_option_function<std::string>("--decimal", set_decimal,
                                        "The decimal mark, . or , (default: as the numbers show)")
      ->type_name("CHAR")
      ->group(reading);
  command.add_option("--encoding", table.encoding, "Such as WINDOWS-1252 or UTF-16 (default: UTF-8)")
      ->type_name("NAME")
      ->group(reading);
}

constexpr auto computing = "Computing";

void add_backend(CLI::App& command, BackendOptions& backend) {
  command.add_option("--backend", backend.backend, "auto (the default), cuda, cpu or reference")
      ->check(CLI::IsMember({"auto", "cuda", "cpu", "reference"}).description(""))
      ->type_name("NAME")
      ->group(computing);
  command.add_option("--threads", backend.threads, "Default, and 0: one for each core")
      ->check(CLI::Range(0, 4096).description(""))
      ->type_name("N")
      ->group(computing);
}

void add_computing(CLI::App& command, BackendOptions& backend) {
  add_backend(command, backend);
  command.add_flag("--verify", backend.verify, "Recompute every model on the reference backend, and compare")
      ->group(computing);
}

void add_model(CLI::App& command, std::string& path) {
  command.add_option("MODEL", path, "A file that fit --save wrote")->required()->type_name("");
}

CLI::App* add_fit(CLI::App& app, FitOptions& options) {
  CLI::App* command = app.add_subcommand("fit", "Fit a Bayesian linear regression to each group of a table");
  command->footer(fit_details);
  ColumnRoles& columns = options.columns;
  columns.intercept = true;
  add_column(*command, "--target", columns.target, "The column to predict")->required();
  add_columns(*command, "--features", columns.features, "Columns to predict it from (default: only the intercept)")
      ->type_name("A,B");
  add_columns(*command, "--by", columns.keys, "Key columns: each key gets a model (default: one model)")
      ->type_name("KEY1,KEY2");
  command->add_flag_callback(
      "--no-intercept", [&columns] { columns.intercept = false; }, "Leave out the intercept");
  add_column(*command, "--weights", columns.weights, "Precisions: weight 2 halves a row's noise variance");
  add_column(*command, "--counts", columns.counts, "Repeats: count 2 is the same row twice");
  command->add_option("--prior", options.prior, "flat (the default) gives least squares")->type_name("flat|FILE.json");
  command->add_option("--save", options.save, "Save the models, for predict and show")
      ->check([](const std::string& path) { return path.empty() || path == "-" ? "a file's name is needed" : ""; })
      ->type_name("MODEL");
  add_table(*command, options.table);
  command->add_flag("--keep-last-row", options.table.keep_last_row, "It is data, though it looks like totals")
      ->group(reading);
  return command;
}

void check_fit(const ColumnRoles& columns) {
  const std::int64_t features = std::ssize(columns.features) + (columns.intercept ? 1 : 0);
  if (features == 0) fail<UsageError>("--no-intercept leaves nothing to fit without --features");
  if (features > max_features) {
    fail<UsageError>("--features: there are {}, the intercept included, but {} is the most", features, max_features);
  }
  if (std::ranges::count(columns.features, columns.target) > 0) {
    fail<UsageError>("{} is both the target and a feature", shown(columns.target));
  }
}

CLI::App* add_predict(CLI::App& app, PredictionOptions& options) {
  CLI::App* command = app.add_subcommand("predict", "Predict each row of a table, with its uncertainty");
  command->footer(predict_details);
  add_model(*command, options.model);
  add_table(*command, options.table);
  command->add_option("--level", options.level, "The probability between lower and upper (default: 0.95)")
      ->type_name("P");
  return command;
}

}  // namespace

std::function<void()> parse_arguments(int count, const char* const* arguments) {
  CLI::App app("Fits many small Bayesian regressions at once: one for each key of a table.", "manybayes");
  app.set_version_flag("--version", "manybayes " + version());
  app.require_subcommand(0, 1);

  BackendOptions backend;
  FitOptions fitting;
  PredictionOptions predicting;
  std::string model;
  CLI::App* fit_command = add_fit(app, fitting);
  CLI::App* predict_command = add_predict(app, predicting);
  CLI::App* show_command = app.add_subcommand("show", "Print saved models, as fit did");
  CLI::App* info_command = app.add_subcommand("info", "Say which backend would be used, and why");
  add_model(*show_command, model);
  for (CLI::App* command : {fit_command, predict_command, show_command}) add_computing(*command, backend);
  add_backend(*info_command, backend);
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
    check_fit(fitting.columns);
    return [=] { fit(fitting, backend); };
  }
  if (predict_command->parsed()) {
    const bool is_probability = predicting.level > 0 && predicting.level < 1;
    if (!is_probability) fail<UsageError>("--level: {} is not strictly between 0 and 1, as 0.95 is", predicting.level);
    return [=] { predict(predicting, backend); };
  }
  if (show_command->parsed()) return [=] { show(model, backend); };
  if (info_command->parsed()) return [=] { info(backend); };
  throw UsageError("the first word must be fit, predict, show or info");
}

}  // namespace manybayes::cli
