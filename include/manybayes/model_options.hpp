// What is fixed when models are made.
#pragma once

#include <optional>

#include "manybayes/view.hpp"

namespace manybayes {

struct ModelOptions {
  /// How each model is stored. `Element::float32` halves the memory and spares a GPU's float64 units, but keeps at most
  /// seven digits, and a model stops noticing single rows once it has absorbed some 2^24.
  Element state = Element::float64;
  /// Makes a row count half as much for each such span of time after it. Every update then needs `Rows::times`, and
  /// waits for the device. A model is aged only when a call touches it, so idle ones cost nothing. A row that is
  /// bad or omitted does not move its model's time, and a time that is not finite makes a row bad.
  std::optional<double> half_life = {};
};

}  // namespace manybayes
