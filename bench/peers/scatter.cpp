// Fits from rows by id: one loop adds each row to its model's sums, and Eigen then solves each model.
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <array>
#include <cstdlib>

#include "bench/peers/common.hpp"

namespace bench::peers {
namespace {

/// A model's count, and the triangle of [x y]'[x y], in whole cache lines.
template <int D>
struct alignas(64) Sums {
  std::array<double, packed_size(D + 1)> products;
  double rows;
};

template <int D>
class FixedScatter final : public Scatter {
 public:
  FixedScatter(std::int64_t models, Sharing sharing)
      : models_(models),
        copies_(sharing == Sharing::rows ? omp_get_max_threads() : 1),
        sums_(new Sums<D>[copies_ * models]) {
    prefer_huge_pages(sums_.get(), copies_ * models * sizeof(Sums<D>));
  }

  void fit(std::int64_t rows, const double* x, const double* y, const std::int64_t* ids, const Fits& out) override {
#pragma omp parallel
    {
      const std::int64_t thread = omp_get_thread_num();
      const std::int64_t threads = omp_get_num_threads();
      if (copies_ > 1) {
        Sums<D>* const own = sums_.get() + thread * models_;
        std::fill_n(own, models_, Sums<D>{});
        const std::int64_t first = rows * thread / threads;
        add_rows(
            rows * (thread + 1) / threads - first, [=](std::int64_t i) { return first + i; }, x, y, ids, own);
      } else {
        add_own_rows(models_ * thread / threads, models_ * (thread + 1) / threads, rows, x, y, ids);
      }
    }
    for_each_model(models_, [&] { return [&](std::int64_t model) { solve(model, out); }; });
  }

 private:
  template <class RowAt>
  static void add_rows(std::int64_t count, RowAt row_at, const double* __restrict x, const double* __restrict y,
                       const std::int64_t* __restrict ids, Sums<D>* __restrict sums) {
    constexpr std::int64_t ahead = D <= 4 ? 32 : 8;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto* const later = reinterpret_cast<const char*>(sums + ids[row_at(std::min(i + ahead, count - 1))]);
      for (std::size_t line = 0; line < sizeof(Sums<D>); line += 64) __builtin_prefetch(later + line, 1);
      const double* const coming = x + row_at(std::min(i + 64, count - 1)) * D;
      for (int j = 0; j < D; j += 8) __builtin_prefetch(coming + j);
      const std::int64_t row = row_at(i);
      const double* const values = x + row * D;
      const double response = y[row];
      Sums<D>& own = sums[ids[row]];
      double* product = own.products.data();
#pragma GCC unroll 16
      for (int a = 0; a < D; ++a) {
        for (int b = a; b < D; ++b) *product++ += values[a] * values[b];
      }
      for (int a = 0; a < D; ++a) *product++ += values[a] * response;
      *product += response * response;
      own.rows += 1;
    }
  }

  /// Every thread looks at every id. It lists its own rows first, so that no branch depends on them.
  void add_own_rows(std::int64_t lowest, std::int64_t end, std::int64_t rows, const double* x, const double* y,
                    const std::int64_t* ids) {
    std::fill(sums_.get() + lowest, sums_.get() + end, Sums<D>{});
    constexpr std::int64_t at_once = 4096;
    std::array<std::int64_t, at_once> own;
    for (std::int64_t first = 0; first < rows; first += at_once) {
      std::int64_t count = 0;
      for (std::int64_t row = first; row < std::min(rows, first + at_once); ++row) {
        own[count] = row;
        count += static_cast<std::uint64_t>(ids[row] - lowest) < static_cast<std::uint64_t>(end - lowest) ? 1 : 0;
      }
      add_rows(
          count, [&](std::int64_t i) { return own[i]; }, x, y, ids, sums_.get());
    }
  }

  void solve(std::int64_t model, const Fits& out) const {
    Sums<D> total = sums_[model];
    for (std::int64_t copy = 1; copy < copies_; ++copy) {
      const Sums<D>& more = sums_[copy * models_ + model];
      for (std::size_t i = 0; i < total.products.size(); ++i) total.products[i] += more.products[i];
      total.rows += more.rows;
    }
    Eigen::Matrix<double, D, D> precision = Eigen::Matrix<double, D, D>::Zero();
    unpack(total.products.data(), D, precision.data());
    precision.diagonal().array() += 1;
    const Eigen::Map<const Eigen::Matrix<double, D, 1>> moment(total.products.data() + packed_size(D));
    const Eigen::LLT<Eigen::Matrix<double, D, D>> cholesky(precision);
    Eigen::Matrix<double, D, 1> mean = moment;
    cholesky.solveInPlace(mean);
    Eigen::Matrix<double, D, 1>::Map(out.mean + model * D) = mean;
    const double residual = total.products.back() - mean.dot(moment);
    store_fit(cholesky.matrixLLT().data(), D, static_cast<int>(total.rows), residual, model, out);
  }

  std::int64_t models_;
  std::int64_t copies_;
  std::unique_ptr<Sums<D>[]> sums_;
};

}  // namespace

std::unique_ptr<Scatter> make_scatter(std::int64_t models, int features, Sharing sharing) {
  std::unique_ptr<Scatter> scatter;
  with_fixed_size<3, 4, 8, 16>(features,
                               [&](auto size) { scatter = std::make_unique<FixedScatter<size>>(models, sharing); });
  return scatter;
}

}  // namespace bench::peers
