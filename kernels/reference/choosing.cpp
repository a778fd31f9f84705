#include "kernels/operations/choosing.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/reference/batch.hpp"
#include "kernels/reference/draws.hpp"

namespace manybayes::kernels::reference {
namespace {

// `status` is what the request would have with no scores at all.
void put_ranking(const Choices& out, std::int64_t request, const std::vector<Score>& scores, Status status) {
  std::vector<std::int64_t> places;
  for (std::int64_t place = 0; place < std::ssize(scores); ++place) {
    status = graver(status, scores[place].status);
    if (!std::isnan(scores[place].value)) places.push_back(place);
  }
  const auto score_at = [&](std::int64_t place) { return static_cast<double>(scores[place].value); };
  std::ranges::stable_sort(places, std::greater(), score_at);
  places.resize(out.choice.shape[1], -1);
  for (std::int64_t rank = 0; rank < std::ssize(places); ++rank) {
    put_choice(out, request, rank, places[rank],
               places[rank] < 0 ? static_cast<double>(undefined) : score_at(places[rank]));
  }
  put_status(out.status, status, request);
}

}  // namespace

void ReferenceBatch::choose(const Choosing& what) const {
  for (std::int64_t request = 0; request < what.count(); ++request) {
    const std::int64_t id = index_or(what.requests.ids, request, request);
    Drawer drawer(id, load(id), records().state);
    std::vector<Score> scores;
    for (std::int64_t row = what.first_row(request); row < what.first_row(request + 1); ++row) {
      scores.push_back(drawer.score_candidate(what, request, row));
    }
    put_ranking(what.out, request, scores, drawer.status());
  }
}

void ReferenceBatch::choose_arms(const ArmChoosing& what) const {
  std::vector<Drawer> arms;
  for (std::int64_t arm = 0; arm < what.arms; ++arm) {
    const std::int64_t id = index_or(what.requests.arms, arm, arm);
    arms.emplace_back(id, load(id), records().state);
  }
  std::vector<Score> scores(what.arms);
  for (std::int64_t request = 0; request < what.count(); ++request) {
    for (std::int64_t arm = 0; arm < what.arms; ++arm) scores[arm] = arms[arm].score_arm(what, request, arm);
    put_ranking(what.out, request, scores, Status::ok);
  }
}

}  // namespace manybayes::kernels::reference
