// A recommender for 100,000 users, of whom a few visit all the time, most hardly ever, and half arrive on the way.
// Thompson sampling from a pooled prior has less regret than greedy choice from that prior, which settles too early on
// a genre that is good enough, and than Thompson sampling from a vague prior, which must learn each user from nothing.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <manybayes/manybayes.hpp>
#include <numeric>
#include <random>
#include <vector>

namespace mb = manybayes;

namespace {

constexpr int genres = 6;
constexpr int all_users = 100'000;
constexpr int days = 100;
constexpr int visits_a_day = 5'000;

/// A user's mean rating of each genre. It is also the type of an item's features, which are 1 for its genre.
using Taste = std::array<double, genres>;

Taste item_of(int genre) {
  Taste features{};
  features[genre] = 1;
  return features;
}

mb::View<const mb::Real, 2> matrix(const std::vector<Taste>& rows) { return {rows[0].data(), {rows.size(), genres}}; }

class World {
 public:
  World() : tastes_(all_users), by_activity_(all_users) {
    for (Taste& taste : tastes_) {
      const double generosity = normal_(random_);
      for (int genre = 0; genre < genres; ++genre) taste[genre] = 0.2 * genre + generosity + normal_(random_);
    }
    std::iota(by_activity_.begin(), by_activity_.end(), 0);
    std::ranges::shuffle(by_activity_, random_);
  }

  /// By Zipf's law, among the first `users`.
  std::vector<int> visitors(int count, std::int64_t users) {
    std::vector<int> ids;
    while (std::ssize(ids) < count) {
      const double rank = std::pow(all_users, std::uniform_real_distribution()(random_));
      if (const int user = by_activity_[static_cast<int>(rank) - 1]; user < users) ids.push_back(user);
    }
    return ids;
  }

  /// Shows each user a genre, and has `models` learn from the ratings. Returns the regret.
  template <class Models>
  double show(const std::vector<int>& users, const std::vector<int>& shown, Models& models) {
    std::vector<Taste> items;
    std::vector<double> ratings;
    double regret = 0;
    for (std::size_t i = 0; i < users.size(); ++i) {
      const Taste& taste = tastes_[users[i]];
      items.push_back(item_of(shown[i]));
      ratings.push_back(taste[shown[i]] + normal_(random_));
      regret += std::ranges::max(taste) - taste[shown[i]];
    }
    models.update({.x = matrix(items), .y = ratings, .groups = mb::Groups::ids(users)});
    return regret;
  }

 private:
  std::mt19937_64 random_{1};
  std::normal_distribution<double> normal_;
  std::vector<Taste> tastes_;
  std::vector<int> by_activity_;
};

// A pilot, in which 2,000 users each rate eight items.
mb::Summary run_pilot(const mb::Context& context, World& world) {
  mb::Summary pilot(context, all_users / 2, genres);
  std::vector<int> users, shown;
  for (int i = 0; i < 16'000; ++i) {
    users.push_back(i / 8);
    shown.push_back(i % genres);
  }
  world.show(users, shown, pilot);
  return pilot;
}

double regret_a_visit(World world, mb::Posterior models, mb::Policy policy) {
  std::vector<Taste> candidates(visits_a_day * genres);
  for (int i = 0; i < visits_a_day * genres; ++i) candidates[i] = item_of(i % genres);

  double regret = 0;
  std::vector<int> shown(visits_a_day);
  for (int day = 0; day < days; ++day) {
    models.add_models(all_users / 2 / days);
    const std::vector<int> users = world.visitors(visits_a_day, models.models());
    models.choose({.x = matrix(candidates), .ids = users}, {.choice = {shown.data(), {visits_a_day, 1}}},
                  {.policy = policy, .random = {.seed = 0, .first_draw = day * visits_a_day}});
    regret += world.show(users, shown, models);
  }
  return regret / (days * visits_a_day);
}

}  // namespace

int main() {
  World world;
  const mb::Summary pilot = run_pilot(mb::Context::automatic(), world);
  const mb::Prior pooled = pilot.pool({.noise = mb::PooledNoise::common}).prior;
  const auto vague = mb::Prior::normal({.mean = std::vector<double>(genres), .covariance = {25}, .noise_variance = 1});

  const double thompson = regret_a_visit(world, pilot.condition(pooled), mb::Policy::thompson);
  const double greedy = regret_a_visit(world, pilot.condition(pooled), mb::Policy::mean);
  const double unpooled = regret_a_visit(world, pilot.condition(vague), mb::Policy::thompson);
  fmt::print("Regret a visit:\n{:.3f}  Thompson, pooled prior\n{:.3f}  greedy, pooled prior\n", thompson, greedy);
  fmt::print("{:.3f}  Thompson, vague prior\n", unpooled);

  const bool as_claimed = thompson < greedy && thompson < unpooled;
  if (!as_claimed) fmt::print("That is not what this example claims.\n");
  return as_claimed ? 0 : 1;
}
