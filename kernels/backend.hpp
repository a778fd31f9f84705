// The seam between the host layer and the three backends: one virtual method for each whole operation.
//
// Arguments arrive checked. Shapes agree, ids and offsets in host memory are valid, uniform groups state their
// length, and only a backend that `takes_device_arrays` is given any.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/record.hpp"
#include "manybayes/context.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

/// A batch's table of priors. A summary has one entry, which is flat.
struct Priors {
  int features = 0;
  std::vector<PriorTerms> terms;
  /// For each prior, [U0, U0 m0] above a row of zeros, packed as a model's triangle is.
  std::vector<double> triangles;
  std::int32_t default_prior = 0;

  [[nodiscard]] const double* triangle(std::int64_t prior) const {
    return triangles.data() + prior * triangle_size(features + 1);
  }
};

/// What a batch starts as.
struct BatchSpec {
  std::int64_t models = 0;
  Element state = Element::float64;
  std::shared_ptr<const Priors> priors;
  /// Each model's prior, or empty if all have the default. Valid only during the call that receives it.
  std::span<const std::int32_t> prior_of;
};

/// Models copied to the host, in float64 whatever their state.
struct Snapshot {
  std::vector<Tally> tallies;
  std::vector<double> triangles;
};

/// How rows are absorbed. A row's fate is decided by the first of these that applies:
///
///     its weight or count is NaN               skipped if `skip_nan_rows`, else invalid
///     either is negative or infinite           invalid
///     either is zero                           omitted
///     its x or y holds a NaN                   skipped if `skip_nan_rows`, else invalid
///     its x or y holds an infinity             invalid
///
/// A model with an invalid row, or whose triangle or tally would overflow, stays as it was (after `restart`, at its
/// prior), sets `latest_rejected`, and adds all its rows in this call to `rejected_rows`. Any other model that got a
/// row clears `latest_rejected`, and adds its skipped rows to `rejected_rows`.
struct Absorption {
  /// Start every model from its prior, with a tally of zero.
  bool restart = false;
  bool skip_nan_rows = false;
};

/// Tells the caller, after an exception, whether any model may have changed. A backend gets all that it can fail to
/// get before it sets `began`.
struct Commit {
  bool began = false;
};

/// The models of one `Posterior` or `Summary`, in a backend's memory. Const methods may run concurrently.
class Batch {
 public:
  virtual ~Batch() = default;

  /// Appends models at the default prior, in amortised O(count). If it throws, nothing has changed.
  virtual void add_models(std::int64_t count) = 0;

  virtual void absorb(const Rows& rows, const Absorption& how, Commit& commit) = 0;
  virtual void absorb_shared(const SharedRows& rows, const Absorption& how, Commit& commit) = 0;

  /// A new batch in which each model has absorbed its prior from `spec`, whose `models` and `state` are this batch's.
  /// Tallies carry over. A model that would overflow is left at its prior with no rows, and `latest_rejected`.
  [[nodiscard]] virtual std::unique_ptr<Batch> condition(const BatchSpec& spec) const = 0;

  /// Entry i of `out` is for model `ids[i]`, or for model i if `ids` was left out.
  virtual void describe(const View<const Index, 1>& ids, const Description& out) const = 0;
  virtual void predict(const Queries& queries, const Predictions& out, const PredictOptions& options) const = 0;

  /// Both wait for the device. `read` takes -1 too; `write` replaces consecutive models.
  [[nodiscard]] virtual Snapshot read(std::span<const std::int64_t> ids) const = 0;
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

  [[nodiscard]] virtual bool takes_device_arrays() const { return false; }
  /// Copies bytes from the device once the calls so far are complete.
  virtual void download(void* /*host*/, const void* /*device*/, std::size_t /*bytes*/) {}
  /// See `Context::wait`.
  virtual void wait() {}
};

std::shared_ptr<Backend> make_reference_backend();
std::shared_ptr<Backend> make_cpu_backend(const CpuOptions& options);
/// Throws `DeviceError` with the bare cause, such as "no CUDA driver was found".
std::shared_ptr<Backend> make_cuda_backend(const CudaOptions& options);

}  // namespace manybayes::kernels
