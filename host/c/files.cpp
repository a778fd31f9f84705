// Saving and loading, for C, and the attachments that a load lends.
#include <memory>

#include "host/c/arguments.hpp"

namespace manybayes::c {
namespace {

static_assert(MANYBAYES_FILE_POSTERIOR == int(FileKind::posterior));

// Holds all that a loaded `manybayes_attachments` points to.
class Owner {
 public:
  explicit Owner(Attachments loaded) : loaded_(std::move(loaded)), lent_(lend_all<manybayes_attachments>(loaded_)) {
    lent_.owner = this;
  }

  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  [[nodiscard]] const manybayes_attachments& lent() const { return lent_; }

 private:
  template <class Theirs>
  Theirs lend_all(auto& ours) {
    Theirs theirs = {};
    theirs.size = sizeof theirs;
    const auto lend_field = [this](const char* /*name*/, auto& part, auto& place) { place = this->lend(part); };
    detail::for_each_field(lend_field, ours, theirs);
    return theirs;
  }

  template <class T>
  T* keep(T value) {
    return static_cast<T*>(kept_.emplace_back(std::make_shared<T>(std::move(value))).get());
  }

  // Cut short, it could pass for another column or category.
  static const char* text_of(const std::string& name) {
    if (name.find('\0') == std::string::npos) return name.c_str();
    throw Refusal{
        MANYBAYES_ERROR_UNSUPPORTED,
        fmt::format("the file has a name with a zero byte after \"{}\"; load it without attachments", name.c_str())};
  }

  /// What is absent is zero or null.
  template <class T>
  auto lend(std::optional<T>& part) {
    return part ? lend(*part) : decltype(lend(*part)){};
  }
  static std::int64_t lend(bool truth) { return truth; }
  static double lend(double number) { return number; }
  static const char* lend(const std::string& name) { return name.empty() ? nullptr : text_of(name); }
  const std::int64_t* lend(PooledNoise noise) { return keep(static_cast<std::int64_t>(noise)); }
  const std::int64_t* lend(PoolMethod method) { return keep(static_cast<std::int64_t>(method)); }
  const manybayes_prior* lend(const Prior& prior) { return keep(manybayes_prior{prior}); }
  manybayes_key_index* lend(KeyIndex& keys) { return keep(manybayes_key_index{std::move(keys)}); }

  manybayes_texts lend(const std::vector<std::string>& texts) {
    auto& pointers = *keep(std::vector<const char*>());
    for (const std::string& text : texts) pointers.push_back(text_of(text));
    return {pointers.data(), std::ssize(pointers)};
  }

  const manybayes_categories* lend(const decltype(ColumnRoles::categories)& categories) {
    auto& lists = *keep(std::vector<manybayes_categories>());
    for (const auto& [column, values] : categories) lists.push_back({text_of(column), lend(values)});
    return lists.data();
  }

  const manybayes_column_roles* lend(const ColumnRoles& roles) {
    auto theirs = lend_all<manybayes_column_roles>(roles);
    theirs.categorical_count = std::ssize(roles.categories);
    return keep(theirs);
  }

  Attachments loaded_;
  std::vector<std::shared_ptr<void>> kept_;
  manybayes_attachments lent_;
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
    if (report) report->fill((new Owner(std::move(loaded)))->lent());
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
