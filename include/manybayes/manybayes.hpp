// The whole public API, and the one header to include: names may move between the others. Nothing in the namespaces
// `detail` and `kernels` is part of it. An object that was moved from may only be assigned to or destroyed.
#pragma once

#include "manybayes/attachments.hpp"
#include "manybayes/choosing.hpp"
#include "manybayes/context.hpp"
#include "manybayes/decisions.hpp"
#include "manybayes/evidence.hpp"
#include "manybayes/interruption.hpp"
#include "manybayes/key_index.hpp"
#include "manybayes/maximum_likelihood.hpp"
#include "manybayes/model_options.hpp"
#include "manybayes/pooling.hpp"
#include "manybayes/posterior.hpp"
#include "manybayes/prior.hpp"
#include "manybayes/results.hpp"
#include "manybayes/rows.hpp"
#include "manybayes/sampling.hpp"
#include "manybayes/status.hpp"
#include "manybayes/summary.hpp"
#include "manybayes/upkeep.hpp"
#include "manybayes/verification.hpp"
#include "manybayes/view.hpp"
