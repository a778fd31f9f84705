// Factors a shared design, and absorbs its responses.
#include <algorithm>

#include "kernels/cuda/absorb/shared_design.hpp"
#include "kernels/cuda/algebra/triangle.cuh"
#include "kernels/cuda/runtime/scratch.hpp"

namespace manybayes::kernels::cuda {
namespace {

// A long product may be summed in one chain, and its rounding would then pass for a residual. Projecting what is left
// once more takes that out.
constexpr int most_rows_projected_once = 1024;

struct UpperArguments {
  Matrix from;
  Matrix to;
  int rows;
  int features;
};

// `to` gets the transpose of the upper triangle, with zeros for the rows that a short design lacks.
__global__ void __launch_bounds__(plain_threads, 1) upper_kernel(const __grid_constant__ UpperArguments arguments) {
  for_each_item(std::int64_t{arguments.features} * arguments.features, [&](std::int64_t entry) {
    const std::int64_t i = entry / arguments.features;
    const std::int64_t j = entry % arguments.features;
    arguments.to.column(0, i)[j] = i <= j && i < arguments.rows ? arguments.from.column(0, j)[i] : 0;
  });
}

struct AssembleArguments {
  Matrix t;
  Matrix z;
  Matrix correction;
  Matrix residuals;
  int rows;
  int rank;
  int models;
  const Intake* intake;
  RowRules rules;
  Records partials;
};

template <class State>
__device__ void write_partial(const AssembleArguments& arguments, std::int64_t model, double residual_norm) {
  const int features = arguments.partials.features();
  const Triangle<State> r{arguments.partials.triangle<State>(model), features + 1};
  for (int i = 0; i < features; ++i) {
    for (int j = i + Warp::rank(); j < features; j += Warp::size)
      r(i, j) = static_cast<State>(arguments.t.column(0, i)[j]);
  }
  for (int i = Warp::rank(); i <= features; i += Warp::size) {
    double entry = i == features ? residual_norm : 0;
    if (i < arguments.rank) entry = arguments.z.column(0, model)[i];
    if (i < arguments.rank && arguments.correction.values != nullptr) entry += arguments.correction.column(0, model)[i];
    r(i, features) = static_cast<State>(entry);
  }
  if (Warp::rank() == 0) {
    const Intake& intake = *arguments.intake;
    const bool retries = intake.invalid || !holds_for_every_response(intake, arguments.rules);
    const std::int16_t flags = retries ? rejected_call : intake.dropped ? rejected_some : std::int16_t{0};
    arguments.partials.tally(model) = {intake.rows, intake.log_weights, intake.skipped_rows, 0, flags};
  }
}

// A block takes a model for each lane. Its warps share out the rows of their residuals, and then the models.
template <class State>
__global__ void __launch_bounds__(plain_threads, 1)
    assemble_kernel(const __grid_constant__ AssembleArguments arguments) {
  constexpr int warps = plain_threads / warp_threads;
  const auto warp = static_cast<int>(threadIdx.x / warp_threads);
  double* const squares = manybayes_shared_memory;
  for_each_item<plain_threads>(divide_up(arguments.models, warp_threads), [&](std::int64_t group) {
    const std::int64_t first = group * warp_threads;
    double square = 0;
    if (first + Warp::rank() < arguments.models) {
#pragma unroll 8
      for (std::int64_t i = warp; i < arguments.rows; i += warps) {
        const double residual = arguments.residuals.column(0, i)[first + Warp::rank()];
        square = std::fma(residual, residual, square);
      }
    }
    squares[threadIdx.x] = square;
    __syncthreads();
    for (int lane = warp; lane < warp_threads && first + lane < arguments.models; lane += warps) {
      double total = 0;
      for (int part = 0; part < warps; ++part) total += squares[part * warp_threads + lane];
      write_partial<State>(arguments, first + lane, std::sqrt(total));
    }
    __syncthreads();
  });
}

}  // namespace

SharedDesign::SharedDesign(Call& call, const RowSource& design, const Destination& destination,
                           std::int64_t most_models)
    : device_(call.device()),
      libraries_(call.libraries()),
      destination_(destination),
      rows_(static_cast<int>(design.x.shape[0])),
      features_(destination.records.features()),
      rank_(std::min(rows_, features_)),
      design_{Jobs::even(1, rows_), 0, 1, design, call.take<double>(rows_), rows_},
      intake_(call.take<Intake>(1)),
      q_{call.take<double>(std::int64_t{rows_} * features_), rows_},
      t_{call.take<double>(std::int64_t{features_} * features_), features_},
      responses_(call.take<double>(rows_ * most_models)),
      z_{call.take<double>(rank_ * most_models), rank_},
      correction_{call.take<double>(rows_ > most_rows_projected_once ? rank_ * most_models : 0), rank_},
      partials_(take_records(call, destination.records, most_models)),
      retries_(take_job_list(call, most_models)),
      spares_(take_spares(call, destination.records, most_models)) {
  factor(call);
}

void SharedDesign::factor(Call& call) {
  Libraries::QrScratch scratch{.reflector_scales = call.take<double>(rank_), .status = call.take<int>(1)};
  scratch.work_size = libraries_.qr_work_size(rows_, features_, q_, scratch.reflector_scales);
  scratch.work = call.take<double>(scratch.work_size);

  weigh_rows(device_, design_, intake_);
  pack_rows(device_, design_, 0, {q_.values, {1, rows_, features_}, {0, 1, rows_}, Memory::device});
  libraries_.factor_qr(rows_, features_, q_, scratch);
  launch(device_, upper_kernel, plain_grid(std::int64_t{features_} * features_), {q_, t_, rows_, features_});
  libraries_.form_q(rows_, features_, q_, scratch);
}

// z = Q'y, and y loses Q z.
void SharedDesign::project(const Matrix& responses, int models, const Matrix& z) const {
  libraries_.multiply({.rows = rank_, .columns = models, .depth = rows_}, q_.transpose(), responses.transpose(), z);
  libraries_.multiply({.rows = models, .columns = rows_, .depth = rank_, .scale = -1, .keep = 1}, z.transpose(),
                      q_.transpose(), responses);
}

void SharedDesign::absorb(const Array& y, std::int64_t first_model) const {
  const auto models = static_cast<int>(y.shape[1]);
  const Matrix responses{responses_, models};
  WeightedRows slab = design_;
  slab.source.x = y;
  pack_rows(device_, slab, 0, {responses_, {1, rows_, models}, Memory::device});
  project(responses, models, z_);
  if (correction_.values != nullptr) project(responses, models, correction_);
  launch(device_, partials_.state == Element::float64 ? assemble_kernel<double> : assemble_kernel<float>,
         {plain_threads, divide_up(models, warp_threads), plain_threads},
         {t_, z_, correction_, responses, rows_, rank_, models, intake_, design_.source.judge.rules, partials_});

  // Within the slab, a target is a column of y.
  Destination window = destination_;
  window.records.zeroth += first_model * window.records.pitch();
  const Jobs jobs{.kind = Jobs::Kind::shared, .most = models, .length = rows_};
  device_.clear(retries_.size, sizeof(unsigned));
  merge_partials(device_, jobs, partials_, window, retries_, spares_);

  // A response with a bad value has other rows than its neighbours, or none, so it goes back to the design itself.
  RowSource own_rows = design_.source;
  own_rows.y = y;
  absorb_by_householder(device_, {Jobs::listed(retries_, models), own_rows, window}, spares_);
}

}  // namespace manybayes::kernels::cuda
