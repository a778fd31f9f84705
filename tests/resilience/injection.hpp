// Makes the host's allocations or the emulated device's calls fail, on every thread.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <set>
#include <string_view>
#include <vector>

namespace manybayes::tests {

enum class Resource : std::uint8_t { host_memory, device };

struct Outage {
  Resource resource = Resource::host_memory;
  /// The request that fails, counted from 0.
  std::int64_t request = 0;
  /// All later ones fail too, such as those of destructors and of error messages.
  bool lasting = false;
};

std::ostream& operator<<(std::ostream& out, const Outage& outage);

/// Finds the outages that are worth trying. Loops make many requests from one call stack, of which the first and the
/// last fail.
class Survey {
 public:
  /// An exhaustive one fails every request instead, both once and for good.
  explicit Survey(Resource resource, bool exhaustive = false) : resource_(resource), exhaustive_(exhaustive) {}

  /// Runs `call`, and returns the outages at the stacks that no earlier call had.
  std::vector<Outage> outages_in(const std::function<void()>& call);

 private:
  Resource resource_;
  bool exhaustive_;
  std::set<std::uint64_t> known_stacks_;
};

/// Runs `call` under an outage, which ends before any exception from it goes further. Sets `struck` if it got that far.
void run_under(const Outage& outage, const std::function<void()>& call, bool& struck);

/// Whether a `DeviceError` says what the emulator told the library.
bool names_a_cause(std::string_view message);

/// Whether `call` gives back all the host memory, device resources and file descriptors that it takes.
bool leaks_nothing(const std::function<void()>& call);

}  // namespace manybayes::tests
