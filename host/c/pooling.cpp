// Learning a pooled prior, for C.
#include <memory>

#include "host/c/arguments.hpp"

using namespace manybayes;
using namespace manybayes::c;

struct manybayes_answers {
  std::vector<std::vector<double>> value;
};

namespace {

void go_on_unless(std::int64_t result, const char* callback) {
  if (result != 0) throw Refusal{MANYBAYES_ERROR_STOPPED, fmt::format("{} returned {}", callback, result)};
}

PoolOptions options_of(const manybayes_pool_options* options) {
  const auto given = read_optional(options);
  auto ours = taken<PoolOptions>(given);
  if (given.progress) {
    ours.progress = [given](int step, double log_evidence) {
      go_on_unless(given.progress(given.user_data, step, log_evidence), "progress");
    };
  }
  return ours;
}

std::unique_ptr<manybayes_prior> handle_to(const Prior& prior) {
  return std::make_unique<manybayes_prior>(manybayes_prior{prior});
}

manybayes_pooled_prior hand_over(const PooledPrior& pooled, std::unique_ptr<manybayes_prior> prior) {
  manybayes_pooled_prior theirs = {};
  theirs.prior = prior.release();
  detail::for_each_field([](const char* /*name*/, auto number, auto& place) { place = number; }, pooled, theirs);
  return theirs;
}

template <class Learn>
manybayes_error* learn_into(const char* call, manybayes_pooled_prior* out, const Learn& learn) {
  return guarded(call, [&] {
    const Report report(out, "out");
    const PooledPrior pooled = learn();
    report.fill(hand_over(pooled, handle_to(pooled.prior)));
  });
}

// The structs lie as far apart as the caller's version of them is long.
std::vector<Report<manybayes_pooled_prior>> reports_in(manybayes_pooled_prior* out, std::int64_t count) {
  std::vector<Report<manybayes_pooled_prior>> reports;
  for (std::size_t i = 0; i < list(out, count, "out").size(); ++i) {
    auto* const next = reinterpret_cast<manybayes_pooled_prior*>(reinterpret_cast<char*>(out) + i * out->size);
    if (next->size != out->size)
      refuse("the size of out[{}] is {}, but that of out[0] is {}", i, next->size, out->size);
    reports.emplace_back(next, "out");
  }
  return reports;
}

}  // namespace

manybayes_error* manybayes_summary_pool(const manybayes_summary* summary, const manybayes_pool_options* options,
                                        manybayes_pooled_prior* out) {
  return learn_into(__func__, out, [&] { return native(summary).pool(options_of(options)); });
}

manybayes_error* manybayes_summary_far_models(const manybayes_summary* summary, const manybayes_prior* prior,
                                              int64_t* ids, int64_t room, int64_t* count) {
  return guarded(__func__, [&] {
    std::int64_t& total = required(count, "count");
    const std::size_t places = list(ids, room, "ids").size();
    const std::vector<std::int64_t> far = native(summary).far_models(native(prior));
    std::copy_n(far.begin(), std::min(places, far.size()), ids);
    total = std::ssize(far);
  });
}

manybayes_error* manybayes_summary_pool_segments(const manybayes_summary* summary, const manybayes_array* segments,
                                                 const manybayes_pool_options* options, manybayes_pooled_prior* out,
                                                 int64_t segment_count, manybayes_prior** default_prior) {
  return guarded(__func__, [&] {
    required(default_prior, "default_prior") = nullptr;
    const auto reports = reports_in(out, segment_count);
    const SegmentPriors learned =
        native(summary).pool_segments(required_vector<Index>(segments, "segments"), options_of(options));
    if (learned.segments.size() != reports.size()) {
      refuse("segment_count is {}, but there are {} segments", segment_count, learned.segments.size());
    }
    // All that may fail comes before the caller owns anything.
    std::vector<std::unique_ptr<manybayes_prior>> priors(reports.size());
    std::ranges::transform(learned.segments, priors.begin(), handle_to, &PooledPrior::prior);
    *default_prior = handle_to(learned.table.default_prior.value()).release();
    for (std::size_t i = 0; i < reports.size(); ++i)
      reports[i].fill(hand_over(learned.segments[i], std::move(priors[i])));
  });
}

manybayes_error* manybayes_pool_logistic(const manybayes_context* context, int64_t models, const manybayes_rows* rows,
                                         const manybayes_pool_options* options, manybayes_pooled_prior* out) {
  return learn_into(__func__, out,
                    [&] { return pool_logistic(native(context), models, native(rows), options_of(options)); });
}

manybayes_error* manybayes_posterior_update_pooled(manybayes_posterior* posterior, const manybayes_rows* rows,
                                                   const manybayes_pool_options* pooling,
                                                   const manybayes_update_options* options,
                                                   manybayes_pooled_prior* out) {
  return guarded(__func__, [&] {
    const Report report(out, "out");
    // Made first, as nothing may fail once the models have changed.
    std::unique_ptr<manybayes_prior> prior = handle_to(native(posterior).default_prior());
    const PooledPrior pooled =
        native(posterior).update_pooled(rows != nullptr ? native(rows) : Rows(), options_of(pooling), native(options));
    prior->value = pooled.prior;
    report.fill(hand_over(pooled, std::move(prior)));
  });
}

manybayes_error* manybayes_posterior_condition(const manybayes_posterior* posterior, const manybayes_prior* prior,
                                               const manybayes_update_options* options,
                                               manybayes_posterior** conditioned) {
  return make(__func__, conditioned, &Posterior::condition, posterior, prior, options);
}

manybayes_error* manybayes_posterior_merge(manybayes_posterior* posterior, const manybayes_posterior* other,
                                           const manybayes_merge_options* options) {
  return pass_on(__func__, &Posterior::merge, posterior, other, options);
}

manybayes_error* manybayes_pool_shards(int64_t features, manybayes_ask_shards ask, void* user_data,
                                       const manybayes_pool_options* options, manybayes_pooled_prior* out) {
  const auto ask_all = [&](const std::vector<double>& question) {
    const manybayes_doubles numbers{question.data(), std::ssize(question)};
    manybayes_answers answers;
    go_on_unless(required(ask, "ask")(user_data, &numbers, &answers), "ask");
    return std::move(answers.value);
  };
  return learn_into(__func__, out, [&] { return pool_shards(features, ask_all, options_of(options)); });
}

manybayes_error* manybayes_answers_add(manybayes_answers* answers, const manybayes_doubles* answer) {
  return guarded(__func__,
                 [&] { required(answers, "answers").value.push_back(copy_of(required(answer, "answer"), "answer")); });
}

manybayes_error* manybayes_summary_answer_pooling(const manybayes_summary* summary, const manybayes_doubles* question,
                                                  manybayes_doubles* answer) {
  return guarded(__func__, [&] {
    required(answer, "answer") = {};
    give_copy(native(summary).answer_pooling(copy_of(required(question, "question"), "question")), *answer);
  });
}

manybayes_error* manybayes_posterior_answer_pooling(const manybayes_posterior* posterior,
                                                    const manybayes_doubles* question, const manybayes_rows* rows,
                                                    manybayes_doubles* answer) {
  return guarded(__func__, [&] {
    required(answer, "answer") = {};
    give_copy(native(posterior).answer_pooling(copy_of(required(question, "question"), "question"),
                                               rows != nullptr ? native(rows) : Rows()),
              *answer);
  });
}

void manybayes_answer_free(manybayes_doubles* answer) { free_copy(answer); }
