// How unequally the rows of a summary, or of a family that iterates, have aged, which pooling must know.
//
// Rows that count for a fraction c each are more precise than their count says: their weighted mean has the variance of
// (sum c)^2 / sum c^2 whole rows. Taken at their counts, models would seem to differ less than they do.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "host/models/models.hpp"

namespace manybayes::detail {

// Each follows the change that it names, and does nothing without a half-life.
void note_ages(std::string_view call, Models& summary, const Rows& rows);
void note_ages(std::string_view call, Models& summary, const SharedRows& rows);
/// `theirs` were the other summary's, and `into` is as in `MergeOptions`.
void note_merged_ages(std::string_view call, Models& summary, std::span<const Ages> theirs,
                      const View<const Index, 1>& into);

/// Adds the rows to `ages`, which has an entry for each model.
void add_row_ages(std::string_view call, const Models& models, const Rows& rows, std::vector<Ages>& ages);

/// What takes a model's counts as of `now` to its effective number of rows, but no more than `most`.
double effective_scale(const Clock& clock, const Ages& ages, double now, double most);

/// Copies of all the models, each scaled up to its effective number of rows. Null if none has aged.
std::unique_ptr<kernels::Batch> at_effective_rows(std::string_view call, const Models& summary);

}  // namespace manybayes::detail
