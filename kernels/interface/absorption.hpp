// The rules by which every backend absorbs rows.
#pragma once

namespace manybayes::kernels {

/// A greater count, times the logarithm of a small weight, could take a tally out of range by itself.
inline constexpr double most_count = 1e300;

/// A row's fate is decided by the first of these that applies:
///
///     its weight or count is NaN                                          missing
///     either is negative or infinite                                      bad
///     the count is above `most_count`, and the weight below 1             bad
///     either is zero                                                      omitted
///     its x or y holds a NaN                                              missing
///     a value's square, times both, is above `largest_square`             bad
///
/// Without `skip_nan_rows`, a missing row is bad.
struct RowRules {
  bool skip_nan_rows = false;
  bool all_or_nothing = false;
};

/// A model that gets rows absorbs the good ones, and adds the missing and the bad to `rejected_rows`. Its
/// `latest_rejected` becomes `rejected_some` if any was bad, and else zero.
///
/// If its triangle or tally would overflow even so, or under `all_or_nothing` if any row is bad, it stays as it was
/// (after `restart`, at its prior), gets `rejected_call`, and adds all its rows in this call to `rejected_rows`.
struct Absorption {
  /// Start every model from its prior, with a tally of zero.
  bool restart = false;
  RowRules rules = {};
  // For the families that iterate.
  int max_steps = 0;
  bool laplace = false;
};

/// Tells the caller, after an exception, whether any model may have changed. A backend gets all that it can fail to
/// get before it sets `began`.
struct Commit {
  bool began = false;
};

}  // namespace manybayes::kernels
