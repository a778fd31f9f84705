// Small jobs on every backend, side by side.
#include "bench/harness/ours.hpp"
#include "bench/harness/settings.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {

void add_backend_workloads(const std::vector<manybayes::Context>& backends) {
  const Shape shape = shrunk({8'192, 64, 8});
  Workload fit{"backend_fit", shape, uniform_table, {}};
  Workload predict{"backend_predict", shape, query_table, {}};
  const Shape few = shrunk({2'048, 32, 8});
  Workload sample{"backend_sample", few, training_table, {}};
  Workload choose{"backend_choose", few, query_table, {}};
  Workload logistic{"backend_logistic", shrunk({1'024, 64, 8}), binary_table, {}};
  for (const manybayes::Context& context : backends) {
    fit.contenders.push_back(our_fit(context));
    predict.contenders.push_back(our_predict(context));
    sample.contenders.push_back(our_sample(context));
    choose.contenders.push_back(our_choose(context));
    logistic.contenders.push_back(our_family_fit(context, manybayes::Family::logistic));
  }
  for (const Workload& workload : {fit, predict, sample, choose, logistic}) add_workload(workload);
}

}  // namespace bench
