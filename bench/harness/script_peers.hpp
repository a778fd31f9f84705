// The peers that are scripts. The table and the answers travel as raw files.
#pragma once

#include <string>
#include <vector>

#include "bench/harness/workload.hpp"

namespace bench {

/// Appends the contender that peers/array_peer.py is for `library` ("numpy", or "torch" on the GPU) and `job` ("fit"
/// or "predict"), if `Settings` names a Python for it.
void add_array_peer(std::vector<Contender>& contenders, const std::string& library, const std::string& job);

/// Appends those of peers/mixed_peer.R, if `Settings` names an R. They answer with the population's mean.
void add_mixed_peers(std::vector<Contender>& contenders, const std::string& family);

}  // namespace bench
