#include "tests/support/buffer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <ostream>

#include "tests/support/device_memory.hpp"

namespace manybayes::tests {
namespace {

// As any type of element it is huge and finite, so it is mistaken neither for a result nor for a NaN.
constexpr std::byte poison{0x77};

// Calls `use` with a value of the element's type.
template <class Use>
auto with_type(Element element, Use use) {
  switch (element) {
    case Element::float32:
      return use(float{});
    case Element::int64:
      return use(std::int64_t{});
    case Element::int32:
      return use(std::int32_t{});
    case Element::status:
      return use(std::uint8_t{});
    default:
      return use(double{});
  }
}

std::size_t size_of(Element element) {
  return with_type(element, [](auto value) { return sizeof value; });
}

Buffer::Shape strides_for(const Buffer::Shape& shape, Order order) {
  const auto extent = [&](int axis) { return std::max<std::int64_t>(shape[axis], 1); };
  switch (order) {
    case Order::column_major:
      return {1, extent(0), extent(0) * extent(1)};
    case Order::padded:
      return {extent(1) * 2 * extent(2) + 1, 2 * extent(2), 2};
    case Order::reversed:
      return {-extent(1) * extent(2), -extent(2), -1};
    default:
      return {extent(1) * extent(2), extent(2), 1};
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Layout& layout) {
  constexpr std::array orders = {"row-major", "column-major", "padded", "reversed"};
  return out << (layout.width == Width::wide ? "64-bit " : "32-bit ") << orders[static_cast<int>(layout.order)]
             << (layout.memory == Memory::host ? " on the host" : " on the device");
}

Buffer::Buffer(Element element, const Shape& shape, const Layout& layout, const Numbers& values)
    : first_(layout.order == Order::padded ? 1 : 0),
      array_{nullptr, element, layout.memory, shape, strides_for(shape, layout.order)} {
  if (shape[0] * shape[1] * shape[2] == 0) return;
  std::int64_t elements = first_ + 1;
  for (int axis = 0; axis < 3; ++axis) {
    elements += (shape[axis] - 1) * std::abs(array_.strides[axis]);
    first_ += (shape[axis] - 1) * std::max<std::int64_t>(-array_.strides[axis], 0);
  }
  bytes_ = elements * size_of(element);

  const auto host = std::make_shared<std::vector<std::byte>>(bytes_, poison);
  const std::vector<std::size_t> where = places();
  for (std::size_t i = 0; i < values.size(); ++i) {
    with_type(element, [&](auto value) {
      value = static_cast<decltype(value)>(values[i]);
      std::memcpy(&host->at(where.at(i)), &value, sizeof value);
    });
  }
  memory_ = layout.memory == Memory::device ? copy_to_device(*host) : std::shared_ptr<void>(host, host->data());
  array_.data = static_cast<std::byte*>(memory_.get()) + first_ * size_of(element);
}

std::vector<std::size_t> Buffer::places() const {
  std::vector<std::size_t> where;
  const Shape& strides = array_.strides;
  const std::size_t size = size_of(array_.element);
  for (std::int64_t i = 0; i < array_.shape[0]; ++i) {
    for (std::int64_t j = 0; j < array_.shape[1]; ++j) {
      for (std::int64_t k = 0; k < array_.shape[2]; ++k) {
        where.push_back((first_ + i * strides[0] + j * strides[1] + k * strides[2]) * size);
      }
    }
  }
  return where;
}

Numbers Buffer::values() const {
  if (bytes_ == 0) return {};
  std::vector<std::byte> bytes(bytes_);
  if (array_.memory == Memory::device) {
    copy_from_device(bytes, memory_.get());
  } else {
    std::memcpy(bytes.data(), memory_.get(), bytes_);
  }

  const std::vector<std::byte> untouched(size_of(array_.element), poison);
  Numbers values;
  std::int64_t unwritten = 0;
  for (const std::size_t place : places()) {
    unwritten += std::memcmp(&bytes[place], untouched.data(), untouched.size()) == 0 ? 1 : 0;
    values.push_back(with_type(array_.element, [&](auto value) {
      std::memcpy(&value, &bytes[place], sizeof value);
      return static_cast<double>(value);
    }));
    std::memcpy(&bytes[place], untouched.data(), untouched.size());
  }
  EXPECT_EQ(unwritten, 0) << "Some elements of an output were never written";
  EXPECT_EQ(std::ranges::count(bytes, poison), std::ssize(bytes)) << "A gap between elements was written to";
  return values;
}

}  // namespace manybayes::tests
