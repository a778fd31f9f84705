// manybayes as a contender, through the public API, with every array in host memory.
#pragma once

#include "bench/harness/workload.hpp"
#include "manybayes/manybayes.hpp"

namespace bench {

/// N(0, variance * I) and unit noise. The peers assume the default.
manybayes::Prior normal_prior(int features, double variance = 1);
/// For a table `with_year`, whose conditioning a prior as strong as N(0, I) would itself mend.
manybayes::Prior vague_prior(int features);
/// N(0, I).
manybayes::Prior family_prior(manybayes::Family family, int features);

manybayes::Rows rows_of(const Table& table);

/// Models that have each seen an equal run of the rows.
manybayes::Posterior trained(const manybayes::Context& context, const Table& table);

/// Warm room for the results of a fit: "mean" and "log_evidence".
Answers fit_answers(Shape shape);
manybayes::Description description_of(Answers& answers, Shape shape);

/// Warm room for the results of predictions: "mean" and "variance".
Answers predict_answers(Shape shape);

/// Times `fit_and_describe`, for the means and the evidence.
Outcome time_fit(manybayes::Posterior& posterior, const Table& table, const manybayes::UpdateOptions& options = {});

// These contenders are named after the context.

Contender our_fit(const manybayes::Context& context);
/// By the default method, on a `binary_table` or a `count_table`.
Contender our_family_fit(const manybayes::Context& context, manybayes::Family family);
/// On a `query_table`.
Contender our_predict(const manybayes::Context& context);
/// On an `id_table`. Its answer is "mean", after the rows have been absorbed once.
Contender our_update(const manybayes::Context& context);
/// On a `training_table`. Its answer is "coefficients".
Contender our_sample(const manybayes::Context& context);
/// Thompson sampling among each model's queries in a `query_table`. Its answer is "score".
Contender our_choose(const manybayes::Context& context);

}  // namespace bench
