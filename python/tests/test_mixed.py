"""The mixed model's class, on one machine and with Dask. Its numbers are tested through the command."""

import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import manybayes as mb
from manybayes.dask import ShardedModels, fit_mixed

FORMULA = "log(units) ~ price + shelf + (price | region/store) + (1 | week)"


@pytest.fixture(scope="module")
def sales():
    random = np.random.default_rng(1)
    week, store = np.indices((12, 20)).reshape(2, -1)
    price, shelf = random.uniform(1, 3, 240), random.choice(["low", "top"], 240)
    level = 4 + random.normal(0, 0.4, 20)[store] + random.normal(0, 0.2, 12)[week] + 0.3 * (shelf == "top")
    units = np.exp(level - 0.5 * price + random.normal(0, 0.1, 240))
    keys = {"region": [f"r{number % 4}" for number in store], "store": store, "week": week}
    return pd.DataFrame(keys | {"price": price, "shelf": shelf, "units": units}, index=np.arange(240) + 1000)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.population(library="pandas"), other.population(library="pandas"), rtol=1e-5)


def test_the_results_are_tables_of_the_callers_library(sales):
    model = mb.MixedModel(formula=FORMULA).fit(sales)
    assert (model.terms, model.groupings) == (["intercept", "price", "shelf[top]"], ["region", "region:store", "week"])
    population = model.population().set_index("term")
    assert population.loc["price", "lower"] < -0.5 < population.loc["price", "upper"]
    assert population.loc["shelf[top]", "spread"] == 0
    assert model.population(contrasts="2 * price")["mean"][0] == pytest.approx(2 * population.loc["price", "mean"])
    assert model.variation()["term"].iloc[-1] == "noise"
    assert model.describe(grouping="week")["week"].tolist() == list(range(12))
    assert len(model.coefficients(grouping="store", contrasts=["price", "-price"], level=0.9)) == 40
    assert model.verify().passed

    forecast = model.predict(sales, keep="shelf")
    assert forecast.index.equals(sales.index)
    assert forecast["shelf"].equals(sales["shelf"])
    totals = model.predict(sales, total_by="week", quantile=0.9).set_index("week")
    np.testing.assert_allclose(totals["mean"], forecast.groupby("week")["mean"].sum())
    assert model.predict(sales, total_by=())["rows"].tolist() == [240]
    for table in pl.from_pandas(sales), pa.Table.from_pandas(sales):
        other = mb.MixedModel(formula=FORMULA).fit(table)
        assert type(other.variation()) is type(other.predict(table, total_by="region")) is type(table)
        assert_same(other, model)


def test_updates_merges_files_and_pickles_give_one_fit(sales, tmp_path):
    whole = mb.MixedModel(formula=FORMULA).fit(sales)
    first, second = (mb.MixedModel(formula=FORMULA).partial_fit(part) for part in (sales[:100], sales[100:]))
    first.save(tmp_path / "model")
    with mb.MixedModel.updating(tmp_path / "model") as saved:
        saved.partial_fit(sales[100:])
    loaded = mb.MixedModel.load(tmp_path / "model")
    for model in first.merge(second), loaded, pickle.loads(pickle.dumps(whole)), second.fit(sales):
        assert_same(model, whole)
    with pytest.raises(ValueError, match="no usable rows"):
        loaded.fit(sales[:0])
    assert_same(loaded, whole)
    with pytest.raises(mb.FileError, match="only MixedModel reads"):
        mb.GroupedRegression.load(tmp_path / "model")


def test_the_short_way_is_a_formula_and_mistakes_are_named():
    model = mb.MixedModel(target="y", features="unit price", by=["a", "b"], common="deal")
    assert model.formula == "y ~ 1 + `unit price` + deal + (1 + `unit price` | a:b)"
    with pytest.raises(ValueError, match="at character 8"):
        mb.MixedModel(formula="y ~ x +")
    with pytest.raises(TypeError, match="not MixedModel"):
        ShardedModels(model, shards=2)


@pytest.mark.parametrize("settings", [{"formula": FORMULA}, {"target": "units", "by": "region", "common": "price"}])
def test_dask_gives_the_model_of_one_machine(sales, settings):
    with dask.config.set(scheduler="threads"):
        model = fit_mixed(mb.MixedModel(**settings), dd.from_pandas(sales, npartitions=11))
    assert model.row_counts.used == 240
    assert_same(model, mb.MixedModel(**settings).fit(sales))
