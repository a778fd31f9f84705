// The walks through each model's rows, and ridge tuning. Include it once for each `Value`, after prelude.hpp.

// clang-format off
#include "kernels/math/lane_algebra.hpp"
#include "kernels/math/teams/each_lane.hpp"
#include "kernels/math/teams/small_orders.hpp"
#include "kernels/math/teams/projections.hpp"
#include "kernels/math/teams/row_cursor.hpp"
#include "kernels/math/teams/working_model.hpp"
#include "kernels/math/teams/backtest.hpp"
#include "kernels/math/teams/leave_one_out.hpp"
#include "kernels/math/teams/ridge_search.hpp"
#include "kernels/math/teams/ridge.hpp"
// clang-format on
