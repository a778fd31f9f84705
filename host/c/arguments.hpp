// `native` gives the C++ argument for each C one, so most C functions are one line that names a C++ one.
#pragma once

#include <functional>
#include <string>

#include "host/c/crossing.hpp"
#include "manybayes.h"
#include "manybayes/manybayes.hpp"

struct manybayes_context {
  manybayes::Context value;
  std::string name = value.name();
  std::string hardware = value.hardware();
  std::string reason = value.reason();
};

struct manybayes_key_index {
  manybayes::KeyIndex value;
};

struct manybayes_posterior {
  manybayes::Posterior value;
};

struct manybayes_prior {
  manybayes::Prior value;
};

struct manybayes_summary {
  manybayes::Summary value;
};

namespace manybayes::c {

inline const Context& native(const manybayes_context* context) { return required(context, "context").value; }
inline const Prior& native(const manybayes_prior* prior) { return required(prior, "prior").value; }
inline KeyIndex& native(manybayes_key_index* keys) { return required(keys, "keys").value; }
inline const KeyIndex& native(const manybayes_key_index* keys) { return required(keys, "keys").value; }
inline Posterior& native(manybayes_posterior* posterior) { return required(posterior, "posterior").value; }
inline const Posterior& native(const manybayes_posterior* posterior) { return required(posterior, "posterior").value; }
inline Summary& native(manybayes_summary* summary) { return required(summary, "summary").value; }
inline const Summary& native(const manybayes_summary* summary) { return required(summary, "summary").value; }

inline std::int64_t native(std::int64_t number) { return number; }
inline double native(double number) { return number; }
inline std::string native(const char* path) { return &required(path, "path"); }
inline View<const Index, 1> native(const manybayes_array* ids) { return view(required(ids, "ids"), "ids"); }

// arguments.cpp
Rows native(const manybayes_rows* rows);
SharedRows native(const manybayes_shared_rows* rows);
Queries native(const manybayes_queries* queries);
UpdateOptions native(const manybayes_update_options* options);
Description native(const manybayes_description* out);
DescribeOptions native(const manybayes_describe_options* options);
Predictions native(const manybayes_predictions* out);
PredictOptions native(const manybayes_predict_options* options);
BacktestOptions native(const manybayes_backtest_options* options);
RidgeFit native(const manybayes_ridge_fit* out);
RidgeOptions native(const manybayes_ridge_options* options);
MaximumLikelihood native(const manybayes_maximum_likelihood* out);
ModelOptions native(const manybayes_model_options* options);
ForgetOptions native(const manybayes_forget_options* options);
MergeOptions native(const manybayes_merge_options* options);
PriorTable native(const manybayes_prior_table* priors);

// acting.cpp
Draws native(const manybayes_draws* out);
PredictiveDraws native(const manybayes_predictive_draws* out);
SampleOptions native(const manybayes_sample_options* options);
Requests native(const manybayes_requests* requests);
ArmRequests native(const manybayes_arm_requests* requests);
Choices native(const manybayes_choices* out);
ChooseOptions native(const manybayes_choose_options* options);
Loss native(const manybayes_loss* loss);
Decisions native(const manybayes_decisions* out);
DecideOptions native(const manybayes_decide_options* options);

// context.cpp and files.cpp
CpuOptions native(const manybayes_cpu_options* options);
CudaOptions native(const manybayes_cuda_options* options);
VerifyOptions native(const manybayes_verify_options* options);
std::string_view native(const manybayes_bytes* bytes);
Attachments native(const manybayes_attachments* attachments);

/// Calls a C++ function or method with the native form of each argument.
template <class Function, class... Arguments>
manybayes_error* pass_on(const char* call, Function function, Arguments... arguments) noexcept {
  return guarded(call, [&] { std::invoke(function, native(arguments)...); });
}

/// As `pass_on`, and gives the caller a handle to the result.
template <class Handle, class Function, class... Arguments>
manybayes_error* make(const char* call, Handle** handle, Function function, Arguments... arguments) noexcept {
  return guarded(call, [&] {
    required(handle, "the place for the new handle") = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `guarded` catches it.
    *handle = new Handle{std::invoke(function, native(arguments)...)};
  });
}

/// As `pass_on`, and gives the caller the number that results.
template <class Function, class... Arguments>
manybayes_error* get(const char* call, std::int64_t* number, Function function, Arguments... arguments) noexcept {
  return guarded(call, [&] {
    std::int64_t& place = required(number, "the place for the result");
    place = static_cast<std::int64_t>(std::invoke(function, native(arguments)...));
  });
}

}  // namespace manybayes::c
