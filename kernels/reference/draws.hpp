// One model's draws and scores. Verification uses them too.
#pragma once

#include <cstdint>

#include "kernels/interface/choosing.hpp"
#include "kernels/reference/model.hpp"

namespace manybayes::kernels::reference {

/// All are NaN for an unidentified model.
struct Drawn {
  Wide noise_variance = undefined;
  /// Finite even if the variance is not.
  Wide noise_sd = undefined;
  Vector coefficients;
};

struct Observation {
  Wide mean = undefined;
  Wide y = undefined;
  /// What y owes to chance: its noise, or for a family that iterates its uniform.
  Wide chance = undefined;
  Status status = Status::ok;
  /// For those families: x'w, with the offset.
  Wide predictor = undefined;
};

struct Score {
  /// NaN if it cannot win.
  Wide value = undefined;
  /// The size of what multiplies U^-1 in it.
  Wide spread = 0;
  Status status = Status::ok;
};

class Drawer {
 public:
  Drawer(std::int64_t id, Model model, Element state);

  [[nodiscard]] bool identified() const { return identified_; }
  [[nodiscard]] Status status() const;

  /// Valid until the next call. Asking for the same draw again costs nothing.
  const Drawn& draw(const DrawName& name);

  /// A row without an x has only a status.
  Observation observe(const Sampling& what, std::int64_t row, std::int64_t column);
  /// Of the request's candidate at `place`, whose model this is.
  Score score(const Choosing& what, std::int64_t request, std::int64_t place);

 private:
  [[nodiscard]] Drawn draw_noise(const DrawName& name) const;
  /// v'z + multiple |v|, or NaN if v'v overflows.
  [[nodiscard]] Wide beyond_mean(const Vector& x, Wide multiple) const;
  [[nodiscard]] Score judged(const Vector& x, Wide offset, Wide value, Wide spread) const;

  std::int64_t id_;
  Model model_;
  bool identified_;
  Vector mean_;
  DrawName latest_name_;
  Drawn latest_;
};

}  // namespace manybayes::kernels::reference
