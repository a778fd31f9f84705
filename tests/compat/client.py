"""A user's program, as written for release 1.0. It is never edited: every later release must run it as it is.

It writes files in the current folder. `client.pickle`, beside it, holds what `keepsakes` gave in release 1.0.
"""

import datetime as dt
import pickle
from pathlib import Path

import dask.dataframe as dd
import manybayes as mb
import numpy as np
import pandas as pd
import polars as pl
from manybayes import plots
from manybayes.dask import ShardedModels
from manybayes.sklearn import ManyBayesClassifier, ManyBayesRegressor, grouped_scorer
from matplotlib.figure import Figure

UNIT = mb.Prior.normal([0], covariance=1, noise_variance=1)
ONES = np.ones((4, 1))
# Store b has units = 1 + 2 price, and store a has 5 - price, each with residuals of 1, -2 and 1.
SALES = {"store": list("bababa"), "price": [0, 0, 1, 1, 2, 2], "units": [2.0, 6, 1, 2, 6, 4]}
LINES = {"by": "store", "target": "units", "features": ["price"], "prior": "flat"}
# Four groups with means of 0, 2, 4 and 6, and residuals of -1 and 1. The noise variance is 2, and the groups' is 5 - 1.
GROUPS = {"group": [0, 0, 1, 1, 2, 2, 3, 3], "y": [-1.0, 1, 1, 3, 3, 5, 5, 7]}
SHRUNK = [0.6, 2.2, 3.8, 5.4]


def check(found, expected, tolerance=1e-9):
    np.testing.assert_allclose(np.asarray(found, dtype=float), expected, rtol=tolerance, atol=tolerance)


def two_models(**options):
    """Model 0 is N(3, 1/4), and model 1 is N(-1, 1/2)."""
    return mb.Posterior(2, UNIT, **options).fit(ONES, [3, -2, 4, 5], ids=[0, 1, 0, 0])


def arrays():
    context = mb.Context.cpu(threads=2).verifying(sample="all")
    posterior = two_models(context=context)
    described = posterior.describe()
    check(described.mean, [[3], [-1]])
    check(described.rows, [3, 1])
    check(posterior.describe(outputs=["covariance"], ids=[1]).covariance, [[[0.5]]])
    forecast = posterior.predict([[2.0], [2.0]], ids=[0, -1], thresholds=[6, 0], level=0.6826894921370859, quantile=0.5)
    check([forecast.mean, forecast.variance, forecast.epistemic_variance], [[6, 0], [2, 5], [1, 4]])
    check([forecast.upper, forecast.quantile, forecast.exceedance], [[6 + 2**0.5, 5**0.5], [6, 0], [0.5, 0.5]])
    assert list(forecast.status) == [mb.Status.ok, mb.Status.new_key]
    assert (context.name, context.device, context.verification().passed) == ("cpu", None, True)

    mean = np.empty(2, np.float32)
    posterior.predict(ONES[:2], outputs={"mean": mean})
    check(mean, [3, -1])
    check(posterior.leave_one_out(ONES, [3, 4, 5, -2], offsets=[0, 3, 4]).mean, [3, 8 / 3, 7 / 3, 0])
    check(mb.Posterior(1, UNIT).backtest(ONES, [2, 4, 6, 8]).mean, [0, 1, 2, 3])
    check(mb.Posterior(2, UNIT).fit_shared(ONES[:1], [[2, 4]], weights=[3]).describe().mean, [[1.5], [3]])
    check(posterior.select([1, 0]).forget(0.5).describe().mean, [[-2 / 3], [2.4]])
    aging = mb.Posterior(1, UNIT, half_life=10).update(ONES[:2], [4, 1], times=[0, 10])
    check(aging.describe(as_of=20).rows, [0.75])


def draws_and_decisions():
    posterior = two_models()
    draws = posterior.sample(4000, seed=7).coefficients
    check([draws.mean(axis=1), draws.var(axis=1)], [[[3], [-1]], [[0.25], [0.5]]], 0.05)
    check(posterior.sample_predictions(ONES[:2], 3, seed=7).mean, draws[:, :3, 0])
    check(posterior.choose([[1], [2], [1], [2]], policy="mean").choice, [[1], [0]])
    check(posterior.choose_arms(ONES[:1], 2, policy="upper_bound", factor=2).score, [[4, 2**0.5 - 1]])
    check(posterior.decide(ONES[:2], "absolute", too_much=1, too_little=1).value, [3, -1])
    coin = mb.Posterior(1, mb.Prior.logistic([0], precision=0)).fit(ONES, [1, 1, 1, 0], laplace=True)
    check(coin.describe().mean, [[np.log(3)]], 1e-6)
    check(coin.decide_action(ONES[:1], [[0, 1], [1, 0]]).action, [1])


def pooling_and_files():
    keys = mb.KeyIndex()
    ids = keys.insert(GROUPS["group"])
    first, second = (mb.Summary(4, 1).update(ONES, GROUPS["y"][half::2], ids=ids[half::2]) for half in (0, 1))
    summary = first.merge(second)
    pooled = summary.pool(noise="common", method="ml")
    check([pooled.prior.mean[0], pooled.prior.covariance[0, 0], pooled.prior.noise_variance], [3, 4, 2], 1e-4)
    shards = summary.select([0, 1]), summary.select([2, 3])
    apart = mb.pool_shards(1, lambda question: [shard.answer_pooling(question) for shard in shards], method="ml")
    check(apart.log_evidence, pooled.log_evidence, 1e-6)
    check(summary.maximum_likelihood().coefficients[:, 0], [0, 2, 4, 6])
    check(summary.condition(mb.PriorTable([UNIT, mb.Prior.flat(1)], [0, 0, 1, 1])).describe().mean[1:3, 0], [4 / 3, 4])

    roles = mb.ColumnRoles(target="y", intercept=True, keys=["group"])
    summary.save("groups.model", mb.Attachments(keys=keys, columns=roles, prior=pooled.prior))
    posterior, attached = mb.Posterior.load_with_attachments("groups.model", context=mb.Context.reference())
    check(posterior.describe().mean[:, 0], SHRUNK, 1e-4)
    check(mb.GroupedRegression.load("groups.model").coefficients()["mean"], SHRUNK, 1e-4)
    assert (mb.file_kind("groups.model"), attached.columns, attached.keys.key(3)) == ("summary", roles, ("3",))
    assert mb.Summary.from_bytes(summary.to_bytes()).models == 4
    np.testing.assert_raises(mb.FileError, mb.Summary.load, "absent.model")
    np.testing.assert_raises(mb.NothingToPool, mb.Summary(4, 1).pool)
    np.testing.assert_raises(ValueError, summary.update, ONES, [1, 2])


def tables():
    sales = pd.DataFrame(SALES)
    model = mb.GroupedRegression(**LINES).fit(sales[:2]).partial_fit(pl.DataFrame(SALES)[2:])
    tidy = model.coefficients(library="pandas")
    assert list(tidy.columns) == ["store", "term", "mean", "standard_error", "status"]
    check([tidy["mean"], tidy["standard_error"] ** 2], [[1, 2, 5, -1], [5, 3, 5, 3]])
    check(model.describe()["coef_price"], [2, -1])
    forecast = model.predict(pd.DataFrame({"store": ["a", "c", None], "price": 10}), level=0.9)
    assert list(forecast["status"]) == ["ok", "new_key", "invalid_data"]
    check(forecast["mean"], [-5, np.nan, np.nan])
    assert (model.terms, model.keys.texts(), model.row_counts.used) == (["intercept", "price"], ["b", "a"], 4)

    by_shelf = mb.GroupedRegression(target="units", features="store", categories={"store": ["b", "a"]}).fit(sales)
    assert by_shelf.terms == ["intercept", "store[a]"]
    check(by_shelf.coefficients()["mean"], [3, 1])
    shares = pd.DataFrame({"share": [0.25], "trials": [8]})
    classifier = mb.GroupedClassifier(target="share", counts="trials", prior="flat", method="laplace")
    check(classifier.fit(shares).describe()["coef_intercept"], [-np.log(3)])

    axes = Figure().subplots(1, 3)
    assert plots.predictive_bands(model, sales, along="price", keys=["a"], axes=axes[:1]) == [axes[0]]
    assert plots.shrinkage(model, "price", ax=axes[1]) is axes[1]
    assert plots.calibration(model, sales, ax=axes[2]) is axes[2]

    lazy = dd.from_pandas(sales, npartitions=2)
    ShardedModels(mb.GroupedRegression(**LINES), shards=2).fit(lazy).save("shards")
    check(ShardedModels.load("shards").predict(lazy, keep="units").compute()["mean"], [1, 5, 3, 4, 5, 3])


def estimators():
    x, y, groups = np.ones((8, 1)), np.array(GROUPS["y"]), GROUPS["group"]
    regressor = ManyBayesRegressor(common_noise=True, method="ml", fit_intercept=False).fit(x, y, groups=groups)
    check(regressor.coef_[:, 0], SHRUNK, 1e-4)
    check(regressor.predict(x[:2], return_std=True, groups=[3, 9]), [[5.4, 3], [2.8**0.5, 6**0.5]], 1e-4)
    check(grouped_scorer(lambda y, mean: max(abs(y - mean)))(regressor, x, y, groups=groups), 1.6, 1e-4)
    classifier = ManyBayesClassifier().fit(y[:, np.newaxis], np.where(y > 3, "high", "low"))
    assert list(classifier.predict([[-5], [9]])) == ["low", "high"]


def keepsakes():
    days = pd.DataFrame(GROUPS).astype({"group": "int32"}).assign(day=pd.Timestamp("2024-01-01"))
    settings = {"by": "group", "target": "y", "common_noise": True, "half_life": dt.timedelta(days=7), "time": "day"}
    logistic = mb.Prior.logistic([0], precision=0)
    return {
        "posterior": two_models(context=mb.Context.cpu(threads=1)),
        "predictions": two_models().predict(ONES[:2]),
        "summary": mb.Summary(1, 1).update(ONES, [1, 2, 3, 6]),
        "unfitted": mb.GroupedRegression(**LINES),
        "regression": (regression := mb.GroupedRegression(**settings).fit(days)),
        "keys": regression.keys,
        "classifier": mb.GroupedClassifier(target="y", prior=logistic, method="laplace").fit(
            pl.DataFrame({"y": [1, 1, 1, 0]})
        ),
    }


def use(kept):
    check(kept["posterior"].update(ONES[:1], [8], ids=[0]).describe().mean, [[4], [-1]])
    check(kept["predictions"].variance, [1.25, 1.5])
    check(kept["summary"].condition(UNIT).describe().mean, [[2.4]])
    check(kept["unfitted"].fit(pd.DataFrame(SALES)).describe()["coef_price"], [2, -1])
    regression = kept["regression"]
    fresh = mb.GroupedRegression(by="group", target="y", common_noise=True).fit(pd.DataFrame(GROUPS))
    check(regression.describe()["coef_intercept"], fresh.describe()["coef_intercept"], 1e-4)
    check(regression.describe(as_of="2024-01-08")["rows"], [1, 1, 1, 1])
    assert (regression.describe()["group"].dtype, regression.pooled.models) == ("int32", 4)
    assert (regression.row_counts.used, list(kept["keys"].find([2, 9]))) == (8, [2, -1])
    check(kept["classifier"].coefficients().get_column("mean"), [np.log(3)], 1e-6)


if __name__ == "__main__":
    arrays()
    draws_and_decisions()
    pooling_and_files()
    tables()
    estimators()
    use(pickle.loads(pickle.dumps(keepsakes())))
    use(pickle.loads(Path(__file__).with_suffix(".pickle").read_bytes()))
