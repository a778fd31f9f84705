// How one model's trouble is reported, and the exceptions for a whole call's.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "manybayes/export.hpp"

namespace manybayes {

/// What became of one model or one prediction. One model's data never throws, and never affects another model.
enum class Status : std::uint8_t {
  /// Also for a model with no rows under a proper prior.
  ok,
  /// Of a model: its latest rows held a NaN, an infinity, an overflow or a negative weight or count. It left the
  /// bad ones out, and still answers. Of a prediction: the query row is such a row, and the results are NaN.
  invalid_data,
  /// The rows so far do not determine the model, so its results are NaN. More rows can mend it.
  unidentified,
  /// An iterative fit ran out of steps.
  not_converged,
  /// Id -1 was asked for, and the default prior answered (with NaN, if it is improper).
  new_key,
};

/// The enumerator's own name, such as "invalid_data".
MANYBAYES_API std::string_view to_string(Status status);

/// The driver, the device or its memory failed. Misuse throws `std::invalid_argument` instead, and a lack of host
/// memory `std::bad_alloc`.
class MANYBAYES_API DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file could not be read or written, or does not hold what it should.
class MANYBAYES_API FileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace manybayes
