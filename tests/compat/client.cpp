// A program written for version 1.0, which every later version must compile and satisfy. Never edit it.
// Its numbers were worked out on paper, and its draws from the formulas of docs/sampling.md.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <manybayes/manybayes.hpp>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

namespace mb = manybayes;

namespace {

using Numbers = std::vector<double>;

int failures = 0;

void expect(bool claim, int line = __builtin_LINE()) {
  if (!claim) std::cout << "line " << line << " is wrong\n";
  failures += !claim;
}

void expect_near(const Numbers& values, const Numbers& right, double error = 1e-9, int line = __builtin_LINE()) {
  expect(values.size() == right.size(), line);
  for (std::size_t i = 0; i < values.size() && i < right.size(); ++i)
    expect(std::abs(values[i] - right[i]) <= error, line);
}

template <class Error>
void expect_throw(const auto& call, int line = __builtin_LINE()) {
  try {
    call();
  } catch (const Error&) {
    return;
  }
  expect(false, line);
}

// Under the unit prior these rows give the mean (0.8, 0.6) and the covariance [6 -3; -3 4] / 15.
constexpr std::array<double, 6> line_x = {1, 0, 1, 1, 1, 2};
constexpr std::array<double, 3> line_y = {1, 2, 2};
constexpr std::array<double, 2> at_three = {1, 3};
constexpr std::array<double, 6> ones = {1, 1, 1, 1, 1, 1};
constexpr mb::Rows line = {.x = {line_x.data(), {3, 2}}, .y = line_y};
constexpr mb::Queries query = {.x = {at_three.data(), {1, 2}}};
constexpr double z_975 = 1.959963984540054;

mb::Prior unit_prior() { return mb::Prior::normal({.mean = {0, 0}, .covariance = {1}, .noise_variance = 1}); }

Numbers means_of(const mb::Posterior& posterior) {
  Numbers means(posterior.models() * posterior.features());
  posterior.describe({.mean = {means.data(), {posterior.models(), posterior.features()}}});
  return means;
}

void fitting(const mb::Context& context) {
  mb::Posterior posterior(context, 1, unit_prior());
  Numbers mean(2), error(2), covariance(4), noise_sd(1), dof(1), evidence(1), rows(1);
  std::vector<int> rejected(1);
  std::vector<mb::Status> status(1);
  posterior.fit_and_describe(line, {.mean = {mean.data(), {1, 2}},
                                    .standard_error = {error.data(), {1, 2}},
                                    .covariance = {covariance.data(), {1, 2, 2}},
                                    .noise_sd = noise_sd,
                                    .dof = dof,
                                    .log_evidence = evidence,
                                    .rows = rows,
                                    .rejected_rows = rejected,
                                    .status = status});
  expect_near(mean, {0.8, 0.6});
  expect_near(error, {std::sqrt(0.4), std::sqrt(4.0 / 15)});
  expect_near(covariance, {0.4, -0.2, -0.2, 4.0 / 15});
  expect_near(evidence, {-(3 * std::log(2 * std::numbers::pi) + std::log(15) + 1.4) / 2});
  expect(noise_sd[0] == 1 && std::isinf(dof[0]) && rows[0] == 3 && rejected[0] == 0 && status[0] == mb::Status::ok);

  const Numbers spoilt = {1, 2, NAN};
  posterior.update({.x = line.x, .y = spoilt}, {.all_or_nothing = true});
  posterior.describe({.rows = rows, .rejected_rows = rejected, .status = status});
  expect(rows[0] == 3 && rejected[0] == 3 && mb::to_string(status[0]) == "invalid_data");
  posterior.update({.x = line.x, .y = spoilt}, {.skip_nan_rows = true});
  posterior.describe({.rows = rows, .status = status});
  expect(rows[0] == 5 && status[0] == mb::Status::ok);
  expect_throw<std::invalid_argument>([&] { posterior.update({.x = line.x, .y = ones}); });

  mb::Posterior least_squares(context, 1, mb::Prior::flat(2));
  least_squares.describe({.status = status});
  expect(status[0] == mb::Status::unidentified);
  least_squares.fit(line);
  least_squares.describe({.scale_matrix = {covariance.data(), {1, 2, 2}}, .dof = dof});
  expect_near(means_of(least_squares), {7.0 / 6, 0.5});
  expect_near({covariance[3], dof[0]}, {1.0 / 12, 1});
}

void grouping(const mb::Context& context) {
  mb::Posterior posterior(context, 2, unit_prior());
  const std::vector<float> columns = {1, 1, 1, 0, 1, 2};
  const std::vector<std::int32_t> ids = {1, 1, 1};
  const std::vector<std::int64_t> offsets = {0, 3, 3};
  const Numbers halves(3, 0.5), twos(3, 2), both = {1, 2, 2, 4, 2, 4};
  posterior.fit({.x = {columns.data(), {3, 2}, {1, 3}, mb::Memory::host}, .y = line_y, .groups = mb::Groups::ids(ids)});
  expect_near(means_of(posterior), {0, 0, 0.8, 0.6});
  posterior.fit({.x = line.x, .y = line_y, .weights = halves, .counts = twos, .groups = mb::Groups::offsets(offsets)});
  expect_near(means_of(posterior), {0.8, 0.6, 0, 0});
  posterior.fit_shared({.x = line.x, .y = {both.data(), {3, 2}}});
  expect_near(means_of(posterior), {0.8, 0.6, 1.6, 1.2});

  const mb::Prior other =
      mb::Prior::normal_inverse_gamma({.mean = {5, 6}, .precision = {4, 16}, .shape = 3, .scale = 2});
  expect_near(other.covariance(), {0.25, 0, 0, 0.0625});
  expect_near(other.precision_factor(), {2, 0, 0, 4});
  expect(other.shape() == 3 && other.scale() == 2 && !other.noise_variance() && other.features() <= mb::max_features);
  mb::Posterior mixed(context,
                      mb::PriorTable{.priors = {unit_prior(), other}, .index = {1, 0}, .default_prior = other});
  expect(mixed.add_models(1) == 2);
  expect_near(means_of(mixed), {5, 6, 0, 0, 5, 6});
}

void predicting(const mb::Context& context) {
  mb::Posterior posterior(context, 1, unit_prior());
  Numbers each(3);
  posterior.backtest(line, {.mean = each});
  expect_near(each, {0, 0.5, 2});
  posterior.leave_one_out(line, {.mean = each});
  expect_near(each, {2.0 / 3, 13.0 / 11, 2});

  const Numbers outcome = {2.6};
  const double sd = std::sqrt(2.6);
  Numbers mean(1), variance(1), epistemic(1), aleatoric(1), lower(1), upper(1), density(1), quantile(1), above(1);
  std::vector<mb::Status> status(1);
  posterior.predict({.x = query.x, .y = outcome, .groups = mb::Groups::uniform(1), .thresholds = outcome},
                    {.mean = mean,
                     .variance = variance,
                     .epistemic_variance = epistemic,
                     .aleatoric_variance = aleatoric,
                     .lower = lower,
                     .upper = upper,
                     .log_density = density,
                     .status = status,
                     .quantile = quantile,
                     .exceedance = above});
  expect_near({mean[0], variance[0], epistemic[0], aleatoric[0], quantile[0], above[0]}, {2.6, 2.6, 1.6, 1, 2.6, 0.5});
  expect_near({lower[0], upper[0]}, {2.6 - z_975 * sd, 2.6 + z_975 * sd});
  expect_near(density, {-std::log(2 * std::numbers::pi * 2.6) / 2});
  posterior.predict(query, {.upper = upper, .quantile = quantile},
                    {.level = std::erf(std::sqrt(0.5)), .plug_in = true, .quantile = 0.975});
  expect_near({upper[0], quantile[0]}, {3.6, 2.6 + z_975});
  const std::vector<int> unseen = {-1};
  posterior.predict({.x = query.x, .groups = mb::Groups::ids(unseen)}, {.variance = variance, .status = status});
  expect(status[0] == mb::Status::new_key);
  expect_near(variance, {11});

  Numbers value(1), cost(1);
  posterior.decide(query, {}, {.value = value, .expected_cost = cost});
  expect_near({value[0], cost[0]}, {2.6, 2.6});
  posterior.decide(query, {.kind = mb::Loss::Kind::absolute, .too_much = 1, .too_little = 39}, {.value = value});
  expect_near(value, {2.6 + z_975 * sd});
}

void drawing(const mb::Context& context) {
  constexpr double first = -1.161359180688145, second = -0.9287142716273538, noise = -0.22179769440240166;
  const std::vector<int> stream = {11}, row = {5};
  const mb::Randomness random = {.seed = 7, .first_draw = 3, .streams = stream};
  mb::Posterior posterior(context, 1, unit_prior());
  Numbers coefficients(2), y(1), score(1);
  std::vector<int> choice(1);
  const mb::Choices best = {.choice = {choice.data(), {1, 1}}, .score = {score.data(), {1, 1}}};
  posterior.sample({.coefficients = {coefficients.data(), {1, 1, 2}}}, {.random = random});
  expect_near(coefficients, {first, second});
  posterior.sample_predictions(query, {.y = {y.data(), {1, 1}}}, {.random = random, .row_numbers = row});
  expect_near(y, {first + 3 * second + noise});
  posterior.choose({.x = query.x}, best, {.policy = mb::Policy::thompson, .random = random});
  expect_near(score, {first + 3 * second});

  posterior.fit(line);
  posterior.choose({.x = line.x}, best, {.policy = mb::Policy::mean});
  expect(choice[0] == 2);
  expect_near(score, {2});
  posterior.add_models(1);
  posterior.choose_arms({.x = query.x}, best, {.policy = mb::Policy::upper_bound, .factor = 2});
  expect(choice[0] == 1);
  expect_near(score, {2 * std::sqrt(10)});
}

void keeping(const mb::Context& context) {
  const std::vector<int> twice = {0, 0}, second = {1};
  mb::Posterior posterior(context, 1, unit_prior());
  posterior.fit(line);
  mb::Posterior twins = posterior.select(twice).copy_to(mb::Context::reference());
  twins.forget(0.5, {.ids = second});
  expect_near(means_of(twins), {0.8, 0.6, 17.0 / 26, 15.0 / 26});
  twins.reset(second);
  expect_near(means_of(twins), {0.8, 0.6, 0, 0});

  const Numbers times = {0, 10, 10};
  Numbers rows(1);
  mb::Posterior ageing(context, 1, unit_prior(), {.state = mb::Element::float32, .half_life = 10});
  ageing.update({.x = line.x, .y = line_y, .times = times});
  ageing.describe({.rows = rows}, {.as_of = 20});
  expect_near(rows, {1.25});
  ageing.advance(30);
  expect(ageing.half_life() == 10 && ageing.times() == Numbers{30});
}

void learning_priors(const mb::Context& context) {
  // A balanced one-way layout: the variance within groups is 2, and that of their means 32 / 3.
  const Numbers y = {0, 2, 4, 6, 8, 10};
  mb::Summary shard(context, 3, 1), summary(context, 3, 1);
  shard.update({.x = {ones.data(), {6, 1}}, .y = y});
  const std::vector<int> reversed = {2, 1, 0}, segments = {0, 0, 0};
  summary.merge(shard, {.into = reversed});
  Numbers coefficients(3), variance(3);
  summary.maximum_likelihood({.coefficients = {coefficients.data(), {3, 1}}, .noise_variance = variance});
  expect_near(coefficients, {9, 5, 1});
  expect_near(variance, {1, 1, 1});

  int steps = 0;
  const mb::PoolOptions common = {
      .noise = mb::PooledNoise::common, .progress = [&](int, double) { ++steps; }, .method = mb::PoolMethod::ml};
  const auto ask = [&](const Numbers& question) { return std::vector<Numbers>{shard.answer_pooling(question)}; };
  for (const mb::PooledPrior& pooled :
       {summary.pool(common), mb::pool_shards(1, ask, common), summary.pool_segments(segments, common).segments[0]}) {
    expect(pooled.converged && !pooled.unbounded && pooled.models == 3 && pooled.exact_fits == 0 && steps > 0);
    expect_near({pooled.prior.mean()[0], pooled.prior.covariance()[0], pooled.prior.noise_variance().value_or(0)},
                {5, 29.0 / 3, 2}, 1e-3);
    expect_near(means_of(summary.condition(pooled.prior)), {8.625, 5, 1.375}, 1e-3);
  }
  expect_throw<mb::NothingToPool>([&] { return mb::Summary(context, 3, 1).pool(); });

  // The noise variance is 1, so 3 mean^2 = 12 = 1 + 3 / strength.
  const Numbers rising = {1, 2, 3};
  Numbers strength(1);
  mb::Summary one(context, 1, 1);
  one.update({.x = {ones.data(), {3, 1}}, .y = rising});
  expect_near(means_of(one.tune_ridge({.strength = strength}, {.plug_in = true})), {11.0 / 6}, 1e-6);
  expect_near(strength, {3.0 / 11}, 1e-6);
}

void logistic(const mb::Context& context) {
  const Numbers y = {1, 1, 1, 0}, shares = {0.2, 0.8, 0.3, 0.7}, trials(4, 10);
  const mb::Queries intercept = {.x = {ones.data(), {1, 1}}};
  mb::Posterior posterior(context, 1, mb::Prior::logistic({.mean = {0}, .precision = {0}}));
  posterior.fit({.x = {ones.data(), {4, 1}}, .y = y}, {.laplace = true});
  expect(posterior.family() == mb::Family::logistic);
  expect_near(means_of(posterior), {std::log(3)}, 1e-7);
  Numbers probability(1), cost(1);
  posterior.predict(intercept, {.mean = probability}, {.plug_in = true});
  expect_near(probability, {0.75}, 1e-7);
  std::vector<int> action(1);
  posterior.decide_action(intercept, {{.if_zero = 0, .if_one = 100}, {2, 2}},
                          {.action = action, .expected_cost = cost});
  expect(action[0] == 1);
  expect_near(cost, {2});
  expect_near(mb::pool_logistic(context, 4, {.x = {ones.data(), {4, 1}}, .y = shares, .counts = trials}).prior.mean(),
              {0}, 1e-3);
}

void saving(const mb::Context& context) {
  const std::string path = "client_cpp.model";
  mb::KeyIndex keys(2);
  expect(keys.insert({"north", "7"}) == 0 && keys.find({"north", "07"}) == -1);
  mb::Summary summary(context, keys.size(), 2);
  summary.update(line);
  const mb::ColumnRoles roles = {.target = "y", .features = {"x"}, .intercept = true, .keys = {"region", "store"}};
  summary.save(path, {.keys = keys, .columns = roles, .prior = unit_prior()});
  expect(mb::file_kind(path) == mb::FileKind::summary && mb::Summary::load(context, path).features() == 2);

  mb::Attachments attached;
  const mb::Posterior posterior = mb::Posterior::load(context, path, &attached);
  expect(attached.keys->key(0, 1) == "7" && attached.columns->keys == roles.keys);
  expect_near(means_of(mb::Posterior::from_bytes(context, posterior.to_bytes())), {0.8, 0.6});
  std::remove(path.c_str());
  expect_throw<mb::FileError>([&] { return mb::Posterior::load(context, path); });
}

}  // namespace

int main() {
  const mb::Context verifying = mb::Context::cpu({.threads = 2}).verifying({.sample = mb::VerifyOptions::all});
  const mb::Interruption never([] { return false; });
  for (const mb::Context& context : {mb::Context::automatic(), mb::Context::reference(), verifying}) {
    std::cout << "manybayes " << mb::version() << " on " << context.name() << ", " << context.hardware() << ": "
              << context.reason() << '\n';
    for (const auto use : {fitting, grouping, predicting, drawing, keeping, learning_priors, logistic, saving})
      use(context);
    context.wait();
  }
  const mb::Verification found = verifying.verification();
  expect(found.passed() && found.models > 0 && found.worst.error <= found.worst.allowed && !verifying.device());
  expect_throw<mb::DeviceError>([] { return mb::Context::cuda({.device = 1000000}); });
  return failures != 0;
}
