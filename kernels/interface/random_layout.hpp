// Which random bits go where. Users rely on getting the same draws from every version, so none of this may change.
//
// P(key, c0, c1) is Philox4x32-10, with its key, its counter and its result read as 64-bit words, low half first.
// A draw is named by a seed, a stream and a number, which leave no room in the counter. So it takes two steps:
//
//     (key, tag) = P(seed, number, stream)
//     (a, b)     = P(key, block_position(purpose, index), tag)
//
// P permutes its counter, so no two draws of one seed share a block. A block gives two uniforms or two normals:
//
//     u = (floor(a / 2^12) + 1/2) / 2^52,  and v likewise from b
//     sqrt(-2 log u) cos(2 pi v),  sqrt(-2 log u) sin(2 pi v)
#pragma once

#include <cstdint>

namespace manybayes::kernels {

enum class Purpose : std::uint8_t {
  /// Block i has the normals for coefficients 2i and 2i + 1.
  coefficients,
  /// Attempt i of Marsaglia and Tsang's gamma method takes the first normal of block 2i, and tests it against u of
  /// block 2i + 1. A shape a below 1 is drawn as a + 1, and multiplied by the accepted attempt's v^(1/a).
  noise_variance,
  /// Block i is for the query row with number i: its first normal, or for a family that iterates its u.
  observation,
  /// The normals of a Monte Carlo average, two to a block.
  average,
};

/// The index counts modulo 2^62.
constexpr std::uint64_t block_position(Purpose purpose, std::uint64_t index) {
  return static_cast<std::uint64_t>(purpose) << 62U | (index << 2U >> 2U);
}

/// All that a draw depends on. Negative streams and numbers count modulo 2^64.
struct DrawName {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  std::uint64_t number = 0;

  bool operator==(const DrawName&) const = default;
};

}  // namespace manybayes::kernels
