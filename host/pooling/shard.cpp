// Answers the questions of pooling for one summary.
#include "host/pooling/shard.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/interface/upkeep.hpp"

namespace manybayes::detail::pooling {

void Shard::measure(int intercept) {
  if (measured_intercept_ == intercept) return;
  measured_.clear();
  moments_.clear();
  measured_.reserve(size_);
  moments_.reserve(size_ * order_);
  Numbers room(order_);
  for_each_model(batch_, size_, order_, [&](std::int64_t id, const kernels::Tally& tally, double* triangle) {
    const kernels::ColumnMoments columns(triangle, order_, intercept, tally.rows);
    for (int j = 0; j < order_; ++j) moments_.push_back(columns.of(j));
    const int rank = kernels::make_rank_plain<kernels::LoneThread>(triangle, order_, models_.state(), room.data());
    const double r = triangle[kernels::triangle_size(order_) - 1];
    // Counts may add up to a whole number only nearly.
    measured_.push_back({id, tally.rows, tally.rows > rank + 1e-9 ? r * r / (tally.rows - rank) : NAN});
  });
  measured_intercept_ = intercept;
}

bool Shard::is_far(std::size_t place, const Screen& screen) const {
  for (int j = 0; j < order_; ++j) {
    if (kernels::is_beyond(moments_[place * order_ + j], screen.centres[j], screen.nearnesses[j])) return true;
  }
  return false;
}

std::vector<std::int64_t> Shard::far_models(const Screen& screen) {
  measure(screen.intercept);
  std::vector<std::int64_t> ids;
  for (std::size_t place = 0; place < measured_.size(); ++place) {
    if (is_far(place, screen)) ids.push_back(measured_[place].id);
  }
  return ids;
}

// A column of ones has the mean weight as its mean square, and that is at least the weights' geometric mean.
Numbers Shard::count_ones() const {
  const int features = order_ - 1;
  const double rounding = models_.state() == Element::float64 ? 1e-9 : 1e-3;
  Numbers counts(1 + 2 * features);
  for_each_model(batch_, size_, order_, [&](std::int64_t /*id*/, const kernels::Tally& tally, const double* triangle) {
    const bool weighted = tally.log_weights != 0;
    const double least = weighted ? tally.rows * std::exp(tally.log_weights / tally.rows) : tally.rows;
    counts[0] += weighted ? 1 : 0;
    for (int j = 0; j < features; ++j) {
      const double ratio = kernels::column_product(triangle, order_, j, j) / least;
      counts[1 + j] += ratio < 1 - rounding ? 1 : 0;
      counts[1 + features + j] += std::abs(ratio - 1) > rounding ? 1 : 0;
    }
  });
  return counts;
}

Numbers Shard::histograms(const Question& question) const {
  const int columns = histograms_of(question.topic, order_ - 1);
  const double least = question.details[0];
  const int rest = 64 - (static_cast<int>(question.details[1]) + 1) * Histogram::bits;
  const std::vector<std::uint64_t> prefixes(question.details.begin() + 2, question.details.end());
  Numbers counts(std::size_t{1} * columns * Histogram::bins + 1);
  const auto count = [&](std::size_t j, double value, bool counts_at_all) {
    const std::uint64_t key = Histogram::key_of(value) >> rest;
    if (!counts_at_all) {
      ++counts.back();
    } else if (key / Histogram::bins == prefixes[j]) {
      ++counts[j * Histogram::bins + key % Histogram::bins];
    }
  };
  for (std::size_t place = 0; place < measured_.size(); ++place) {
    if (question.topic == Topic::residuals) {
      const double variance = measured_[place].residual_variance;
      if (!std::isnan(variance) && !is_far(place, question.screen)) count(0, variance, variance > least);
      continue;
    }
    for (int j = 0; j < order_; ++j) {
      const auto& moments = moments_[place * order_ + j];
      if (question.topic == Topic::means) {
        count(j, moments.mean, std::isfinite(moments.mean));
      } else {
        const double centre = question.screen.centres[j];
        const double square = moments.square_around(centre);
        count(j, square, square > (least * centre) * (least * centre));
      }
    }
  }
  return counts;
}

Numbers Shard::pooled_triangle(const Screen& screen) const {
  Numbers answer(totals);
  std::vector<std::int64_t> into(size_, -1);
  for (std::size_t place = 0; place < measured_.size(); ++place) {
    if (is_far(place, screen)) continue;
    into[measured_[place].id] = 0;
    answer[total_models] += 1;
    answer[total_rows] += measured_[place].rows;
    answer[total_long_models] += measured_[place].rows > 1 + 1e-9 ? 1 : 0;
  }
  Models pooled(call_, models_.context(), choose_priors(call_, 1, Prior::flat(order_ - 1)), {models_.state()});
  std::vector<std::int64_t> overflowed;
  if (size_ > 0) pooled.combine(call_, {.ids = into, .sources = &batch_, .overflowed = &overflowed});
  answer[total_overflows] = overflowed.empty() ? 0 : 1;
  const std::int64_t only = 0;
  const Numbers triangle = pooled.batch(call_).read({&only, 1}, kernels::Parts::all).triangles;
  answer.insert(answer.end(), triangle.begin(), triangle.end());
  return answer;
}

Numbers Shard::answer(const Question& question) {
  return encode_answer(order_ - 1, models_.state(), numbers_for(question));
}

Numbers Shard::numbers_for(const Question& question) {
  if (question.topic >= Topic::refit)
    misuse(call_, "the question is for a family that iterates, but the models are linear");
  if (question.topic == Topic::pass) return batch_.sum({question.details}).sums;
  if (question.topic == Topic::rough_pass) {
    // Not every sixteenth, as the models may come in a cycle.
    std::vector<std::int64_t> ids(size_ / thinning);
    for (std::uint64_t i = 0; i < ids.size(); ++i) {
      ids[i] = static_cast<std::int64_t>(i * thinning + (i * 0x9E3779B97F4A7C15 >> 32) % thinning);
    }
    return batch_.sum({question.details, &ids}).sums;
  }
  if (question.topic == Topic::ones) return count_ones();
  measure(question.screen.intercept);
  return question.topic == Topic::triangle ? pooled_triangle(question.screen) : histograms(question);
}

}  // namespace manybayes::detail::pooling
