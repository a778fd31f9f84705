#include "host/host_array.hpp"

#include "kernels/array.hpp"

namespace manybayes::detail {

HostArray::HostArray(kernels::Backend& backend, const Array& array) : array_(array) {
  array_.memory = Memory::host;
  if (!array.given() || array.memory == Memory::host) return;

  // The bytes from the lowest element to the highest: with a negative stride, `data` is not the lowest.
  const auto size = static_cast<std::int64_t>(kernels::size_of(array.element));
  std::int64_t below = 0;
  std::int64_t above = size;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (array.shape[axis] == 0) return;
    const std::int64_t reach = (array.shape[axis] - 1) * array.strides[axis] * size;
    (reach < 0 ? below : above) += reach;
  }
  downloaded_.resize(above - below);
  backend.download(downloaded_.data(), static_cast<const std::byte*>(array.data) + below, downloaded_.size());
  array_.data = downloaded_.data() - below;
}

}  // namespace manybayes::detail
