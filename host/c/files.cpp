#include <deque>
#include <memory>

#include "host/c/arguments.hpp"

namespace manybayes::c {
namespace {

static_assert(MANYBAYES_FILE_POSTERIOR == int(FileKind::posterior));

std::string name_of(const char* name) { return name ? name : ""; }

std::vector<std::string> texts_of(const manybayes_texts& texts, const char* role) {
  std::vector<std::string> copies;
  for (const char* text : list(texts.data, texts.count, role)) {
    if (text == nullptr) refuse("{}[{}] is a null pointer, but must be a text", role, copies.size());
    copies.emplace_back(text);
  }
  return copies;
}

ColumnRoles roles_of(const manybayes_column_roles* columns) {
  const auto given = read(columns, "columns");
  ColumnRoles roles{.target = name_of(given.target),
                    .features = texts_of(given.features, "features"),
                    .intercept = given.intercept != 0,
                    .keys = texts_of(given.keys, "keys"),
                    .weights = name_of(given.weights),
                    .counts = name_of(given.counts),
                    .time = name_of(given.time),
                    .dates = given.dates != 0,
                    .logit_offsets = name_of(given.logit_offsets),
                    .by_value = texts_of(given.by_value, "by_value")};
  for (const auto& [column, values] : list(given.categories, given.categorical_count, "categories")) {
    if (!roles.categories.emplace(name_of(column), texts_of(values, "values")).second) {
      refuse("categories has the column \"{}\" twice", name_of(column));
    }
  }
  return roles;
}

// Holds all that a loaded `manybayes_attachments` points to.
class Owner {
 public:
  explicit Owner(Attachments loaded) : variance_floor_(loaded.variance_floor.value_or(0)) {
    if (loaded.keys) keys_ = {std::move(*loaded.keys)};
    if (loaded.prior) prior_ = {*loaded.prior};
    if (loaded.pooled) pooled_ = static_cast<std::int64_t>(*loaded.pooled);
    if (!loaded.columns) return;
    names_ = std::move(*loaded.columns);
    for (const auto& [column, values] : names_.categories) categories_.push_back({text_of(column), lend(values)});
    columns_ = {.size = sizeof(manybayes_column_roles),
                .target = lend(names_.target),
                .features = lend(names_.features),
                .intercept = names_.intercept,
                .keys = lend(names_.keys),
                .weights = lend(names_.weights),
                .counts = lend(names_.counts),
                .time = lend(names_.time),
                .dates = names_.dates,
                .logit_offsets = lend(names_.logit_offsets),
                .categories = categories_.data(),
                .categorical_count = std::ssize(categories_),
                .by_value = lend(names_.by_value)};
  }

  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  manybayes_attachments lend() {
    const auto address = [](auto& part) { return part ? &*part : nullptr; };
    return {.size = 0,
            .owner = this,
            .keys = address(keys_),
            .columns = address(columns_),
            .prior = address(prior_),
            .pooled = address(pooled_),
            .variance_floor = variance_floor_};
  }

 private:
  // Cut short, it could pass for another column or category.
  static const char* text_of(const std::string& name) {
    if (name.find('\0') == std::string::npos) return name.c_str();
    throw Refusal{
        MANYBAYES_ERROR_UNSUPPORTED,
        fmt::format("the file has a name with a zero byte after \"{}\"; load it without attachments", name.c_str())};
  }

  static const char* lend(const std::string& name) { return name.empty() ? nullptr : text_of(name); }

  manybayes_texts lend(const std::vector<std::string>& texts) {
    std::vector<const char*>& pointers = lists_.emplace_back();
    for (const std::string& text : texts) pointers.push_back(text_of(text));
    return {pointers.data(), std::ssize(pointers)};
  }

  std::optional<manybayes_key_index> keys_;
  std::optional<manybayes_prior> prior_;
  std::optional<std::int64_t> pooled_;
  double variance_floor_;
  ColumnRoles names_;
  std::deque<std::vector<const char*>> lists_;
  std::vector<manybayes_categories> categories_;
  std::optional<manybayes_column_roles> columns_;
};

template <class Load, class Source, class Handle>
manybayes_error* load(const char* call, Load from, const manybayes_context* context, Source source,
                      manybayes_attachments* attachments, Handle** handle) {
  return guarded(call, [&] {
    required(handle, "the place for the new handle") = nullptr;
    std::optional<Report<manybayes_attachments>> report;
    if (attachments) {
      report.emplace(attachments, "attachments");
      if (attachments->owner) refuse("attachments has an owner already; release it first, or start from zeros");
    }
    Attachments loaded;
    auto models =
        std::make_unique<Handle>(Handle{from(native(context), native(source), attachments ? &loaded : nullptr)});
    if (report) report->fill((new Owner(std::move(loaded)))->lend());
    *handle = models.release();
  });
}

manybayes_error* to_bytes(const char* call, const auto* models, const manybayes_attachments* attachments,
                          manybayes_bytes* bytes) {
  return guarded(call, [&] {
    required(bytes, "bytes") = {};
    give_copy(native(models).to_bytes(native(attachments)), *bytes);
  });
}

}  // namespace

std::string_view native(const manybayes_bytes* bytes) {
  const std::span content = list(required(bytes, "bytes").data, required(bytes, "bytes").count, "bytes");
  return {content.data(), content.size()};
}

Attachments native(const manybayes_attachments* attachments) {
  const auto given = read_optional(attachments, "attachments");
  Attachments ours;
  if (given.keys) ours.keys = native(given.keys);
  if (given.columns) ours.columns = roles_of(given.columns);
  if (given.prior) ours.prior = native(given.prior);
  if (given.pooled) ours.pooled = one_up_to(PooledNoise::common, *given.pooled, "pooled");
  if (given.variance_floor != 0) ours.variance_floor = given.variance_floor;
  return ours;
}

}  // namespace manybayes::c

using namespace manybayes;
using namespace manybayes::c;

manybayes_error* manybayes_posterior_save(const manybayes_posterior* posterior, const char* path,
                                          const manybayes_attachments* attachments) {
  return pass_on(__func__, &Posterior::save, posterior, path, attachments);
}

manybayes_error* manybayes_summary_save(const manybayes_summary* summary, const char* path,
                                        const manybayes_attachments* attachments) {
  return pass_on(__func__, &Summary::save, summary, path, attachments);
}

manybayes_error* manybayes_posterior_load(const manybayes_context* context, const char* path,
                                          manybayes_attachments* attachments, manybayes_posterior** posterior) {
  return load(__func__, &Posterior::load, context, path, attachments, posterior);
}

manybayes_error* manybayes_summary_load(const manybayes_context* context, const char* path,
                                        manybayes_attachments* attachments, manybayes_summary** summary) {
  return load(__func__, &Summary::load, context, path, attachments, summary);
}

manybayes_error* manybayes_posterior_to_bytes(const manybayes_posterior* posterior,
                                              const manybayes_attachments* attachments, manybayes_bytes* bytes) {
  return to_bytes(__func__, posterior, attachments, bytes);
}

manybayes_error* manybayes_summary_to_bytes(const manybayes_summary* summary, const manybayes_attachments* attachments,
                                            manybayes_bytes* bytes) {
  return to_bytes(__func__, summary, attachments, bytes);
}

manybayes_error* manybayes_posterior_from_bytes(const manybayes_context* context, const manybayes_bytes* bytes,
                                                manybayes_attachments* attachments, manybayes_posterior** posterior) {
  return load(__func__, &Posterior::from_bytes, context, bytes, attachments, posterior);
}

manybayes_error* manybayes_summary_from_bytes(const manybayes_context* context, const manybayes_bytes* bytes,
                                              manybayes_attachments* attachments, manybayes_summary** summary) {
  return load(__func__, &Summary::from_bytes, context, bytes, attachments, summary);
}

void manybayes_bytes_free(manybayes_bytes* bytes) { free_copy(bytes); }

void manybayes_attachments_release(manybayes_attachments* attachments) {
  if (attachments == nullptr || attachments->owner == nullptr) return;
  delete static_cast<Owner*>(attachments->owner);
  manybayes_error_free(guarded(__func__, [&] { Report(attachments, "attachments").fill({}); }));
}

manybayes_error* manybayes_file_kind(const char* path, int64_t* kind) { return get(__func__, kind, &file_kind, path); }
