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
#include "host/cli/text.hpp"
#include "host/cli/used_rows.hpp"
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
  for_used_rows(table, backend.threads != 1, attachments.keys, [&](const UsedRows& rows) {
    if (attachments.keys) summary.add_models(attachments.keys->size() - summary.models());
    if (!rows.numbers.empty()) summary.update(table.rows_of(rows));
  });
  print_models(summary.condition(prior), columns, attachments.keys);
  conclude_verification(context, backend);
  // Last, so that a job which fails in any way leaves the old file as it was.
  if (!options.save.empty()) summary.save(options.save, attachments);
}

}  // namespace manybayes::cli
