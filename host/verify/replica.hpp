// The reference's copy of the models that a check samples.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "host/verify/contract.hpp"
#include "kernels/reference/model.hpp"

namespace manybayes::detail::verify {

/// Some models of a batch, copied to a batch on the reference, where each has its place in `ids` as its id.
struct Replica {
  std::vector<std::int64_t> ids;
  Element state = Element::float64;
  std::shared_ptr<const kernels::Priors> priors;
  std::unique_ptr<kernels::Batch> batch;

  [[nodiscard]] std::int64_t size() const { return std::ssize(ids); }

  [[nodiscard]] kernels::reference::Model model(std::int64_t place) const {
    const kernels::Snapshot one = batch->read({&place, 1}, kernels::Parts::all);
    const kernels::Tally& tally = one.tallies.front();
    return {{priors->features + 1, one.triangles.data()}, tally, priors->terms[tally.prior]};
  }
};

/// A model whose results are checked, with what the contract allows them.
struct Subject {
  Subject(kernels::reference::Model own, Element state) : model(std::move(own)), contract(model.triangle, state) {}

  /// Near the threshold for `unidentified`, either answer is right.
  [[nodiscard]] bool undecided() const { return contract.rank() == Rank::borderline && model.dof() > 0; }

  kernels::reference::Model model;
  Contract contract;
};

}  // namespace manybayes::detail::verify
