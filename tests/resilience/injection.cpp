#include "tests/resilience/injection.hpp"

#include <execinfo.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <ostream>
#include <string_view>

#include "tests/emulator/control.hpp"
#include "tests/resilience/heap.hpp"

namespace manybayes::tests {
namespace {

std::atomic<std::int64_t> requests_made = 0;
Outage current_outage;
std::array<std::uint64_t, std::size_t{1} << 20> stack_of_request;

bool note_the_stack() {
  std::array<void*, 64> frames{};
  const int depth = ::backtrace(frames.data(), frames.size());
  const std::string_view bytes(reinterpret_cast<const char*>(frames.data()), depth * sizeof(void*));
  stack_of_request.at(requests_made++) = std::hash<std::string_view>()(bytes);
  return false;
}

bool is_in_the_outage() {
  const std::int64_t request = requests_made++;
  return current_outage.lasting ? request >= current_outage.request : request == current_outage.request;
}

// Asks `should_fail` about each request for a resource while it lives.
class Gate {
 public:
  Gate(Resource resource, bool (*should_fail)()) {
    requests_made = 0;
    if (resource == Resource::device) emulator::fail_calls_when(should_fail);
    if (resource == Resource::host_memory) should_allocation_fail = should_fail;
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    should_allocation_fail = nullptr;
    emulator::fail_calls_when(nullptr);
  }
};

std::array<std::int64_t, 3> holdings() {
  std::int64_t descriptors = 0;
  for (int descriptor = 0; descriptor < 16; ++descriptor) descriptors += ::fcntl(descriptor, F_GETFD) != -1 ? 1 : 0;
  return {live_allocations, emulator::counters().live_resources, descriptors};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Outage& outage) {
  return out << (outage.resource == Resource::device ? "device call " : "allocation ") << outage.request
             << (outage.lasting ? " and all after it fail" : " fails");
}

std::vector<Outage> Survey::outages_in(const std::function<void()>& call) {
  note_the_stack();  // The first backtrace allocates.
  {
    const Gate gate(resource_, note_the_stack);
    call();
  }
  std::vector<Outage> outages;
  // A lasting lack of memory finds destructors that allocate. A lone failure finds a status that nobody looks at.
  const bool lasting = resource_ == Resource::host_memory;
  std::map<std::uint64_t, std::int64_t> last_request;
  for (std::int64_t request = 0; request < requests_made; ++request) {
    const std::uint64_t stack = stack_of_request[request];
    if (exhaustive_) {
      outages.insert(outages.end(), {{resource_, request, false}, {resource_, request, true}});
    } else if (known_stacks_.insert(stack).second) {
      outages.push_back({resource_, request, lasting});
      last_request[stack] = -1;
    } else if (last_request.contains(stack)) {
      last_request[stack] = request;
    }
  }
  for (const auto& [stack, request] : last_request) {
    if (request >= 0) outages.push_back({resource_, request, !lasting});
  }
  return outages;
}

void run_under(const Outage& outage, const std::function<void()>& call, bool& struck) {
  current_outage = outage;
  struck = true;
  const Gate gate(outage.resource, is_in_the_outage);
  call();
  struck = requests_made > outage.request;
}

// The words of the runtime, of cuBLAS or cuSOLVER, or our own for a missing driver.
bool names_a_cause(std::string_view message) {
  const std::array causes = {"out of memory", "launch failure", "unknown error", "failed with status",
                             "no CUDA driver"};
  return std::ranges::any_of(causes, [&](const char* cause) { return message.find(cause) != std::string_view::npos; });
}

// A leak comes back each time, unlike the growth of a cache in the emulator or the C library.
bool leaks_nothing(const std::function<void()>& call) {
  for (int attempt = 0; attempt < 4; ++attempt) {
    const auto before = holdings();
    call();
    if (holdings() == before) return true;
  }
  return false;
}

}  // namespace manybayes::tests
