// What a model file holds, as FORMAT.md describes it. Saving and loading both take their layout from here.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "host/files/file.hpp"
#include "host/files/header.hpp"
#include "kernels/interface/backend.hpp"
#include "manybayes/attachments.hpp"
#include "manybayes/view.hpp"

namespace manybayes::files {

inline constexpr auto format_name = "manybayes";
inline constexpr auto format_version = "1";
inline constexpr auto summary_kind = "summary";
inline constexpr auto posterior_kind = "posterior";
inline constexpr auto own_noise = "own";
inline constexpr auto common_noise = "common";
/// In the order of `PoolMethod`.
inline constexpr std::array<std::string_view, 4> method_names = {"bayes", "ml", "reml", "laplace"};
inline constexpr std::string_view blank_checksum = "0000000000000000";

/// All that the tensors' types and shapes depend on.
struct Sizes {
  std::int64_t models = 0;
  std::int64_t features = 0;
  Element state = Element::float64;
  Family family = Family::gaussian;
  /// The models have a half-life.
  bool timed = false;
  std::int64_t priors = 0;
  /// Zero without keys.
  std::int64_t key_columns = 0;
  std::int64_t key_bytes = 0;
  /// Some prior has a population. Then a linear posterior's models have their `extra_dof` too.
  bool populations = false;
  bool extra_dof = false;
  /// A summary with a half-life knows the `Ages` of some model.
  bool ages = false;
  /// The models say what their sites are like. The first release's logistic ones do not.
  bool sites = false;

  [[nodiscard]] std::int64_t triangle() const { return (features + 1) * (features + 2) / 2; }
  [[nodiscard]] std::int64_t factor() const { return features * (features + 1) / 2; }
  [[nodiscard]] std::int64_t population() const;
  [[nodiscard]] bool iterated() const { return family != Family::gaussian; }
  /// The tensor of `Tally::log_weights`, in which a family that iterates keeps something else.
  [[nodiscard]] const char* log_tensor() const { return iterated() ? "log_evidence" : "log_weights"; }
  /// How many models pass through memory at a time.
  [[nodiscard]] std::int64_t piece() const { return (std::int64_t{1} << 18) / triangle() + 1; }
};

/// The tensors end to end, with wider elements first so that each is aligned. `end` saturates and never wraps.
Tensors lay_out(const Sizes& sizes);

/// Where the last tensor ends.
std::int64_t data_bytes(const Tensors& tensors);

/// The hash of `header`, in which the checksum is blank, and of the rest of the file after it.
std::string checksum(const File& file, std::string_view header);
/// Fails unless that is the one which the file's `header` states.
void check_checksum(const File& file, std::string header, std::string_view stated);

/// Says what no file may hold among the models from `first` on, or nothing if they are sound.
std::string impossible_value(const kernels::Snapshot& piece, const Sizes& sizes, std::int64_t first);

/// Says how the keys or the column roles contradict the sizes, or nothing if they agree.
std::string contradiction(const Attachments& attachments, const Sizes& sizes);

}  // namespace manybayes::files
