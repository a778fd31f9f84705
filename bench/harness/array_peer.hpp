#pragma once

#include <string>
#include <vector>

#include "bench/harness/workload.hpp"

namespace bench {

/// Appends the contender that peers/array_peer.py is for `library` ("numpy", or "torch" on the GPU) and `job` ("fit"
/// or "predict"), if `Settings` names a Python for it. The table and the answers travel as raw files.
void add_array_peer(std::vector<Contender>& contenders, const std::string& library, const std::string& job);

}  // namespace bench
