"""Paths, backtests and their plots, from the table classes."""

import datetime as dt
import os
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from statsmodels.regression.rolling import RollingOLS

from manybayes import GroupedClassifier, GroupedRegression, MixedModel, plots

GAPMINDER = Path(os.environ.get("MANYBAYES_SHARED_DIR", ""), "data", "gapminder.csv")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def stores(days=60, keys=6, drift=0.0):
    random = np.random.default_rng(0)
    x = random.normal(size=(days, keys))
    y = np.arange(keys) + np.cumsum(random.normal(0, drift, x.shape), axis=0) + x + random.normal(size=x.shape)
    day = np.repeat(pd.date_range("2024-01-01", periods=days), keys)
    table = pd.DataFrame({"store": np.tile(np.arange(keys), days), "day": day, "x": x.ravel(), "y": y.ravel()})
    return table.sample(frac=1, random_state=1)


def regression(**more):
    return GroupedRegression(by="store", target="y", features="x", time="day", **more)


@pytest.mark.skipif(not GAPMINDER.exists(), reason="gapminder.csv is not in MANYBAYES_SHARED_DIR")
@pytest.mark.parametrize(("rows", "span"), [(6, None), (None, 30), (None, None)])
def test_a_path_is_that_of_rolling_ols(rows, span):
    table = pd.read_csv(GAPMINDER).sample(frac=1, random_state=0).assign(wealth=lambda t: np.log(t["gdpPercap"]))
    models = GroupedRegression(by="country", target="lifeExp", features="wealth", time="year", prior="flat")
    path = models.path(table, window_rows=rows, window=span)
    for _, own in table.sort_values("year").groupby("country"):
        x = np.column_stack([np.ones(len(own)), own["wealth"]])
        peer = RollingOLS(own["lifeExp"].to_numpy(), x, 6 if rows or span else 12, min_nobs=3, expanding=True).fit()
        found = path.loc[own.index]
        # The peer squares the condition number.
        np.testing.assert_allclose(found[["coef_intercept", "coef_wealth"]], peer.params, rtol=1e-5)
        np.testing.assert_allclose(found[["se_intercept", "se_wealth"]], peer.bse, rtol=1e-5)


def test_every_kind_of_table_gets_the_same_lines_with_its_own_types():
    table, options = stores(), {"window": dt.timedelta(days=20), "keep": "day"}
    path = regression().path(table, **options)
    assert path.index.equals(table.index)
    pd.testing.assert_frame_equal(path[["store", "day"]], table[["store", "day"]])
    assert path["rows"].max() == 20
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    for other in pl.from_pandas(table), pl.from_pandas(table).lazy(), arrow, arrow.to_reader():
        found = regression().path(other, **options)
        np.testing.assert_array_equal(found["coef_x"].to_numpy(), path["coef_x"])
        np.testing.assert_array_equal(found["store"].to_numpy(), path["store"])


def test_a_backtest_has_predictions_and_scores_and_changes_nothing():
    table = stores()
    models = GroupedRegression(by="store", target="y", features="x").fit(table[:50])
    before = models.describe()
    found = models.backtest(table, time="day", horizon="7d", quantile=[0.1, 0.9])
    assert list(found.predictions)[:3] == ["store", "day", "mean"]
    assert found.predictions["earlier_rows"].equals(((table["day"] - table["day"].min()).dt.days - 6.0).clip(0))
    overall = found.scores[found.scores["earlier_rows"] == "all"].set_index("method")
    assert overall.loc["model", "mae"] == pytest.approx((found.predictions["mean"] - table["y"]).abs().mean())
    assert "one_for_all" in repr(found)
    pd.testing.assert_frame_equal(models.describe(), before)
    with pytest.raises(ValueError, match="needs `time`"):
        models.backtest(table)


def test_the_chosen_half_life_is_kept(tmp_path):
    table = stores(drift=0.4)
    models = regression(half_life="auto").fit(table)
    assert models.half_life in (2, 4, 8)
    pd.testing.assert_frame_equal(models.describe(), regression(half_life=models.half_life).fit(table).describe())
    models.save(tmp_path / "m")
    assert GroupedRegression.load(tmp_path / "m").half_life == models.half_life
    assert pickle.loads(pickle.dumps(models)).half_life == models.half_life
    assert models.fit(stores()).half_life is None
    with pytest.raises(ValueError, match="twice"):
        models.fit(pa.Table.from_pandas(table).to_reader())


def test_the_plot_of_a_path_shows_each_key_in_the_order_of_time():
    table = stores()
    path = regression().path(table, window_rows=20, level=0.8, keep="day").sort_values("day")
    panels = plots.coefficient_path(regression(), table, "x", keys=[4, 1], window_rows=20, level=0.8)
    for ax, store in zip(panels, (4, 1), strict=True):
        own = path[path["store"] == store]
        np.testing.assert_array_equal(ax.lines[0].get_ydata(), own["coef_x"])
        np.testing.assert_array_equal(ax.lines[0].get_xdata(), 19723 + np.arange(60))
        assert own["upper_x"].iloc[-1] in ax.collections[0].get_paths()[0].vertices[:, 1]
        assert (ax.get_title(), ax.get_xlabel()) == (f"store {store}", "day")
    assert panels[0].get_ylabel() == "Coefficient of x"
    with pytest.raises(ValueError, match='no complete row of "9"'):
        plots.coefficient_path(regression(), table, "x", keys=[9])


def test_the_plot_of_forecasts_marks_the_outcomes_outside_the_band():
    table = stores()
    own = regression().backtest(table, level=0.5).predictions.query("store == 2").sort_values("day")
    (ax,) = plots.forecasts(regression(), pl.from_pandas(table), keys=[2], level=0.5)
    outside = own.query("actual < lower or actual > upper")
    np.testing.assert_array_equal(ax.collections[2].get_offsets()[:, 1], outside["actual"])
    clicks = GroupedClassifier(by="store", target="y", features="x", time="day")
    assert len(plots.forecasts(clicks, table.assign(y=table["y"] > 2))) == 4


@pytest.mark.parametrize("models", [regression(), MixedModel(formula="y ~ x + (1 | store)")])
def test_a_ranking_shows_both_ends(models):
    ax = plots.ranking(models.fit(stores()), most=4)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["5", "4", "1", "0"]
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.texts[0].get_text()) == ("Coefficient of intercept", "store", "2 more")
