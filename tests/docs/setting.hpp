// The variables that the manual's C++ examples take for granted. Each example runs among fresh ones, and may hide them.
#pragma once

#include <cstdint>
#include <iostream>
#include <manybayes/manybayes.hpp>
#include <vector>

namespace mb = manybayes;

struct Setting {
  Setting() {
    for (std::int64_t row = 0; row < count; ++row) {
      x[row * features + 1] = static_cast<double>(row % 7);
      y[row] = row % 3 == 0 || row % 11 == 0;  // Fit for every family.
      ids[row] = row % models;
      days[row] = static_cast<double>(row);
    }
    posterior.fit(rows);
    fraud.fit(rows);
    summary.update(rows);
    for (const char* store : {"a", "b", "c", "d", "e"}) keys.insert(store);
  }

  static constexpr std::int64_t models = 5, features = 2, count = 60;
  static constexpr double today = 90;
  using Column = std::vector<double>;

  Column x = Column(count * features, 1), y = Column(count), days = y;
  Column mean = y, lower = y, upper = y, score = y, cost = y, stock = y;
  std::vector<std::int64_t> ids = std::vector<std::int64_t>(count);
  mb::Rows rows = {.x = {x.data(), {count, features}}, .y = y, .groups = mb::Groups::ids(ids)};
  mb::Queries queries = {.x = rows.x, .groups = rows.groups};

  mb::Context context = mb::Context::cpu();
  mb::Prior prior = mb::Prior::normal({.mean = {0, 0}, .covariance = {1}, .noise_variance = 1});
  mb::Posterior posterior{context, models, prior};
  mb::Posterior fraud{context, models, mb::Prior::logistic({.mean = {0, 0}, .covariance = {1}})};
  mb::Summary summary{context, models, features};
  mb::KeyIndex keys;
  mb::ColumnRoles roles = {.target = "units", .features = {"price"}, .intercept = true, .keys = {"store"}};
};
