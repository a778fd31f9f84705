// Which name fills each field of the library's structs.
#include <stdexcept>

#include "python/native/arguments.hpp"
#include "python/native/calls.hpp"

namespace manybayes::python {

void Arguments::fill(CpuOptions& options) const { read("threads", options.threads); }

void Arguments::fill(CudaOptions& options) const {
  read("device", options.device);
  read("staging_bytes", options.staging_bytes);
  std::uint64_t stream = 0;
  read("stream", stream);
  options.stream =
      reinterpret_cast<CUstream_st*>(stream);  // NOLINT(performance-no-int-to-ptr): Python has no pointers.
}

void Arguments::fill(VerifyOptions& options) const {
  read("sample", options.sample);
  read("seed", options.seed);
}

template <class Parameters>
void Arguments::fill_normal(Parameters& prior) const {
  read("mean", prior.mean);
  read("covariance", prior.covariance);
  read("precision", prior.precision);
  read("precision_factor", prior.precision_factor);
}

void Arguments::fill(NormalPrior& prior) const {
  read("noise_variance", prior.noise_variance);
  fill_normal(prior);
}

void Arguments::fill(NormalInverseGammaPrior& prior) const {
  read("shape", prior.shape);
  read("scale", prior.scale);
  fill_normal(prior);
}

void Arguments::fill(LogisticPrior& prior) const { fill_normal(prior); }

void Arguments::fill(PriorTable& table) {
  read("index", table.index);
  read("default_prior", table.default_prior);
  for (const nb::handle prior : find("priors")) table.priors.push_back(nb::cast<const Prior&>(prior));
}

void Arguments::fill(ModelOptions& options) {
  read("half_life", options.half_life);
  choose("state", options.state, {"float64", "float32"}, Element::float64);
}

void Arguments::fill(View<const Index, 1>& ids) { read("ids", ids); }

void Arguments::fill(Groups& groups) {
  View<const Index, 1> ids;
  View<const Index, 1> offsets;
  std::optional<std::int64_t> rows_per_model;
  read("ids", ids);
  read("offsets", offsets);
  read("rows_per_model", rows_per_model);
  if (int{ids.given()} + int{offsets.given()} + int{rows_per_model.has_value()} > 1) {
    throw std::invalid_argument("give only one of ids, offsets and rows_per_model");
  }
  if (ids.given()) groups = Groups::ids(ids);
  if (offsets.given()) groups = Groups::offsets(offsets);
  if (rows_per_model) groups = Groups::uniform(*rows_per_model);
}

void Arguments::fill(Rows& rows) {
  read("x", rows.x);
  read("y", rows.y);
  read("weights", rows.weights);
  read("counts", rows.counts);
  read("times", rows.times);
  read("logit_offsets", rows.logit_offsets);
  fill(rows.groups);
}

void Arguments::fill(SharedRows& rows) {
  read("x", rows.x);
  read("y", rows.y);
  read("weights", rows.weights);
  read("counts", rows.counts);
  read("times", rows.times);
}

void Arguments::fill(UpdateOptions& options) const {
  read("skip_nan_rows", options.skip_nan_rows);
  read("max_steps", options.max_steps);
}

void Arguments::fill(Description& out) {
  read("out.mean", out.mean);
  read("out.standard_error", out.standard_error);
  read("out.covariance", out.covariance);
  read("out.scale_matrix", out.scale_matrix);
  read("out.noise_sd", out.noise_sd);
  read("out.dof", out.dof);
  read("out.log_evidence", out.log_evidence);
  read("out.rows", out.rows);
  read("out.rejected_rows", out.rejected_rows);
  read("out.status", out.status);
}

void Arguments::fill(DescribeOptions& options) {
  read("ids", options.ids);
  read("as_of", options.as_of);
}

void Arguments::fill(Queries& queries) {
  read("x", queries.x);
  read("y", queries.y);
  read("weights", queries.weights);
  read("thresholds", queries.thresholds);
  read("times", queries.times);
  read("logit_offsets", queries.logit_offsets);
  fill(queries.groups);
}

void Arguments::fill(Predictions& out) {
  read("out.mean", out.mean);
  read("out.variance", out.variance);
  read("out.epistemic_variance", out.epistemic_variance);
  read("out.aleatoric_variance", out.aleatoric_variance);
  read("out.lower", out.lower);
  read("out.upper", out.upper);
  read("out.log_density", out.log_density);
  read("out.status", out.status);
  read("out.quantile", out.quantile);
  read("out.exceedance", out.exceedance);
}

void Arguments::fill(PredictOptions& options) {
  read("level", options.level);
  read("plug_in", options.plug_in);
  read("quantile", options.quantile);
  read("as_of", options.as_of);
  read("draws", options.draws);
  read("seed", options.seed);
}

void Arguments::fill(BacktestOptions& options) const {
  read("level", options.level);
  read("quantile", options.quantile);
  read("skip_nan_rows", options.skip_nan_rows);
}

void Arguments::fill(Randomness& random) {
  read("seed", random.seed);
  read("first_draw", random.first_draw);
  read("streams", random.streams);
}

void Arguments::fill(Draws& out) {
  read("out.coefficients", out.coefficients);
  read("out.noise_variance", out.noise_variance);
  read("out.status", out.status);
}

void Arguments::fill(PredictiveDraws& out) {
  read("out.mean", out.mean);
  read("out.y", out.y);
  read("out.status", out.status);
}

void Arguments::fill(SampleOptions& options) {
  read("as_of", options.as_of);
  read("row_numbers", options.row_numbers);
  if (!find("x").is_valid()) read("ids", options.ids);  // Beside x, they are the queries'.
  fill(options.random);
}

void Arguments::fill(Requests& requests) {
  read("x", requests.x);
  read("ids", requests.ids);
  read("offsets", requests.offsets);
  read("logit_offsets", requests.logit_offsets);
}

void Arguments::fill(ArmRequests& requests) {
  read("x", requests.x);
  read("arms", requests.arms);
}

void Arguments::fill(Choices& out) {
  read("out.choice", out.choice);
  read("out.score", out.score);
  read("out.status", out.status);
}

void Arguments::fill(ChooseOptions& options) {
  read("factor", options.factor);
  read("draw_numbers", options.draw_numbers);
  read("as_of", options.as_of);
  choose("policy", options.policy, {"thompson", "upper_bound", "mean"});
  fill(options.random);
}

void Arguments::fill(Loss& loss) const {
  read("too_much", loss.too_much);
  read("too_little", loss.too_little);
  choose("loss", loss.kind, {"squared", "absolute"});
}

void Arguments::fill(std::vector<ActionCost>& costs) const {
  std::vector<double> pairs;
  read("costs", pairs);
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) costs.push_back({pairs[i], pairs[i + 1]});
}

void Arguments::fill(Decisions& out) {
  read("out.value", out.value);
  read("out.expected_cost", out.expected_cost);
  read("out.status", out.status);
}

void Arguments::fill(Actions& out) {
  read("out.action", out.action);
  read("out.expected_cost", out.expected_cost);
  read("out.status", out.status);
}

void Arguments::fill(DecideOptions& options) { read("as_of", options.as_of); }

void Arguments::fill(ForgetOptions& options) { read("ids", options.ids); }

void Arguments::fill(MergeOptions& options) { read("into", options.into); }

void Arguments::fill(PoolOptions& options) {
  read("noise", options.noise);
  read("variance_floor", options.variance_floor);
  read("max_steps", options.max_steps);
  read("as_of", options.as_of);
  // Even with no callback, each step is a chance for Ctrl-C, which a GPU gives no other.
  options.progress = [progress = find("progress")](int step, double log_evidence) {
    const nb::gil_scoped_acquire locked;
    answer_signals();
    if (progress.is_valid()) progress(step, log_evidence);
  };
}

void Arguments::fill(RidgeFit& out) {
  read("out.strength", out.strength);
  read("out.noise_variance", out.noise_variance);
  read("out.status", out.status);
}

void Arguments::fill(RidgeOptions& options) const {
  read("unpenalised", options.unpenalised);
  read("max_steps", options.max_steps);
}

void Arguments::fill(MaximumLikelihood& out) {
  read("out.coefficients", out.coefficients);
  read("out.noise_variance", out.noise_variance);
  read("out.log_likelihood", out.log_likelihood);
  read("out.status", out.status);
}

void Arguments::fill(ColumnRoles& roles) const {
  read("target", roles.target);
  read("features", roles.features);
  read("intercept", roles.intercept);
  read("keys", roles.keys);
  read("weights", roles.weights);
  read("counts", roles.counts);
  read("time", roles.time);
  read("dates", roles.dates);
  read("logit_offsets", roles.logit_offsets);
  read("categories", roles.categories);
  read("by_value", roles.by_value);
}

void Arguments::fill(Attachments& attachments) {
  read("prior", attachments.prior);
  read("pooled", attachments.pooled);
  read("variance_floor", attachments.variance_floor);
  if (const nb::handle columns = find("columns"); columns.is_valid()) {
    attachments.columns = Arguments(nb::cast<nb::dict>(columns)).get<ColumnRoles>();
  }
  if (const nb::handle given = find("keys"); given.is_valid()) {
    const auto& keys = nb::cast<const KeyIndex&>(given);
    attachments.keys = run({reading(keys)}, [&] { return keys; });
  }
}

}  // namespace manybayes::python
