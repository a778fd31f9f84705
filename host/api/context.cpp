// Makes contexts, and picks a backend for `automatic`.
#include "manybayes/context.hpp"

#include <utility>

#include "host/checks/checks.hpp"
#include "host/options/ranges.hpp"
#include "host/verify/self_check.hpp"
#include "host/verify/verifier.hpp"
#include "kernels/interface/backend.hpp"

namespace manybayes {

using detail::misuse;
using detail::most_threads;
using detail::verify::Verifier;

struct Context::State {
  std::shared_ptr<kernels::Backend> backend;
  /// The CPU backend whose threads work on the host, which may be that one. The reference has none.
  std::shared_ptr<kernels::Backend> host;
  std::string reason = "it was asked for";
  /// If set, it wraps `backend` and takes the calls.
  std::shared_ptr<Verifier> verifier = {};
};

namespace {

void check_options(std::string_view call, const CpuOptions& options) {
  if (options.threads < 0 || options.threads > most_threads) {
    misuse(call, "threads is {}, but must be from 1 to {}, or 0 for all cores", options.threads, most_threads);
  }
}

void check_options(std::string_view call, const CudaOptions& options) {
  if (options.device < -1)
    misuse(call, "device is {}, but must be 0 or more, or -1 for the current one", options.device);
  if (options.staging_bytes < 1) misuse(call, "staging_bytes is {}, but must be positive", options.staging_bytes);
}

}  // namespace

Context::Context(State state) : state_(std::make_shared<const State>(std::move(state))) {}

Context Context::automatic(const AutomaticOptions& options) {
  check_options("Context::automatic", options.cpu);
  check_options("Context::automatic", options.cuda);
  const std::shared_ptr<kernels::Backend> cpu = kernels::make_cpu_backend(options.cpu);
  std::string obstacle;
  try {
    Context gpu({kernels::make_cuda_backend(options.cuda), cpu, "it passed a self-check against the reference"});
    kernels::load_cuda_libraries();
    const Verification check = detail::self_check(gpu);
    if (check.passed()) return gpu;
    obstacle =
        fmt::format("{} failed a self-check: its {} in {} was off by {:.1e}, where {:.1e} is allowed", gpu.hardware(),
                    check.worst.quantity, check.worst.call, check.worst.error, check.worst.allowed);
  } catch (const DeviceError& error) {
    obstacle = error.what();
  }
  return Context({cpu, cpu, std::move(obstacle)});
}

Context Context::cpu(const CpuOptions& options) {
  check_options("Context::cpu", options);
  const std::shared_ptr<kernels::Backend> cpu = kernels::make_cpu_backend(options);
  return Context({cpu, cpu});
}

Context Context::cuda(const CudaOptions& options) {
  check_options("Context::cuda", options);
  try {
    return Context({kernels::make_cuda_backend(options), kernels::make_cpu_backend({})});
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("Context::cuda: {}; Context::automatic() falls back to the CPU", error.what()));
  }
}

Context Context::reference() { return Context({kernels::make_reference_backend(), nullptr}); }

Context Context::verifying(const VerifyOptions& options) const {
  if (options.sample < 1) {
    misuse("Context::verifying", "sample is {}, but must be 1 or more, or VerifyOptions::all", options.sample);
  }
  return Context({state_->backend, state_->host, state_->reason, std::make_shared<Verifier>(state_->backend, options)});
}

Verification Context::verification() const {
  if (!state_->verifier) {
    misuse("Context::verification", "this context does not verify; use the one that Context::verifying returns");
  }
  return state_->verifier->ledger.report();
}

kernels::Backend& Context::backend() const { return state_->verifier ? *state_->verifier : *state_->backend; }

std::string Context::name() const { return state_->backend->name(); }
std::string Context::hardware() const { return state_->backend->hardware(); }
std::optional<int> Context::device() const { return state_->backend->device(); }
std::string Context::reason() const { return state_->reason; }
void Context::wait() const { state_->backend->wait(); }

int Context::threads() const { return state_->host ? kernels::threads_of(*state_->host) : 1; }

void Context::share_out(int workers, const std::function<void(int)>& work) const {
  if (workers < 1 || workers > threads()) {
    misuse("Context::share_out", "workers is {}, but must be from 1 to {}", workers, threads());
  }
  workers == 1 ? work(0) : kernels::run_on_threads(*state_->host, workers, work);
}

std::string version() { return MANYBAYES_VERSION; }

}  // namespace manybayes
