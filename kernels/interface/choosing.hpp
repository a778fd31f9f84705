// With v = U^-T x, the squared scale s^2 of a model's noise, and a draw's w, noise variance t^2 and first normal e:
//
//                    a candidate, plus its offset       an arm
//     thompson       x'w                                v'z + t |v| e
//     upper_bound    v'z + factor s |v|                 the same
//     mean           x'U^-1 z                           v'z
//
// A row is bad if its score is not finite, or its v'v where that is used. It never wins, and nor does any row of an
// unidentified model, which may take any finite w or v to tell the bad ones.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/interface/sampling.hpp"
#include "manybayes/choosing.hpp"

namespace manybayes::kernels {

struct Scoring {
  Policy policy = Policy::thompson;
  double factor = 1;
  Seeded random = {};
  Array draw_numbers = {};

  [[nodiscard]] constexpr std::uint64_t draw_number(std::int64_t request) const {
    return later_draw(random, index_or(draw_numbers, request, request));
  }

  /// `place` is the request's, or the arm's.
  [[nodiscard]] constexpr DrawName draw_of(std::int64_t request, std::int64_t place, std::int64_t model) const {
    return draw_name(random, place, model, index_or(draw_numbers, request, request));
  }
};

/// Each request ranks its candidates, each of which is a model at a row. They are some rows under the request's model,
/// or else the arms, which are the same models for all requests, at the request's one row.
struct Choosing {
  /// Among arms, the ids are theirs.
  Requests requests = {};
  bool among_arms = false;
  /// Of each request, unless there are offsets.
  std::int64_t candidates = 0;
  Scoring scoring = {};
  /// `choice` is given, and has a row for each request and at least one column.
  Choices out = {};

  [[nodiscard]] constexpr std::int64_t count() const { return out.choice.shape[0]; }
  /// How many candidates the earlier requests have. Unless those are arms, that is the request's first row.
  [[nodiscard]] constexpr std::int64_t first_row(std::int64_t request) const {
    return index_or(requests.offsets, request, request * candidates);
  }
  [[nodiscard]] constexpr std::int64_t candidates_of(std::int64_t request) const {
    return first_row(request + 1) - first_row(request);
  }
  [[nodiscard]] constexpr std::int64_t row_of(std::int64_t request, std::int64_t place) const {
    return among_arms ? request : first_row(request) + place;
  }
  [[nodiscard]] constexpr std::int64_t model_of(std::int64_t request, std::int64_t place) const {
    return among_arms ? index_or(requests.ids, place, place) : index_or(requests.ids, request, request);
  }
  /// No request has more winners than this.
  [[nodiscard]] constexpr std::int64_t most_winners() const {
    return std::min(out.choice.shape[1], requests.offsets.given() ? requests.x.shape[0] : candidates);
  }
};

constexpr void put_choice(const Choices& out, std::int64_t request, std::int64_t rank, std::int64_t place,
                          double score) {
  if (out.choice.element == Element::int64) {
    at<std::int64_t>(out.choice, request, rank) = place;
  } else {
    at<std::int32_t>(out.choice, request, rank) = static_cast<std::int32_t>(place);
  }
  put_real(out.score, score, request, rank);
}

/// The status of a request in which both were met.
constexpr Status graver(Status a, Status b) {
  if (a == Status::invalid_data || b == Status::invalid_data) return Status::invalid_data;
  return a == Status::unidentified || b == Status::ok ? a : b;
}

}  // namespace manybayes::kernels
