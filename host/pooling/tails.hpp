// How far a family's features reach beyond their standard deviations.
#pragma once

#include "host/pooling/whitening.hpp"
#include "manybayes/prior.hpp"

namespace manybayes::detail::pooling {

/// For each live feature, the root of its excess kurtosis, but at least 1. So many standard deviations are the size of
/// a sparse feature's rare values.
Vector tail_stretches(Shards& shards, const Screen& screen, const Whitening& whitening, double rows,
                      const Prior& earlier);

}  // namespace manybayes::detail::pooling
