// One model under a population, by the plain formulas of kernels/interface/pooling.hpp.
#pragma once

#include <vector>

#include "kernels/interface/pooling.hpp"
#include "kernels/reference/dense.hpp"
#include "kernels/reference/model.hpp"

namespace manybayes::kernels::reference {

class Member {
 public:
  Member(const Model& summary, Element state, const PopulationIn& population);

  [[nodiscard]] bool far() const { return far_; }
  /// Adds its terms to sums that are laid out as a `PoolAnswer`.
  void add_terms(Vector& sums) const;
  /// What `Shrinking` makes of `model`.
  [[nodiscard]] Model posterior(Model model, const double* inverse) const;

 private:
  /// The quantities at one value of the noise.
  struct Fit {
    Wide gamma;
    Wide tau;
    Wide k;
    Column inverse;  ///< The diagonal of M^-1.
    Wide q;
    Wide rss;
    Wide edf;
    Wide gained;  ///< B - a
    Wide gap;
    Wide h;
    Wide f;
  };

  [[nodiscard]] Fit at(Wide tau, Wide gamma, Wide spread) const;
  [[nodiscard]] Fit fixed_point(Wide gamma, Wide spread) const;
  [[nodiscard]] Wide evidence(const Fit& fit) const;
  [[nodiscard]] Fit best_fit() const;
  [[nodiscard]] Wide posterior_noise(const Fit& fit) const;
  void add_scalars(const Fit& fit, Vector& sums) const;
  [[nodiscard]] Wide term(PoolTerm name) const { return population_[name]; }

  PopulationIn population_;
  Element state_;
  Tally tally_;
  Wide shape_;
  bool far_;
  std::vector<bool> unseen_;
  Wide residual_squares_ = 0;
  /// A and e, in the basis of A's left singular vectors. There M is diagonal.
  Dense a_;
  Column e_;
  Column singular_values_;
  Dense right_vectors_;
  Column t_;
  Column means_;
  /// [D, t c]
  Dense errors_;
  /// E
  Dense squares_;
};

}  // namespace manybayes::kernels::reference
