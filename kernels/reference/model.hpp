// One model, in long double.
#pragma once

#include "kernels/interface/backend.hpp"
#include "kernels/reference/triangle.hpp"

namespace manybayes::kernels::reference {

/// One model's posterior. With n rows and k flat directions, unknown noise has the shape and scale
///
///     a = a0 + (n - k) / 2,      b = b0 + r^2 / 2.
struct Model {
  Triangle triangle;
  Tally tally;
  PriorTerms prior;

  /// 2a, or infinite if the noise is known.
  [[nodiscard]] Wide dof() const;
  /// s^2: the noise variance if it is known, else b / a.
  [[nodiscard]] Wide squared_scale() const;
  /// What turns a squared scale into a variance: a / (a - 1), or infinite if a <= 1.
  [[nodiscard]] Wide variance_ratio() const;
  [[nodiscard]] Wide log_evidence() const;
  [[nodiscard]] bool identified(Element state) const;
  /// Of a query about it, or about a new model if `id` is -1.
  [[nodiscard]] Status answer_status(std::int64_t id, bool is_identified) const {
    if (id == -1) return Status::new_key;
    return !is_identified ? Status::unidentified : tally.not_converged != 0 ? Status::not_converged : Status::ok;
  }
  [[nodiscard]] bool overflows(Element state) const;
  [[nodiscard]] bool has_rejected_call() const { return (tally.latest_rejected & rejected_call) != 0; }
};

/// Those of a model's rows that it is to absorb, or nothing if it rejects them all. It counts the others in its tally.
std::optional<std::vector<std::int64_t>> good_rows(Model& model, Element state, const Rows& rows,
                                                   std::span<const std::int64_t> own_rows, const RowRules& rules,
                                                   const Likelihood& likelihood = {});

/// For a linear model. Returns false, and leaves it spoiled, if it rejects them all.
bool absorb_rows(Model& model, Element state, const Rows& rows, std::span<const std::int64_t> own_rows,
                 const RowRules& rules);

/// The model as a factor of `Combining` leaves it, within the limits of `state` but not yet rounded to it.
Model forgotten(Model model, const Priors& priors, Wide factor, Element state);

/// One entry of a `Describing`. The two matrices are row-major, and empty unless one was asked for.
struct Described {
  Status status = Status::unidentified;
  Vector mean = {};
  Vector standard_error = {};
  Vector scale_matrix = {};
  Vector covariance = {};
  Wide noise_sd = undefined;
  Wide dof = undefined;
  Wide log_evidence = undefined;
  Wide noise_variance = undefined;
  Wide log_likelihood = undefined;
};

Described described(Model model, std::int64_t id, Element state, const Describing& what);

}  // namespace manybayes::kernels::reference
