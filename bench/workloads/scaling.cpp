// Time and memory with ten times the models, and with ten times the rows.
#include <malloc.h>

#include <fstream>
#include <stdexcept>

#include "bench/harness/ours.hpp"
#include "bench/harness/settings.hpp"
#include "bench/workloads/workloads.hpp"

namespace bench {
namespace {

namespace mb = manybayes;

double peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return 1024 * kibibytes;
  }
  throw std::runtime_error("/proc/self/status does not give the peak memory");
}

/// How far `work` raises the resident memory at its peak, whichever allocator it uses.
double extra_resident_bytes(const std::function<void()>& work) {
  malloc_trim(0);  // Or freed memory would be reused unseen.
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
    throw std::runtime_error("cannot reset the peak memory through /proc/self/clear_refs");
  }
  const double before = peak_resident_bytes();
  work();
  return peak_resident_bytes() - before;
}

Outcome time_and_weigh(const Table& table) {
  const Shape shape = table.shape;
  Answers answers = fit_answers(shape);
  const mb::Context fresh = mb::Context::cpu();  // A used one would hold its scratch already.
  const double extra_bytes = extra_resident_bytes([&] {
    mb::Posterior posterior(fresh, shape.models, normal_prior(shape.features));
    posterior.fit_and_describe(rows_of(table), description_of(answers, shape));
  });
  Outcome outcome = our_fit(fresh).run(table);
  outcome.counters["extra_bytes"] = extra_bytes;
  return outcome;
}

}  // namespace

void add_scaling_workloads() {
  // The smallest is several times what the caches hold, so that all three come from memory.
  const auto [models, rows, features] = shrunk({65'536, 32, 8});
  const std::vector<Shape> shapes = {
      {models, rows, features}, {10 * models, rows, features}, {models, 10 * rows, features}};
  for (const Shape shape : shapes) add_workload({"scale", shape, uniform_table, {{"cpu", time_and_weigh}}});
  for (const Shape shape : shapes) add_workload({"scale_ids", shape, id_table, {{"cpu", time_and_weigh}}});
}

}  // namespace bench
