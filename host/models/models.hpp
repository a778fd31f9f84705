// What holds a batch on the host: its priors, its clock and whether it is intact.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "host/checks/checks.hpp"
#include "host/models/prior_choice.hpp"
#include "host/time/clock.hpp"
#include "kernels/interface/backend.hpp"
#include "manybayes/context.hpp"
#include "manybayes/model_options.hpp"
#include "manybayes/prior.hpp"

namespace manybayes::detail {

enum class Start : std::uint8_t { itself, prior };

inline kernels::Absorption absorption(const UpdateOptions& options, Start start) {
  return {.restart = start == Start::prior,
          .rules = {options.skip_nan_rows, options.all_or_nothing},
          .max_steps = options.max_steps,
          .laplace = options.laplace};
}

inline Start start_of(const kernels::Absorption& how) { return how.restart ? Start::prior : Start::itself; }

/// What `Posterior` and `Summary` both are: a batch on a backend, behind the checks. A summary's prior is flat.
/// Each `call` names the public function, for error messages.
class Models {
 public:
  /// `restarts_next` is as in `BatchSpec`.
  Models(std::string_view call, Context context, PriorChoice choice, const ModelOptions& options,
         bool restarts_next = false);

  /// Then describes all the models, unless `out` is null.
  void absorb(std::string_view call, const Rows& rows, const kernels::Absorption& how,
              const Description* out = nullptr);
  void absorb_shared(std::string_view call, const SharedRows& rows, const kernels::Absorption& how);
  /// `models` are these, or aged copies of them.
  void describe_checked(std::string_view call, const kernels::Batch& models, const View<const Index, 1>& ids,
                        const Description& out) const;
  /// `how` comes checked.
  void combine(std::string_view call, const kernels::Combining& how);
  [[nodiscard]] std::unique_ptr<Models> condition(std::string_view call, PriorChoice choice) const;
  /// The same for a family that iterates, whose models have had a prior already.
  [[nodiscard]] std::unique_ptr<Models> recondition(std::string_view call, const Prior& prior,
                                                    const kernels::Absorption& how) const;
  /// For a merge of sites, whose prior remembers what they cannot of their features' tails.
  void take_units_of(const Models& other);
  std::int64_t add_models(std::string_view call, std::int64_t count);

  /// The models `ids` on any context, in any state.
  [[nodiscard]] std::unique_ptr<Models> copy(std::string_view call, std::span<const std::int64_t> ids,
                                             const Context& context, Element state) const;

  /// Throws if a failure has left the models partly updated.
  [[nodiscard]] const kernels::Batch& batch(std::string_view call) const;
  [[nodiscard]] kernels::Batch& batch(std::string_view call);

  /// Runs `change(batch, progress)`, and marks the models as damaged if it fails after it has begun.
  template <class Change>
  void commit(std::string_view call, Start start, Change change) {
    if (start == Start::itself) require_intact(call);
    kernels::Commit progress;
    try {
      change(*batch_, progress);
    } catch (...) {
      damaged_ = damaged_ || progress.began;
      throw;
    }
    damaged_ = false;
    forgotten_ = forgotten_ && start == Start::itself;
  }

  [[nodiscard]] Callee callee(std::string_view call) const {
    return {call, size_, features(), backend(), likelihood_of(priors_->leading().front())};
  }
  /// Throws while the dispersion is unknown.
  [[nodiscard]] kernels::Likelihood known_likelihood(std::string_view call) const;
  [[nodiscard]] kernels::Backend& backend() const { return context_.backend(); }
  [[nodiscard]] Family family() const { return priors_->leading().front().family(); }
  [[nodiscard]] const Clock& clock() const { return clock_; }
  [[nodiscard]] Clock& clock() { return clock_; }
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t features() const { return priors_->leading().front().features(); }
  [[nodiscard]] Element state() const { return state_; }
  /// The table that `Tally::prior` points into.
  [[nodiscard]] const std::vector<Prior>& priors() const { return priors_->all(); }
  [[nodiscard]] std::int32_t default_prior() const { return default_prior_; }
  /// Whether any of those has idle features. See idle.hpp.
  [[nodiscard]] bool has_idle_features() const { return has_idle_features_; }
  /// Whether `forget` may have changed the counts of rows that the models hold.
  [[nodiscard]] bool has_forgotten() const { return forgotten_; }
  void set_forgotten() { forgotten_ = true; }

 private:
  /// `batch` holds copies of the original's models `ids`.
  Models(const Models& original, std::span<const std::int64_t> ids, Context context, Element state,
         std::unique_ptr<kernels::Batch> batch);

  void check_iteration(std::string_view call, const kernels::Absorption& how) const;
  void require_intact(std::string_view call) const;

  void absorb_timed(std::string_view call, const Rows& rows, const kernels::Absorption& how);
  void absorb_timed(std::string_view call, const SharedRows& rows, const kernels::Absorption& how);

  Context context_;  // Before `batch_`, which must not outlive its backend.
  std::int64_t size_ = 0;
  Element state_ = Element::float64;
  std::shared_ptr<const PriorList> priors_;
  std::int32_t default_prior_ = 0;
  std::unique_ptr<kernels::Batch> batch_;
  Clock clock_;
  bool forgotten_ = false;
  bool has_idle_features_ = false;
  bool damaged_ = false;
};

/// The models of a `Posterior` or `Summary`, or an exception if it was moved from.
Models& held(std::string_view call, const std::unique_ptr<Models>& models);

}  // namespace manybayes::detail
