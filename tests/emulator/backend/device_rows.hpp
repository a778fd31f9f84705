#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "manybayes/prior.hpp"
#include "manybayes/rows.hpp"
#include "tests/emulator/conformance/device_vector.hpp"

namespace manybayes::tests {

inline Prior unit_prior(std::int64_t features) {
  return Prior::normal({.mean = std::vector<double>(features), .covariance = {1}, .noise_variance = 1});
}

/// Random rows, the same number for each model, both on the host and on the device.
template <class Real>
class RandomRows {
 public:
  RandomRows(std::int64_t models, std::int64_t rows_each, std::int64_t features)
      : rows_(models * rows_each),
        features_(features),
        x_(draw(rows_ * features)),
        y_(draw(rows_)),
        ids_(shuffled_ids(models)) {}

  [[nodiscard]] Rows uniform(Memory memory) const {
    return {.x = {x_.in(memory), {rows_, features_}, memory}, .y = {y_.in(memory), {rows_}, memory}};
  }

  [[nodiscard]] Rows by_id(Memory memory) const {
    Rows rows = uniform(memory);
    rows.groups = Groups::ids({ids_.in(memory), {rows_}, memory});
    return rows;
  }

 private:
  template <class T>
  struct Mirrored {
    explicit Mirrored(const std::vector<T>& values) : host(values), device(conformance::DeviceVector<T>::of(values)) {}
    [[nodiscard]] const T* in(Memory memory) const { return memory == Memory::host ? host.data() : device.data(); }

    std::vector<T> host;
    conformance::DeviceVector<T> device;
  };

  std::vector<Real> draw(std::int64_t count) {
    std::vector<Real> values(count);
    std::generate(values.begin(), values.end(), [&] { return std::uniform_real_distribution<Real>(-1, 1)(random_); });
    return values;
  }

  std::vector<std::int32_t> shuffled_ids(std::int64_t models) {
    std::vector<std::int32_t> ids(rows_);
    for (std::int64_t row = 0; row < rows_; ++row) ids[row] = static_cast<std::int32_t>(row % models);
    std::shuffle(ids.begin(), ids.end(), random_);
    return ids;
  }

  std::mt19937 random_{1};
  std::int64_t rows_;
  std::int64_t features_;
  Mirrored<Real> x_;
  Mirrored<Real> y_;
  Mirrored<std::int32_t> ids_;
};

}  // namespace manybayes::tests
