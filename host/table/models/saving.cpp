// Saves and loads the models of a table, and never saves over what would be lost.
#include <xxhash.h>

#include <filesystem>
#include <numeric>
#include <sstream>

#include "host/files/header.hpp"
#include "host/table/models/state.hpp"

namespace manybayes {
namespace table {
namespace {

files::Metadata metadata_in(const files::File& file) {
  return files::decode_header(file, files::read_header_bytes(file)).metadata;
}

// It tells one save from another.
std::string checksum_of(const std::string& path) { return metadata_in(files::File(path))["checksum"]; }

// The lock was the old file's, so the next writer may have been here already. The save must not fail any more.
std::string checksum_if_ours(const std::string& path, const Attachments& saved) try {
  files::Metadata metadata = metadata_in(files::File(path));
  return metadata["history"] == saved.history ? metadata["checksum"] : "";
} catch (const FileError&) {
  return {};
}

bool has_content(const std::string& path) {
  std::error_code error;
  return std::filesystem::file_size(path, error) > 0 && !error;
}

void require_model_or_nothing(const std::string& path) try {
  if (has_content(path)) static_cast<void>(file_kind(path));
} catch (const FileError& error) {
  fail<FileError>("{}; it is not replaced, so remove it first if it may go", error.what());
}

Attachments attachments_of(const State& state) {
  const std::lock_guard lock(state.mutex);
  Attachments attached = {.columns = state.settings.columns, .history = state.ledger.text(state.settings.settled)};
  if (state.keys) attached.keys = state.keys->index();
  if (state.summary) attached.prior = state.prior;
  if (state.laplace()) attached.method = PoolMethod::laplace;
  if (!state.pools()) return attached;
  const PoolOptions& pooling = state.settings.pooling;
  attached.pooled = pooling.noise;
  if (pooling.method != PoolOptions().method) attached.method = pooling.method;
  if (pooling.variance_floor != PoolOptions().variance_floor) attached.variance_floor = pooling.variance_floor;
  return attached;
}

// `read(kind, attachments)` loads a Summary or a Posterior, as the type of `kind` says.
template <class Read>
std::unique_ptr<State> load_state(const Context& context, const std::string& name, bool is_summary, Read read) {
  auto state = std::make_unique<State>(State{context, {}, {}});
  TableSettings& settings = state->settings;
  Attachments found;
  if (is_summary) {
    state->summary = std::make_shared<Summary>(read(std::type_identity<Summary>(), &found));
    settings.half_life = state->summary->half_life();
    state->prior = found.prior;
  } else {
    state->posterior = std::make_shared<Posterior>(read(std::type_identity<Posterior>(), &found));
    settings.half_life = state->posterior->half_life();
    settings.family = state->posterior->family();
    found.prior = state->posterior->default_prior();
  }
  if (!found.columns || (!found.keys && state->models() != 1)) {
    fail<FileError>("{}: was saved without the keys or the column roles that tie its models to a table", name);
  }
  if (!found.prior && !found.pooled) fail<FileError>("{}: was saved without a prior", name);

  settings.columns = std::move(*found.columns);
  if (found.keys) state->keys = std::make_shared<Labels>(std::move(*found.keys));
  state->latest = latest_of(state->times());
  settings.pooling.method = found.method.value_or(settings.pooling.method);
  if (found.pooled) {
    settings.pooling.noise = *found.pooled;
    settings.pooling.variance_floor = found.variance_floor.value_or(settings.pooling.variance_floor);
  } else if (!found.prior->dispersion() && is_same_prior(*found.prior, Prior::flat(state->terms(), settings.family))) {
    settings.prior = flat_prior(settings.family);  // Which suits any number of terms.
  } else {
    settings.prior = [prior = *found.prior](std::int64_t /*terms*/) { return prior; };
  }
  settings.settled = state->models() > 0;
  // A pooled prior from before populations is learned again.
  state->ledger.drift = found.pooled && found.prior && found.prior->population_numbers().empty() ? 1 : 0;
  if (!found.history.empty()) {
    std::istringstream parts(found.history);
    std::getline(parts, found.history, ';');
    for (std::string file; std::getline(parts, file, '=');) std::getline(parts, state->files[file], ';');
    const std::optional<Ledger> ledger = Ledger::read(found.history, settings.settled);
    if (!ledger) fail<FileError>("{}: is damaged: its history is not one that tables leave", name);
    state->ledger = *ledger;
  }
  settings.settled = settings.settled || (state->posterior && settings.family == Family::gaussian);
  state->asked = settings;
  return state;
}

bool has_rows(const State& state) {
  constexpr std::int64_t at_once = 1024;
  for (std::int64_t first = 0; first < state.models(); first += at_once) {
    std::vector<std::int64_t> ids(std::min(at_once, state.models() - first));
    std::iota(ids.begin(), ids.end(), first);
    std::vector<double> rows(ids.size());
    if (state.summary) state.summary->select(ids).condition(Prior::flat(state.terms())).describe({.rows = rows});
    if (state.posterior) state.posterior->describe({.rows = rows}, {.ids = ids});
    if (std::ranges::any_of(rows, [](double count) { return count > 0; })) return true;
  }
  return false;
}

}  // namespace

// A hash, since it goes into pickles.
std::string resolved(const std::string& path) {
  std::error_code error;
  const std::string name = files::behind_links(path, error);
  return fmt::format("{:x}", XXH3_64bits(name.data(), name.size()));
}

std::string require_no_other_writer(const std::map<std::string, std::string>& files, const std::string& path) {
  if (!has_content(path)) return {};
  std::string present = checksum_of(path);
  if (const auto earlier = files.find(resolved(path)); earlier != files.end() && earlier->second != present) {
    fail<FileError>(
        "{}: has been saved by another writer since it was read, and its rows would be lost; load it again, or hold "
        "its lock from loading to saving",
        path);
  }
  return present;
}

}  // namespace table

void TableModels::check_destination(const std::string& path) {
  const files::Replacement trial(path);  // Never committed, so it leaves no trace.
  table::require_model_or_nothing(path);
}

void TableModels::save(const std::string& path, const TableListener& listener) const {
  const table::State& state = table::with_models(state_);
  table::learned_prior(state, listener);
  const std::shared_ptr<void> turn = lock(path, listener);
  table::require_model_or_nothing(path);
  const std::string name = table::resolved(path);
  const auto files = state.copy().files;
  if (!table::require_no_other_writer(files, path).empty() && !files.contains(name) && !table::has_rows(state) &&
      table::has_rows(*load(state.context, path).state_)) {
    table::fail<FileError>("{}: is not replaced, as the table had no usable rows", path);
  }
  const Attachments attached = table::attachments_of(state);
  state.summary ? state.summary->save(path, attached) : state.posterior->save(path, attached);
  const std::lock_guard guard(state.mutex);
  state.files[name] = table::checksum_if_ours(path, attached);
}

TableModels TableModels::load(const Context& context, const std::string& path) {
  const bool is_summary = file_kind(path) == FileKind::summary;
  const std::string checksum = table::checksum_of(path);  // First, so that a save meanwhile counts as a change.
  auto state = table::load_state(
      context, path, is_summary,
      [&]<class Models>(std::type_identity<Models>, Attachments* found) { return Models::load(context, path, found); });
  // The array API may have added rows to a file since a table left it with none.
  state->settings.settled = state->settings.settled || table::has_rows(*state);
  state->files[table::resolved(path)] = checksum;
  return TableModels(std::move(state));
}

std::string TableModels::to_bytes() const {
  const table::State& state = table::with_models(state_);
  Attachments attached = table::attachments_of(state);
  // A copy must not save over another writer either.
  for (const auto& [name, checksum] : state.copy().files) attached.history += fmt::format(";{}={}", name, checksum);
  return state.summary ? state.summary->to_bytes(attached) : state.posterior->to_bytes(attached);
}

TableModels TableModels::from_bytes(const Context& context, std::string_view bytes) {
  const std::string name = "the buffer";
  const bool is_summary = table::metadata_in({name, bytes})["kind"] == "summary";
  return TableModels(
      table::load_state(context, name, is_summary, [&]<class Models>(std::type_identity<Models>, Attachments* found) {
        return Models::from_bytes(context, bytes, found);
      }));
}

}  // namespace manybayes
