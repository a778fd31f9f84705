// One model's draws and scores, by the plain formulas.
#include "kernels/reference/draws.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/reference/iterate/mixtures.hpp"
#include "kernels/reference/random.hpp"
#include "kernels/reference/rows.hpp"

namespace manybayes::kernels::reference {
Drawer::Drawer(std::int64_t id, Model model, Element state)
    : id_(id), model_(std::move(model)), identified_(model_.identified(state)), mean_(model_.triangle.mean()) {}

Status Drawer::status() const { return model_.answer_status(id_, identified_); }

Drawn Drawer::draw_noise(const DrawName& name) const {
  Drawn drawn;
  if (!identified_) return drawn;
  const Wide shape = model_.dof() / 2;
  drawn.noise_variance =
      std::isinf(shape) ? model_.squared_scale() : inverse_gamma(name, shape, shape * model_.squared_scale());
  drawn.noise_sd = std::sqrt(std::min<Wide>(drawn.noise_variance, std::numeric_limits<double>::max()));
  return drawn;
}

const Drawn& Drawer::draw(const DrawName& name) {
  if (!latest_.coefficients.empty() && name == latest_name_) return latest_;
  latest_name_ = name;
  latest_ = draw_noise(name);
  Vector noise(mean_.size());
  for (std::size_t j = 0; j < noise.size(); ++j) noise[j] = normals(name, Purpose::coefficients, j / 2)[j % 2];
  latest_.coefficients = model_.triangle.solve(std::move(noise));
  for (std::size_t j = 0; j < mean_.size(); ++j) {
    latest_.coefficients[j] = mean_[j] + latest_.noise_sd * latest_.coefficients[j];
  }
  return latest_;
}

Wide Drawer::beyond_mean(const Vector& x, Wide multiple) const {
  const Vector v = model_.triangle.solve_transposed(x);
  const Wide leverage = dot(v, v);
  return fits_a_double(leverage) ? dot(x, mean_) + multiple * std::sqrt(leverage) : undefined;
}

Score Drawer::judged(const Vector& x, Wide offset, Wide value, Wide spread) const {
  if (!std::ranges::all_of(x, fits_a_double) || !fits_a_double(offset)) return {.status = Status::invalid_data};
  if (!identified_) return {.status = status()};
  if (!fits_a_double(value + offset)) return {.status = Status::invalid_data};
  return {value + offset, spread, status()};
}

Observation Drawer::observe(const Sampling& what, std::int64_t row, std::int64_t column) {
  if (!what.x.given()) return {.status = status()};
  const Wide weight = real_or_one(what.weights, row);
  if (!fits_a_double(weight) || weight < 0) return {.status = Status::invalid_data};
  const DrawName name = draw_name(what.random, row, id_, column);
  const Drawn& drawn = draw(name);
  const Vector x = row_of(what.x, row);
  const Score score = judged(x, offset_of(what.logit_offsets, row), dot(x, drawn.coefficients), 0);
  if (std::isnan(score.value)) return {.status = score.status};

  const auto number = static_cast<std::uint64_t>(index_or(what.row_numbers, row, row));
  if (what.likelihood.iterated()) {
    const Wide uniform = uniforms(name, Purpose::observation, number)[0];
    if (what.likelihood.outcome == Outcome::share) {
      const Wide probability = 1 / (1 + std::exp(-score.value));
      return {probability, uniform < probability ? 1.0L : 0.0L, uniform, score.status, score.value};
    }
    const Mixture given{what.likelihood, score.value, 0, weight};
    return {given.mean(), what.out.y.given() ? given.quantile(uniform, 1 - uniform) : 0, uniform, score.status,
            score.value};
  }
  const Wide sd = weight > 0 ? drawn.noise_sd / std::sqrt(weight) : infinity;
  const Wide noise = sd * normals(name, Purpose::observation, number)[0];
  return {score.value, score.value + noise, noise, score.status};
}

Score Drawer::score(const Choosing& what, std::int64_t request, std::int64_t place) {
  const std::int64_t row = what.row_of(request, place);
  const Vector x = row_of(what.requests.x, row);
  const Wide offset = offset_of(what.requests.logit_offsets, row);
  if (what.scoring.policy == Policy::mean) {
    return judged(x, offset, what.among_arms ? beyond_mean(x, 0) : dot(x, mean_), 0);
  }
  if (what.scoring.policy == Policy::upper_bound) {
    const Wide multiple = what.scoring.factor * std::sqrt(model_.squared_scale());
    return judged(x, offset, beyond_mean(x, multiple), std::abs(multiple));
  }
  if (what.among_arms) {
    const DrawName name = what.scoring.draw_of(request, place, id_);
    const Wide sd = draw_noise(name).noise_sd;
    return judged(x, offset, beyond_mean(x, sd * normals(name, Purpose::coefficients, 0)[0]), sd);
  }
  const Drawn& drawn = draw(what.scoring.draw_of(request, request, id_));
  return judged(x, offset, dot(x, drawn.coefficients), drawn.noise_sd);
}

}  // namespace manybayes::kernels::reference
