// Single-row updates through Eigen's LLT::rankUpdate, at a size fixed at compile time.
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <memory>
#include <vector>

#include "bench/peers/common.hpp"

namespace bench::peers {
namespace {

template <int D>
class FixedModels final : public OnlineModels {
 public:
  explicit FixedModels(std::int64_t models) {
    models_.reserve(models);
    prefer_huge_pages(models_.data(), models * sizeof(Model));
    models_.assign(models, Model{});
  }

  /// Each thread owns a range of the models and picks their rows out, so nothing is sorted or locked.
  void update(std::int64_t rows, const double* x, const double* y, const std::int64_t* ids) override {
#pragma omp parallel
    {
      const std::int64_t first = std::ssize(models_) * omp_get_thread_num() / omp_get_num_threads();
      const std::int64_t last = std::ssize(models_) * (omp_get_thread_num() + 1) / omp_get_num_threads();
      const auto owned = [&](std::int64_t row) { return row < rows && ids[row] >= first && ids[row] < last; };
      const std::int64_t lookahead = std::int64_t{2} * omp_get_num_threads();
      for (std::int64_t row = 0; row < rows; ++row) {
        if (owned(row + lookahead)) models_[ids[row + lookahead]].prefetch();
        if (!owned(row)) continue;
        Model& model = models_[ids[row]];
        const auto features = Vector::Map(x + row * D);
        model.cholesky.rankUpdate(features);
        model.moment += features * y[row];
      }
    }
  }

  void means(double* out) const override {
    for_each_model(std::ssize(models_), [&] {
      return [&](std::int64_t id) { Vector::Map(out + id * D) = models_[id].cholesky.solve(models_[id].moment); };
    });
  }

 private:
  using Square = Eigen::Matrix<double, D, D>;
  using Vector = Eigen::Matrix<double, D, 1>;

  struct Model {
    Eigen::LLT<Square> cholesky{Square::Identity()};
    Vector moment = Vector::Zero();

    void prefetch() const {
      constexpr int line = 8;
      for (int j = 0; j < D; ++j) {
        for (int i = D - 1; i >= j; i -= line) __builtin_prefetch(&cholesky.matrixLLT()(i, j), 1);
      }
      for (int i = 0; i < D; i += line) __builtin_prefetch(&moment[i], 1);
    }
  };

  std::vector<Model> models_;
};

/// Factors [X y], so that a prediction needs one solve.
template <int D>
class FixedModel final : public OnlineModel {
 public:
  void update(const double* x, double y) override {
    Eigen::Matrix<double, D + 1, 1> row;
    row << Vector::Map(x), y;
    cholesky_.rankUpdate(row);
  }

  void predict(const double* x, const Predictions& out) const override {
    const Square& lower = cholesky_.matrixLLT();
    const Vector v = lower.template topLeftCorner<D, D>().template triangularView<Eigen::Lower>().solve(Vector::Map(x));
    *out.mean = v.dot(lower.row(D).template head<D>());
    *out.variance = 1 + v.squaredNorm();
  }

 private:
  using Square = Eigen::Matrix<double, D + 1, D + 1>;
  using Vector = Eigen::Matrix<double, D, 1>;

  Eigen::LLT<Square> cholesky_{Square::Identity()};
};

}  // namespace

std::unique_ptr<OnlineModels> make_online_models(std::int64_t models, int features) {
  std::unique_ptr<OnlineModels> made;
  with_fixed_size<8, 16>(features, [&](auto size) { made = std::make_unique<FixedModels<size>>(models); });
  return made;
}

std::unique_ptr<OnlineModel> make_online_model(int features) {
  std::unique_ptr<OnlineModel> made;
  with_fixed_size<16>(features, [&](auto size) { made = std::make_unique<FixedModel<size>>(); });
  return made;
}

}  // namespace bench::peers
