// The kernels of `backtest`, `leave_one_out` and `tune_ridge`, as their drivers see them.
#pragma once

#include <span>

#include "kernels/cpu/simd.hpp"
#include "kernels/math/teams/prelude.hpp"

namespace manybayes::kernels::cpu {

struct EvidenceKernels {
  /// The scratch that `working_values` or `ridge_values` take.
  std::size_t (*bytes_of_values)(int order, int values);

  void (*backtest)(const Walk& walk, const PredictCall& call, Segments& segments, Arena scratch);
  /// If there are `wholes`, each segment is a part of the one that its `record` names.
  void (*leave_one_out)(const Walk& walk, const PredictCall& call, Segments& segments, std::span<const Segment> wholes,
                        Arena scratch);
  void (*tune_ridge)(const RidgeWalk& walk, Tasks& models, Arena scratch);
};

/// For the best instruction set that this processor has.
EvidenceKernels best_evidence_kernels();

}  // namespace manybayes::kernels::cpu
