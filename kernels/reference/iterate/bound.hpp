// The bound that a model of a family that iterates maximises. kernels/interface/iteration.hpp defines it.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "kernels/reference/iterate/likelihoods.hpp"
#include "kernels/reference/model.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::kernels::reference {

using Dense = Eigen::Matrix<Wide, Eigen::Dynamic, Eigen::Dynamic>;
using Dense1 = Eigen::Matrix<Wide, Eigen::Dynamic, 1>;

/// U^-1 B, for an upper triangle.
Dense solved(const Dense& u, Dense b);
/// A B, by the plain sums, which compile far sooner than Eigen's blocked ones.
inline Dense multiplied(const Dense& a, const Dense& b) { return a.lazyProduct(b); }
/// The upper triangle with the cross products of `rows`.
Dense factor_of_rows(const Dense& rows);

/// A mean, and a root of the covariance. The root has no columns for a point.
struct Normal {
  Dense1 mean;
  Dense root;
};

/// The Normal of a triangle [U z], and its U. A flat direction has the mean 0.
struct Factored {
  explicit Factored(const Triangle& triangle);

  Dense u;
  Dense1 mean;
  /// Of the pivots that are not zero.
  Wide log_determinant = 0;
  bool flat = false;
};

class Bound {
 public:
  explicit Bound(const Triangle& prior);

  void add_row(const Likelihood& likelihood, const Row& row);
  /// It was made under `earlier`, and is to be under `likelihood`.
  void add_site(const Likelihood& likelihood, const Likelihood& earlier, const Model& model, const Triangle& prior,
                Element state);

  [[nodiscard]] const Factored& prior() const { return prior_; }

  struct Expansion {
    /// Without the entropy's terms.
    Wide value = 0;
    /// Of the value's terms.
    Wide size = 0;
    Dense1 gradient;
    /// The factor of minus the Hessian.
    Dense curvature = {};
    /// For each row, times its count.
    std::vector<Expected> terms = {};
    Dense1 predictors;
    Dense1 variances;
  };

  /// If `guessing`, each new row has the quadratic that it has at a predictor which suits it.
  [[nodiscard]] Expansion at(const Normal& normal, bool guessing = false) const;
  /// Every row's x, as columns.
  [[nodiscard]] Dense design() const;

 private:
  struct Term {
    Likelihood likelihood;
    Dense1 x;
    Wide y, weight, count, offset;
    bool revived;
  };
  /// value + slope'(w - centre) - |rows (w - centre)|^2 / 2
  struct Frozen {
    Dense rows;
    Dense1 centre;
    Dense1 slope;
    Wide value;
  };

  void revive(const Likelihood& likelihood, const Tally& tally, const Dense& root, const Dense1& leans, Frozen& site);

  Factored prior_;
  std::vector<Term> terms_;
  std::vector<Frozen> frozen_;
};

}  // namespace manybayes::kernels::reference
