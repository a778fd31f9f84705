#include "kernels/backend.hpp"

namespace manybayes::kernels {

std::shared_ptr<Backend> make_cpu_backend(const CpuOptions& /*options*/) {
  throw std::runtime_error("the CPU backend is not written yet");
}

}  // namespace manybayes::kernels
