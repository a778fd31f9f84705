// Writes a model's description from its working record, for `describe` and for the kernels that fit and describe.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numbers>

#include "kernels/cuda/algebra/assess.cuh"

namespace manybayes::kernels::cuda {

/// log|U|, with one logarithm and the same bits in every thread of any team. The pivots of an identified model are
/// normal numbers, and 1,024 mantissas below 2 cannot overflow.
__device__ __forceinline__ double log_determinant(Triangle<double> r) {
  constexpr unsigned mantissa_bits = 20;  // In the high half of a double.
  constexpr unsigned bias = 1023;
  double mantissas = 1;
  int exponents = -static_cast<int>(bias) * (r.order - 1);
  int place = 0;
#pragma unroll 4
  for (int width = r.order; width > 1; place += width--) {
    std::array<std::uint32_t, 2> halves;
    const double pivot = r.values[place];
    std::memcpy(halves.data(), &pivot, sizeof halves);
    exponents += static_cast<int>(halves[1] >> mantissa_bits);
    halves[1] = (halves[1] & ((1U << mantissa_bits) - 1)) | bias << mantissa_bits;
    double mantissa = 0;
    std::memcpy(&mantissa, halves.data(), sizeof halves);
    mantissas *= mantissa;
  }
  return std::fma(static_cast<double>(exponents), std::numbers::ln2, std::log(mantissas));
}

/// Overwrites U with V = U^-1, from the last row up:
///
///     V(i, j) = (I(i, j) - sum over k > i of U(i, k) V(k, j)) / U(i, i)
template <std::size_t Slots, class Team>
__device__ __forceinline__ void invert(Team& team, Triangle<double> r) {
  const int features = r.order - 1;
#pragma unroll 1
  for (int i = features - 1; i >= 0; --i) {
    const double* const row = r.row(i);
    const double reciprocal = 1 / row[i];
    Dealt<double, Slots> rests{};
    for_own_columns<Team, Slots>(i, i + 1, [&](int slot, int) { rests[slot] = 1; });
    for_own_columns<Team, Slots>(i + 1, features, [&](int slot, int j) {
      const double* below = &r(i + 1, j);
      for (int k = i + 1; k <= j; below += features - k++) rests[slot] = std::fma(-row[k], *below, rests[slot]);
    });
    team.sync();  // Everyone has read row i of U.
    for_own_columns<Team, Slots>(i, features, [&](int slot, int j) { r(i, j) = rests[slot] * reciprocal; });
  }
  team.sync();
}

/// (U'U)^-1 = V V', or just its diagonal.
template <class Team>
__device__ __forceinline__ void put_spreads(Team& team, Triangle<double> v, const Noise& noise, const Description& out,
                                            std::int64_t entry) {
  const int features = v.order - 1;
  const bool whole = out.covariance.given() || out.scale_matrix.given();
#pragma unroll 1
  for (int pass = 0; pass < (whole ? features : 1); ++pass) {
#pragma unroll 1
    for (int j = pass + team.rank(); j < features; j += Team::size) {
      const int i = whole ? pass : j;
      double product = 0;
      for (int k = j; k < features; ++k) product = std::fma(v(i, k), v(j, k), product);
      put_spread(out, entry, i, j, noise, product);
    }
  }
}

/// Of a team that keeps in step with its warp, but has nothing to write.
inline constexpr std::int64_t no_entry = -1;

/// Fills `entry` of `out`, and may destroy `r`. The bits do not depend on the team's size.
template <std::size_t Slots, Doubt Remaining = Doubt::singular, class Team>
__device__ __forceinline__ void put_description(Team& team, const ModelSource& models, std::int64_t model,
                                                const Tally& tally, Triangle<double> r, const Description& out,
                                                std::int64_t entry) {
  const auto found = assess<Slots, Remaining>(team, models, tally, r);
  const int features = r.order - 1;
  if (team.rank() == 0 && entry != no_entry) {
    put_scalars(out, entry, model, tally, models.terms[tally.prior], found.noise, r(features, features),
                out.log_evidence.given() ? log_determinant(r) : 0);
  }
  if (out.mean.given()) {
    Dealt<double, Slots> mean{};
    for_own_columns<Team, Slots>(0, features, [&](int slot, int j) { mean[slot] = r(j, features); });
    solve(team, r, features, found.reciprocals, mean);
    with_real_type(out.mean.element, [&]<class Output>(Output) {
      for_own_columns<Team, Slots>(0, entry != no_entry ? features : 0, [&](int slot, int j) {
        at<Output>(out.mean, entry, j) = static_cast<Output>(found.noise.identified() ? mean[slot] : not_a_number);
      });
    });
  }
  if (out.standard_error.given() || out.covariance.given() || out.scale_matrix.given()) {
    invert<Slots>(team, r);
    if (entry != no_entry) put_spreads(team, r, found.noise, out, entry);
  }
}

}  // namespace manybayes::kernels::cuda
