// Asks the shards for the fourth moments of the whitened features.
#include "host/pooling/tails.hpp"

#include <cmath>

#include "host/models/learned.hpp"

namespace manybayes::detail::pooling {

Vector tail_stretches(Shards& shards, const Screen& screen, const Whitening& whitening, double rows,
                      const Prior& earlier) {
  const int features = shards.features();
  Numbers details(TailsView<double>::size(features));
  const TailsView<double> asked{details.data(), features};
  Matrix::Map(asked.transform(), features, features) = whitening.transform().topLeftCorner(features, features);
  const Learned<const double> learned = learned_by(earlier);
  for (int j = 0; learned.numbers != nullptr && j < features; ++j) {
    const double unit = learned.units()[j] * whitening.transform()(j, j);
    asked.earlier_units()[j] = std::isfinite(unit) ? unit : 0;
  }
  const Numbers sums = shards.sum(Topic::tails, screen, details);
  Vector stretches = Vector::Ones(features);
  for (int j = 0; j < features; ++j) {
    const double excess = sums[1 + j] / rows;
    if (j != screen.intercept && excess > 1 && std::isfinite(excess)) stretches[j] = std::sqrt(excess);
  }
  return whitening.live_rows(stretches);
}

}  // namespace manybayes::detail::pooling
