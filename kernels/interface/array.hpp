// Element access to an `Array`. All of it is constexpr, which makes it callable from CUDA kernels too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "manybayes/view.hpp"

namespace manybayes::kernels {

constexpr std::size_t size_of(Element element) {
  switch (element) {
    case Element::float64:
    case Element::int64:
      return 8;
    case Element::float32:
    case Element::int32:
      return 4;
    case Element::status:
      return sizeof(Status);
    case Element::none:
      break;
  }
  return 0;
}

/// Element (i, j, k), where the array is known to hold `T`.
template <class T>
constexpr T& at(const Array& array, std::int64_t i, std::int64_t j = 0, std::int64_t k = 0) {
  return static_cast<T*>(array.data)[i * array.strides[0] + j * array.strides[1] + k * array.strides[2]];
}

constexpr double real_at(const Array& array, std::int64_t i, std::int64_t j = 0, std::int64_t k = 0) {
  return array.element == Element::float64 ? at<double>(array, i, j, k) : at<float>(array, i, j, k);
}

/// A weight or a count, which is 1 if the array was left out.
constexpr double real_or_one(const Array& array, std::int64_t i) { return array.given() ? real_at(array, i) : 1.0; }

constexpr std::int64_t index_at(const Array& array, std::int64_t i) {
  return array.element == Element::int64 ? at<std::int64_t>(array, i) : at<std::int32_t>(array, i);
}

constexpr std::int64_t index_or(const Array& array, std::int64_t i, std::int64_t if_left_out) {
  return array.given() ? index_at(array, i) : if_left_out;
}

/// Some entries along the first axis.
constexpr Array slice(Array array, std::int64_t first, std::int64_t count) {
  const auto size = static_cast<std::int64_t>(size_of(array.element));
  array.data = static_cast<std::byte*>(array.data) + first * array.strides[0] * size;
  array.shape[0] = count;
  return array;
}

constexpr Array transposed(Array matrix) {
  std::swap(matrix.shape[0], matrix.shape[1]);
  std::swap(matrix.strides[0], matrix.strides[1]);
  return matrix;
}

/// The last place from `low` up to `high` at which `holds` is true, if it is true at `low` and turns false only once.
template <class Holds>
constexpr std::int64_t last_where(std::int64_t low, std::int64_t high, Holds holds) {
  while (high - low > 1) {
    const std::int64_t middle = (low + high) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

// The three writers do nothing for an output that was left out.

constexpr void put_real(const Array& array, double value, std::int64_t i, std::int64_t j = 0, std::int64_t k = 0) {
  if (array.element == Element::float64) at<double>(array, i, j, k) = value;
  if (array.element == Element::float32) at<float>(array, i, j, k) = static_cast<float>(value);
}

/// Saturates if the array is too narrow for `value`.
constexpr void put_count(const Array& array, std::int64_t value, std::int64_t i) {
  if (array.element == Element::int64) at<std::int64_t>(array, i) = value;
  if (array.element == Element::int32) {
    at<std::int32_t>(array, i) = static_cast<std::int32_t>(value < INT32_MAX ? value : INT32_MAX);
  }
}

constexpr void put_status(const Array& array, Status value, std::int64_t i) {
  if (array.given()) at<Status>(array, i) = value;
}

}  // namespace manybayes::kernels
