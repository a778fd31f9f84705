// What a formula says, before any table is seen.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/mixed/formula/expression.hpp"
#include "manybayes/attachments.hpp"

namespace manybayes::mixed {

/// It is added if it is not there.
template <class T>
std::size_t place_among(std::vector<T>& all, const T& one) {
  const std::size_t place = std::ranges::find(all, one) - all.begin();
  if (place == all.size()) all.push_back(one);
  return place;
}

enum class Transform : std::uint8_t { none, log, log1p, sqrt };

/// Places among `Formula::variables`, in rising order. With none it is the intercept.
using Interaction = std::vector<std::size_t>;
/// By rising degree.
using Interactions = std::vector<Interaction>;

struct Formula {
  struct Grouping {
    /// Such as "region:store".
    std::string name;
    /// Places among `Formula::keys`.
    std::vector<std::size_t> keys;
    /// Effects in different blocks are independent.
    std::vector<Interactions> blocks = {};
  };

  /// Throws `std::invalid_argument`, with the place of the mistake.
  explicit Formula(std::string_view given);

  /// In its usual spelling.
  std::string text;
  std::string target;
  Transform transform = Transform::none;
  /// Each is a name, `factor` of a name, or a call that does arithmetic.
  std::vector<Expression> variables;
  std::vector<Expression> offsets;
  Interactions common;
  std::vector<Grouping> groupings;

  /// The columns that the variables and offsets read, and those that the groupings do.
  std::vector<std::string> features;
  std::vector<std::string> keys;
  /// The features that stand in `factor`.
  std::vector<std::string> factors;
};

/// The formula that the short way means: each key has its own features, and all have the `common` ones.
std::string formula_of(const ColumnRoles& columns, const std::vector<std::string>& common);

/// The weight of each term in a text such as "2 * price - shelf[top]". Throws `std::invalid_argument`.
std::vector<double> parse_contrast(std::string_view text, const std::vector<std::string>& terms);

}  // namespace manybayes::mixed
