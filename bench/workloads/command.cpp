// The command on a CSV file of 0.1 GB and one of 1 GB, in the page cache, with its peak memory; with the pooled
// prior, on a table as large as a year of flights by 578 aircraft; and adding one row to a million saved models.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <limits>
#include <stdexcept>

#include "bench/harness/process.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workload.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

constexpr Shape smaller_file = {10'000, 110, 8};
constexpr Shape flights = {578, 85, 2};
constexpr Shape many_keys = {1'000'000, 10, 2};

std::string feature_names(const Table& table) { return {"a,b,c,d,e,f,g,h", std::size_t{2} * table.shape.features - 1}; }

/// Each model has an intercept, a first slope and a noise of its own, but they share the other slopes. So the prior
/// has something to learn, and its covariance is singular, as it often is on real tables.
Table varied_table(Shape shape) {
  Table table = id_table(shape);
  const std::vector<double> effects = random_values(3 * shape.models, 7);
  for (std::int64_t row = 0; row < shape.all_rows(); ++row) {
    const double* const effect = &effects[3 * table.ids[row]];
    const double x = table.x[row * shape.features];
    table.y[row] = effect[0] + (1 + effect[1] / 4) * x + (1 + effect[2] / 4) * (table.y[row] - x);
  }
  return table;
}

/// Keys come in random order. Rows are written `repeats` times over, since formatting is slower than the command.
void write_csv(const std::string& path, const Table& table, std::int64_t repeats) {
  const int features = table.shape.features;
  fmt::memory_buffer text;
  for (std::int64_t row = 0; row < table.shape.all_rows(); ++row) {
    const double* x = &table.x[row * features];
    fmt::format_to(std::back_inserter(text), "store{},{:.6f},{:.6f}\n", table.ids[row], table.y[row],
                   fmt::join(x, x + features, ","));
  }
  std::ofstream file(path, std::ios::binary);
  file << "store,y," << feature_names(table) << '\n';
  for (std::int64_t i = 0; i < repeats; ++i) file.write(text.data(), std::ssize(text));
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

/// Each line of the results starts "key,rows,status,".
void require_all_rows_fitted(const std::string& results, std::int64_t expected) {
  std::ifstream file(results);
  std::string line;
  std::getline(file, line);
  double rows = 0;
  while (std::getline(file, line)) {
    if (line.find(",ok,") != std::string::npos) rows += std::stod(line.substr(line.find(',') + 1));
  }
  if (rows != static_cast<double>(expected)) {
    throw std::runtime_error(fmt::format("the command fitted {} rows of {}", rows, expected));
  }
}

Outcome time_command(const Table& table, std::int64_t repeats, const std::string& prior) {
  const ScratchFolder folder;
  const std::string csv = folder.file("table.csv");
  write_csv(csv, table, repeats);

  // GNU time is a small parent. A child of this process would start with this process's peak as its own.
  const std::vector<std::string> arguments = {"time",
                                              "--format=%M",
                                              "--output=" + folder.file("peak"),
                                              beside_program("manybayes"),
                                              "fit",
                                              csv,
                                              "--by=store",
                                              "--target=y",
                                              "--features=" + feature_names(table),
                                              "--prior=" + prior,
                                              "--backend=cpu"};
  Outcome outcome{.seconds = std::numeric_limits<double>::infinity()};
  for (int run = 0; run < 2; ++run) {
    outcome.seconds = std::min(outcome.seconds, wall_seconds([&] { run_program(arguments, folder.file("results")); }));
  }
  require_all_rows_fitted(folder.file("results"), repeats * table.shape.all_rows());

  double peak_kibibytes = 0;
  if (!(std::ifstream(folder.file("peak")) >> peak_kibibytes)) throw std::runtime_error("time gave no peak memory");
  outcome.counters["peak_bytes"] = 1024 * peak_kibibytes;
  outcome.counters["file_bytes"] = static_cast<double>(std::filesystem::file_size(csv));
  return outcome;
}

Outcome time_one_row(const Table& table) {
  const ScratchFolder folder;
  write_csv(folder.file("table.csv"), table, 1);
  std::ofstream(folder.file("row.csv")) << "store,y,a,b\nstore0,1.5,0.5,0.25\n";
  const auto seconds_of = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), beside_program("manybayes"));
    arguments.emplace_back("--backend=cpu");
    const auto once = [&] { return wall_seconds([&] { run_program(arguments, folder.file("results")); }); };
    return std::min(once(), once());
  };
  const std::string model = folder.file("model");
  const double fit =
      seconds_of({"fit", folder.file("table.csv"), "--by=store", "--target=y", "--features=a,b", "--save=" + model});
  Outcome outcome{.seconds = seconds_of({"update", model, folder.file("row.csv"), "--changed-only"})};
  require_all_rows_fitted(folder.file("results"), std::ranges::count(table.ids, 0) + 2);
  outcome.counters["fit_seconds"] = fit;
  return outcome;
}

}  // namespace

void add_command_workloads() {
  const Shape block = shrunk(smaller_file);
  for (const std::int64_t repeats : {1, 10}) {
    add_workload({"command",
                  {block.models, repeats * block.rows, block.features},
                  [block](Shape) { return id_table(block); },
                  {{"cpu", [repeats](const Table& table) { return time_command(table, repeats, "flat"); }}}});
  }
  add_workload({"command_update", shrunk(many_keys), varied_table, {{"cpu", time_one_row}}});
  add_workload({"command_pooled", flights, varied_table, {{"cpu", [](const Table& table) {
                                                             return time_command(table, 1, "pooled");
                                                           }}}});
}

}  // namespace bench
