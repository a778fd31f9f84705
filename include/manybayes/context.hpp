// Where models live, and where their calls run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "manybayes/export.hpp"
#include "manybayes/verification.hpp"

struct CUstream_st;  // What a cudaStream_t points to.

namespace manybayes {

namespace kernels {
class Backend;
}
namespace detail {
class Models;
}

/// Lets a pipeline's own pool supply all device memory. It must be safe to call from several threads.
class MANYBAYES_API DeviceAllocator {
 public:
  virtual ~DeviceAllocator() = default;
  /// Returns memory aligned to 256 bytes that work on `stream` may use, or throws.
  virtual void* allocate(std::size_t bytes, CUstream_st* stream) = 0;
  /// Work already on `stream` may still be using the memory.
  virtual void deallocate(void* memory, std::size_t bytes, CUstream_st* stream) noexcept = 0;
};

struct CpuOptions {
  /// Zero means one for each core. Results do not depend on it. Under a limit on the address space, there is at most
  /// one for each 256 MiB of it.
  int threads = 0;
};

struct CudaOptions {
  /// -1 means the calling thread's current device.
  int device = -1;
  /// All work is ordered on this stream, which must outlive the context and its models. Null is the default stream.
  CUstream_st* stream = nullptr;
  /// Null means the CUDA runtime's allocator.
  std::shared_ptr<DeviceAllocator> allocator = {};
  /// Rows in host memory reach the device in pieces of about this size, so they need not fit in its memory.
  std::int64_t staging_bytes = std::int64_t{64} << 20;
};

struct AutomaticOptions {
  CpuOptions cpu = {};
  CudaOptions cuda = {};
};

/// Where models live and are computed. Copies are cheap and share one backend, and any thread may use them.
class MANYBAYES_API Context {
 public:
  /// A GPU that has cuBLAS and cuSOLVER and passes a quick check against the reference; else the CPU. See `reason`.
  static Context automatic(const AutomaticOptions& options = {});

  /// SIMD and threads, with the best instructions that this processor has.
  static Context cpu(const CpuOptions& options = {});

  /// Throws `DeviceError` if there is no usable GPU.
  ///
  /// A call whose arrays are all on the device is ordered on the stream and returns at once; those arrays must live
  /// until the stream has run it. A call with any host array is complete on return.
  static Context cuda(const CudaOptions& options = {});

  /// The plain formulas in extended precision. It is slow, and shares no arithmetic with the other two.
  static Context reference();

  /// A context on the same backend, whose every call is recomputed on the reference for a sample of its models.
  /// Such calls wait for the device. A discrepancy does not throw: ask for `verification`.
  [[nodiscard]] Context verifying(const VerifyOptions& options = {}) const;

  /// What this context has found since `verifying` made it. Throws `std::invalid_argument` on any other context.
  [[nodiscard]] Verification verification() const;

  /// "cuda", "cpu" or "reference".
  [[nodiscard]] std::string name() const;
  /// The hardware in use, for people to read.
  [[nodiscard]] std::string hardware() const;
  /// The GPU's number, as in `cudaSetDevice`. Empty on the other backends.
  [[nodiscard]] std::optional<int> device() const;
  /// Why this backend was chosen, for people to read.
  [[nodiscard]] std::string reason() const;

  /// How many threads work on the host: those of the `CpuOptions`, which for `cuda` are the default ones, or one for
  /// the reference.
  [[nodiscard]] int threads() const;
  /// Calls `work(worker)` for each worker from 0 on those threads, the caller's among them, so that preparing rows and
  /// fitting them do not contend for the cores. `workers` is from 1 to `threads()`. They may run one after another.
  void share_out(int workers, const std::function<void(int worker)>& work) const;

  /// Returns when all calls so far are complete. Throws `DeviceError` if one failed, and `std::invalid_argument` if
  /// one was given bad ids or offsets in device memory.
  void wait() const;

 private:
  friend class detail::Models;
  struct State;
  explicit Context(State state);

  [[nodiscard]] kernels::Backend& backend() const;

  std::shared_ptr<const State> state_;
};

/// The library's version, such as "1.2.0".
MANYBAYES_API std::string version();

}  // namespace manybayes
