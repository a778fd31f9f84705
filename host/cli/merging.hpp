// Merges model files, whichever kind of model they hold.
#pragma once

#include <algorithm>

#include "host/cli/destination.hpp"
#include "host/cli/report.hpp"

namespace manybayes::cli {

/// `admit(models, listener)` records the job's batch, and says whether it is new. `prepare(models)` sees the first file
/// before the merges, and the whole after them. `conclude(report, models)` ends the job.
template <class Models, class Admit, class Prepare, class Conclude>
void merge_files(const Job& job, Admit admit, Prepare prepare, Conclude conclude) {
  Report report(job, job.save);
  report.wait_for_turn();
  const auto is_destination = [&](const std::string& path) { return is_same_file(path, job.save); };
  if (!job.adding.batch_id.empty() && std::ranges::any_of(job.models, is_destination)) {
    if (Models saved = Models::load(report.context(), job.save); !admit(saved, listener())) {
      report.leave_unsaved();
      return conclude(report, saved);
    }
  }
  AddOptions each = job.adding;
  each.batch_id.clear();
  Models whole = Models::load(report.context(), job.models.front());
  prepare(whole);
  for (auto path = job.models.begin() + 1; path != job.models.end(); ++path) {
    const Models more = Models::load(report.context(), *path);
    try {
      with_options([&] { whole.merge(more, each, listener()); });
    } catch (const TableError& error) {
      fail("{} and {}: {}", path == job.models.begin() + 1 ? job.models.front() : "the earlier files", *path,
           error.what());
    }
    if (std::any_of(job.models.begin(), path, [&](const std::string& other) { return is_same_file(other, *path); })) {
      say(fmt::format("warning: {} is named again, so its rows count again", *path));
    }
  }
  admit(whole, TableListener());
  prepare(whole);
  conclude(report, whole);
}

}  // namespace manybayes::cli
