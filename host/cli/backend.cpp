// Chooses the context, reports on its verification, and runs the subcommand info.
#include "host/cli/backend.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "host/cli/messages.hpp"
#include "host/cli/output.hpp"

namespace manybayes::cli {
namespace {

Context choose_context(const Job& job) {
  if (job.backend == "cpu") return Context::cpu(job.cpu);
  if (job.backend == "cuda") return Context::cuda();
  if (job.backend == "reference") return Context::reference();
  return Context::automatic({.cpu = job.cpu});
}

std::string described(const Discrepancy& found) {
  return fmt::format("an error of {:.2g} in {} after {}, where {:.2g} is allowed", found.error, found.quantity,
                     found.call, found.allowed);
}

}  // namespace

Context make_context(const Job& job) {
  const Context context = choose_context(job);
  return job.verify ? context.verifying({.sample = VerifyOptions::all}) : context;
}

void require_verified(const Verification& found, std::string_view subject, std::string_view item) {
  const std::string noun = fmt::format("{} result", item);
  if (found.passed()) {
    say(fmt::format("verified {} against the reference: {} in {}{}", subject, counted(found.models, noun),
                    counted(found.calls, "call"),
                    found.worst.model < 0 ? "" : "; the worst has " + described(found.worst)));
    return;
  }
  for (const Discrepancy& failure : std::span(found.failures).first(std::min<std::size_t>(found.failures.size(), 10))) {
    say(fmt::format("{} {} (from 0, in order of first appearance) has {}", item, failure.model, described(failure)));
  }
  fail("verification failed: {} of {} on {} were outside the accuracy contract", found.failed_models,
       counted(found.models, noun), subject);
}

void conclude_verification(const Context& context, const Job& job) {
  if (job.verify) require_verified(context.verification(), context.name(), "model");
}

void info(const Job& job) {
  const Context context = choose_context(job);
  write_standard_output(fmt::format("version: {}\nbackend: {}\nhardware: {}\nreason: {}\n", version(), context.name(),
                                    context.hardware(), context.reason()));
}

}  // namespace manybayes::cli
