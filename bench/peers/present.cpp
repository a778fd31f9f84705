#include "bench/peers/common.hpp"

namespace bench::peers {

bool built() { return true; }

std::vector<Peer> batch_peers(int features) {
  const Peer lapack{"lapack", fit_lapack, predict_lapack};
  if (features > largest_fixed_size) return {lapack};
  return {{"eigen", fit_eigen, predict_eigen}, {"libxsmm", fit_libxsmm, predict_libxsmm}, lapack};
}

}  // namespace bench::peers
