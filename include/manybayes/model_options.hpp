#pragma once

#include "manybayes/view.hpp"

namespace manybayes {

struct ModelOptions {
  /// How each model is stored. `Element::float32` halves the memory and spares a GPU's float64 units, but keeps at most
  /// seven digits, and a model stops noticing single rows once it has absorbed some 2^24.
  Element state = Element::float64;
};

}  // namespace manybayes
