// What every backend does to fit the families that are not Gaussian.
// docs/contributing/methods.md gives the reasons.
//
// A model is a Normal q = N(mu, C), kept as U'U = C^-1 and z = U mu. Under its prior p, it maximises the bound
//
//     sum over its rows of F(x'mu + offset, x'C x)  +  E log(frozen sites)  -  KL(q || p)
//
// where F(m, v) is the mean of a row's log likelihood for a linear predictor N(m, v). That is its log evidence. By
// Laplace's method, v is taken as zero: mu is the mode, and U'U the curvature there.
//
// A model's *site* is its evidence times q / p: all that it keeps of its earlier rows. Before it meets new rows,
// another site or another prior, a site is *revived*. With S'S its precision, k = max(d - 1, 3) and s_i the rows of S /
// S(0, 0):
//
//     - it gets rows at s_0 and s_0 +- sqrt(k) s_i, whose shares are 1 / 2k, and the rest for the first;
//     - each has the model's mean offset, exposure or weight, and the response that is typical there;
//     - its count gives it its share of S(0, 0)^2 as its curvature under q, but is at most `most_revived` times its
//       share of the model's rows;
//     - what those rows leave of the site's value, slope and curvature under q stays frozen.
//
// The whole site stays frozen if it has `site_lacks_intercept`.
//
// A site from another dispersion is first raised to the power that brings its rows' information to this one's: the
// squared ratio of the scales, or for counts (1 + a m) / (1 + a' m) at the mean m of s_0, if it has an intercept.
//
// `Absorption`'s rules hold, with a row's offset treated as its x is. A row that passes them all is still bad if its
// `Likelihood` does not allow its y.
//
//     there is no mode, which needs a flat direction    The triangle stays as it was, and so reads as unidentified.
//                                                       The rows count in `rows`, and all in `rejected_rows` too.
//     `max_steps` steps do not reach the maximum        The last point stands for it, and `not_converged` is set.
//     a Student-t takes most of its rows for outliers   `not_converged` is set too, as any few of them make a maximum.
//                                                       That is where S(0, 0)^2 is under 1/2 - 1/rows of Fisher's
//                                                       information, in a site that has an intercept.
//     there is neither a good row nor a source's site   Only `latest_rejected` and `rejected_rows` may change.
#pragma once

#include "kernels/interface/absorption.hpp"
#include "kernels/interface/record.hpp"
#include "manybayes/rows.hpp"

namespace manybayes::kernels {

class Batch;

/// More would build a wall where there were no rows, as a wide posterior asks for.
inline constexpr double most_revived = 2;

/// A fit ends with its last curvature as its precision, which is exactly the prior's where the rows say nothing. If a
/// row's variance is above this, it ends with its covariance, as their difference would move that row's exponential.
inline constexpr double widest_for_curvature = 1e3;

/// A pivot of a site counts as zero up to this square, in columns in which the posterior is standard.
constexpr double least_site_square(Element state) { return state == Element::float64 ? 1e-12 : 1e-6; }

struct Iterating {
  /// With `sources`, their groups are not ids, and models with no rows take part too.
  Rows rows = {};
  Absorption how;
  /// Another batch on the same backend, of the same family, features and state. Model i also takes the site of its
  /// model i, and adds its tally as a merge does.
  const Batch* sources = nullptr;
  /// In host memory, and distinct. If given, there are no rows, and source i goes into model `into[i]` instead.
  View<const Index, 1> into = {};
  /// A third such batch, whose model i is near where model i will end. It changes only the time taken.
  const Batch* starts = nullptr;
  /// By Laplace's method only: models x features, dense, in float64 and on the host. Each model that takes part gets
  /// the gradient of -log|U| in U mu, which is what the gradient of its evidence in its prior needs of its rows.
  View<Real, 2> skews = {};
  /// The sources' sites keep their own dispersion, so that only the rows' evidence depends on this batch's.
  bool keeps_weights = false;
};

}  // namespace manybayes::kernels
