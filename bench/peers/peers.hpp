// What an expert would write instead of using manybayes, on all cores, for the prior N(0, I) and unit noise.
//
// The peers are slow to compile, so they include no other header of the project.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace bench::peers {

/// Row-major rows, of which each model has `rows` in a run.
struct Batch {
  std::int64_t models = 0;
  int rows = 0;
  int features = 0;
  const double* x = nullptr;
  const double* y = nullptr;
};

/// For each model: its mean, the lower Cholesky factor of its precision packed by columns, and its log evidence.
struct Fits {
  double* mean = nullptr;
  double* factor = nullptr;
  double* log_evidence = nullptr;
};

struct Predictions {
  double* mean = nullptr;
  double* variance = nullptr;
};

/// Like manybayes, a peer predicts from the factor that it would go on updating: any inverse is made in the call.
struct Peer {
  std::string name;
  void (*fit)(const Batch& rows, const Fits& out) = nullptr;
  void (*predict)(const Batch& queries, const Fits& fits, const Predictions& out) = nullptr;
};

/// Models that take one row at a time through Eigen's `LLT::rankUpdate`.
class OnlineModels {
 public:
  virtual ~OnlineModels() = default;

  virtual void update(std::int64_t rows, const double* x, const double* y, const std::int64_t* ids) = 0;
  virtual void means(double* out) const = 0;
};

/// One such model, on one thread.
class OnlineModel {
 public:
  virtual ~OnlineModel() = default;

  virtual void update(const double* x, double y) = 0;
  virtual void predict(const double* x, const Predictions& out) const = 0;
};

/// Sums for each model, to which rows are added as they come, by id. Their memory is kept from one fit to the next.
class Scatter {
 public:
  virtual ~Scatter() = default;

  virtual void fit(std::int64_t rows, const double* x, const double* y, const std::int64_t* ids, const Fits& out) = 0;
};

/// Each thread has a share of the rows and sums of its own, or else a share of the models.
enum class Sharing : std::uint8_t { rows, models };

/// One request for each model, with 32 candidates of 16 features.
struct Round {
  const std::int64_t* ids = nullptr;
  const double* candidates = nullptr;
  /// A request's reward is the first feature of the row that it chose, plus this.
  const double* noise = nullptr;
  /// One for each request and feature, or null for the peer's own.
  const double* normals = nullptr;
};

/// Models that choose by Thompson sampling, and learn from what they chose.
class Bandits {
 public:
  virtual ~Bandits() = default;

  virtual void serve(const Round& round) = 0;
  virtual void means(double* out) const = 0;
};

#pragma GCC visibility push(default)

/// False in a build without MANYBAYES_BENCH_PEERS, where there are no peers to make.
bool built();

std::vector<Peer> batch_peers(int features);
/// These two are Laplace's method, for 3 or 8 features.
void fit_logistic(const Batch& rows, const Fits& out);
void fit_poisson(const Batch& rows, const Fits& out);
/// For 8 or 16 features.
std::unique_ptr<OnlineModels> make_online_models(std::int64_t models, int features);
/// For 3, 4, 8 or 16 features.
std::unique_ptr<Scatter> make_scatter(std::int64_t models, int features, Sharing sharing);
/// For 16 features.
std::unique_ptr<OnlineModel> make_online_model(int features);
/// Fitted to `rows`.
std::unique_ptr<Bandits> make_bandits(const Batch& rows);

#pragma GCC visibility pop

}  // namespace bench::peers
