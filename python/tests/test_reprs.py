"""Whatever is printed at a prompt is short, tells what it is, and comes at once."""

import enum
import inspect
from concurrent.futures import ThreadPoolExecutor

import array_api_strict
import numpy as np
import pandas as pd
import pytest

import manybayes as mb
import manybayes.dask

RANDOM = np.random.default_rng(3)
X, Y = RANDOM.normal(size=(6000, 12)), RANDOM.normal(size=6000)
TABLE = pd.DataFrame(X).add_prefix("x").assign(key=np.arange(6000) % 30, y=Y, sold=Y > 0)
FEATURES = list(TABLE.columns[:12])


def large_things():
    context = mb.Context.cpu()
    summary = mb.Summary(200, 12, context=context).update(X, Y)
    pooled, segments = summary.pool(max_steps=3), summary.pool_segments(np.arange(200) % 50, max_steps=1)
    posterior, texts = summary.condition(pooled.prior), [f"text {number}" for number in range(5000)]
    roles = mb.ColumnRoles(features=texts, categories=dict.fromkeys(texts[:100], texts))
    miss = mb.Discrepancy(call="fit", quantity="mean", model=1, error=1 / 3, allowed=1e-9)
    grouped = mb.GroupedRegression(by="key", target="y", features=FEATURES, prior="flat").fit(TABLE)
    results = mb.Actions, mb.Choices, mb.Decisions, mb.Draws, mb.PredictiveDraws
    return [
        *(context, summary, pooled, pooled.prior, pooled.prior.population(), segments, segments.table, posterior),
        *(posterior.describe(outputs=("mean", "covariance")), posterior.predict(X), summary.maximum_likelihood()),
        *(result({"expected_cost": X, "status": np.zeros(6000, np.uint8)}) for result in results),
        *(summary.tune_ridge()[1], mb.Prior.normal(np.zeros(1000), covariance=1, noise_variance=1)),
        mb.PooledPrior(**vars(pooled) | {"far_models": tuple(range(5000))}),
        *(roles, mb.KeyIndex(), mb.Attachments(history="0" * 10_000), miss),
        mb.Verification(calls=1, models=1000, worst=miss, failed_models=1000, failures=[miss] * 1000),
        *(grouped, grouped.row_counts, mb.GroupedClassifier(target="sold", features=texts[:1000])),
        mb.GroupedRegression(target="y", prior="flat").backtest(TABLE, time=FEATURES[0]),
        *(mb.dask.ShardedModels(grouped, shards=2), mb.MixedModel(target="y", by="key", common=texts[:200])),
    ]


def test_every_public_class_is_short_and_names_itself():
    things = large_things()
    classes = (getattr(module, name) for module in (mb, mb.dask) for name in module.__all__)
    expected = {one for one in classes if inspect.isclass(one) and not issubclass(one, Exception | enum.Enum)}
    assert {type(thing) for thing in things} == expected
    for thing in things:
        text = repr(thing)
        assert text.lstrip("<").startswith(type(thing).__name__) and " at 0x" not in text
        assert len(text) < 800 and text.count("\n") < 20, text


def test_a_result_has_its_shapes_its_first_numbers_and_its_statuses():
    posterior = mb.Posterior(2, mb.Prior.flat(1)).fit(np.ones((3, 1)), [1, 1, 2], ids=[0, 0, 0])
    assert repr(posterior.predict(np.ones((1200, 1)), ids=[0] * 1199 + [1], outputs=("mean", "status"))) == (
        "Predictions\n"
        "  mean    float64[1200]  [1.333, 1.333, 1.333, 1.333, 1.333, 1.333, ...]\n"
        "  status  uint8[1200]    1,199 ok, 1 unidentified"
    )
    assert "[2, 1]  <array_api_strict array>" in repr(posterior.describe(like=array_api_strict.ones(1)))


@pytest.mark.parametrize(
    "text",
    [
        "Prior.flat(3)",
        "Prior.flat(2, family='poisson')",
        "Prior.normal(mean=[15, 0], covariance=[100, 4], noise_variance=1.5)",
        "Prior.normal_inverse_gamma(mean=[0, 0], covariance=[[2, 1], [1, 2]], shape=2, scale=3)",
        "Prior.of_family(family='student-t', mean=[1], covariance=[3], dispersion=0.5, dispersion_error=0)",
        "ColumnRoles(target='y', keys=('store',))",
    ],
)
def test_a_small_thing_shows_the_call_that_made_it(text):
    assert repr(eval(text, vars(mb))) == text


def test_models_say_what_they_are():
    posterior = mb.Posterior(5000, mb.Prior.flat(1), context=mb.Context.cpu(), state="float32", half_life=7)
    assert repr(posterior) == "<Posterior of 5,000 gaussian models with 1 feature, half-life 7, float32 state, on cpu>"
    grouped = mb.GroupedRegression(by="key", target="y", features="x0")
    assert repr(grouped) == "<GroupedRegression of 'y' on ['x0'] by ['key'], gaussian: not fitted>"
    assert repr(grouped.fit(TABLE)).endswith("gaussian: 30 models>")
    mixed = mb.MixedModel(formula="sold ~ x0 + (1 | key)", family="logistic")
    assert repr(mixed.partial_fit(TABLE)) == "<MixedModel sold ~ x0 + (1 | key), logistic: 2 terms>"


def test_a_prior_that_is_due_is_not_learned():
    models = mb.GroupedRegression(by="key", target="y").partial_fit(TABLE[:1])
    assert repr(models).endswith("1 model>")
    with pytest.warns(mb.FitWarning, match="the prior is flat"):  # It is said once, by the call that learns.
        models.describe()


def test_a_fit_on_another_thread_is_not_waited_for():
    seen = []

    def look(models):
        seen.append(elsewhere.submit(repr, models).result(timeout=10))

    class Stream:
        def __arrow_c_stream__(self, requested_schema=None):
            look(models)
            return TABLE.__arrow_c_stream__()

    with ThreadPoolExecutor(1) as elsewhere:
        for models in mb.GroupedRegression(by="key", target="y"), mb.MixedModel(formula="y ~ (1 | key)"):
            assert "busy" not in repr(models.fit(Stream()))
        posterior = mb.Posterior(30, mb.Prior.logistic([0], covariance=1))
        posterior.update_pooled(X[:, :1], Y > 0, max_steps=1, progress=lambda *_: look(posterior))
    assert len(seen) >= 3 and all(text.endswith("busy>") for text in seen)
    assert "busy" not in repr(posterior)
