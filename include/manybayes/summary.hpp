#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "manybayes/attachments.hpp"
#include "manybayes/context.hpp"
#include "manybayes/export.hpp"
#include "manybayes/model_options.hpp"
#include "manybayes/posterior.hpp"
#include "manybayes/prior.hpp"
#include "manybayes/rows.hpp"

namespace manybayes {

/// All that each model's rows say, with no prior. Keep one when the prior may change: a prior cannot be taken out of
/// a `Posterior` again without losing digits.
///
/// Threads and failures are as for `Posterior`, except that a damaged summary can only be replaced.
class MANYBAYES_API Summary {
 public:
  Summary(const Context& context, std::int64_t models, std::int64_t features, const ModelOptions& options = {});

  Summary(Summary&& other) noexcept;
  Summary& operator=(Summary&& other) noexcept;
  ~Summary();

  /// As `Posterior::update` and `Posterior::update_shared`.
  void update(const Rows& rows, const UpdateOptions& options = {});
  void update_shared(const SharedRows& rows, const UpdateOptions& options = {});

  /// The posterior that all the rows so far would have given, with their statuses. O(features^3) a model.
  [[nodiscard]] Posterior condition(const Prior& prior) const;
  [[nodiscard]] Posterior condition(const PriorTable& priors) const;

  /// Appends models with no rows, and returns the id of the first. Amortised O(count).
  std::int64_t add_models(std::int64_t count);

  /// As `Posterior::save` and `Posterior::load`, but a prior may be attached, and a saved `Posterior` is refused.
  void save(const std::string& path, const Attachments& attachments = {}) const;
  [[nodiscard]] static Summary load(const Context& context, const std::string& path,
                                    Attachments* attachments = nullptr);

  [[nodiscard]] std::int64_t models() const;
  [[nodiscard]] std::int64_t features() const;
  [[nodiscard]] const Context& context() const;

 private:
  explicit Summary(std::unique_ptr<detail::Models> models);

  std::unique_ptr<detail::Models> models_;
};

}  // namespace manybayes
