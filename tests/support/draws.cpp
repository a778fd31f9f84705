#include "tests/support/draws.hpp"

namespace manybayes::tests {
namespace {

// A request's own arrays, in its layout.
class Arrays {
 public:
  Arrays(const Posterior& posterior, const DrawRequest& request, std::int64_t entries)
      : posterior_(posterior),
        request_(request),
        entries_(entries),
        ids_(indices(request.ids)),
        streams_(indices(request.streams)),
        numbers_(indices(request.numbers)),
        status_(Element::status, {entries, 1, 1}, request.layout) {
    if (request.logit_offsets.empty()) return;
    logit_offsets_ = {
        request.layout.real(), {std::ssize(request.logit_offsets), 1, 1}, request.layout, request.logit_offsets};
  }

  [[nodiscard]] Buffer indices(const Integers& values) const {
    return values.empty() ? Buffer() : place_indices(values, request_.layout);
  }
  [[nodiscard]] Buffer output(Element element, std::int64_t depth = 1) const {
    return {element, {entries_, request_.width, depth}, request_.layout};
  }

  [[nodiscard]] const Buffer& ids() const { return ids_; }
  [[nodiscard]] const Buffer& logit_offsets() const { return logit_offsets_; }
  [[nodiscard]] const Buffer& status() const { return status_; }

  [[nodiscard]] SampleOptions sample_options() const { return {random(), ids_, request_.as_of, numbers_}; }
  [[nodiscard]] ChooseOptions choose_options() const {
    return {request_.policy, request_.factor, random(), numbers_, request_.as_of};
  }

  /// Waits for the call.
  [[nodiscard]] Statuses statuses() const {
    posterior_.context().wait();
    Statuses statuses;
    for (const double value : status_.values()) statuses.push_back(static_cast<Status>(value));
    return statuses;
  }

 private:
  [[nodiscard]] Randomness random() const { return {request_.seed, request_.first_draw, streams_}; }

  const Posterior& posterior_;
  const DrawRequest& request_;
  std::int64_t entries_;
  Buffer ids_;
  Buffer streams_;
  Buffer numbers_;
  Buffer status_;
  Buffer logit_offsets_;
};

template <class Call>
Chosen chosen_by(const Arrays& arrays, const Table& table, const Layout& layout, Call call) {
  const Buffer x(layout.real(), {table.size(), table.features, 1}, layout, table.x);
  const Buffer choice = arrays.output(layout.index());
  const Buffer score = arrays.output(layout.real());
  call(x, Choices{choice, score, arrays.status()});
  const Statuses status = arrays.statuses();
  return {choice.values(), score.values(), status};
}

}  // namespace

Sampled sample(const Posterior& posterior, const DrawRequest& request) {
  const Arrays arrays(posterior, request, request.ids.empty() ? posterior.models() : std::ssize(request.ids));
  const Buffer coefficients = arrays.output(request.layout.real(), posterior.features());
  const Buffer variance = posterior.family() != Family::gaussian ? Buffer() : arrays.output(request.layout.real());
  posterior.sample({coefficients, variance, arrays.status()}, arrays.sample_options());
  const Statuses status = arrays.statuses();
  return {coefficients.values(), variance.values(), status};
}

SampledRows sample_predictions(const Posterior& posterior, const Table& queries, const DrawRequest& request) {
  const Arrays arrays(posterior, request, queries.size());
  const Placed placed(queries, request.layout);
  const Queries all = placed.queries();
  const Buffer mean = arrays.output(request.layout.real());
  const Buffer y = arrays.output(request.layout.real());
  posterior.sample_predictions({.x = all.x,
                                .weights = all.weights,
                                .groups = all.groups,
                                .logit_offsets = arrays.logit_offsets(),
                                .exposures = all.exposures},
                               {mean, y, arrays.status()}, arrays.sample_options());
  const Statuses status = arrays.statuses();
  return {mean.values(), y.values(), status};
}

Chosen choose(const Posterior& posterior, const Table& candidates, const DrawRequest& request) {
  const Arrays arrays(posterior, request, candidates.ids.empty() ? posterior.models() : std::ssize(candidates.ids));
  const Buffer ids = arrays.indices(candidates.ids);
  const Buffer offsets = arrays.indices(candidates.offsets);
  return chosen_by(arrays, candidates, request.layout, [&](const Buffer& x, const Choices& out) {
    posterior.choose({x, ids, offsets, arrays.logit_offsets()}, out, arrays.choose_options());
  });
}

Chosen choose_arms(const Posterior& posterior, const Table& contexts, const DrawRequest& request) {
  const Arrays arrays(posterior, request, contexts.size());
  return chosen_by(arrays, contexts, request.layout, [&](const Buffer& x, const Choices& out) {
    posterior.choose_arms({x, arrays.ids()}, out, arrays.choose_options());
  });
}

Numbers part_of(const Numbers& numbers, std::int64_t first, std::int64_t count) {
  return {numbers.begin() + first, numbers.begin() + first + count};
}

}  // namespace manybayes::tests
