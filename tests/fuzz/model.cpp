// A model file is refused with a clear `FileError`, or else loses nothing when saved again, and its models work.
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "host/files/reader.hpp"
#include "manybayes/summary.hpp"
#include "manybayes/table_models.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace manybayes::fuzz {
namespace {

std::string_view tensors_of(std::string_view file) {
  std::uint64_t header = 0;
  std::memcpy(&header, file.data(), sizeof header);
  return file.substr(sizeof header + header);
}

// A prior does not keep the sign of every zero.
bool same_but_for_signs_of_zeros(std::string_view first, std::string_view second) {
  constexpr std::string_view negative_zero("\0\0\0\0\0\0\0\x80", 8);
  constexpr std::string_view zero("\0\0\0\0\0\0\0\0", 8);
  bool same = first.size() == second.size();
  for (std::size_t i = 0; same && i < first.size(); i += 8) {
    same = first.substr(i, 8) == second.substr(i, 8) ||
           (first.substr(i, 8) == negative_zero && second.substr(i, 8) == zero);
  }
  return same;
}

template <class Models>
std::optional<Models> load(const Context& context, std::string_view bytes, Attachments& attachments) try {
  return Models::from_bytes(context, bytes, &attachments);
} catch (const FileError& refusal) {
  require_clear(refusal, "the buffer: ");
  return std::nullopt;
}

// One row for each model.
struct SomeRows {
  SomeRows(std::int64_t models, std::int64_t width) : features(width), x(models * width, 0.5), ones(models, 1) {}

  [[nodiscard]] Rows rows(bool timed) const {
    Rows rows = {.x = {x.data(), {std::ssize(ones), features}}, .y = ones};
    if (timed) rows.times = ones;
    return rows;
  }

  std::int64_t features;
  std::vector<double> x;
  std::vector<double> ones;
};

void ask(const Posterior& posterior) {
  const std::int64_t models = posterior.models();
  const std::int64_t features = posterior.features();
  std::vector<double> means(models * features);
  std::vector<double> errors(models * features);
  std::vector<double> first(models);
  std::vector<double> second(models);
  std::vector<Status> statuses(models);
  posterior.describe({.mean = {means.data(), {models, features}},
                      .standard_error = {errors.data(), {models, features}},
                      .log_evidence = first,
                      .rows = second,
                      .status = statuses});
  require(std::ranges::all_of(second, [](double rows) { return std::isfinite(rows) && rows >= 0; }), "rows is a count");
  const SomeRows queries(models, features);
  posterior.predict({.x = queries.rows(false).x}, {.mean = first, .upper = second, .status = statuses});
}

template <class Number>
bool exceeds(const files::Reader& file, const char* tensor, std::int64_t count, Number most) {
  return std::ranges::any_of(file.read<Number>(tensor, 0, count),
                             [most](Number each) { return std::abs(each) > most; });
}

// No rows lead to such numbers. They load, but what is made of them may be too wild to save.
bool is_wild(std::string_view bytes) {
  const files::File content("", bytes);
  const files::Reader file(content);
  const files::Sizes& sizes = file.sizes();
  const std::int64_t entries = sizes.models * sizes.triangle();
  return exceeds(file, "rejected_rows", sizes.models, INT64_MAX / 8) ||
         (sizes.state == Element::float32 ? exceeds(file, "triangles", entries, 1e18F)
                                          : exceeds(file, "triangles", entries, 1e153));
}

template <class Models>
void use(Models& models, Attachments attachments, bool wild) {
  constexpr bool answers = std::same_as<Models, Posterior>;
  if constexpr (answers) ask(models);
  const std::int64_t added = models.add_models(1);
  models.update(SomeRows(added + 1, models.features()).rows(models.half_life().has_value()));
  if constexpr (answers) {
    ask(models);
    if (models.family() != Family::gaussian && models.context().name() == "cpu") models.merge(models);
  } else {
    models.merge(models.copy_to(models.context()));
  }
  models.forget(0.5);
  attachments.keys.reset();  // The new model has none.
  attachments.columns.reset();
  std::string saved;
  try {
    saved = models.to_bytes(attachments);
  } catch (const FileError& refusal) {
    return require(wild, refusal.what());
  }
  require(Models::from_bytes(models.context(), saved).models() == added + 1, "what was saved loads");
}

// The first release's logistic models gain those when they are saved.
bool lacks_sites(std::string_view bytes) {
  const files::File content("", bytes);
  const files::Reader file(content);
  return file.sizes().iterated() && !file.sizes().sites;
}

template <class Models>
void require_nothing_lost(std::string_view bytes, const Models& models, const Attachments& attachments) {
  const std::string saved = models.to_bytes(attachments);
  require(lacks_sites(bytes) || same_but_for_signs_of_zeros(tensors_of(bytes), tensors_of(saved)),
          "saving gives the tensors that were loaded");
  Attachments again;
  const Models reloaded = Models::from_bytes(models.context(), saved, &again);
  require(reloaded.to_bytes(again) == saved, "a file of ours is saved again byte for byte");
}

void open_for_tables(const Context& context, std::string_view bytes) try {
  const TableModels models = TableModels::from_bytes(context, bytes);
  require(TableModels::from_bytes(context, models.to_bytes()).terms() == models.terms(), "the terms come back");
} catch (const FileError& refusal) {
  require_clear(refusal, "");
}

}  // namespace

void try_input(std::string_view bytes) {
  static const Context cpu = Context::cpu({.threads = 1});
  static const Context reference = Context::reference();
  open_for_tables(cpu, bytes);
  Attachments attachments;
  for (const Context& context : {cpu, reference}) {
    std::optional<Summary> summary = load<Summary>(context, bytes, attachments);
    if (summary) {
      require_nothing_lost(bytes, *summary, attachments);
      use(*summary, attachments, is_wild(bytes));
    }
    std::optional<Posterior> posterior = load<Posterior>(context, bytes, attachments);
    if (!posterior) return;
    if (!summary) require_nothing_lost(bytes, *posterior, attachments);
    if (facts_of(posterior->family()).has_dispersion && !posterior->default_prior().dispersion()) continue;
    use(*posterior, attachments, is_wild(bytes));
  }
}

}  // namespace manybayes::fuzz
