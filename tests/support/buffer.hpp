#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <vector>

#include "manybayes/view.hpp"

namespace manybayes::tests {

using Numbers = std::vector<double>;
using Integers = std::vector<std::int64_t>;

/// float64 and int64, or float32 and int32.
enum class Width : std::uint8_t { wide, narrow };

enum class Order : std::uint8_t {
  row_major,
  column_major,
  padded,    ///< With gaps along every axis, and a start that is aligned only to one element.
  reversed,  ///< Every stride is negative.
};

/// One of the ways that a caller may hold its arrays.
struct Layout {
  Width width = Width::wide;
  Order order = Order::row_major;
  Memory memory = Memory::host;

  [[nodiscard]] Element real() const { return width == Width::wide ? Element::float64 : Element::float32; }
  [[nodiscard]] Element index() const { return width == Width::wide ? Element::int64 : Element::int32; }
};

std::ostream& operator<<(std::ostream& out, const Layout& layout);

/// An array in an allocation that ends with its last element, so that a sanitizer sees any access beyond it.
/// What has not been given a value holds poison.
class Buffer {
 public:
  using Shape = std::array<std::int64_t, 3>;

  /// An array that is left out.
  Buffer() = default;
  /// `values` are row-major, or empty for an output.
  Buffer(Element element, const Shape& shape, const Layout& layout, const Numbers& values = {});

  template <class Kind, int Rank>
  operator View<Kind, Rank>() const {  // NOLINT(google-explicit-constructor): it stands wherever a view is wanted.
    return View<Kind, Rank>(array_);
  }

  /// Row-major. Fails the test if an element still holds poison, or a gap does not.
  [[nodiscard]] Numbers values() const;

 private:
  /// Where each element lies, in bytes from the start of the allocation.
  [[nodiscard]] std::vector<std::size_t> places() const;

  std::shared_ptr<void> memory_;
  std::size_t bytes_ = 0;
  std::int64_t first_ = 0;
  Array array_;
};

}  // namespace manybayes::tests
