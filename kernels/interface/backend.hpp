// The seam between the host layer and the three backends: one virtual method for each kind of work.
//
// Arguments arrive checked. Shapes agree, ids and offsets in host memory are valid, uniform groups state their
// length, and only a backend that has a `device` is given any there. Times never arrive: the host layer turns them
// into counts and factors.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/interface/absorption.hpp"
#include "kernels/interface/priors.hpp"
#include "kernels/interface/record.hpp"
#include "manybayes/context.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

// The headers in kernels/interface define these, and say what the operations that take them must do.
struct Iterating;
struct Combining;
struct PoolQuestion;
struct PoolAnswer;
struct Shrinking;
struct RidgeTuning;
struct Walking;
struct Sampling;
struct Choosing;
struct Predicting;

/// What a batch starts as.
struct BatchSpec {
  std::int64_t models = 0;
  Element state = Element::float64;
  std::shared_ptr<const Priors> priors;
  /// Each model's prior, or empty if all have the default. Valid only during the call that receives it.
  std::span<const std::int32_t> prior_of;
  /// Whether the first call on the batch restarts all its models, so that their state until then needs no check.
  bool restarts_next = false;
};

/// Rows for the models to absorb in one pass.
struct Absorbing {
  Rows rows;
  Absorption how;
  /// rows x models. If given, every model takes all the rows, with its own column of this in place of `y`.
  View<const Real, 2> responses = {};
  /// If set, it then gets the description of every model, which costs less while they are at hand.
  const Description* description = nullptr;

  [[nodiscard]] SharedRows shared() const { return {rows.x, responses, rows.weights, rows.counts}; }
};

/// Entry i of the outputs is for model `ids[i]`, or for model i if `ids` was left out.
struct Describing {
  View<const Index, 1> ids = {};
  Description out = {};
  /// Summaries only: describes them under `least_squares_terms`. Then `out` holds at most the mean and the status, and
  /// the rest of a `MaximumLikelihood` may be asked for.
  bool by_likelihood = false;
  View<Real, 1> noise_variance = {};
  View<Real, 1> log_likelihood = {};
};

/// Models copied to the host, in float64 whatever their state.
struct Snapshot {
  std::vector<Tally> tallies;
  std::vector<double> triangles;
};

/// What to read of each model. Without triangles, those of the snapshot are empty.
enum class Parts : std::uint8_t { all, tallies };

/// The models of one `Posterior` or `Summary`, in a backend's memory. Const methods may run concurrently.
class Batch {
 public:
  virtual ~Batch() = default;

  /// Appends models at the default prior, in amortised O(count). If it throws, nothing has changed.
  virtual void add_models(std::int64_t count) = 0;

  virtual void absorb(const Absorbing& what, Commit& commit) = 0;
  virtual void combine(const Combining& how, Commit& commit) = 0;

  virtual void describe(const Describing& what) const = 0;

  [[nodiscard]] virtual std::unique_ptr<Batch> select(const View<const Index, 1>& ids) const = 0;
  /// Model `ids[i]` becomes model `places[i]` of `copies`, which `select` made, but keeps its record of rejections.
  virtual void restore(std::span<const std::int64_t> ids, const Batch& copies,
                       std::span<const std::int64_t> places) = 0;

  /// Absorbs rows under a likelihood that takes many passes over them.
  virtual void iterate(const Iterating& what, Commit& commit) = 0;

  virtual void predict(const Predicting& what) const = 0;
  virtual void sample(const Sampling& what) const = 0;
  virtual void choose(const Choosing& what) const = 0;

  /// The two walks through each model's rows. One puts them in, and the other takes them out of a copy.
  virtual void backtest(const Walking& what, Commit& commit) = 0;
  virtual void leave_one_out(const Walking& what) const = 0;

  /// The two ways to learn priors: one for each model, and one for all, from sums over them.
  virtual void tune_ridge(const RidgeTuning& tuning) const = 0;
  [[nodiscard]] virtual PoolAnswer sum(const PoolQuestion& question) const = 0;
  /// Conditions on what was learned from those sums. Only for a batch that nothing else has seen yet.
  virtual void shrink(const Shrinking& how) = 0;

  /// Both wait for the device. `read` takes -1 too; `write` replaces consecutive models.
  [[nodiscard]] virtual Snapshot read(std::span<const std::int64_t> ids, Parts parts) const = 0;
  virtual void write(std::int64_t first, const Snapshot& models) = 0;
};

/// A backend may be used from many threads at once, and outlives its batches.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string hardware() const = 0;

  /// Models at their priors.
  [[nodiscard]] virtual std::unique_ptr<Batch> create(const BatchSpec& spec) = 0;

  // Only a backend with a device overrides the rest.

  [[nodiscard]] virtual std::optional<int> device() const { return std::nullopt; }
  /// Copies bytes from the device once the calls so far are complete.
  virtual void download(void* /*host*/, const void* /*device*/, std::size_t /*bytes*/) {}
  virtual void upload(void* /*device*/, const void* /*host*/, std::size_t /*bytes*/) {}
  /// See `Context::wait`.
  virtual void wait() {}
};

std::shared_ptr<Backend> make_reference_backend();
std::shared_ptr<Backend> make_cpu_backend(const CpuOptions& options);
/// These two take what `make_cpu_backend` made. See `Context::threads` and `Context::share_out`.
int threads_of(Backend& cpu);
void run_on_threads(Backend& cpu, int workers, const std::function<void(int)>& work);
/// Throws `DeviceError` with the bare cause, such as "no CUDA driver was found".
std::shared_ptr<Backend> make_cuda_backend(const CudaOptions& options);
/// Loads cuBLAS and cuSOLVER, but starts neither. Throws `DeviceError` if one is missing.
void load_cuda_libraries();

}  // namespace manybayes::kernels
