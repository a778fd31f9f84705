// The bound that a model of a family that iterates maximises. kernels/interface/iteration.hpp defines it.
#pragma once

#include <vector>

#include "kernels/reference/dense.hpp"
#include "kernels/reference/iterate/likelihoods.hpp"
#include "kernels/reference/model.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::kernels::reference {

/// U^-1 B, for an upper triangle.
Dense solved(const Dense& u, Dense b);
inline Dense inverse_of(const Dense& u) { return solved(u, Dense::Identity(u.rows(), u.cols())); }

/// A mean, and a root of the covariance. The root has no columns for a point.
struct Normal {
  Column mean;
  Dense root;
};

/// The Normal of a triangle [U z], and its U. A flat direction has the mean 0.
struct Factored {
  explicit Factored(const Triangle& triangle);

  Dense u;
  Column mean;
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
    Column gradient;
    /// The factor of minus the Hessian.
    Dense curvature = {};
    /// For each row, times its count.
    std::vector<Expected> terms = {};
    Column predictors;
    Column variances;
  };

  /// If `guessing`, each new row has the quadratic that it has at a predictor which suits it.
  [[nodiscard]] Expansion at(const Normal& normal, bool guessing = false) const;
  /// Every row's x, as columns.
  [[nodiscard]] Dense design() const;

 private:
  struct Term {
    Likelihood likelihood;
    Column x;
    Wide y, weight, count, offset;
    bool revived;
  };
  /// value + slope'(w - centre) - |rows (w - centre)|^2 / 2
  struct Frozen {
    Dense rows;
    Column centre;
    Column slope;
    Wide value;
  };

  void revive(const Likelihood& likelihood, const Tally& tally, const Dense& root, const Column& leans, Frozen& site);

  Factored prior_;
  std::vector<Term> terms_;
  std::vector<Frozen> frozen_;
};

}  // namespace manybayes::kernels::reference
