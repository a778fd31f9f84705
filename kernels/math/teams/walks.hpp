// The walks through each model's rows. Include it once for each `Value`, after prelude.hpp.

// clang-format off
#include "kernels/math/lane_algebra.hpp"
#include "kernels/math/teams/working_model.hpp"
#include "kernels/math/teams/backtest.hpp"
#include "kernels/math/teams/leave_one_out.hpp"
// clang-format on
