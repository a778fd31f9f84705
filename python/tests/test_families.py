"""The families that iterate, through the arrays, the table classes, scikit-learn, the plots and Dask."""

import pickle

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score

import manybayes as mb
from manybayes import plots
from manybayes.dask import ShardedModels
from manybayes.sklearn import ManyBayesClassifier, ManyBayesRegressor, grouped_scorer

FAMILIES = ["logistic", "poisson", "negative-binomial", "student-t"]
COUNTS = "poisson", "negative-binomial"
KEYS, MEAN, SPREAD, DISPERSION = 40, np.array([0.5, 0.4]), np.array([0.6, 0.3]), 0.4
TRUTH = np.random.default_rng(0).normal(MEAN, SPREAD, size=(KEYS, 2))

each_family = pytest.mark.parametrize("family", FAMILIES)


def table_of(family, rows=1600, seed=1):
    random = np.random.default_rng(seed)
    key, x, days = random.integers(KEYS, size=rows), random.normal(size=rows), random.integers(1, 8, size=rows)
    line = TRUTH[key, 0] + TRUTH[key, 1] * x
    y = {
        "logistic": random.random(rows) < special.expit(line),
        "poisson": random.poisson(days * np.exp(line)),
        "negative-binomial": random.poisson(days * np.exp(line) * random.gamma(1 / DISPERSION, DISPERSION, rows)),
        "student-t": line + DISPERSION * random.standard_t(4, rows),
    }[family]
    return pd.DataFrame({"key": key, "x": x, "days": days, "y": y * 1.0})


def rows_of(family, table):
    rows = {"x": np.column_stack([np.ones(len(table)), table["x"]]), "y": table["y"], "ids": table["key"]}
    return rows | {"exposures": table["days"] if family in COUNTS else None}


def grouped(family, **settings):
    settings |= {"by": "key", "target": "y", "features": "x"}
    if family == "logistic":
        return mb.GroupedClassifier(**settings)
    return mb.GroupedRegression(**settings, family=family, exposure="days" if family in COUNTS else None)


def unfitted(family):
    return mb.Posterior(KEYS, mb.Prior.flat(2, family=family))


def assert_near(ours, theirs, errors):
    """Tables of coefficients, to within so many standard errors, as a root mean square."""
    ours, theirs = (table.sort_values(["key", "term"], ignore_index=True) for table in (ours, theirs))
    assert_array_equal(ours[["key", "term", "status"]], theirs[["key", "term", "status"]])
    for name in "mean", "standard_error":
        assert np.mean(np.square((ours[name] - theirs[name]) / theirs["standard_error"]).to_numpy()) < errors**2


@each_family
def test_pooling_finds_the_truth_and_survives_a_pickle(family):
    posterior, steps = unfitted(family), []
    pooled = posterior.update_pooled(**rows_of(family, table_of(family)), progress=lambda step, _: steps.append(step))
    prior, found = pooled.prior, posterior.describe()
    assert (pooled.converged, pooled.models, prior.family, posterior.default_prior) == (True, KEYS, family, prior)
    assert steps
    population = prior.population(level=0.999)
    assert np.all((population.lower < MEAN) & (population.upper > MEAN))
    assert 0.7 < np.std((found.mean - TRUTH) / found.standard_error) < 1.3
    assert prior.dispersion == (None if family in ("logistic", "poisson") else pytest.approx(DISPERSION, rel=0.15))
    assert pickle.loads(pickle.dumps(pooled)) == pooled
    assert_array_equal(pickle.loads(pickle.dumps(posterior)).describe().mean, found.mean)


def test_a_prior_keeps_its_family_and_its_dispersion():
    known = mb.Prior.of_family("student-t", [1, 2], covariance=3, dispersion=0.5)
    unknown = mb.Prior.of_family("student-t", [1, 2], covariance=3)
    assert (known.dispersion, known.dispersion_error, unknown.dispersion) == (0.5, 0, None)
    assert pickle.loads(pickle.dumps([known, unknown])) == [known, unknown] != [unknown, known]
    assert repr(unknown).startswith("Prior.of_family(family='student-t'")
    assert mb.Prior.of_family("logistic", [0], precision=1) == mb.Prior.logistic([0], precision=1)

    posterior = mb.Posterior(KEYS, unknown)
    learned = posterior.update_pooled(**rows_of("student-t", table_of("student-t")), only_dispersion=True).prior
    assert_array_equal([learned.mean, np.diag(learned.covariance)], [unknown.mean, np.diag(unknown.covariance)])
    assert learned.dispersion == pytest.approx(DISPERSION, rel=0.15)


def test_a_rate_is_the_total_over_the_exposure():
    rows = {"x": np.ones((3, 1)), "y": [2, 0, 10], "exposures": [1, 2, 3]}
    posterior = mb.Posterior(1, mb.Prior.flat(1, family="poisson"))
    assert_allclose(posterior.fit_and_describe(**rows, laplace=True).mean, np.log(2), atol=1e-6)
    found = posterior.predict([[1]], exposures=[5], y=[7], quantile=0.9, plug_in=True)
    assert_allclose([found.mean, found.quantile], [[10], [stats.poisson.ppf(0.9, 10)]], rtol=1e-6)
    assert_allclose(found.log_density, stats.poisson.logpmf(7, 10), rtol=1e-5)
    assert_allclose(posterior.fit(**rows).describe().mean, np.log(2) - 1 / 24, atol=1e-3)
    assert_allclose(posterior.decide([[1]], exposures=[5]).value, 10, rtol=1e-3)
    assert posterior.update([[1]], [0.5]).describe().status[0] == mb.Status.invalid_data


def test_posteriors_merge_take_another_prior_and_pool_as_shards():
    table = table_of("poisson")
    whole, rows = unfitted("poisson"), rows_of("poisson", table)
    pooled = whole.update_pooled(**rows)
    expected = whole.describe()

    wide = mb.Prior.of_family("poisson", [0, 0], covariance=4)
    first, second = (mb.Posterior(KEYS, wide).fit(**rows_of("poisson", table[half::2])) for half in (0, 1))
    order = np.arange(KEYS)[::-1]
    found = first.merge(second.select(order), into=order).condition(pooled.prior).describe()
    assert_array_equal(found.rows, expected.rows)
    assert_allclose((found.mean - expected.mean) / expected.standard_error, 0, atol=0.2)
    assert_allclose(first.update_pooled().prior.population().spread, pooled.prior.population().spread, rtol=0.02)

    shards = [(unfitted("poisson"), rows_of("poisson", part)) for _, part in table.groupby(table["key"] % 2)]

    def ask(question):
        return [shard.answer_pooling(question, **own) for shard, own in shards]

    apart = mb.pool_shards(2, ask, start=mb.Prior.flat(2, family="poisson"))
    assert_allclose(apart.prior.covariance, pooled.prior.covariance, atol=1e-3)


@each_family
def test_a_table_in_parts_comes_near_one_fit(family, tmp_path):
    table = table_of(family)
    whole, posterior = grouped(family).fit(table), unfitted(family)
    posterior.update_pooled(**rows_of(family, table))
    queries = rows_of(family, table[:50])
    assert_allclose(whole.predict(table[:50])["mean"], posterior.predict(**queries).mean, rtol=1e-3, atol=1e-3)

    grouped(family).fit(table[:800]).save(tmp_path / "half")
    updated = type(whole).load(tmp_path / "half").partial_fit(table[800:])
    merged = pickle.loads(pickle.dumps(grouped(family).fit(table[:800]))).merge(grouped(family).fit(table[800:]))
    for models in updated, merged:
        assert (models.family, models.pooled.models) == (family, KEYS)
        assert_near(models.coefficients(), whole.coefficients(), 0.25 if family == "student-t" else 0.03)
        assert_allclose(models.population()["spread"], whole.population()["spread"], rtol=0.1)


def test_a_fresh_fit_forgets_the_dispersion_that_a_file_had_learned(tmp_path):
    settings = grouped("student-t", prior=mb.Prior.of_family("student-t", [0, 0], covariance=9))
    table = table_of("student-t", 400)
    settings.fit(table.assign(y=10 * table["y"])).save(tmp_path / "wide")
    assert mb.GroupedRegression.load(tmp_path / "wide").fit(table).prior == settings.fit(table).prior


@each_family
def test_the_estimators_agree_with_the_table_classes(family):
    table = table_of(family, 400)
    given = {"groups": table["key"]} | ({"exposures": table["days"]} if family in COUNTS else {})
    for method in "bayes", "laplace":
        expected = grouped(family, method=method).fit(table).predict(table)["mean"]
        if family == "logistic":
            estimator = ManyBayesClassifier(method=method).fit(table[["x"]], table["y"], **given)
            found = estimator.predict_proba(table[["x"]], **given)[:, 1]
        else:
            estimator = ManyBayesRegressor(family=family, method=method).fit(table[["x"]], table["y"], **given)
            found = estimator.predict(table[["x"]], **given)
        assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def test_an_estimator_with_more_features_than_rows_answers_with_numbers():
    x = np.random.default_rng(0).normal(size=(9, 12))
    regressor = ManyBayesRegressor(family="student-t").fit(x[:6], x[:6, 0])
    assert np.isfinite(regressor.predict(x[6:], return_std=True)).all()


def test_an_estimator_has_no_count_for_a_new_key_without_a_population():
    table = table_of("poisson", 200)
    with pytest.warns(mb.FitWarning, match="weak one"):
        regressor = ManyBayesRegressor(family="poisson").fit(table[["x"]], table["y"], groups=table["key"] % 2)
    assert np.isnan(regressor.predict(table[["x"]][:2], groups=[0, 7])).tolist() == [False, True]


@pytest.mark.parametrize("scoring", [None, grouped_scorer(r2_score)])
def test_exposures_are_routed_as_groups_are(scoring):
    table = table_of("poisson", 800)
    routed = {"groups": table["key"], "exposures": table["days"]}
    with sklearn.config_context(enable_metadata_routing=True):
        regressor = ManyBayesRegressor(family="poisson")
        scores = cross_val_score(regressor, table[["x"]], table["y"], cv=KFold(2), scoring=scoring, params=routed)
    assert scores.min() > 0.75


@pytest.mark.parametrize("family", ["negative-binomial", "student-t"])
def test_the_plots_show_the_predictions(family):
    table = table_of(family)
    models, (ax, other) = grouped(family).fit(table), plt.figure().subplots(2)
    plots.predictive_bands(models, table, along="x", keys=[3], level=0.8, axes=ax)
    edge = pd.DataFrame({"key": [3], "x": table["x"].max(), "days": table["days"].median()})
    expected = models.predict(edge, level=0.8, quantile=[0.1, 0.9]).iloc[0]
    pale, dark = (
        np.array(sorted({y for x, y in band.get_paths()[0].vertices if x == edge["x"][0]}))
        for band in ax.collections[:2]
    )
    assert_allclose(pale, expected[["quantile_0.1", "quantile_0.9"]].astype(float))
    if family in COUNTS:
        assert_allclose(dark, expected[["lower", "upper"]].astype(float))
        own = table[table["key"] == 3]
        assert_allclose(ax.collections[2].get_offsets()[:, 1], own["y"] / own["days"] * edge["days"][0])
    else:
        assert_allclose(dark, stats.norm.interval(0.8, expected["mean"], expected["epistemic_variance"] ** 0.5), 1e-4)

    levels, shares = plots.calibration(models, table_of(family, seed=2), ax=other).lines[0].get_data()
    assert_allclose(shares, levels, atol=0.05)
    plt.close("all")


def lazy(table):
    return dd.from_pandas(table, npartitions=2)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("logistic", {"method": "laplace"}),
        ("poisson", {"half_life": 20, "time": "days"}),
        ("negative-binomial", {}),
        ("student-t", {"prior": mb.Prior.of_family("student-t", [0, 0], covariance=1), "weights": "days"}),
    ],
)
def test_shards_learn_what_one_machine_does(family, settings, tmp_path):
    first, second = table_of(family, 600).query("key < 30"), table_of(family, 400, seed=2).query("key > 10")
    first.iloc[::50, first.columns.get_loc("x")] = np.nan
    local = grouped(family, **settings).fit(first)
    sharded = ShardedModels(local, shards=2).fit(lazy(first))
    assert_near(sharded.coefficients().compute(), local.coefficients(), 0.01)
    sharded.save(tmp_path)
    sharded = ShardedModels.load(tmp_path)
    for models, table in (local, second), (sharded, lazy(second)):
        for _ in range(2):
            models.partial_fit(table, batch_id="second", replace=family == "poisson")
    assert_near(sharded.coefficients().compute(), local.coefficients(), 0.01)
    assert_allclose(sharded.prior.dispersion or 0, local.prior.dispersion or 0, rtol=0.001)
    assert sharded.row_counts.used == len(second)


def test_shards_give_one_rare_value_a_modest_effect():
    table = table_of("poisson", 400).assign(x=0.0)
    table.loc[0, ["x", "y"]] = 0.3, 0
    sharded = ShardedModels(grouped("poisson"), shards=2).fit(lazy(table)).partial_fit(lazy(table[1:]))
    usual, rare = sharded.predict(lazy(pd.DataFrame({"key": -1, "x": [0, 0.3], "days": 1}))).compute()["mean"]
    assert usual / 50 < rare < 3 * usual


def test_shards_name_a_far_group_and_take_a_table_with_no_rows():
    table = table_of("poisson", 400)
    sharded = ShardedModels(grouped("poisson"), shards=2).fit(lazy(table[:0]))
    assert (sharded.models, sharded.pooled) == (0, None)
    table.loc[0, "x"] = 1e9
    with pytest.warns(mb.FitWarning, match=f'sets aside 1 group .*"{table["key"][0]}"'):
        sharded.partial_fit(lazy(table))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mb.Prior.flat(1, family="gamma"), "must be one of .*'negative-binomial'"),
        (lambda: mb.Prior.of_family("poisson", [0], precision=1, dispersion=1), "poisson models have none"),
        (lambda: mb.Posterior(1, mb.Prior.flat(1)).update([[1]], [1], exposures=[1]), "not of counts"),
        (lambda: mb.GroupedRegression(target="y", family="logistic"), "GroupedClassifier"),
        (lambda: mb.GroupedRegression(target="y", exposure="days"), "`exposure` needs"),
        (lambda: grouped("poisson").fit(table_of("poisson", 9).assign(y=0.5)), 'row 0: column "y"'),
        (lambda: ManyBayesRegressor(family="poisson").fit([[0], [1]], [1, 0.5]), "0.5 in row 1"),
        (lambda: ManyBayesRegressor(family="poisson").fit([[0]], [1], exposures=[0]), "exposure is 0"),
        (lambda: ManyBayesRegressor(prior=mb.Prior.flat(2, family="poisson")).fit([[0]], [1]), "need a gaussian prior"),
        (lambda: ManyBayesClassifier(method="ml").fit([[0], [1]], [0, 1]), "only 'bayes' and 'laplace'"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
