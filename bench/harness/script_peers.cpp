#include "bench/harness/script_peers.hpp"

#include <fstream>
#include <stdexcept>

#include "bench/harness/process.hpp"
#include "bench/harness/settings.hpp"

namespace bench {
namespace {

void write_values(const std::string& path, const std::vector<double>& values) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * std::streamsize{sizeof(double)});
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

std::vector<double> read_values(const std::string& path) {
  const auto bytes = static_cast<std::streamsize>(std::filesystem::file_size(path));
  std::vector<double> values(bytes / sizeof(double));
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(values.data()), bytes)) throw std::runtime_error("cannot read " + path);
  return values;
}

/// The script gets the folder and the shape after its other arguments.
Outcome run_script(std::vector<std::string> command, const Table& table, const std::vector<std::string>& answers) {
  const ScratchFolder folder;
  write_values(folder.file("x"), table.x);
  write_values(folder.file("y"), table.y);
  write_values(folder.file("queries"), table.queries);
  command.insert(command.end(),
                 {folder.path(), std::to_string(table.shape.models), std::to_string(table.shape.features)});
  run_program(command, folder.file("seconds"));

  Outcome outcome;
  if (!(std::ifstream(folder.file("seconds")) >> outcome.seconds)) throw std::runtime_error("it printed no time");
  for (const std::string& name : answers) outcome.answers[name] = read_values(folder.file(name));
  return outcome;
}

}  // namespace

void add_array_peer(std::vector<Contender>& contenders, const std::string& library, const std::string& job) {
  const std::string python = library == "torch" ? settings().torch : settings().numpy;
  if (python.empty()) return;
  const auto run = [=](const Table& table) {
    return run_script({python, beside_program("array_peer.py"), library, job}, table,
                      {"mean", job == "fit" ? "log_evidence" : "variance"});
  };
  contenders.push_back({library, run});
}

void add_mixed_peers(std::vector<Contender>& contenders, const std::string& family) {
  if (settings().rscript.empty()) return;
  for (const char* const package : {"lme4", "glmmTMB"}) {
    const auto run = [=](const Table& table) {
      return run_script({settings().rscript, beside_program("mixed_peer.R"), package, family}, table, {"mean"});
    };
    contenders.push_back({package, run, population_tolerance});
  }
}

}  // namespace bench
