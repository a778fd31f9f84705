// The whole public API.
#pragma once

#include "manybayes/attachments.hpp"
#include "manybayes/context.hpp"
#include "manybayes/key_index.hpp"
#include "manybayes/model_options.hpp"
#include "manybayes/posterior.hpp"
#include "manybayes/prior.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"
#include "manybayes/status.hpp"
#include "manybayes/summary.hpp"
#include "manybayes/verification.hpp"
#include "manybayes/view.hpp"
