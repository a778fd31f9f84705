#include "host/verify/result_checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

#include "host/verify/gather.hpp"
#include "kernels/reference/grouping.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::real_at;
using kernels::reference::Model;
using kernels::reference::rows_by_model;

// One output: the sampled entries that the tuned backend wrote, and room for the reference's.
class Output {
 public:
  // Points `view`, which arrives as the caller's array, at that room. It has the caller's element type.
  Output(std::string_view name, kernels::Backend& tuned, const Sample& sample, Array& view)
      : name_(name), actual_(tuned, view, sample.rows) {
    const std::int64_t width = view.shape[1] * view.shape[2];
    room_.resize(sample.rows.size() * width * kernels::size_of(view.element));
    view.data = room_.data();
    view.memory = Memory::host;
    view.shape[0] = std::ssize(sample.rows);
    view.strides = {width, view.shape[2], 1};
    expected_ = view;
  }

  [[nodiscard]] bool given() const { return actual_.given(); }

  [[nodiscard]] Wide expected(std::int64_t entry, int i = 0, int j = 0) const {
    return given() ? number_at(expected_, entry, i, j) : 0;
  }

  void compare(Finding& finding, Allowance allowance, std::int64_t entry, int i = 0, int j = 0) const {
    if (!given()) return;
    const Wide wanted = expected(entry, i, j);
    // Two close results may round to neighbouring values of the caller's type.
    if (actual_.source() == Element::float32) allowance.amount += spacing<float>(wanted);
    if (actual_.source() == Element::float64) allowance.amount += spacing<double>(wanted);
    finding.compare(name_, actual_.row(entry)[i * expected_.shape[2] + j], wanted, allowance);
  }

  void compare_relative(Finding& finding, Wide share, std::int64_t entry, int i = 0) const {
    compare(finding, relative(share, expected(entry, i)), entry, i);
  }

 private:
  template <class T>
  static Wide spacing(Wide value) {
    return std::numeric_limits<T>::epsilon() * std::abs(value) + std::numeric_limits<T>::denorm_min();
  }

  std::string_view name_;
  Gathered actual_;
  std::vector<std::byte> room_;
  Array expected_;
};

// Calls `check(finding, model, contract, entry)` for each sampled entry.
template <class Check>
std::vector<Finding> check_entries(const Replica& replica, const Sample& sample, Check check) {
  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (const auto& [place, entries] : rows_by_model(Groups::ids(sample.places), std::ssize(sample.places))) {
    const Model model = replica.model(place);
    const Contract contract(model.triangle, replica.state);
    for (const std::int64_t entry : entries) check(findings[place], model, contract, entry);
  }
  return findings;
}

// Near the threshold for `unidentified`, either answer is right.
bool undecided(const Model& model, const Contract& contract) {
  return contract.rank() == Rank::borderline && model.dof() > 0;
}

// Each entry is measured against the two diagonal entries that bound it.
void compare_matrix(Finding& finding, const Output& matrix, int features, Wide share, std::int64_t entry) {
  if (!matrix.given()) return;
  for (int i = 0; i < features; ++i) {
    for (int j = 0; j < features; ++j) {
      const Wide bound = std::sqrt(matrix.expected(entry, i, i) * matrix.expected(entry, j, j));
      matrix.compare(finding, relative(share, bound), entry, i, j);
    }
  }
}

// What the allowances for the mean and the scale amount to at t scales from the mean, where the log density falls
// at the rate t (1 + 1/dof) / (1 + t^2/dof), and bends no more than (1 + 1/dof).
Allowance density_allowance(Wide log_density, Wide t, Wide dof, Wide shift_in_scales, const Contract& contract) {
  const Wide bend = 1 + 1 / dof;
  const Wide slope = std::abs(t) * bend / (1 + t * t / dof);
  const Wide unit = std::max<Wide>(1, std::abs(log_density));
  const Wide from_mean = (slope + bend * shift_in_scales / 2) * shift_in_scales;
  return {contract.base() * unit + from_mean + (1 + slope * std::abs(t)) * contract.leverage(), unit};
}

void compare_density(Finding& finding, const Output& log_density, const Model& model, const Contract& contract,
                     std::span<const double> x, Wide y, Wide weight, bool plug_in, std::int64_t entry) {
  const Vector v = model.triangle.solve_transposed(Vector(x.begin(), x.end()));
  Wide mean = 0;
  for (int i = 0; i < model.triangle.features(); ++i) mean += v[i] * model.triangle(i, model.triangle.features());
  const Wide scale = std::sqrt(model.squared_scale() * ((plug_in ? 0 : kernels::reference::dot(v, v)) + 1 / weight));
  const Wide shift = contract.mean_at(x).amount;
  // A distribution with no spread has an infinite density, whose sign the last bit of the mean decides.
  if (scale == 0 && std::abs(y - mean) <= shift && shift > 0) return;
  const Wide t = (y - mean) / scale;
  log_density.compare(finding, density_allowance(log_density.expected(entry), t, model.dof(), shift / scale, contract),
                      entry);
}

}  // namespace

std::vector<Finding> check_description(kernels::Backend& tuned, const Replica& replica, const Sample& sample,
                                       const Description& out) {
  Description room = out;
  const Output mean("mean", tuned, sample, room.mean);
  const Output standard_error("standard_error", tuned, sample, room.standard_error);
  const Output covariance("covariance", tuned, sample, room.covariance);
  const Output scale_matrix("scale_matrix", tuned, sample, room.scale_matrix);
  const Output noise_sd("noise_sd", tuned, sample, room.noise_sd);
  const Output dof("dof", tuned, sample, room.dof);
  const Output log_evidence("log_evidence", tuned, sample, room.log_evidence);
  const Output rows("rows", tuned, sample, room.rows);
  const Output rejected_rows("rejected_rows", tuned, sample, room.rejected_rows);
  const Output status("status", tuned, sample, room.status);
  const std::vector<std::int64_t> ids = sample.query_ids();
  if (!ids.empty()) replica.batch->describe(ids, room);

  const int features = replica.priors->features;
  const auto check = [&](Finding& finding, const Model& model, const Contract& contract, std::int64_t entry) {
    rows.compare(finding, exactly, entry);
    rejected_rows.compare(finding, exactly, entry);
    if (undecided(model, contract)) return;
    status.compare(finding, exactly, entry);
    noise_sd.compare_relative(finding, contract.base(), entry);
    dof.compare_relative(finding, contract.base(), entry);

    // The evidence is a sum over the rows, and may cancel.
    const Wide size = std::max({std::abs(log_evidence.expected(entry)), Wide{model.tally.rows}, Wide{1}});
    log_evidence.compare(finding, {contract.base() * size + contract.log_determinant().amount, size}, entry);

    const Allowance whole = contract.scaled_mean();
    for (int j = 0; j < features; ++j) {
      const Wide norm = contract.column_norms()[j];
      mean.compare(finding, {whole.amount / norm, whole.unit / norm}, entry, j);
      standard_error.compare_relative(finding, contract.leverage(), entry, j);
    }
    compare_matrix(finding, covariance, features, contract.leverage(), entry);
    compare_matrix(finding, scale_matrix, features, contract.leverage(), entry);
  };
  return check_entries(replica, sample, check);
}

std::vector<Finding> check_predictions(kernels::Backend& tuned, const Replica& replica, const Sample& sample,
                                       const Queries& queries, const Predictions& out, const PredictOptions& options) {
  Predictions room = out;
  const Output mean("mean", tuned, sample, room.mean);
  const Output variance("variance", tuned, sample, room.variance);
  const Output epistemic("epistemic_variance", tuned, sample, room.epistemic_variance);
  const Output aleatoric("aleatoric_variance", tuned, sample, room.aleatoric_variance);
  const Output lower("lower", tuned, sample, room.lower);
  const Output upper("upper", tuned, sample, room.upper);
  const Output log_density("log_density", tuned, sample, room.log_density);
  const Output status("status", tuned, sample, room.status);
  // An interval's allowance needs its centre, whether or not the caller asked for it.
  std::vector<double> centres(sample.rows.size());
  replica.batch->predict(queries, room, options);
  if (lower.given() || upper.given()) replica.batch->predict(queries, {.mean = centres}, options);

  const auto check = [&](Finding& finding, const Model& model, const Contract& contract, std::int64_t entry) {
    if (undecided(model, contract)) return;
    const std::span<const double> x(&kernels::at<double>(queries.x, entry), queries.x.shape[1]);
    const Allowance for_mean = contract.mean_at(x);
    status.compare(finding, exactly, entry);
    mean.compare(finding, for_mean, entry);
    variance.compare_relative(finding, contract.leverage(), entry);
    epistemic.compare_relative(finding, contract.leverage(), entry);
    aleatoric.compare_relative(finding, contract.base(), entry);
    for (const Output* end : {&lower, &upper}) {
      const Wide reach = std::abs(end->expected(entry) - centres[entry]);
      end->compare(finding, {for_mean.amount + contract.leverage() * reach, for_mean.unit + reach}, entry);
    }
    if (log_density.given()) {
      compare_density(finding, log_density, model, contract, x, real_at(queries.y, entry),
                      kernels::real_or_one(queries.weights, entry), options.plug_in, entry);
    }
  };
  return check_entries(replica, sample, check);
}

}  // namespace manybayes::detail::verify
