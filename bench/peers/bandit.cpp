// Thompson sampling on Eigen's LLT, at a size fixed at compile time. Each request is chosen and learned from in one go.
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <atomic>
#include <boost/random/normal_distribution.hpp>
#include <utility>
#include <vector>

#include "bench/peers/common.hpp"

namespace bench::peers {
namespace {

/// One of the fastest generators that pass BigCrush. Boost turns its bits into normals with a ziggurat.
struct SplitMix64 {
  using result_type = std::uint64_t;  // NOLINT(readability-identifier-naming): the standard's name.
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }

  result_type operator()() {
    result_type bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  result_type state;
};

template <int D, int Candidates>
class FixedBandits final : public Bandits {
 public:
  explicit FixedBandits(const Batch& rows) {
    models_.reserve(rows.models);
    prefer_huge_pages(models_.data(), rows.models * sizeof(Model));
    models_.assign(rows.models, Model{});
    for (std::int64_t row = 0; row < rows.models * rows.rows; ++row) {
      models_[row / rows.rows].update(rows.x + row * D, rows.y[row]);
    }
  }

  void serve(const Round& round) override {
    const std::int64_t requests = std::ssize(models_);
    for_each_model(requests, [&] {
      SplitMix64 seeder{seeds_++};
      return [&, bits = SplitMix64{seeder()}](std::int64_t request) mutable {
        const auto rows_of = [&](std::int64_t i) { return round.candidates + i * Candidates * D; };
        const std::int64_t next = std::min(request + 1, requests - 1);
        models_[round.ids[next]].prefetch();

        Model& model = models_[round.ids[request]];
        Vector normals;
        for (int j = 0; j < D; ++j) {
          normals[j] =
              round.normals != nullptr ? round.normals[request * D + j] : boost::random::normal_distribution<>()(bits);
          for (int i = 0; i < Candidates; i += line) __builtin_prefetch(rows_of(next) + j * Candidates + i);
        }
        const Vector w = model.draw(normals);

        const auto rows = Eigen::Matrix<double, Candidates, D, Eigen::RowMajor>::Map(rows_of(request));
        const Eigen::Matrix<double, Candidates, 1> scores = rows.lazyProduct(w);
        Eigen::Index best = 0;
        scores.maxCoeff(&best);
        model.update(rows.row(best).data(), rows(best, 0) + round.noise[request]);
      };
    });
  }

  void means(double* out) const override {
    for (const Model& model : models_) Vector::Map(std::exchange(out, out + D)) = model.draw(Vector::Zero());
  }

 private:
  using Square = Eigen::Matrix<double, D + 1, D + 1>;
  using Vector = Eigen::Matrix<double, D, 1>;

  /// Factors [X y], so that a draw needs one solve. That is a quarter faster than keeping X'y beside the factor.
  struct Model {
    Eigen::LLT<Square> cholesky{Square::Identity()};

    void update(const double* x, double y) {
      Eigen::Matrix<double, D + 1, 1> row;
      row << Vector::Map(x), y;
      cholesky.rankUpdate(row);
    }

    [[nodiscard]] Vector draw(const Vector& normals) const {
      const Square& lower = cholesky.matrixLLT();
      Vector w = lower.row(D).template head<D>().transpose() + normals;
      lower.template topLeftCorner<D, D>().transpose().template triangularView<Eigen::Upper>().solveInPlace(w);
      return w;
    }

    void prefetch() const {
      for (int j = 0; j <= D; ++j) {
        for (int i = D; i >= j; i -= line) __builtin_prefetch(&cholesky.matrixLLT()(i, j), 1);
      }
    }
  };

  static constexpr int line = 8;

  std::vector<Model> models_;
  std::atomic<std::uint64_t> seeds_ = 0;
};

}  // namespace

std::unique_ptr<Bandits> make_bandits(const Batch& rows) { return std::make_unique<FixedBandits<16, 32>>(rows); }

}  // namespace bench::peers
