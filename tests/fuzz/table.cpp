// A table is refused with a clear message, or else gives sound rows, which do not depend on how it is spelt or on
// where the reader's blocks end. The first line of the input is not part of the table: its letters are the options, and
// from a % on it is the time format.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <vector>

#include "manybayes/table_models.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace manybayes::fuzz {
namespace {

struct Job {
  CsvOptions csv = {};
  TableSettings settings = {.columns = {.target = "y", .features = {"x"}}, .prior = flat_prior()};
  AddOptions adding = {.reading = {.overlap = false}};
};

// The first of `choices` that is among the letters, or zero.
char chosen(std::string_view letters, std::string_view choices) {
  const std::size_t place = letters.find_first_of(choices);
  return place == std::string_view::npos ? '\0' : letters[place];
}

Job job_of(std::string_view line) {
  const std::string_view letters = line.substr(0, line.find('%'));
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  Job job = {.csv = {.delimiter = chosen(letters, ",;\t| "), .backslash_escapes = has('b')}};
  job.adding.keep_last_row = has('s');
  if (has('p')) job.adding.reading.decimal = ".";
  if (has('m')) job.adding.reading.decimal = ",";
  job.adding.reading.time_format = line.substr(letters.size());
  if (has('e')) job.csv.encoding = "WINDOWS-1252";
  if (has('u')) job.csv.encoding = "UTF-16";
  ColumnRoles& roles = job.settings.columns;
  roles.intercept = has('i');
  if (has('k')) roles.keys.emplace_back("k");
  if (has('j')) roles.keys.emplace_back("é");
  if (has('v')) roles.by_value = roles.keys;
  if (has('c')) roles.features.emplace_back("c");
  const std::size_t place = std::string_view("lPNS").find(chosen(letters, "lPNS"));
  const Family family = place == std::string_view::npos ? Family::gaussian : static_cast<Family>(place + 1);
  const Outcome outcome = facts_of(family).outcome;
  if (has('n')) {
    (!has('r') || outcome == Outcome::number ? roles.counts
     : outcome == Outcome::share             ? roles.trials
                                             : roles.exposure) = "n";
  }
  if (has('w')) (outcome == Outcome::number ? roles.weights : roles.logit_offsets) = "w";
  if (has('g')) roles.missing = {"-1", "none"};
  if (family != Family::gaussian) {
    job.settings.family = family;
    job.settings.prior = [family](std::int64_t terms) {
      return Prior::of_family({.family = family,
                               .mean = std::vector<double>(terms),
                               .covariance = {1},
                               .dispersion = facts_of(family).has_dispersion ? 0.5 : NAN});
    };
  }
  if (has('t')) {
    roles.time = "t";
    job.settings.half_life = 30;
  }
  return job;
}

TableModels empty_models(const Job& job) {
  static const Context cpu = Context::cpu({.threads = 1});
  return {cpu, job.settings};
}

Design read(std::string_view text, const Job& job) {
  Design design = empty_models(job).design(*csv_reader(file_holding(text), job.csv), {.adding = job.adding});
  const std::size_t terms = design.term_features.size();
  require(design.x.size() == design.ids.size() * terms && design.y.size() == design.ids.size(), "no row lacks a cell");
  require(std::ssize(design.used) == design.digest.used, "the used rows are counted");
  for (const std::int64_t row : design.used) {
    const auto finite = [](double number) { return std::isfinite(number); };
    require(std::ranges::all_of(std::span(design.x).subspan(row * terms, terms), finite) && finite(design.y[row]),
            "a used row is finite");
    require(design.ids[row] >= 0, "a used row has a model");
    for (const auto* amounts : {&design.weights, &design.counts, &design.exposures}) {
      require(amounts->empty() || (*amounts)[row] >= 0, "no weight, count or exposure is negative");
    }
    const double y = design.y[row];
    const Outcome outcome = facts_of(job.settings.family).outcome;
    require(outcome == Outcome::number || (y >= 0 && (outcome == Outcome::share ? y <= 1 : y == std::floor(y))),
            "y is one that the family can have");
  }
  return design;
}

// The used rows' keys and numbers.
std::vector<std::vector<std::string>> cells_of(const Design& design) {
  std::vector<std::vector<std::string>> rows;
  const std::size_t terms = design.term_features.size();
  for (const std::int64_t row : design.used) {
    std::vector<std::string>& cells = rows.emplace_back();
    for (std::int64_t j = 0; j < std::ssize(design.columns.keys); ++j) {
      cells.emplace_back(design.new_keys.key(design.ids[row], j));
    }
    for (std::size_t j = 0; j < terms; ++j) cells.push_back(fmt::format("{}", design.x[row * terms + j] + 0.0));
    cells.push_back(fmt::format("{}", design.y[row] + 0.0));
  }
  return rows;
}

// Writes the used rows in the dialect that the bits of `style` pick, and reads that.
Design respelt(const Design& design, std::size_t style) {
  const char delimiter = ",;\t|"[style % 4];
  const char decimal = delimiter != ',' && (style & 4) != 0 ? ',' : '.';
  const char* const line_end = (style & 8) != 0 ? "\r\n" : "\n";
  const char* const pad = (style & 16) != 0 ? " " : "";
  Job job = {.adding = {.reading = {.decimal = {decimal}, .overlap = false}, .keep_last_row = true}};
  ColumnRoles& roles = job.settings.columns;
  roles = {.target = "y", .keys = design.columns.keys, .by_value = design.columns.by_value};
  job.settings.settled = true;
  std::string text = (style & 32) != 0 ? "\ufeff" : "";
  const auto add = [&](std::string_view cell) { text += fmt::format("{}{}{}{}", pad, cell, pad, delimiter); };
  for (const std::string& name : roles.keys) add(name);
  for (std::size_t j = 0; j < design.term_features.size(); ++j) add(roles.features.emplace_back(fmt::format("x{}", j)));
  add("y");
  text += fmt::format("unused{}", line_end);
  const std::size_t header_bytes = text.size();
  for (std::vector<std::string>& cells : cells_of(design)) {
    for (std::size_t j = 0; j < cells.size(); ++j) {
      std::string quoted = "\"";
      for (const char c : cells[j]) quoted.append(c == '"' ? 2 : 1, c);
      std::ranges::replace(cells[j], '.', decimal);
      add(j < roles.keys.size() ? quoted + '"' : cells[j]);
    }
    text += fmt::format("?{}", line_end);
  }
  // This is slow, so few inputs get it: an empty row pushes the others across the end of the reader's first block.
  if (constexpr std::size_t block_bytes = std::size_t{1} << 18; style / 64 % 16 == 0) {
    text.insert(header_bytes,
                std::string(block_bytes - text.size() % block_bytes + style / 1024 % text.size(), ' ') + line_end);
  }
  return read(text, job);
}

void fit_and_predict(std::string_view text, const Job& job, const Design& design) {
  TableModels models = empty_models(job);
  const TableDigest digest = models.update(*csv_reader(file_holding(text), job.csv), job.adding).digest;
  require(digest.used == design.digest.used, "an update uses the rows of the design");
  const TakeColumns print = [](const TableColumns& piece) {
    require(std::ranges::count(csv_lines(piece), '\n') >= std::int64_t(piece.back().rows()), "each row is printed");
    return true;
  };
  models = TableModels::from_bytes(Context::reference(), models.to_bytes());
  models.describe(print);
  models.predict(*csv_reader(file_holding(text), job.csv), print, {.reading = job.adding.reading});
}

}  // namespace

void try_input(std::string_view bytes) {
  const std::string_view options = bytes.substr(0, bytes.find('\n'));
  const std::string_view text = bytes.substr(std::min(options.size() + 1, bytes.size()));
  const Job job = job_of(options);
  std::optional<Design> design;
  try {
    design = read(text, job);
    if (design->used.empty()) return;
    fit_and_predict(text, job, *design);
  } catch (const TableError& refusal) {
    require_clear(refusal, file_holding({}));
  } catch (const FileError& refusal) {
    require(text.starts_with("\x1f\x8b"), "only packed data cannot be read");
    require_clear(refusal, file_holding({}));
  } catch (const std::invalid_argument& refusal) {
    require_clear(refusal, "`time_format` is");
  }
  if (!design || design->term_features.empty()) return;
  const std::size_t style = std::hash<std::string_view>()(bytes);
  require(cells_of(respelt(*design, style)) == cells_of(*design), "another spelling gives the same cells");
}

}  // namespace manybayes::fuzz
