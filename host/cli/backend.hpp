// The context that a job runs on.
#pragma once

#include "host/cli/commands.hpp"
#include "manybayes/context.hpp"

namespace manybayes::cli {

Context make_context(const Job& job);

/// With --verify, reports what the context has found, and throws if any model was outside the accuracy contract.
void conclude_verification(const Context& context, const Job& job);
/// Says how it went, and throws if it failed.
void require_verified(const Verification& found, std::string_view subject, std::string_view item);

}  // namespace manybayes::cli
