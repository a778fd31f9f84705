"""What the plots draw, read back from their axes."""

import io
import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from manybayes import GroupedClassifier, GroupedRegression, Prior
from manybayes.plots import calibration, predictive_bands, shrinkage


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def sales(rows=400, stores=8, seed=0):
    random = np.random.default_rng(seed)
    store, x = random.integers(stores, size=rows), random.uniform(-2, 2, rows)
    y = store % 3 + x + random.normal(size=rows)
    return pd.DataFrame({"store": store, "x": x, "y": y, "sold": random.random(rows) < 1 / (1 + np.exp(-x))})


def drawn(ax, label):
    (artist,) = (child for child in ax.get_children() if str(child.get_label()).startswith(label))
    return artist


def band_at(ax, label, x):
    vertices = drawn(ax, label).get_paths()[0].vertices
    heights = vertices[vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def test_the_bands_are_the_textbook_s_confidence_and_prediction_intervals():
    table = sales()
    models = GroupedRegression(by="store", target="y", features="x", prior="flat").fit(table)
    (ax,) = predictive_bands(models, pl.from_pandas(table), along="x", keys=[3], level=0.8)

    own, x = table[table["store"] == 3], table["x"].max()
    slope, intercept = np.polyfit(own["x"], own["y"], 1)
    noise = np.sum((own["y"] - intercept - slope * own["x"]) ** 2) / (len(own) - 2)
    leverage = 1 / len(own) + (x - own["x"].mean()) ** 2 / np.sum((own["x"] - own["x"].mean()) ** 2)
    for label, variance in ("Mean, 80%", noise * leverage), ("New row, 80%", noise * (1 + leverage)):
        expected = stats.t.interval(0.8, len(own) - 2, intercept + slope * x, np.sqrt(variance))
        assert band_at(ax, label, x) == pytest.approx(expected)
    np.testing.assert_array_equal(drawn(ax, "Rows").get_offsets(), own[["x", "y"]])
    assert ax.get_title() == f"3 ({len(own)} rows)"


def test_points_are_shifted_to_the_other_features_typical_values():
    table = sales().assign(colour=lambda table: np.where(table.index % 4 == 0, "blue", "red"))
    table["y"] = 2 * table["x"] + 5 * (table["colour"] == "red")
    models = GroupedRegression(target="y", features=["x", "colour"], prior="flat").fit(table)
    (ax,) = predictive_bands(models, table, along="x")
    x, y = drawn(ax, "Rows").get_offsets().T
    np.testing.assert_allclose(y, 2 * x + 5, atol=1e-9)


def test_a_classifier_s_band_is_its_predicted_interval_also_for_a_new_key():
    table = sales()
    models = GroupedClassifier(by="store", target="sold", features="x", prior=Prior.logistic([0, 0], covariance=1))
    _, given = plt.subplots(1, 2)
    axes = predictive_bands(models.fit(table), table, along="x", keys=[2, 99], axes=given)
    expected = models.predict(pd.DataFrame({"store": [2, 99], "x": table["x"].min()}))
    assert axes == list(given)
    assert axes[1].get_title() == "99 (new key)"
    for ax, row in zip(axes, expected.itertuples(), strict=True):
        assert band_at(ax, "Mean, 95%", table["x"].min()) == pytest.approx((row.lower, row.upper))


def test_keys_find_the_models_that_they_would_in_a_table():
    table = sales()
    for fitted_to, key, title in (table, "03", "3"), (table.assign(store="0" + table["store"].astype(str)), 3, "03"):
        models = GroupedRegression(by="store", target="y", features="x").fit(fitted_to)
        (ax,) = predictive_bands(models, table, along="x", keys=[key])
        assert ax.get_title() == f"{title} ({sum(table['store'] == 3)} rows)"


def test_shrinkage_runs_from_each_key_s_mean_toward_the_prior_s():
    table = pd.DataFrame({"store": list("bbbaa"), "y": [3.0, 4, 5, -1, 1]})
    prior = Prior.normal([2], covariance=1, noise_variance=1)
    _, given = plt.subplots()
    ax = shrinkage(GroupedRegression(by="store", target="y", prior=prior).fit(table), ax=given)
    assert ax is given
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a (2)", "b (3)"]
    assert drawn(ax, "Least squares").get_ydata() == pytest.approx([0, 4])
    assert drawn(ax, "With the prior").get_ydata() == pytest.approx([2 / 3, 14 / 4])
    assert drawn(ax, "Population").get_ydata() == pytest.approx([2, 2])


def test_calibration_is_the_coverage_of_the_predicted_intervals():
    models, later = GroupedRegression(by="store", target="y", features="x").fit(sales()), sales(seed=1)
    later["y"] *= 1.5
    levels, shares = drawn(calibration(models, later), "Observed").get_data()
    for place in 20, 50, 90:
        predicted = models.predict(later, level=levels[place])
        assert shares[place] == pytest.approx(later["y"].between(predicted["lower"], predicted["upper"]).mean())


def test_a_classifier_s_calibration_keeps_equal_predictions_together_and_counts_trials():
    table = pd.DataFrame({"store": list("aabb"), "share": [0.1, 0.4, 1, 0.6], "trials": [20, 10, 10, 10]})
    models = GroupedClassifier(by="store", target="share", counts="trials", prior=Prior.logistic([0], covariance=1))
    ax = calibration(models.fit(table), table)
    assert drawn(ax, "Observed").get_xdata() == pytest.approx(models.predict(table)["mean"][::2].tolist())
    assert drawn(ax, "Observed").get_ydata() == pytest.approx([0.2, 0.8])
    wilson = stats.binomtest(6, 30).proportion_ci(method="wilson")
    assert drawn(ax, "95% interval").get_segments()[0][:, 1] == pytest.approx(list(wilson), abs=1e-4)


def test_dollar_signs_are_not_mathematics():
    """As mathematics, each of these names would fail to draw."""
    key, by, x, y = (f"${name}_\\nothing^$" for name in "kbxy")
    table = sales().replace({"store": {0: key}}).astype({"store": str}).rename(columns={"store": by, "x": x, "y": y})
    models = GroupedRegression(by=by, target=y, features=x).fit(table)
    for ax in *predictive_bands(models, table, along=x, keys=[key]), shrinkage(models, x), calibration(models, table):
        picture = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(picture, format="svg")
        assert "_\\nothing^$" in picture.getvalue()


def test_misuse_is_named():
    table = sales()
    models = GroupedRegression(by="store", target="y", features="x", prior="flat").fit(table)
    for message, call in {
        "must be one of the numeric features": lambda: predictive_bands(models, table, along="y", keys=[1]),
        "have 1 key column": lambda: predictive_bands(models, table, along="x", keys=[(1, 2)]),
        "1 axes for 2 key": lambda: predictive_bands(models, table, along="x", keys=[1, 2], axes=plt.gca()),
        'must be one of "intercept", "x"': lambda: shrinkage(models, "y"),
        "no complete row": lambda: calibration(models, table.assign(x=np.nan)),
        "predict none": lambda: calibration(models, table.assign(store=99)),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_the_example_draws_the_readme_s_picture(tmp_path):
    root = Path(__file__).parents[2]
    runpy.run_path(str(root / "examples" / "pictures.py"))["draw_bands"](tmp_path / "bands.png")
    assert [ax.get_title() for ax in plt.gcf().axes[:2]] == ["S60 (new key)", "S01 (3 rows)"]
    assert plt.imread(tmp_path / "bands.png").shape == plt.imread(root / "docs" / "bands.png").shape
