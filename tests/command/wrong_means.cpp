// Linked into the command, this makes the first mean from `--backend cuda` slightly wrong.
#include "tests/faults/faulty_backend.hpp"

namespace manybayes::tests {
namespace {

[[maybe_unused]] const bool installed = [] {
  faults().in_description = [](const Description& out) { kernels::at<double>(out.mean, 0) += 1e-6; };
  faults().in_predictions = [](const Predictions& out) { kernels::at<double>(out.mean, 0) += 1e-6; };
  return true;
}();

}  // namespace
}  // namespace manybayes::tests
