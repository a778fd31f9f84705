"""`summary()` says what the tables of results say."""

import pickle
import re

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import manybayes as mb
import manybayes.dask

FAMILIES = ["gaussian", "logistic", "poisson", "negative-binomial", "student-t"]
INTERVAL = ["mean", "standard_error", "lower", "upper"]


def table_of(family="gaussian"):
    random = np.random.default_rng(5)
    key, x, week = np.arange(1200) % 20, random.normal(size=1200), random.integers(7, size=1200)
    line = 1 + random.normal(size=20)[key] / 2 + (0.5 + random.normal(size=20)[key] / 4) * x + week / 10
    responses = {
        "gaussian": line + random.normal(size=1200) * (1 + key / 10),
        "logistic": random.binomial(1, 1 / (1 + np.exp(-line))),
        "poisson": random.poisson(np.exp(line)),
        "negative-binomial": random.poisson(np.exp(line) * random.gamma(2, 0.5, 1200)),
        "student-t": line + random.standard_t(4, 1200),
    }
    return pd.DataFrame({"key": key, "week": week, "x": x, "y": responses[family]})


def models_of(family="gaussian", **settings):
    settings = {"by": "key", "target": "y", "features": "x"} | settings
    return mb.GroupedClassifier(**settings) if family == "logistic" else mb.GroupedRegression(family=family, **settings)


def facts_in(page):
    return dict(re.findall(r"^  (\w[\w ]*): +(.*)$", page, re.MULTILINE))


def assert_shows(page, expected):
    """The page's first table has these rows and columns, and each number is right to its last digit."""
    header, *lines = page.split("\n\n")[1].splitlines()[1:]
    assert header.split() == ["term", *expected.columns]
    assert [line.split()[0] for line in lines] == list(expected.index)
    for line, numbers in zip(lines, expected.to_numpy(), strict=True):
        for cell, number in zip(line.split()[1:], numbers[~np.isnan(numbers)], strict=True):
            assert abs(float(cell) - number) <= 0.5001 * 10.0 ** -len(cell.partition(".")[2])


def assert_shows_noise(page, family, described):
    facts = facts_in(page)
    assert ("Noise sd" in facts, "Dispersion" in facts) == (family == "gaussian", "dispersion" in described)
    if family == "gaussian":
        shown = [float(number) for number in re.findall(r"\d[\d.]*", facts["Noise sd"])]
        assert shown == pytest.approx(described["noise_sd"].quantile([0.5, 0, 1]).tolist(), rel=1e-3)
    if "dispersion" in described:
        assert float(facts["Dispersion"]) == pytest.approx(described["dispersion"][0], rel=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_pooled_models_show_their_population_before_and_after_a_file(family, tmp_path):
    models = models_of(family).fit(table_of(family))
    page = models.summary(level=0.8)
    assert_shows(page, models.population(level=0.8).set_index("term"))
    assert_shows_noise(page, family, models.describe())
    facts = [facts_in(page)[name] for name in ("Rows", "Groups", "Prior", "Status")]
    assert facts == ["1,200", "20 of key", "pooled", "20 ok"]
    assert facts_in(page)["Family"].startswith(family) and "80% intervals" in page

    models.save(tmp_path / "model")
    assert type(models).load(tmp_path / "model").summary(level=0.8) == page


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", ["flat", "given"])
def test_other_priors_show_the_quartiles_of_the_estimates(family, kind, tmp_path):
    if family == "gaussian":
        given = mb.Prior.normal_inverse_gamma([0, 0], covariance=9, shape=2, scale=2)
    else:
        given = mb.Prior.of_family(family, [0, 0], covariance=9)
    models = models_of(family, prior="flat" if kind == "flat" else given).fit(table_of(family))
    page, terms = models.summary(), models.coefficients().groupby("term", observed=True)
    quartiles = {"median": 0.5, "lower_quartile": 0.25, "upper_quartile": 0.75}
    expected = pd.DataFrame({name: terms["mean"].quantile(share) for name, share in quartiles.items()})
    assert_shows(page, expected.assign(median_error=terms["standard_error"].median()))
    assert_shows_noise(page, family, models.describe())
    assert facts_in(page)["Prior"] == kind

    models.save(tmp_path / "model")
    assert type(models).load(tmp_path / "model").summary() == page


@pytest.mark.parametrize("family", FAMILIES)
def test_one_model_shows_its_coefficients(family):
    models = models_of(family, by=None).fit(table_of(family))
    page = models.summary()
    assert_shows(page, models.coefficients(level=0.95).set_index("term")[INTERVAL])
    assert "Groups" not in facts_in(page) and facts_in(page)["Prior"].endswith("as there are no groups")


def test_every_status_is_counted_whatever_the_keys_are_called():
    table = pd.concat([table_of(), pd.DataFrame({"key": [20, 21], "x": [1, None], "y": 1})])
    page = models_of(by="status", prior="flat").fit(table.rename(columns={"key": "status"})).summary()
    assert facts_in(page)["Status"] == "20 ok, 2 unidentified"
    assert "The estimates of 20 groups" in page


def test_a_population_from_elsewhere_is_not_passed_off_as_learned():
    prior = models_of().fit(table_of()).prior
    page = models_of(prior=prior).fit(table_of()[:100]).summary()
    assert facts_in(page)["Prior"] == "given" and "Population of the given prior" in page


@pytest.mark.filterwarnings("ignore::manybayes.FitWarning")
def test_little_or_nothing_to_learn_from_is_said():
    assert "no group has an estimate" in models_of().fit(table_of()[:0]).summary()
    one_row = models_of().fit(table_of()[:1]).summary()
    assert facts_in(one_row)["Prior"] == "flat, as the groups could not be pooled" and "nan" not in one_row
    idle = models_of(features=["x", "one"]).fit(table_of().assign(one=1)).summary()
    assert idle.splitlines()[-1].split() == ["one", "0", "inf", "-inf", "inf", "unknown"]
    with pytest.raises(ValueError, match="call fit first"):
        models_of().summary()
    with pytest.raises(ValueError, match="level is 95"):
        models_of(prior="flat").fit(table_of()).summary(level=95)


@pytest.mark.parametrize(("shift", "scale"), [(1e7, 1), (0, 1e-15), (1e16, 1e12)])
def test_the_ends_of_an_interval_differ_at_any_scale(shift, scale):
    table = table_of()
    models = models_of(by=None).fit(table.assign(y=shift + scale * table["y"]))
    shown = [float(cell) for cell in models.summary().splitlines()[-2].split()[1:]]
    expected = models.coefficients(level=0.95).loc[0, INTERVAL]
    assert shown == pytest.approx(expected.tolist(), abs=expected["standard_error"] / 100, rel=0)


def test_a_half_life_counts_rows_by_their_age():
    page = models_of(half_life=2, time="week").fit(table := table_of()).summary()
    assert facts_in(page)["Rows"] == f"{(0.5 ** ((6 - table['week']) / 2)).sum():.1f} in effect, with a half-life of 2"


def test_the_page_is_a_text_that_shows_as_it_prints():
    table = table_of().assign(kind=["a", "b\n\x1b[2Jc", "d"] * 400)
    page = models_of(features="kind").fit(table).summary()
    assert isinstance(page, str) and repr(page) == str(page) == f"{page}"
    assert all(line.isprintable() for line in page.split("\n")) and r"b\n\x1b[2Jc" in page
    assert type(pickle.loads(pickle.dumps(page))) is str


@pytest.mark.parametrize("family", FAMILIES)
def test_a_mixed_model_shows_each_grouping(family, tmp_path):
    model = mb.MixedModel(formula="y ~ x + (x | key) + (1 | week)", family=family).fit(table_of(family))
    page, population = model.summary(), model.population().set_index("term")
    population.loc["x", "spread_week"] = np.nan
    assert_shows(page, population[[*INTERVAL, "spread_key", "spread_week"]])
    assert_shows_noise(page, family, model.describe())
    assert (facts_in(page)["Groups"], facts_in(page)["Status"]) == ("20 of key, 7 of week", "20 ok")
    assert page.split()[-4:] == ["key", "intercept", "x", f"{model.variation()['correlation'].max():.2f}"]

    model.save(tmp_path / "model")
    assert mb.MixedModel.load(tmp_path / "model").summary() == page


def test_a_mixed_model_with_no_grouping_shows_its_coefficients():
    model = mb.MixedModel(formula="y ~ x", method="ml").fit(table_of())
    assert_shows(model.summary(), model.population().set_index("term")[INTERVAL])
    assert facts_in(model.summary())["Method"] == f"ml, log likelihood {model.log_likelihood:.2f}"


@pytest.mark.parametrize(("family", "prior"), [("gaussian", "pooled"), ("gaussian", "flat"), ("poisson", "flat")])
def test_shards_show_what_one_machine_does(family, prior, monkeypatch):
    table, settings = table_of(family), models_of(family, prior=prior)
    with dask.config.set(scheduler="synchronous"):
        shards = mb.dask.ShardedModels(settings, shards=3).fit(dd.from_pandas(table, npartitions=2))
        assert shards.summary().splitlines()[1:] == settings.fit(table).summary().splitlines()[1:]

        monkeypatch.setattr(mb.dask._sharded, "_MOST_TALLIED", 30)
        sampled = shards.summary()
    assert "among 1 group in 2" in sampled and facts_in(sampled)["Status"] == "20 ok"
