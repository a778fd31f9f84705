#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <vector>

#include "host/cli/backend.hpp"
#include "host/cli/messages.hpp"
#include "host/cli/prior_file.hpp"
#include "host/cli/show.hpp"
#include "host/cli/table.hpp"
#include "host/cli/text.hpp"
#include "manybayes/summary.hpp"

namespace manybayes::cli {
namespace {

bool is_same_file(const std::string& input, const std::string& output) {
  struct stat in {};
  struct stat out {};
  return (input == "-" ? ::fstat(STDIN_FILENO, &in) : ::stat(input.c_str(), &in)) == 0 &&
         ::stat(output.c_str(), &out) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino;
}

// Before the table is read, which may take long.
void check_destination(const FitOptions& options) {
  if (is_same_file(options.table.path, options.save)) fail<UsageError>("--save: {} is the table itself", options.save);
  if (options.prior != "flat" && is_same_file(options.prior, options.save)) {
    fail<UsageError>("--save: {} is the prior file itself", options.save);
  }
  const std::filesystem::path path = std::filesystem::weakly_canonical(options.save);
  if (std::filesystem::exists(path) && !std::filesystem::is_regular_file(path)) {
    fail("{}: is not a regular file, so --save cannot replace it", options.save);
  }
  if (::access((path.parent_path() / ".").c_str(), W_OK) != 0) {
    fail("{}: cannot be written: {}", options.save, std::generic_category().message(errno));
  }
}

Prior choose_prior(const std::string& choice, std::int64_t features) {
  if (choice == "flat") return Prior::flat(features);
  if (!std::filesystem::exists(choice)) fail("--prior: {} is neither \"flat\" nor a file", shown(choice));
  return read_prior_file(choice, features);
}

// Moves the rows that `keep` accepts to the front, and drops the rest. A row is `width` values.
template <class Value, class Keep>
void filter_rows(std::vector<Value>& values, std::size_t width, const std::vector<Gap>& gaps, Keep keep) {
  const auto start_of = [&](auto row) { return values.begin() + (row - gaps.begin()) * width; };
  auto row = std::ranges::find_if_not(gaps, keep);
  auto kept = start_of(row);
  while (row != gaps.end()) {
    const auto run = std::find_if(row, gaps.end(), keep);
    row = std::find_if_not(run, gaps.end(), keep);
    kept = std::copy(start_of(run), start_of(row), kept);
  }
  values.erase(kept, values.end());
}

// Absorbs a table's rows, with a new model for each new key, and reports what it skipped.
void absorb(Table& table, bool overlap, Summary& summary, std::optional<KeyIndex>& keys) {
  std::int64_t used = 0;
  std::int64_t without_number = 0;
  std::int64_t without_key = 0;
  std::vector<std::int64_t> ids;
  table.for_each_chunk(overlap, [&](Chunk& chunk) {
    const auto is_complete = [](Gap gap) { return gap == Gap::none; };
    const std::int64_t complete = std::ranges::count(chunk.gaps, Gap::none);
    used += complete;
    without_number += std::ranges::count(chunk.gaps, Gap::number);
    filter_rows(chunk.numbers, chunk.stride, chunk.gaps, is_complete);
    if (keys) {
      // A row that lacks a number still gives its key a model.
      filter_rows(chunk.keys, keys->columns(), chunk.gaps, [](Gap gap) { return gap != Gap::key; });
      without_key += static_cast<std::int64_t>(std::erase(chunk.gaps, Gap::key));
      ids.resize(chunk.rows());
      keys->insert_many(chunk.keys, ids);
      summary.add_models(keys->size() - summary.models());
      filter_rows(ids, 1, chunk.gaps, is_complete);
    }
    if (complete > 0) {
      Rows rows = table.rows_of(chunk, complete);
      if (keys) rows.groups = Groups::ids(ids);
      summary.update(rows);
    }
    return true;
  });
  std::string skipped;
  if (without_number > 0) skipped += fmt::format("; skipped {} with a missing cell", counted(without_number, "row"));
  if (without_key > 0) skipped += fmt::format("; skipped {} with an empty key", counted(without_key, "row"));
  note("{}: used {}{}", table.name(), counted(used, "row"), skipped);
}

}  // namespace

void fit(const FitOptions& options, const BackendOptions& backend) {
  if (!options.save.empty()) check_destination(options);
  const ColumnRoles& columns = options.columns;
  const std::int64_t features = std::ssize(columns.features) + (columns.intercept ? 1 : 0);
  const Prior prior = choose_prior(options.prior, features);
  Attachments attachments = {.columns = columns, .prior = prior};
  if (!columns.keys.empty()) attachments.keys.emplace(std::ssize(columns.keys));

  Table table(options.table, columns);
  const Context context = make_context(backend);
  Summary summary(context, attachments.keys ? 0 : 1, features);
  absorb(table, backend.threads != 1, summary, attachments.keys);
  print_models(summary.condition(prior), columns, attachments.keys);
  conclude_verification(context, backend);
  // Last, so that a job which fails in any way leaves the old file as it was.
  if (!options.save.empty()) summary.save(options.save, attachments);
}

}  // namespace manybayes::cli
