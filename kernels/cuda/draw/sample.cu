// The kernels that draw coefficients, and observations at rows.
#include "kernels/cuda/draw/drawer.cuh"
#include "kernels/math/observation.hpp"

namespace manybayes::kernels::cuda {
namespace {

// A job is a few draws, for one model or for a few rows. Taking up a model costs about as much as one draw.
constexpr std::int64_t draws_per_job = 8;
constexpr std::int64_t rows_per_job = 16;

struct DrawArguments {
  TeamSpace space;
  Sampling what;
  std::int64_t first;

  [[nodiscard]] constexpr std::int64_t jobs_across() const { return divide_up(what.draws, draws_per_job); }
  [[nodiscard]] constexpr Two<std::int64_t> draws_of(std::int64_t job) const {
    const std::int64_t begin = job % jobs_across() * draws_per_job;
    return {begin, std::min(begin + draws_per_job, what.draws)};
  }
};

template <int B>
__global__ void __launch_bounds__(Shape<B>::Crew::block_threads, 1)
    sample_kernel(const __grid_constant__ DrawArguments arguments) {
  using Team = typename Shape<B>::Team;
  const Sampling& what = arguments.what;
  Drawer<B> drawer(arguments.space);
  drawer.for_each_job([&](std::int64_t job) {
    const std::int64_t entry = job / arguments.jobs_across();
    const std::int64_t id = index_or(what.ids, entry, arguments.first + entry);
    if (!drawer.take_up(id)) return;
    const Two<std::int64_t> draws = arguments.draws_of(job);
    if (draws.first == 0 && Team::rank() == 0) put_status(what.out.status, drawer.status(), entry);

    for (std::int64_t column = draws.first; column < draws.second; ++column) {
      const RandomDraw random(draw_name(what.random, entry, id, column));
      const double variance = drawer.noise_variance(random);
      if (Team::rank() == 0) put_real(what.out.noise_variance, variance, entry, column);
      if (!what.out.coefficients.given()) continue;
      const auto w = drawer.coefficients(random, drawer.sd_of(variance));
      for_own_columns<Team, Shape<B>::slots>(0, drawer.features(), [&](int slot, int j) {
        put_real(what.out.coefficients, drawer.identified() ? w[slot] : not_a_number, entry, column, j);
      });
    }
  });
}

// For some draws of rows that all have the drawer's model, and one stream.
template <int B>
__device__ __forceinline__ void observe(Drawer<B>& drawer, const DrawArguments& arguments, std::int64_t id,
                                        Two<std::int64_t> rows, Two<std::int64_t> draws) {
  const Sampling& what = arguments.what;
  const int rank = Shape<B>::Team::rank();
  for (std::int64_t column = draws.first; column < draws.second; ++column) {
    const RandomDraw random(draw_name(what.random, rows.first, id, column));
    const double sd = drawer.sd_of(drawer.noise_variance(random));
    const auto w = drawer.coefficients(random, sd);
    for (std::int64_t first = rows.first; first < rows.second; first += rows_together) {
      const double product = pick(drawer.products(what.x, first, rows.second, w), rank);
      const std::int64_t row = first + rank;
      if (rank >= rows_together || row >= rows.second) continue;
      const std::uint64_t number = index_or(what.row_numbers, row, arguments.first + row);
      double chance = 0;
      if (what.out.y.given()) {
        chance = (what.likelihood.iterated() ? random.uniforms(Purpose::observation, number)
                                             : random.normals(Purpose::observation, number))
                     .first;
      }
      const DrawnModel model{column, drawer.status(), drawer.identified() ? sd : not_a_number};
      put_observed(what.out, row, column, observe_row(what, row, model, product, chance));
    }
  }
}

// Neighbouring rows with one model and one stream share each draw of the coefficients.
template <int B>
__global__ void __launch_bounds__(Shape<B>::Crew::block_threads, 1)
    sample_rows_kernel(const __grid_constant__ DrawArguments arguments) {
  const Sampling& what = arguments.what;
  const auto model_of = [&](std::int64_t row) { return what.model_of(what.ids.given() ? row : arguments.first + row); };
  Drawer<B> drawer(arguments.space);
  drawer.for_each_job([&](std::int64_t job) {
    std::int64_t row = job / arguments.jobs_across() * rows_per_job;
    const std::int64_t end = std::min(row + rows_per_job, what.x.shape[0]);
    while (row < end) {
      const std::int64_t first = row;
      const std::int64_t id = model_of(first);
      const std::int64_t stream = index_or(what.random.streams, first, id);
      do {
        ++row;
      } while (row < end && model_of(row) == id && index_or(what.random.streams, row, id) == stream);
      if (drawer.take_up(id)) observe(drawer, arguments, id, {first, row}, arguments.draws_of(job));
    }
  });
}

struct OffsetCheck {
  Array offsets;
  std::int64_t rows;
  unsigned* faults;
};

__global__ void __launch_bounds__(plain_threads) check_offsets_kernel(const __grid_constant__ OffsetCheck check) {
  const std::int64_t last = check.offsets.shape[0] - 1;
  for_each_item(last + 1, [&](std::int64_t i) {
    const std::int64_t offset = index_at(check.offsets, i);
    const bool fits_next = i == last ? offset == check.rows : offset <= index_at(check.offsets, i + 1);
    if (!fits_next || (i == 0 && offset != 0)) raise_fault(check.faults, Fault::offsets);
  });
}

}  // namespace

void sample_rows(Call& call, const ModelSource& models, const Sampling& what, std::int64_t first) {
  const std::int64_t jobs =
      divide_up(what.rows, what.x.given() ? rows_per_job : 1) * divide_up(what.draws, draws_per_job);
  with_draw_bucket(models.records.features(), [&]<int B>() {
    const TeamSpace space = take_team_space<B>(call, models, jobs);
    launch(call.device(), what.x.given() ? sample_rows_kernel<B> : sample_kernel<B>,
           Shape<B>::Crew::grid(space.teams, space.layout), {space, what, first});
  });
}

void report_bad_offsets(const Device& device, const Array& offsets, std::int64_t rows) {
  launch(device, check_offsets_kernel, plain_grid(offsets.shape[0]), {offsets, rows, device.faults()});
}

}  // namespace manybayes::kernels::cuda
