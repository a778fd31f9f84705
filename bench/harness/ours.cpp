// Sets up and times each of our calls on host arrays.
#include "bench/harness/ours.hpp"

#include "bench/harness/timing.hpp"

namespace bench {

namespace mb = manybayes;

mb::Prior normal_prior(int features, double variance) {
  return mb::Prior::normal({.mean = std::vector<double>(features), .covariance = {variance}, .noise_variance = 1});
}

mb::Prior vague_prior(int features) { return normal_prior(features, 1e6); }

mb::Prior family_prior(mb::Family family, int features) {
  return mb::Prior::of_family({.family = family, .mean = std::vector<double>(features), .covariance = {1}});
}

mb::Rows rows_of(const Table& table) {
  mb::Rows rows{.x = {table.x.data(), {table.y.size(), table.shape.features}}, .y = table.y};
  if (!table.ids.empty()) rows.groups = mb::Groups::ids(table.ids);
  if (!table.offsets.empty()) rows.groups = mb::Groups::offsets(table.offsets);
  return rows;
}

mb::Posterior trained(const mb::Context& context, const Table& table) {
  mb::Posterior posterior(context, table.shape.models, normal_prior(table.shape.features));
  posterior.fit({.x = {table.x.data(), {table.y.size(), table.shape.features}}, .y = table.y});
  return posterior;
}

Answers fit_answers(Shape shape) {
  return {{"mean", std::vector<double>(shape.models * shape.features)},
          {"log_evidence", std::vector<double>(shape.models)}};
}

mb::Description description_of(Answers& answers, Shape shape) {
  return {.mean = {answers.at("mean").data(), {shape.models, shape.features}},
          .log_evidence = answers.at("log_evidence")};
}

Answers predict_answers(Shape shape) {
  return {{"mean", std::vector<double>(shape.all_rows())}, {"variance", std::vector<double>(shape.all_rows())}};
}

Outcome time_fit(mb::Posterior& posterior, const Table& table, const mb::UpdateOptions& options) {
  Outcome outcome{.answers = fit_answers(table.shape)};
  const mb::Description description = description_of(outcome.answers, table.shape);
  outcome.seconds = best_seconds([&] { posterior.fit_and_describe(rows_of(table), description, options); });
  return outcome;
}

Contender our_fit(const mb::Context& context) {
  return {context.name(), [context](const Table& table) {
            mb::Posterior posterior(context, table.shape.models, normal_prior(table.shape.features));
            return time_fit(posterior, table);
          }};
}

Contender our_family_fit(const mb::Context& context, mb::Family family) {
  const auto run = [=](const Table& table) {
    mb::Posterior posterior(context, table.shape.models, family_prior(family, table.shape.features));
    return time_fit(posterior, table);
  };
  return {context.name(), run, variational_tolerance};
}

Contender our_predict(const mb::Context& context) {
  return {context.name(), [context](const Table& table) {
            const Shape shape = table.shape;
            mb::Posterior posterior(context, shape.models, normal_prior(shape.features));
            posterior.fit(rows_of(table));
            Outcome outcome{.answers = predict_answers(shape)};
            const mb::Queries queries{.x = {table.queries.data(), {shape.all_rows(), shape.features}}};
            const mb::Predictions out{.mean = outcome.answers.at("mean"), .variance = outcome.answers.at("variance")};
            outcome.seconds = best_seconds([&] { posterior.predict(queries, out); });
            return outcome;
          }};
}

Contender our_update(const mb::Context& context) {
  return {context.name(), [context](const Table& table) {
            const Shape shape = table.shape;
            mb::Posterior posterior(context, shape.models, normal_prior(shape.features));
            Outcome outcome{.answers = {{"mean", std::vector<double>(shape.models * shape.features)}}};
            posterior.update(rows_of(table));
            posterior.describe({.mean = {outcome.answers.at("mean").data(), {shape.models, shape.features}}});
            outcome.seconds = best_seconds([&] { posterior.update(rows_of(table)); });
            return outcome;
          }};
}

Contender our_sample(const mb::Context& context) {
  return {
      context.name(), [context](const Table& table) {
        const Shape shape = table.shape;
        const mb::Posterior posterior = trained(context, table);
        Outcome outcome{.answers = {{"coefficients", std::vector<double>(shape.all_rows() * shape.features)}}};
        const mb::Draws out{{outcome.answers.at("coefficients").data(), {shape.models, shape.rows, shape.features}}};
        outcome.seconds = best_seconds([&] { posterior.sample(out, {.random = {.seed = 0}}); });
        return outcome;
      }};
}

Contender our_choose(const mb::Context& context) {
  return {context.name(), [context](const Table& table) {
            const Shape shape = table.shape;
            const mb::Posterior posterior = trained(context, table);
            Outcome outcome{.answers = {{"score", std::vector<double>(shape.models)}}};
            std::vector<std::int64_t> choice(shape.models);
            const mb::Requests requests{{table.queries.data(), {shape.all_rows(), shape.features}}};
            const mb::Choices out{{choice.data(), {shape.models, 1}},
                                  {outcome.answers.at("score").data(), {shape.models, 1}}};
            outcome.seconds = best_seconds([&] { posterior.choose(requests, out, {.random = {.seed = 0}}); });
            return outcome;
          }};
}

}  // namespace bench
