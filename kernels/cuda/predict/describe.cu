// Describes stored models.
#include "kernels/cuda/algebra/describe.cuh"
#include "kernels/cuda/algebra/working_record.cuh"
#include "kernels/cuda/predict/queries.hpp"

namespace manybayes::kernels::cuda {
namespace {

struct DescribeArguments {
  Jobs jobs;
  ModelSource models;
  Description out;
  Spares spares;
  Layout layout;
};

template <int B>
__global__ void __launch_bounds__(RowShape<B>::Crew::block_threads, 1)
    describe_kernel(const __grid_constant__ DescribeArguments arguments) {
  using Own = RowShape<B>;
  const ModelSource& models = arguments.models;
  const typename Own::Crew crew(arguments.layout);
  typename Own::Team team(crew.memory());
  const typename Own::Record record(crew, arguments.layout, models.records, arguments.spares);

  crew.for_each_job(arguments.jobs, [&](const Job& unchecked) {
    const Job job = checked(unchecked, models);
    record.start_load(models.records, job.target);
    record.finish_load();
    const std::int64_t entry = arguments.jobs.kind == Jobs::Kind::long_models ? job.target : job.first_row;
    put_description<Own::slots>(team, models, job.target, record.tally(), record.triangle(), arguments.out,
                                job.idle() ? no_entry : entry);
  });
}

}  // namespace

void describe_models(const Device& device, const Jobs& jobs, const ModelSource& models, const Description& out,
                     const Spares& spares) {
  with_bucket(models.records.features(), [&]<int B>() {
    const Layout layout = RowShape<B>::layout(models.records.order, 1);
    launch(device, describe_kernel<B>, RowShape<B>::grid(jobs.most, layout, spares),
           {jobs, models, out, spares, layout});
  });
}

}  // namespace manybayes::kernels::cuda
