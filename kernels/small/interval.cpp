#include <boost/math/special_functions/erf.hpp>
#include <numbers>

#include "kernels/small/student_t.hpp"

namespace manybayes::kernels {

Interval interval_of(double level) { return {level, std::numbers::sqrt2 * boost::math::erf_inv(level)}; }

}  // namespace manybayes::kernels
