// The settings that are tried for each member of `Tuning`. report/tuning.py picks the winners.
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "bench/gpu/contenders.hpp"
#include "bench/gpu/jobs.hpp"
#include "bench/gpu/workloads.hpp"
#include "bench/harness/ours.hpp"
#include "host/models/models.hpp"
#include "kernels/cuda/retune.hpp"

namespace bench::gpu {
namespace {

namespace mb = manybayes;
using mb::kernels::cuda::Tuning;

struct Trial {
  int Tuning::*member;
  std::string name;
  /// The built-in setting is timed too, whether or not it is listed. The other members keep theirs.
  std::vector<int> settings;
  std::vector<Job> jobs;
};

std::vector<Trial> trials() {
  const auto predict = predict_job<double>;
  const auto fit = fit_job<double>;
  // clang-format off
  return {
      {&Tuning::chunk_percent, "chunk_percent", {50, 100, 200}, {long_tail_fit_job({262'144, 32, 8}), fit({512, 32'768, 16})}},
      {&Tuning::fan_in, "fan_in", {2, 4, 8}, {long_tail_fit_job({262'144, 32, 8}), fit({512, 32'768, 16})}},
      {&Tuning::gram_rows_percent, "gram_rows_percent", {50, 100, 200}, {fit({524'288, 8, 8}), fit({262'144, 24, 16}), fit({65'536, 24, 32})}},
      {&Tuning::many_queries_percent, "many_queries_percent", {12, 25, 50}, {predict({16'384, 12, 64}), predict({16'384, 24, 64})}},
      {&Tuning::few_queries_warps, "few_queries_warps", {8, 10, 12}, {predict({1'000'000, 1, 8})}},
      {&Tuning::queries_per_chunk, "queries_per_chunk", {128, 256, 1024}, {predict({2'048, 256, 64}), predict({4'096, 2'048, 8})}},
  };
  // clang-format on
}

mb::Context tuned_context(const Tuning& tuning) {
  mb::Context cuda = mb::Context::cuda();
  // Only models can reach a context's backend.
  const mb::detail::Models none("trial", cuda, mb::detail::choose_priors("trial", 0, normal_prior(1)), {});
  retune(none.backend(), tuning);
  return cuda;
}

/// Each has a context of its own, since contenders take turns.
Contender setting_on(const Job& job, int Tuning::*member, int setting) {
  const auto run = [on_device = job.on_device, member, setting](const Table& table) {
    Tuning tuning;
    tuning.*member = setting;
    Outcome outcome = on_device(tuned_context(tuning), table);
    if (setting == Tuning().*member) outcome.counters["built_in"] = 1;
    return outcome;
  };
  return {std::to_string(setting), run};
}

}  // namespace

void add_tuning_trials() {
  for (Trial& trial : trials()) {
    const int built_in = Tuning().*trial.member;
    if (std::ranges::count(trial.settings, built_in) == 0) trial.settings.push_back(built_in);
    for (const Job& job : trial.jobs) {
      std::vector<Contender> contenders = {job.on_cpu};
      for (const int setting : trial.settings) contenders.push_back(setting_on(job, trial.member, setting));
      const std::string kind = fmt::format("tune.{}.{}", trial.name, job.kind);
      add_device_workload({kind, job.shape, job.make_table, contenders, job.cost, device_limits});
    }
  }
}

}  // namespace bench::gpu
