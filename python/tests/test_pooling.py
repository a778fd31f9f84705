"""Learning priors through the array API."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import manybayes as mb

MODELS, EACH = 300, 12
RANDOM = np.random.default_rng(2)
IDS = np.repeat(np.arange(MODELS), EACH)
X = RANDOM.normal(size=(len(IDS), 2))
SIGNAL = np.sum(X * RANDOM.normal([1, -2], 0.5, size=(MODELS, 2))[IDS], axis=1)
Y = SIGNAL + RANDOM.normal(size=len(IDS))


@pytest.fixture
def summary():
    return mb.Summary(MODELS, 2).update(X, Y)


def test_pool_finds_the_population(summary):
    steps = []
    pooled = summary.pool(method="ml", progress=lambda step, log_evidence: steps.append(log_evidence))
    assert (pooled.converged, pooled.models, pooled.exact_fits, pooled.unbounded) == (True, MODELS, 0, False)
    assert_allclose(pooled.prior.mean, [1, -2], atol=0.1)
    assert_allclose(pooled.prior.covariance, 0.25 * np.eye(2), atol=0.1)
    assert_allclose(pooled.prior.noise_variance, 1, atol=0.1)
    assert_allclose([max(steps), summary.condition(pooled.prior).describe().log_evidence.sum()], pooled.log_evidence)
    assert not summary.pool(max_steps=1, variance_floor=0.5).converged


def test_the_prior_carries_the_population_through_a_pickle_and_a_file(summary):
    prior = summary.pool().prior
    population = prior.population(level=0.99)
    assert np.all((population.lower < [1, -2]) & (population.upper > [1, -2]))
    assert_allclose(population.spread, 0.5, atol=0.06)
    assert_allclose(population.standard_error, 0.6 / np.sqrt(MODELS), rtol=0.15)
    assert mb.Prior.flat(2).population() is None

    attached = mb.Attachments(prior=prior, pooled="own", method="bayes")
    _, loaded = mb.Summary.from_bytes_with_attachments(summary.to_bytes(attached))
    assert loaded == attached
    assert pickle.loads(pickle.dumps(prior)) == prior
    plain = mb.Prior.normal_inverse_gamma(
        prior.mean, precision_factor=prior.precision_factor, shape=prior.shape, scale=prior.scale
    )
    assert plain != prior == plain.with_population(prior.population_numbers)


def test_far_models_are_named_and_a_warm_start_is_short(summary):
    cold = summary.pool()
    warm = summary.update([[1e9, 0]], [1], ids=[7]).pool(start=cold.prior)
    assert (warm.far_models, warm.models, list(summary.far_models(cold.prior))) == ((7,), MODELS - 1, [7])
    assert warm.steps < cold.steps
    assert summary.pool_segments(np.arange(MODELS) % 2, start=cold.prior).segments[1].far_models == (7,)


def test_shards_and_segments_pool_as_their_models_do(summary):
    halves = [summary.select(np.arange(first, MODELS, 2)) for first in (0, 1)]
    sharded = mb.pool_shards(2, lambda question: (half.answer_pooling(question) for half in halves))
    assert_allclose(sharded.log_evidence, summary.pool().log_evidence)

    segments = summary.pool_segments(np.arange(MODELS) % 2)
    assert_allclose([s.log_evidence for s in segments.segments], [half.pool().log_evidence for half in halves])
    assert_allclose(
        summary.condition(segments.table).describe().log_evidence[1::2].sum(), segments.segments[1].log_evidence
    )


def test_pool_logistic():
    ones = SIGNAL + RANDOM.logistic(size=len(IDS)) > 0
    pooled = mb.pool_logistic(X, ones, models=MODELS, ids=IDS)
    assert_allclose(pooled.prior.mean, [1, -2], atol=0.25)
    assert_allclose(
        mb.Posterior(MODELS, pooled.prior).fit_and_describe(X, ones).log_evidence.sum(), pooled.log_evidence
    )


def test_a_callback_can_raise_or_read_but_not_change_the_summary(summary):
    with pytest.raises(ZeroDivisionError):
        summary.pool(progress=lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        mb.pool_shards(2, lambda _: 1 / 0)
    with pytest.raises(RuntimeError, match="in use by the call"):
        summary.pool(progress=lambda *_: summary.update(X, Y))
    assert summary.pool(progress=lambda *_: summary.models).converged


def test_nothing_to_pool_survives_a_trip_between_processes():
    with pytest.raises(mb.NothingToPool) as raised:
        mb.Summary(MODELS, 2).update(X, SIGNAL).pool(method="ml")
    assert pickle.loads(pickle.dumps(raised.value)).exact_fits == MODELS
