// `native` gives the C++ argument for each C one, so most C functions are one line that names a C++ one.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>

#include "host/c/crossing.hpp"
#include "host/options/fields.hpp"
#include "manybayes.h"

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
inline View<const Index, 1> native(const manybayes_array* ids) { return required_vector<Index>(ids, "ids"); }

/// Sets a C++ field from the C one of the same name. Zero and null leave the default in place.
class FieldTaker {
 public:
  template <class Theirs>
  void operator()(const char* name, auto& ours, const Theirs& theirs) const {
    if constexpr (std::is_scalar_v<Theirs>) {
      if (theirs == Theirs{}) return;
    }
    // A number that may be zero comes by pointer.
    if constexpr (std::same_as<Theirs, const double*> || std::same_as<Theirs, const std::int64_t*>) {
      set(name, ours, *theirs);
    } else {
      set(name, ours, theirs);
    }
  }

 private:
  using Name = const char*;

  template <class Number>
  static void set(Name /*name*/, Number& ours, Number theirs) {
    ours = theirs;
  }
  template <class T>
  static void set(Name name, std::optional<T>& ours, auto theirs) {
    set(name, ours.emplace(), theirs);
  }
  template <class Kind, int Rank>
  static void set(Name name, View<Kind, Rank>& ours, const auto& theirs) {
    ours = View<Kind, Rank>(array_of(theirs, Rank, name));
  }
  static void set(Name /*name*/, bool& ours, std::int64_t theirs) { ours = theirs != 0; }
  static void set(Name name, int& ours, std::int64_t theirs) { ours = narrow(theirs, name); }
  static void set(Name name, Element& ours, std::int64_t theirs) { ours = one_up_to(Element::float32, theirs, name); }
  static void set(Name name, Policy& ours, std::int64_t theirs) { ours = one_up_to(Policy::mean, theirs, name); }
  static void set(Name name, PooledNoise& ours, std::int64_t code) {
    ours = one_up_to(PooledNoise::common, code, name);
  }
  static void set(Name name, PoolMethod& ours, std::int64_t code) { ours = one_up_to(PoolMethod::laplace, code, name); }
  static void set(Name /*name*/, CUstream_st*& ours, void* theirs) { ours = static_cast<CUstream_st*>(theirs); }
  static void set(Name /*name*/, std::string& ours, const char* theirs) { ours = theirs; }
  static void set(Name name, std::vector<std::int64_t>& ours, const manybayes_integers& theirs);
  static void set(Name name, std::vector<std::string>& ours, const manybayes_texts& theirs);
  static void set(Name name, Groups& ours, const manybayes_groups& theirs);
  static void set(Name name, Randomness& ours, const manybayes_randomness& theirs);
  static void set(Name name, ColumnRoles& ours, const manybayes_column_roles* theirs);
  static void set(Name /*name*/, KeyIndex& ours, const manybayes_key_index* theirs) { ours = theirs->value; }
  static void set(Name /*name*/, std::optional<Prior>& ours, const manybayes_prior* theirs) { ours = theirs->value; }
  // Their count is another field, so they are read with the roles as a whole.
  static void set(Name /*name*/, decltype(ColumnRoles::categories)& /*ours*/, const manybayes_categories* /*theirs*/) {}
};

template <class Ours>
Ours taken(const auto& theirs) {
  Ours ours;
  detail::for_each_field(FieldTaker(), ours, theirs);
  // With `seeded`, a seed of zero is a seed like any other.
  if constexpr (std::same_as<Ours, PredictOptions>) {
    if (theirs.seeded != 0) ours.seed = theirs.seed;
  } else if constexpr (requires { theirs.seeded; }) {
    if (theirs.seeded != 0) ours.random.seed = theirs.random.seed;
  }
  return ours;
}

inline auto native(const manybayes_backtest_options* options) { return taken<BacktestOptions>(read_optional(options)); }
inline auto native(const manybayes_choose_options* options) { return taken<ChooseOptions>(read_optional(options)); }

inline auto native(const manybayes_cpu_options* options) { return taken<CpuOptions>(read_optional(options)); }
inline auto native(const manybayes_decide_options* options) { return taken<DecideOptions>(read_optional(options)); }
inline auto native(const manybayes_describe_options* options) { return taken<DescribeOptions>(read_optional(options)); }
inline auto native(const manybayes_forget_options* options) { return taken<ForgetOptions>(read_optional(options)); }
inline auto native(const manybayes_merge_options* options) { return taken<MergeOptions>(read_optional(options)); }
inline auto native(const manybayes_model_options* options) { return taken<ModelOptions>(read_optional(options)); }
inline auto native(const manybayes_predict_options* options) { return taken<PredictOptions>(read_optional(options)); }

inline auto native(const manybayes_ridge_options* options) { return taken<RidgeOptions>(read_optional(options)); }
inline auto native(const manybayes_sample_options* options) { return taken<SampleOptions>(read_optional(options)); }

inline auto native(const manybayes_update_options* options) { return taken<UpdateOptions>(read_optional(options)); }
inline auto native(const manybayes_verify_options* options) { return taken<VerifyOptions>(read_optional(options)); }

inline auto native(const manybayes_arm_requests* requests) { return taken<ArmRequests>(read(requests, "requests")); }
inline auto native(const manybayes_queries* queries) { return taken<Queries>(read(queries, "queries")); }
inline auto native(const manybayes_requests* requests) { return taken<Requests>(read(requests, "requests")); }
inline auto native(const manybayes_rows* rows) { return taken<Rows>(read(rows, "rows")); }
inline auto native(const manybayes_shared_rows* rows) { return taken<SharedRows>(read(rows, "rows")); }

inline auto native(const manybayes_actions* out) { return taken<Actions>(read(out, "out")); }
inline auto native(const manybayes_choices* out) { return taken<Choices>(read(out, "out")); }
inline auto native(const manybayes_decisions* out) { return taken<Decisions>(read(out, "out")); }
inline auto native(const manybayes_description* out) { return taken<Description>(read(out, "out")); }
inline auto native(const manybayes_draws* out) { return taken<Draws>(read(out, "out")); }
inline auto native(const manybayes_maximum_likelihood* out) { return taken<MaximumLikelihood>(read(out, "out")); }
inline auto native(const manybayes_predictions* out) { return taken<Predictions>(read(out, "out")); }
inline auto native(const manybayes_predictive_draws* out) { return taken<PredictiveDraws>(read(out, "out")); }
inline auto native(const manybayes_ridge_fit* out) { return taken<RidgeFit>(read_optional(out, "out")); }

std::string_view native(const manybayes_bytes* bytes);
Attachments native(const manybayes_attachments* attachments);
CudaOptions native(const manybayes_cuda_options* options);
Loss native(const manybayes_loss* loss);
PriorTable native(const manybayes_prior_table* priors);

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
