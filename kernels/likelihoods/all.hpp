// Every likelihood, and the fit that they share. Include it once for each `Value`, after fit/prelude.hpp.

// clang-format off
#include "kernels/math/lane_algebra.hpp"
#include "kernels/likelihoods/likelihood.hpp"
#include "kernels/likelihoods/logistic.hpp"
#include "kernels/likelihoods/poisson.hpp"
#include "kernels/likelihoods/negative_binomial.hpp"
#include "kernels/likelihoods/student_t.hpp"
// clang-format on

/// Returns `work(likelihood)`.
template <class Work>
MANYBAYES_TEAMWORK auto with_likelihood(Family family, Work work) {
  if (family == Family::logistic) return work(Logistic());
  if (family == Family::poisson) return work(Poisson());
  if (family == Family::negative_binomial) return work(NegativeBinomial());
  return work(StudentT());
}

// clang-format off
#include "kernels/likelihoods/fit/squares.hpp"
#include "kernels/likelihoods/fit/sheet.hpp"
#include "kernels/likelihoods/fit/frame.hpp"
#include "kernels/likelihoods/fit/ascent.hpp"
// clang-format on
