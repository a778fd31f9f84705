// The C arguments and fields that take more than a line to become C++ ones.
#include "host/c/arguments.hpp"

namespace manybayes::c {

static_assert(MANYBAYES_POLICY_UPPER_BOUND == int(Policy::upper_bound) && MANYBAYES_POLICY_MEAN == int(Policy::mean) &&
              MANYBAYES_LOSS_ABSOLUTE == int(Loss::Kind::absolute) &&
              MANYBAYES_POOLED_NOISE_COMMON == int(PooledNoise::common));

static_assert(MANYBAYES_POOL_ML == int(PoolMethod::ml) && MANYBAYES_POOL_LAPLACE == int(PoolMethod::laplace));

void FieldTaker::set(Name name, std::vector<std::int64_t>& ours, const manybayes_integers& theirs) {
  ours = copy_of(theirs, name);
}

void FieldTaker::set(Name name, std::vector<std::string>& ours, const manybayes_texts& theirs) {
  for (const char* text : list(theirs.data, theirs.count, name)) {
    if (text == nullptr) refuse("{}[{}] is a null pointer, but must be a text", name, ours.size());
    ours.emplace_back(text);
  }
}

void FieldTaker::set(Name name, Groups& ours, const manybayes_groups& theirs) {
  const View<const Index, 1> offsets(array_of(theirs.offsets, 1, "offsets"));
  const View<const Index, 1> ids(array_of(theirs.ids, 1, "ids"));
  if ((theirs.rows_per_model != 0) + offsets.given() + ids.given() > 1) {
    refuse("{} has more than one of rows_per_model, offsets and ids; give one of them", name);
  }
  if (offsets.given()) ours = Groups::offsets(offsets);
  if (ids.given()) ours = Groups::ids(ids);
  if (theirs.rows_per_model != 0) ours = Groups::uniform(theirs.rows_per_model);
}

void FieldTaker::set(Name /*name*/, Randomness& ours, const manybayes_randomness& theirs) {
  ours = taken<Randomness>(theirs);
}

void FieldTaker::set(Name name, ColumnRoles& ours, const manybayes_column_roles* theirs) {
  const auto given = read(theirs, name);
  ours = taken<ColumnRoles>(given);
  for (const auto& [column, values] : list(given.categories, given.categorical_count, "categories")) {
    const auto [entry, is_new] = ours.categories.try_emplace(column ? column : "");
    set("values", entry->second, values);
    if (!is_new) refuse("categories has the column \"{}\" twice", entry->first);
  }
}

std::string_view native(const manybayes_bytes* bytes) {
  const std::span content = list(required(bytes, "bytes").data, required(bytes, "bytes").count, "bytes");
  return {content.data(), content.size()};
}

Attachments native(const manybayes_attachments* attachments) {
  return taken<Attachments>(read_optional(attachments, "attachments"));
}

Loss native(const manybayes_loss* loss) {
  const auto given = read(loss, "loss");
  const Loss::Kind kind = one_up_to(Loss::Kind::absolute, given.kind, "the kind of loss");
  if (given.too_much == 0 && given.too_little == 0) return {.kind = kind};
  return {.kind = kind, .too_much = given.too_much, .too_little = given.too_little};
}

PriorTable native(const manybayes_prior_table* priors) {
  const auto given = read(priors, "priors");
  auto table = taken<PriorTable>(given);
  for (const manybayes_prior* prior : list(given.priors, given.prior_count, "priors")) {
    table.priors.push_back(native(prior));
  }
  return table;
}

}  // namespace manybayes::c
