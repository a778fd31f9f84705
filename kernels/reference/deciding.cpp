#include "kernels/operations/deciding.hpp"

#include "kernels/reference/batch.hpp"

namespace manybayes::kernels::reference {

void ReferenceBatch::decide(const Deciding&) const { throw std::logic_error("decide is not written yet"); }

}  // namespace manybayes::kernels::reference
