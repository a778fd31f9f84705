// Scores that lie within their allowances of each other may be ranked either way. So the choices are not compared with
// the reference's, but must be in order by the reference's scores, with nothing better left out.
#include "kernels/operations/choosing.hpp"

#include <algorithm>
#include <map>

#include "host/verify/draw_checks.hpp"
#include "host/verify/verifying_batch.hpp"
#include "kernels/reference/grouping.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::graver;
using kernels::index_or;
using kernels::reference::Score;

struct Rival {
  Wide score;
  Allowance allowance;
  Finding* finding;
};

std::int64_t choice_at(const Choices& out, std::int64_t request, std::int64_t rank) {
  return out.choice.element == Element::int64 ? kernels::at<std::int64_t>(out.choice, request, rank)
                                              : kernels::at<std::int32_t>(out.choice, request, rank);
}

void require_no_better(const Rival& later, const Rival& earlier) {
  later.finding->compare("choice", std::max(later.score, earlier.score), earlier.score,
                         {later.allowance.amount + earlier.allowance.amount, earlier.allowance.unit});
}

// `rivals` are by place, can all win, and include all that were rightly chosen. `any` answers for a wrong place.
void check_ranking(const Choices& out, std::int64_t request, std::map<std::int64_t, Rival> rivals, Finding& any) {
  std::optional<Rival> last;
  bool ran_out = false;
  for (std::int64_t rank = 0; rank < out.choice.shape[1]; ++rank) {
    const std::int64_t place = choice_at(out, request, rank);
    const auto chosen = rivals.extract(place);
    if (ran_out || chosen.empty()) {
      ran_out = true;
      any.compare("choice", place, -1, exactly);
      compare_element(any, "score", out.score, kernels::reference::undefined, exactly, request, rank);
      continue;
    }
    const Rival& rival = chosen.mapped();
    compare_element(*rival.finding, "score", out.score, rival.score, rival.allowance, request, rank);
    if (last) require_no_better(rival, *last);
    last = rival;
  }
  for (const auto& [place, rival] : rivals) {
    if (ran_out) {
      rival.finding->compare("choice", -1, place, exactly);
    } else {
      require_no_better(rival, *last);
    }
  }
}

void check_request(const kernels::Choosing& what, std::int64_t request, DrawnReplica& model, Finding& finding) {
  std::map<std::int64_t, Rival> rivals;
  Status status = model.status();
  const std::int64_t first = what.first_row(request);
  for (std::int64_t row = first; row < what.first_row(request + 1); ++row) {
    const Score score = model.score_candidate(what, request, row);
    status = graver(status, score.status);
    if (std::isnan(score.value)) continue;
    Allowance allowance = model.for_product(what.requests.x, row, score.spread);
    allowance.amount += std::numeric_limits<double>::epsilon() * std::abs(score.value);  // From adding the offset.
    rivals.emplace(row - first, Rival{score.value, allowance, &finding});
  }
  compare_status(finding, what.out.status, status, request);
  check_ranking(what.out, request, std::move(rivals), finding);
}

// The arms to recompute for a request: those in `sampled`, and those that it chose.
std::vector<std::int64_t> arms_to_check(const kernels::ArmChoosing& what, std::int64_t request,
                                        std::vector<std::int64_t> sampled) {
  for (std::int64_t rank = 0; rank < what.out.choice.shape[1]; ++rank) {
    const std::int64_t arm = choice_at(what.out, request, rank);
    if (arm >= 0 && arm < what.arms) sampled.push_back(arm);
  }
  return sampled;
}

}  // namespace

void VerifyingBatch::choose(const kernels::Choosing& what) const {
  const Requests& requests = what.requests;
  const auto chosen =
      draw(requests.ids.given() ? Groups::ids(requests.ids) : Groups::uniform(1), what.count(), Use::query);
  const bool good_offsets =
      !requests.offsets.given() || verifier_.sampler().among(*verifier_.tuned, Groups::offsets(requests.offsets),
                                                             requests.x.shape[0], what.count(), Use::query);
  if (!chosen || !good_offsets) return tuned_->choose(what);
  const Replica replica = replicate(chosen->models);
  tuned_->choose(what);

  kernels::Choosing seen = what;
  const Downloads downloads(*verifier_.tuned, {&seen.requests.x, &seen.requests.offsets, &seen.requests.logit_offsets,
                                               &seen.scoring.random.streams, &seen.scoring.draw_numbers,
                                               &seen.out.choice, &seen.out.score, &seen.out.status});
  std::vector<Finding> findings(replica.ids.begin(), replica.ids.end());
  for (const auto& [place, entries] :
       kernels::reference::rows_by_model(Groups::ids(chosen->places), std::ssize(chosen->places))) {
    DrawnReplica model(replica, place);
    if (model.undecided()) continue;
    for (const std::int64_t i : entries) check_request(seen, chosen->rows[i], model, findings[place]);
  }
  verifier_.ledger.record("choose", findings);
}

// Every request uses every arm, so the requests are sampled as well as the arms.
void VerifyingBatch::choose_arms(const kernels::ArmChoosing& what) const {
  const View<const Index, 1>& arms = what.requests.arms;
  const auto chosen = draw(arms.given() ? Groups::ids(arms) : Groups::uniform(1), what.arms, Use::query);
  tuned_->choose_arms(what);
  if (!chosen || chosen->rows.empty()) return;

  kernels::ArmChoosing seen = what;
  const Downloads downloads(*verifier_.tuned,
                            {&seen.requests.x, &seen.requests.arms, &seen.scoring.random.streams,
                             &seen.scoring.draw_numbers, &seen.out.choice, &seen.out.score, &seen.out.status});
  const std::vector<std::int64_t> requests = verifier_.sampler().among(0, what.count());
  std::map<std::int64_t, std::int64_t> place_of_arm;
  std::vector<std::int64_t> ids;
  for (const std::int64_t request : requests) {
    for (const std::int64_t arm : arms_to_check(seen, request, chosen->rows)) {
      if (place_of_arm.emplace(arm, ids.size()).second) ids.push_back(index_or(seen.requests.arms, arm, arm));
    }
  }
  const Replica replica = replicate(ids);
  std::vector<Finding> findings(ids.begin(), ids.end());
  std::vector<DrawnReplica> models;
  models.reserve(ids.size());
  for (std::int64_t place = 0; place < replica.size(); ++place) models.emplace_back(replica, place);

  for (const std::int64_t request : requests) {
    std::map<std::int64_t, Rival> rivals;
    Status status = Status::ok;
    bool undecided = false;
    for (const std::int64_t arm : arms_to_check(seen, request, chosen->rows)) {
      const std::int64_t place = place_of_arm.at(arm);
      const Score score = models[place].score_arm(seen, request, arm);
      status = graver(status, score.status);
      undecided = undecided || models[place].undecided();
      if (std::isnan(score.value)) continue;
      const Allowance allowance = models[place].for_product(seen.requests.x, request, score.spread);
      rivals.emplace(arm, Rival{score.value, allowance, &findings[place]});
    }
    if (undecided) continue;
    // An arm outside the sample may have made it graver.
    if (std::ssize(chosen->rows) < what.arms && seen.out.status.given()) {
      status = graver(status, kernels::at<Status>(seen.out.status, request));
    }
    compare_status(findings.front(), seen.out.status, status, request);
    check_ranking(seen.out, request, std::move(rivals), findings.front());
  }
  verifier_.ledger.record("choose_arms", findings);
}

}  // namespace manybayes::detail::verify
