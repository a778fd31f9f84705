#pragma once

#include <vector>

#include "bench/harness/table.hpp"
#include "manybayes/context.hpp"

namespace bench {

/// Linear and logistic fits, predictions, draws and choices on each of `backends`, at a size that the reference can
/// manage.
void add_backend_workloads(const std::vector<manybayes::Context>& backends);

void add_fit_workloads(const manybayes::Context& cpu);
void add_by_id_workloads(const manybayes::Context& cpu);
void add_predict_workloads(const manybayes::Context& cpu);
void add_update_workloads(const manybayes::Context& cpu);
void add_upkeep_workloads(const manybayes::Context& cpu);
void add_draw_workloads(const manybayes::Context& cpu);
void add_family_workloads(const manybayes::Context& cpu);
void add_ragged_workloads(const manybayes::Context& cpu);
void add_shared_workload(const manybayes::Context& cpu);
void add_evidence_workloads(const manybayes::Context& cpu);
void add_pool_workloads(const manybayes::Context& cpu);
void add_scaling_workloads();
void add_command_workloads();

}  // namespace bench
