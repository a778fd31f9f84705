#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "manybayes/attachments.hpp"
#include "manybayes/context.hpp"
#include "manybayes/export.hpp"
#include "manybayes/model_options.hpp"
#include "manybayes/prior.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"

namespace manybayes {

/// Many independent Bayesian linear regressions, with ids from 0, each starting at its prior.
///
/// Const calls may run concurrently; any other call needs the object alone. Misuse throws `std::invalid_argument`
/// before anything changes. If the machine fails once a call has begun to change models, the object throws
/// `std::runtime_error` until the next `fit`, so that a retry cannot count rows twice.
class MANYBAYES_API Posterior {
 public:
  Posterior(const Context& context, std::int64_t models, const Prior& prior, const ModelOptions& options = {});
  Posterior(const Context& context, const PriorTable& priors, const ModelOptions& options = {});

  Posterior(Posterior&& other) noexcept;
  Posterior& operator=(Posterior&& other) noexcept;
  ~Posterior();

  /// Returns every model to its prior, then does `update`, in one pass.
  void fit(const Rows& rows, const UpdateOptions& options = {});

  /// Conditions each model on its own rows:
  ///
  ///     precision        += X' W X
  ///     precision * mean += X' W y
  ///
  /// A model whose rows hold a NaN keeps its posterior and reports `Status::invalid_data`.
  /// O(rows * features^2); with ids, models that get no rows cost nothing.
  void update(const Rows& rows, const UpdateOptions& options = {});

  /// As `fit` and `update` with the design repeated for every model, but the design is factored only once.
  /// O(models * (rows * features + features^3)).
  void fit_shared(const SharedRows& rows, const UpdateOptions& options = {});
  void update_shared(const SharedRows& rows, const UpdateOptions& options = {});

  /// O(features^2) a model, or O(features^3) with standard errors or a matrix.
  void describe(const Description& out, const DescribeOptions& options = {}) const;

  /// The distribution of a new observation at each query row: Normal if the noise is known, else Student-t.
  /// O(features^2) a row.
  void predict(const Queries& queries, const Predictions& out, const PredictOptions& options = {}) const;

  /// Appends models at the default prior, and returns the id of the first. Amortised O(count).
  std::int64_t add_models(std::int64_t count);

  /// Writes a safetensors file that every backend can load, with the priors and every bit of the models. `path` is
  /// replaced whole or, on a `FileError`, not at all. Waits for the device, and needs a few MiB whatever the size.
  void save(const std::string& path, const Attachments& attachments = {}) const;

  /// Reads a saved `Posterior`, or a saved `Summary` and conditions it on its attached prior. The keys and column
  /// roles go to `attachments`, unless that is null. Throws `FileError` if the file is damaged or of a later format.
  [[nodiscard]] static Posterior load(const Context& context, const std::string& path,
                                      Attachments* attachments = nullptr);

  [[nodiscard]] std::int64_t models() const;
  [[nodiscard]] std::int64_t features() const;
  [[nodiscard]] const Context& context() const;

 private:
  friend class Summary;
  explicit Posterior(std::unique_ptr<detail::Models> models);

  std::unique_ptr<detail::Models> models_;
};

}  // namespace manybayes
