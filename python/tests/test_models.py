"""Each argument reaches the library under its own name. The right answers come from NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import manybayes as mb

MODELS, FEATURES, EACH = 4, 3, 30
RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(MODELS * EACH, FEATURES))
IDS = np.repeat(np.arange(MODELS), EACH)
Y = np.sum(X * RANDOM.normal(size=(MODELS, FEATURES))[IDS], axis=1) + RANDOM.normal(size=len(X))
WEIGHTS, COUNTS = RANDOM.uniform(0.5, 2, size=(2, len(X)))
MEAN, COVARIANCE, NOISE = np.array([1, -1, 0.5]), np.diag([1, 2, 3.0]) + 0.2, 0.7
PRIOR = mb.Prior.normal(MEAN, covariance=COVARIANCE, noise_variance=NOISE)


def solved(model, weights=1.0):
    """The posterior mean and covariance of one model."""
    own = model == IDS
    weighted = X[own].T * np.broadcast_to(weights, len(X))[own] / NOISE
    covariance = np.linalg.inv(np.linalg.inv(COVARIANCE) + weighted @ X[own])
    return covariance @ (np.linalg.solve(COVARIANCE, MEAN) + weighted @ Y[own]), covariance


def means(weights=1.0):
    return np.array([solved(model, weights)[0] for model in range(MODELS)])


@pytest.fixture
def fitted():
    return mb.Posterior(MODELS, PRIOR).fit(X, Y)


@pytest.mark.parametrize("groups", [{}, {"ids": IDS}, {"offsets": [0, 30, 60, 90, 120]}, {"rows_per_model": EACH}])
@pytest.mark.parametrize("context", [mb.Context.cpu(), mb.Context.reference(), None])
def test_fit_with_each_grouping(groups, context):
    posterior = mb.Posterior(MODELS, PRIOR, context=context).fit(X, Y, weights=WEIGHTS, counts=COUNTS, **groups)
    described = posterior.describe(outputs=["mean", "covariance", "standard_error", "rows"])
    assert_allclose(described.mean, means(WEIGHTS * COUNTS))
    covariance = solved(2, WEIGHTS * COUNTS)[1]
    assert_allclose(described.covariance[2], covariance)
    assert_allclose(described.standard_error[2], np.sqrt(np.diag(covariance)))
    assert_allclose(described.rows, COUNTS.reshape(MODELS, EACH).sum(axis=1))


def test_describe_gives_the_noise_and_the_evidence(fitted):
    described = fitted.describe(ids=[1, -1])
    own = IDS == 1
    marginal = stats.multivariate_normal(X[own] @ MEAN, X[own] @ COVARIANCE @ X[own].T + NOISE * np.eye(EACH))
    assert_allclose(described.log_evidence[0], marginal.logpdf(Y[own]))
    assert_allclose(described.noise_sd, np.sqrt(NOISE))
    assert_array_equal(described.dof, np.inf)
    assert_allclose(described.mean[1], MEAN)
    with pytest.raises(AttributeError, match="name it in `outputs`"):
        _ = described.covariance


def test_update_adds_and_fit_restarts(fitted):
    assert_allclose(fitted.update(X, Y).describe().mean, means(2))
    assert_allclose(fitted.fit_and_describe(X, Y).mean, means())


def test_bad_rows_give_a_status():
    y = np.where(np.arange(len(Y)) == EACH, np.nan, Y)
    described = mb.Posterior(MODELS, PRIOR).fit_and_describe(X, y)
    assert list(described.status) == [mb.Status.ok, mb.Status.invalid_data, mb.Status.ok, mb.Status.ok]
    assert list(mb.Posterior(MODELS, PRIOR).fit_and_describe(X, y, skip_nan_rows=True).rejected_rows) == [0, 1, 0, 0]
    assert mb.Posterior(1, mb.Prior.flat(2)).describe().status[0] == mb.Status.unidentified


def test_a_shared_design_equals_its_repeats():
    y = Y.reshape(MODELS, EACH).T
    shared = mb.Posterior(MODELS, PRIOR).fit_shared(X[:EACH], y, weights=WEIGHTS[:EACH]).update_shared(X[:EACH], y)
    repeated = mb.Posterior(MODELS, PRIOR).fit(np.tile(X[:EACH], (4, 1)), Y, weights=np.tile(WEIGHTS[:EACH] + 1, 4))
    assert_allclose(shared.describe().mean, repeated.describe().mean)


def test_predict_and_decide(fitted):
    mean, covariance = solved(1)
    epistemic = np.sum(X @ covariance * X, axis=1)
    law = stats.norm(X @ mean, np.sqrt(epistemic + NOISE / WEIGHTS))
    queries = {"ids": np.ones(len(X), int), "weights": WEIGHTS}
    predicted = fitted.predict(X, y=Y, thresholds=COUNTS, level=0.8, quantile=0.3, **queries)
    expected = {
        "mean": law.mean(),
        "variance": law.var(),
        "epistemic_variance": epistemic,
        "aleatoric_variance": NOISE / WEIGHTS,
        "lower": law.ppf(0.1),
        "upper": law.ppf(0.9),
        "log_density": law.logpdf(Y),
        "quantile": law.ppf(0.3),
        "exceedance": law.sf(COUNTS),
        "status": mb.Status.ok,
    }
    assert vars(predicted).keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(getattr(predicted, name), values, err_msg=name)
    assert_array_equal(fitted.predict(X, plug_in=True).epistemic_variance, 0)
    assert fitted.predict(X[:1], ids=[-1]).status[0] == mb.Status.new_key
    assert_allclose(fitted.decide(X, "absolute", too_much=1, too_little=3, **queries).value, law.ppf(0.75))
    assert_allclose(fitted.decide(X, **queries).expected_cost, law.var())


def test_backtest_and_leave_one_out(fitted):
    rows = np.arange(len(X))
    assert_allclose(fitted.leave_one_out(X, Y).mean[5], X[5] @ solved(0, rows != 5)[0])
    posterior = mb.Posterior(MODELS, PRIOR)
    backtest = posterior.backtest(X, Y, quantile=0.5)
    assert_allclose(backtest.quantile[5], X[5] @ solved(0, rows < 5)[0])
    assert_allclose(backtest.log_density.reshape(MODELS, EACH).sum(axis=1), posterior.describe().log_evidence)


def test_draws_are_fresh_unless_a_seed_is_given(fitted):
    logistic = mb.Posterior(MODELS, mb.Prior.logistic(mean=np.ones(X.shape[1]), precision=1))
    calls = [
        lambda **seed: fitted.sample(**seed).coefficients,
        lambda **seed: fitted.sample_predictions(X, **seed).y,
        lambda **seed: fitted.choose(X, **seed).score,
        lambda **seed: fitted.choose_arms(X, **seed).score,
        lambda **seed: logistic.predict(X, draws=3, **seed).mean,
    ]
    for call in calls:
        assert not np.any(call() == call())
        assert not np.any(call(seed=None) == call(seed=None))
        assert_array_equal(call(seed=0), call(seed=0))


@pytest.mark.parametrize("call", ["fit", "update", "fit_and_describe", "backtest", "fit_shared", "update_shared"])
def test_a_bad_row_costs_only_itself_unless_the_call_is_all_or_nothing(call):
    y = np.where(np.arange(len(Y)) == 1, np.inf, Y)
    for all_or_nothing, lost in (False, 1), (True, len(y)):
        posterior = mb.Posterior(1, PRIOR)
        getattr(posterior, call)(X, y[:, None] if "shared" in call else y, all_or_nothing=all_or_nothing)
        found = posterior.describe()
        assert (found.rows[0], found.rejected_rows[0], found.status[0]) == (len(y) - lost, lost, mb.Status.invalid_data)


def test_draws_and_choices_share_their_random_numbers(fitted):
    draws = fitted.sample(5, seed=7).coefficients
    assert_array_equal(fitted.sample(2, seed=7, first_draw=3, ids=[2]).coefficients, draws[2:3, 3:])
    assert not np.any(fitted.sample(5, seed=8).coefficients == draws)
    assert not np.any(fitted.sample(5, seed=7, streams=[9, 8, 7, 6]).coefficients == draws)

    predictive = fitted.sample_predictions(X, 5, seed=7, ids=IDS)
    assert_allclose(predictive.mean, np.einsum("rf,rdf->rd", X, draws[IDS]))
    assert_array_equal(fitted.sample_predictions(X[7:8], 5, seed=7, ids=[0], row_numbers=[7]).y, predictive.y[7:8])

    chosen = fitted.choose(X[:9], 2, ids=[3], offsets=[0, 9], seed=7, draw_numbers=[4])
    assert_array_equal(chosen.choice[0], np.argsort(-X[:9] @ draws[3, 4])[:2])


def test_choose_arms_by_their_bounds(fitted):
    arms = [3, 0, 1]
    scores = np.array([X @ m + 2 * np.sqrt(np.sum(X @ c * X, axis=1)) for m, c in map(solved, arms)]).T
    chosen = fitted.choose_arms(X, arms=arms, policy="upper_bound", factor=2)
    assert_array_equal(chosen.choice[:, 0], scores.argmax(axis=1))
    assert_allclose(chosen.score[:, 0], scores.max(axis=1))


def test_upkeep(fitted):
    assert_allclose(fitted.select([2, 2, -1]).describe().mean, [solved(2)[0], solved(2)[0], MEAN])
    assert_array_equal(fitted.copy_to(mb.Context.reference()).describe().rows, EACH)
    assert_allclose(fitted.forget(0.5).describe().mean, means(0.5))
    assert_allclose(fitted.forget([0.2], ids=[1]).reset([0]).describe().rows, [0, 3, 15, 15])
    assert (fitted.add_models(2), fitted.models, fitted.features, fitted.default_prior) == (4, 6, FEATURES, PRIOR)


def test_half_life():
    times = np.tile(np.arange(EACH), MODELS)
    posterior = mb.Posterior(MODELS, PRIOR, half_life=8).fit(X, Y, times=times)
    later = means(0.5 ** ((40 - times) / 8))
    assert (posterior.half_life, list(posterior.times)) == (8, [EACH - 1] * MODELS)
    assert_allclose(posterior.describe(as_of=40).mean, later)
    assert_allclose(posterior.predict(X, times=np.full(len(X), 40)).mean, np.sum(X * later[IDS], axis=1))
    assert_allclose(posterior.advance(40).describe().mean, later)


def test_float32_state_keeps_fewer_digits():
    assert (mb.Summary(1, 1, state="float32").state, mb.Posterior(1, PRIOR).state) == (np.float32, np.float64)
    single = mb.Posterior(MODELS, PRIOR, state=np.float32).fit_and_describe(X, Y).mean
    assert 1e-10 < np.abs(single - means()).max() < 1e-5


def test_summaries_merge_and_condition():
    summary = mb.Summary(MODELS, FEATURES).update(X[::2], Y[::2], ids=IDS[::2])
    summary.merge(mb.Summary(MODELS, FEATURES).update(X[1::2], Y[1::2], ids=3 - IDS[1::2]), into=[3, 2, 1, 0])
    assert_allclose(summary.condition(PRIOR).describe().mean, means())

    least_squares, squares, *_ = np.linalg.lstsq(X[:EACH], Y[:EACH])
    likeliest = summary.maximum_likelihood(ids=[0])
    assert_allclose(likeliest.coefficients[0], least_squares)
    assert_allclose(likeliest.noise_variance, squares / EACH)

    table = mb.PriorTable([mb.Prior.flat(FEATURES), PRIOR], index=[0, 1, 1, 1], default_prior=PRIOR)
    for posterior in (summary.condition(table), mb.Posterior.from_priors(table).fit(X, Y)):
        assert_allclose(posterior.describe(ids=[0, 1, -1]).mean, [least_squares, solved(1)[0], MEAN])

    tuned, fit = summary.tune_ridge(unpenalised=[0])
    penalty = fit.strength[0] * np.diag([0, 1, 1])
    assert_allclose(tuned.describe().mean[0], np.linalg.solve(X[:EACH].T @ X[:EACH] + penalty, X[:EACH].T @ Y[:EACH]))


def test_logistic_models():
    ones = Y > 0
    prior = mb.Prior.logistic(np.zeros(FEATURES), precision=2)
    posterior = mb.Posterior(MODELS, prior).fit(X, ones, logit_offsets=WEIGHTS, laplace=True)
    mode = posterior.describe().mean[0]
    residuals = (ones - special.expit(X @ mode + WEIGHTS))[:EACH]
    assert_allclose(X[:EACH].T @ residuals, 2 * mode, atol=1e-6)
    assert posterior.family == "logistic"
    assert vars(posterior.sample()).keys() == {"coefficients", "status"}

    chance = posterior.predict(X).mean
    assert_array_equal(posterior.decide_action(X, [[0, 3], [1, 0]]).action, chance > 0.25)
    assert 0 < np.abs(posterior.predict(X, draws=4000, seed=1).mean - chance).max() < 0.03
    assert posterior.fit_and_describe(X, ones, max_steps=1).status[0] == mb.Status.not_converged


def test_a_verifying_context_reports():
    context = mb.Context.cpu(threads=1).verifying(sample="all")
    mb.Posterior(MODELS, PRIOR, context=context).fit(X, Y)
    found = context.verification()
    assert (found.passed, found.calls, found.models, found.failures) == (True, 2, 2 * MODELS, [])
    assert found.worst.error <= found.worst.allowed
    assert (context.name, context.device) == ("cpu", None)
    assert context.hardware.startswith("1 thread,")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: p.update(X[:, :2], Y), ValueError, "Posterior.update: x has 2 features, but the models have 3"),
        (lambda p: p.update(X[:, 0], Y), ValueError, "x is 1-D, but must be 2-D"),
        (lambda p: p.update(X, Y, ids=IDS + 1), ValueError, r"ids\[90\] is 4"),
        (lambda p: p.update(X, Y, ids=IDS, rows_per_model=30), ValueError, "only one of"),
        (lambda p: p.update(X, Y, weight=WEIGHTS), TypeError, "unexpected keyword 'weight'"),
        (lambda p: p.update(X, None), ValueError, "y was left out"),
        (lambda p: p.update(X, Y, max_steps="3"), TypeError, "max_steps is '3'"),
        (lambda p: p.predict(None), ValueError, "x must be an array"),
        (lambda p: p.predict(X, outputs=["means"]), ValueError, "'means' is not an output"),
        (lambda p: p.predict(X, level=95), ValueError, "level is 95"),
        (lambda p: p.sample(-1), ValueError, "draws is -1"),
        (lambda p: p.sample(seed=-1), TypeError, "seed is -1"),
        (lambda p: p.choose(X, policy="best"), ValueError, "policy is 'best', but must be one of"),
        (lambda p: p.forget(None), TypeError, "factor"),
        (lambda p: p.copy_to("cpu"), TypeError, "must be of type Context"),
        (lambda p: p.add_models(2**50), MemoryError, None),
        (lambda p: mb.Posterior(1, PRIOR, state="float16"), ValueError, "state is 'float16'"),
        (lambda p: mb.Posterior(1, "flat"), TypeError, "must be of type Prior"),
        (lambda p: mb.Prior.logistic([0, 0], covariance=[[1, 0, 0, 1]]), ValueError, r"has shape \(1, 4\)"),
        (lambda p: mb.Context.cuda(device=99), mb.DeviceError, "Context.automatic"),
    ],
)
def test_misuse_is_named_and_changes_nothing(fitted, call, error, message):
    with pytest.raises(error, match=message):
        call(fitted)
    assert_allclose(fitted.describe().mean, means())
