// The reference backend, and the loading and storing of its models.
#include "kernels/interface/backend.hpp"

#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "kernels/interface/watch.hpp"
#include "kernels/reference/batch.hpp"

namespace manybayes::kernels {
namespace reference {

Model ReferenceBatch::load(std::int64_t id) const {
  stop_if_interrupted();
  std::vector<double> packed(triangle_size(records().order));
  load_triangle(records(), id, packed.data());
  const Tally& tally = records().tally(id);
  return {Triangle(records().order, packed.data()), tally, priors().terms[tally.prior]};
}

bool ReferenceBatch::store(std::int64_t id, const Model& model) {
  if (model.overflows(records().state)) return false;
  store_triangle(records(), id, model.triangle.packed().data());
  records().tally(id) = model.tally;
  return true;
}

namespace {

class ReferenceBackend final : public Backend {
 public:
  [[nodiscard]] std::string name() const override { return "reference"; }

  [[nodiscard]] std::string hardware() const override {
    return "one CPU thread, " + std::to_string(std::numeric_limits<Wide>::digits) + "-bit significands";
  }

  [[nodiscard]] std::unique_ptr<Batch> create(const BatchSpec& spec) override {
    return std::make_unique<ReferenceBatch>(spec);
  }
};

}  // namespace
}  // namespace reference

std::shared_ptr<Backend> make_reference_backend() { return std::make_shared<reference::ReferenceBackend>(); }

}  // namespace manybayes::kernels
