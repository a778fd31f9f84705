// Scores that lie within their allowances of each other may be ranked either way. So the choices are not compared with
// the reference's, but must be in order by the reference's scores, with nothing better left out.
#include "kernels/interface/choosing.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "host/verify/draw_checks.hpp"
#include "host/verify/verifying_batch.hpp"

namespace manybayes::detail::verify {
namespace {

using kernels::graver;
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
      any.compare_output("score", out.score, kernels::reference::undefined, exactly, request, rank);
      continue;
    }
    const Rival& rival = chosen.mapped();
    rival.finding->compare_output("score", out.score, rival.score, rival.allowance, request, rank);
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

// The candidates to score again: all rows, but of arms only the `sampled` ones and those that the request chose.
std::vector<std::int64_t> places_to_check(const kernels::Choosing& what, std::int64_t request,
                                          const std::vector<std::int64_t>& sampled) {
  if (!what.among_arms) return consecutive(0, what.candidates_of(request));
  std::vector<std::int64_t> places = sampled;
  for (std::int64_t rank = 0; rank < what.out.choice.shape[1]; ++rank) {
    const std::int64_t arm = choice_at(what.out, request, rank);
    if (arm >= 0 && arm < what.candidates) places.push_back(arm);
  }
  return places;
}

// The models that are scored again, each with its finding.
class Contest {
 public:
  explicit Contest(const Replica& replica) : findings_(replica.ids.begin(), replica.ids.end()) {
    for (std::int64_t place = 0; place < replica.size(); ++place) {
      const DrawnSubject model({replica.model(place), replica.state}, replica.ids[place], replica.state);
      models_.try_emplace(replica.ids[place], model, &findings_[place]);
    }
  }

  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

  void check(const kernels::Choosing& what, std::int64_t request, const std::vector<std::int64_t>& sampled) {
    const std::vector<std::int64_t> places = places_to_check(what, request, sampled);
    // The request's own model, or any of its arms.
    const auto& [first, any] = models_.at(what.model_of(request, what.among_arms ? places.front() : 0));
    if (first.subject.undecided()) return;
    Status status = first.status();
    std::map<std::int64_t, Rival> rivals;
    for (const std::int64_t place : places) {
      auto& [model, finding] = models_.at(what.model_of(request, place));
      if (model.subject.undecided()) return;
      const Score score = model.score(what, request, place);
      status = graver(status, score.status);
      if (std::isnan(score.value)) continue;
      Allowance allowance = model.for_product(what.requests.x, what.row_of(request, place), score.spread);
      allowance.amount += std::numeric_limits<double>::epsilon() * std::abs(score.value);  // From adding the offset.
      rivals.emplace(place, Rival{score.value, allowance, finding});
    }
    // An arm outside the sample may have made it graver.
    if (what.among_arms && std::ssize(sampled) < what.candidates && what.out.status.given()) {
      status = graver(status, kernels::at<Status>(what.out.status, request));
    }
    any->compare_status(what.out.status, status, request);
    check_ranking(what.out, request, std::move(rivals), *any);
  }

 private:
  std::vector<Finding> findings_;
  std::map<std::int64_t, std::pair<DrawnSubject, Finding*>> models_;
};

}  // namespace

void VerifyingBatch::choose(const kernels::Choosing& what) const {
  const Requests& all = what.requests;
  const auto chosen = draw(groups_of(all.ids), what.among_arms ? what.candidates : what.count(), Use::query);
  const bool good_offsets =
      !all.offsets.given() || verifier_.sampler().among(*verifier_.tuned, Groups::offsets(all.offsets), all.x.shape[0],
                                                        what.count(), Use::query);
  tuned_->choose(what);
  if (!chosen || !good_offsets || (what.among_arms && chosen->rows.empty())) return;

  kernels::Choosing seen = what;
  const auto copies =
      download(*verifier_.tuned, {&seen.requests.x, &seen.requests.ids, &seen.requests.offsets,
                                  &seen.requests.logit_offsets, &seen.scoring.random.streams,
                                  &seen.scoring.draw_numbers, &seen.out.choice, &seen.out.score, &seen.out.status});
  std::vector<std::int64_t> requests = chosen->rows;
  std::set<std::int64_t> ids(chosen->models.begin(), chosen->models.end());
  if (what.among_arms) {  // Every request uses every arm, so the requests are sampled as well as the arms.
    requests = verifier_.sampler().among(0, what.count());
    for (const std::int64_t request : requests) {
      for (const std::int64_t arm : places_to_check(seen, request, {})) ids.insert(seen.model_of(request, arm));
    }
  }
  Contest contest(replicate({ids.begin(), ids.end()}));
  for (const std::int64_t request : requests) contest.check(seen, request, chosen->rows);
  verifier_.ledger.record(what.among_arms ? "choose_arms" : "choose", contest.findings());
}

}  // namespace manybayes::detail::verify
