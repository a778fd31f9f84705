// Questions to shards and their answers, as the plain numbers that travel between machines.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "manybayes/pooling.hpp"

namespace manybayes::detail::pooling {

using Numbers = std::vector<double>;

/// What tells the far models from the near ones, as in `PopulationView`. With nearnesses of zero, all are near.
struct Screen {
  int intercept = -1;
  Numbers centres = {};
  Numbers nearnesses = {};
};

/// What a shard can be asked about its models that have rows. The details of a question follow the screen.
enum class Topic : std::uint8_t {
  /// No details. The answer counts the models with weights; for each feature, those whose squares are too small for a
  /// column of ones; and for each, those whose squares are not what such a column has without weights.
  ones,
  /// These three answer with a `Histogram` for each column, and then a count of what was left out of them. Their
  /// details are the least value that counts, a level, and each histogram's prefix.
  means,
  /// Squared, from the centres. The least is a share of the centre's size.
  distances,
  /// One histogram, of the near models' r^2 over the rows that exceed their ranks.
  residuals,
  /// No details. The answer is the `Totals` of the near models, and then the triangle of all their rows.
  triangle,
  /// The details are a `PopulationView`, and the answer a `PoolAnswer`. A rough one is over one model in `thinning`.
  rough_pass,
  pass,
  /// For a family that iterates. The details are a `TrialView`, and the answer a `RefitView` of the near models.
  refit,
  /// So is this. The details are a `TailsView`. The answer counts the near models, and then sums z^2 (z^2 - 3) over
  /// their rows, for each whitened feature z.
  tails
};

/// `Number` is `double` or `const double`.
template <class Number>
struct TailsView {
  Number* numbers;
  int features;

  static constexpr int size(int features) { return features * (features + 1); }
  /// A site has no fourth moments, so these squared stand in for its z^2 - 3. Zero if nothing is known.
  [[nodiscard]] Number* earlier_units() const { return numbers; }
  /// Column-major. It whitens the features.
  [[nodiscard]] Number* transform() const { return numbers + features; }
};

/// A prior to fit the models under. `Number` is `double` or `const double`.
template <class Number>
struct TrialView {
  Number* numbers;
  int features;

  static constexpr int size(int features) { return 3 + features * (features + 1); }
  [[nodiscard]] Number& dispersion() const { return numbers[0]; }
  /// Unless it is 1, they are also fitted with the dispersion over this, and times this.
  [[nodiscard]] Number& nudge() const { return numbers[1]; }
  [[nodiscard]] Number& laplace() const { return numbers[2]; }
  [[nodiscard]] Number* mean() const { return numbers + 3; }
  /// Of the precision, row-major.
  [[nodiscard]] Number* factor() const { return mean() + features; }
  [[nodiscard]] Number* end() const { return numbers + size(features); }
};

/// Sums over the fitted models, in the columns in which the prior is standard. There a model has the mean z and the
/// covariance C. By Laplace's method, s is C times the gradient in z of log|C| / 2; otherwise it is zero.
template <class Number>
struct RefitView {
  Number* numbers;
  int features;

  static constexpr int size(int features) { return 6 + features * (features + 2); }
  [[nodiscard]] Number& models() const { return numbers[0]; }
  [[nodiscard]] Number& evidence() const { return numbers[1]; }
  /// What the two nudges add to that.
  [[nodiscard]] Number* gains() const { return numbers + 2; }
  /// All their rows, and those among them that came as sites.
  [[nodiscard]] Number& rows() const { return numbers[4]; }
  [[nodiscard]] Number& earlier_rows() const { return numbers[5]; }
  /// z + s, which is the evidence's gradient in the prior's mean.
  [[nodiscard]] Number* by_mean() const { return numbers + 6; }
  /// I - C, and z z' + z s' + s z', each packed. Half their difference is the gradient in the prior's covariance.
  [[nodiscard]] Number* information() const { return by_mean() + features; }
  [[nodiscard]] Number* scores() const { return information() + features * (features + 1) / 2; }
};

inline constexpr int thinning = 16;

enum Totals : std::uint8_t { total_models, total_rows, total_long_models, total_overflows, totals };

/// Quantiles are found ten bits at a time, of a key that sorts as the numbers do. At each level, a histogram counts the
/// keys that start with the bits found so far.
struct Histogram {
  static constexpr int bits = 10;
  static constexpr int bins = 1 << bits;
  static constexpr int most_levels = 6;

  static std::uint64_t key_of(double value);
  /// The number that is nearest to zero among those whose keys start with `levels` of bits.
  static double value_of(std::uint64_t prefix, int levels);
};

/// How the rows of models with a half-life count. By default, as they do at each model's own time.
struct Counting {
  std::optional<double> time = {};
  /// See host/time/ages.hpp.
  bool effective = false;
};

struct Question {
  Topic topic = Topic::ones;
  Screen screen = {};
  Numbers details = {};
  Counting counting = {};
};

int histograms_of(Topic topic, int features);

/// Throws `std::invalid_argument` for numbers that `Shards` did not make for as many features.
Question decode_question(std::string_view call, int features, const Numbers& numbers);
Numbers encode_answer(int features, Element state, const Numbers& answer);

/// The asking side. It throws `std::invalid_argument` for answers that do not fit their question.
class Shards {
 public:
  Shards(std::string_view call, int features, AskShards ask, Counting counting = {})
      : call_(call), features_(features), ask_(std::move(ask)), counting_(counting) {}

  /// To ask one shard in this process, which must outlive the result.
  template <class Answering>
  static Shards only(Answering& shard, std::string_view call, int features) {
    return {call, features, [&shard, call, features](const Numbers& question) {
              std::vector<Numbers> answers;
              answers.push_back(shard.answer(decode_question(call, features, question)));
              return answers;
            }};
  }

  /// One answer from each.
  [[nodiscard]] std::vector<Numbers> ask(Topic topic, const Screen& screen, const Numbers& details = {});
  [[nodiscard]] Numbers sum(Topic topic, const Screen& screen, const Numbers& details = {});

  [[nodiscard]] std::string_view call() const { return call_; }
  [[nodiscard]] int features() const { return features_; }
  /// The least precise of those that have answered.
  [[nodiscard]] Element state() const { return state_; }

 private:
  std::string_view call_;
  int features_;
  AskShards ask_;
  Counting counting_;
  Element state_ = Element::float64;
};

}  // namespace manybayes::detail::pooling
