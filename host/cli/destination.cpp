// Follows paths, and tries out the files that a job will replace.
#include "host/cli/destination.hpp"

#include <filesystem>
#include <fstream>
#include <system_error>

#include "host/cli/messages.hpp"
#include "host/cli/mixed.hpp"
#include "host/files/file.hpp"
#include "manybayes/mixed_model.hpp"

namespace manybayes::cli {
namespace {

bool is_model_file(const std::string& path) try {
  if (!MixedModel::is_in(path)) static_cast<void>(file_kind(path));
  return true;
} catch (const FileError&) {
  return false;
}

// A table or a model file does not start as a JSON object does.
bool may_be_prior_file(const std::string& path) {
  char first = '{';
  std::ifstream(path) >> first;
  return first == '{' && !is_model_file(path);
}

}  // namespace

bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code error;
  if (std::filesystem::equivalent(first == "-" ? "/dev/stdin" : first, second, error)) return true;
  const std::string path = files::behind_links(first, error);
  return !path.empty() && path == files::behind_links(second, error);
}

void check_destinations(const Job& job, const std::string& model) {
  std::vector<std::pair<std::string, std::string_view>> others = {{job.table, "the table"}};
  if (job.prior != "pooled" && job.prior != "flat") others.emplace_back(job.prior, "the prior file");
  const auto is_wanted = [&](std::string_view option, const std::string& path, std::string_view role) {
    if (path.empty()) return false;
    for (const auto& [other, other_role] : others) {
      if (!other.empty() && is_same_file(other, path))
        fail<UsageError>("{}: {} is {} itself", option, path, other_role);
    }
    others.emplace_back(path, role);
    const files::Replacement trial(path);  // Never committed, so it leaves no trace.
    return true;
  };
  if (is_wanted(job.save.empty() ? "MODEL" : "--save", model, "the model file")) {
    mixed::is_wanted(job) ? MixedModel::check_destination(model) : TableModels::check_destination(model);
  }
  for (const std::string& path : job.models)
    others.emplace_back(path, job.models.size() == 1 ? "the model file" : "a model file");
  if (is_wanted("--save-prior", job.save_prior, "the prior file") && !may_be_prior_file(job.save_prior)) {
    fail("--save-prior: {} is not a prior file, so it is not replaced", job.save_prior);
  }
  for (const auto& [option, path] : {std::pair("--output", job.output), {"--scores", job.scores}}) {
    if (is_wanted(option, path, "the output") && is_model_file(path))
      fail("{}: {} is a model file, so it is not replaced", option, path);
  }
}

}  // namespace manybayes::cli
