// The calls that a `Posterior` and a `Summary` both have.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "manybayes/context.hpp"
#include "manybayes/export.hpp"
#include "manybayes/rows.hpp"
#include "manybayes/upkeep.hpp"

namespace manybayes {

/// `Self` is one of those two. Where a call speaks of a model's prior, read "no rows" for a summary.
template <class Self>
class MANYBAYES_API ModelSet {
 public:
  /// Conditions each model on its own rows:
  ///
  ///     precision        += X' W X
  ///     precision * mean += X' W y
  ///
  /// A bad row costs only itself, and its model reports `Status::invalid_data`: see `UpdateOptions`.
  /// O(rows * features^2); with ids, models that get no rows cost nothing.
  ///
  /// In a family that iterates, the earlier rows take part only approximately, so give a model all its rows in one
  /// call where you can.
  void update(const Rows& rows, const UpdateOptions& options = {});

  /// As `update` with the design repeated for every model, but the design is factored only once.
  /// O(models * (rows * features + features^3)). Only for Gaussian models.
  void update_shared(const SharedRows& rows, const UpdateOptions& options = {});

  /// Multiplies the count of every row so far by a factor from 0 to 1, so the models decay toward their priors. The
  /// evidence becomes that of the rows at their new counts. O(features^3) a model.
  void forget(double factor, const ForgetOptions& options = {});
  /// With a factor for each model, or for each of `options.ids`.
  void forget(const View<const Real, 1>& factors, const ForgetOptions& options = {});

  /// With a half-life: ages every model whose own time is earlier until `time`.
  void advance(double time);

  /// Returns some models to their priors. Like `select`, it costs only those models.
  void reset(const View<const Index, 1>& ids);

  /// Copies of some models, in the order of `ids`, which may repeat. -1 gives a model that has seen no rows.
  /// Waits for the device.
  [[nodiscard]] Self select(const View<const Index, 1>& ids) const;

  /// The same models, bit for bit, on another context or on this one. Waits for the device.
  [[nodiscard]] Self copy_to(const Context& context) const;

  /// Appends models at the default prior, and returns the id of the first. Amortised O(count).
  std::int64_t add_models(std::int64_t count);

  [[nodiscard]] std::int64_t models() const;
  [[nodiscard]] std::int64_t features() const;
  [[nodiscard]] const Context& context() const;
  [[nodiscard]] Element state() const;
  [[nodiscard]] std::optional<double> half_life() const;
  /// Each model's latest time, which is minus infinity before it has one. Empty without a half-life.
  [[nodiscard]] const std::vector<double>& times() const;

 private:
  friend Self;
  explicit ModelSet(std::unique_ptr<detail::Models> models);
  ModelSet(ModelSet&& other) noexcept;
  ModelSet& operator=(ModelSet&& other) noexcept;
  ~ModelSet();

  std::unique_ptr<detail::Models> models_;
};

}  // namespace manybayes
