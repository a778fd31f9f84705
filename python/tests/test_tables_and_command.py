"""The command is the specification of the table classes, and the two share their model files."""

import io
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import manybayes as mb


def command(*arguments):
    done = subprocess.run(["manybayes", *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return pd.read_csv(io.StringIO(done.stdout)), done.stderr


def assert_same(ours, printed, keys=1, tolerance=1e-9):
    assert list(ours.columns) == list(printed.columns)
    assert list(ours["status"]) == list(printed["status"])
    numbers = ours.columns[keys:].drop("status")
    np.testing.assert_allclose(ours[numbers], printed[numbers].astype(float), rtol=tolerance, atol=tolerance)


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Has gaps in every column, so pandas holds the stores as floats, and writes them as 7.0."""
    monkeypatch.chdir(tmp_path)
    random, rows = np.random.default_rng(3), 900
    store, x = random.integers(0, 15, rows), random.normal(size=rows)
    y = random.normal(size=15)[store] + (1 + random.normal(size=15)[store]) * x + random.normal(size=rows)
    columns = {"store": store, "x": x, "y": y, "won": (y > 0) * 1.0, "shelf": random.choice(["a", "b, c", "d"], rows)}
    columns |= {"w": random.uniform(0.5, 2, rows), "n": random.integers(0, 4, rows), "aisle": store * 7 % 2 + (x > 1)}
    columns["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 2000, rows), "h")
    made = pd.DataFrame(columns).mask(random.random((rows, len(columns))) < 0.02)
    made.to_csv("table.csv", index=False)
    return made


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (mb.GroupedRegression, {"target": "y"}),
        (mb.GroupedRegression, {"target": "y", "weights": "w", "counts": "n", "prior": "flat"}),
        (mb.GroupedRegression, {"target": "y", "common_noise": True, "half_life": "30d", "time": "day"}),
        (mb.GroupedClassifier, {"target": "won", "counts": "n", "logit_offsets": "w"}),
        (mb.GroupedClassifier, {"target": "won", "half_life": "8w", "time": "day"}),
        (mb.GroupedRegression, {"target": "n", "family": "negative-binomial", "exposure": "w"}),
    ],
)
def test_both_give_the_same_results_and_read_the_others_file(table, kind, settings):
    flags = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in settings.items()]
    flags += ["--family=logistic"] * (kind is mb.GroupedClassifier)
    printed, notes = command("fit", "table.csv", "--by=store", "--features=x", "--save=theirs.model", *flags)
    predicted, _ = command("predict", "theirs.model", "table.csv", "--level=0.8", "--quantile=0.3")
    model = kind(by="store", features="x", **settings).fit(table)
    assert_same(model.describe(), printed, tolerance=1e-6)
    counts = model.row_counts
    assert (
        f"used {counts.used} rows; skipped {counts.missing_cell} rows with a missing cell; skipped {counts.empty_key} "
        in notes
    )

    model.save("ours.model")
    ours = model.predict(table, level=0.8, quantile=0.3)
    assert_same(ours, command("predict", "ours.model", "table.csv", "--level=0.8", "--quantile=0.3")[0])
    loaded = kind.load("theirs.model")
    assert_same(loaded.predict(table, level=0.8, quantile=0.3), predicted)
    for models, path in (loaded, "theirs.model"), (model, "ours.model"):
        updated, _ = command("update", path, "table.csv", "--again")
        assert_same(models.partial_fit(table, again=True).describe(), updated, tolerance=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_command_applies_categories(table, intercept):
    settings = {"target": "y", "features": ["shelf", "x", "aisle"], "categories": {"aisle": None}, "prior": "flat"}
    model = mb.GroupedRegression(**settings, intercept=intercept).fit(table)
    model.save("a.model")
    assert_same(model.describe(), command("show", "a.model")[0], keys=0)
    twice = mb.GroupedRegression.load("a.model").partial_fit(table, again=True).describe()
    assert_same(twice, command("merge", "a.model", "a.model", "--save=b.model", "--again")[0], keys=0)
    assert_same(twice, command("update", "a.model", "table.csv", "--again")[0], keys=0)

    table.loc[5, "shelf"] = "new"
    table.to_csv("new.csv", index=False)
    assert_same(mb.GroupedRegression.load("a.model").predict(table), command("predict", "a.model", "new.csv")[0], 0)
    with pytest.raises(RuntimeError, match=r'new.csv:7: column "shelf" holds "new", which is not among its categories'):
        command("update", "a.model", "new.csv")
    mb.GroupedRegression(**settings, intercept=intercept).fit(table.replace({"shelf": {"d": "e"}})).save("b.model")
    with pytest.raises(RuntimeError, match="the models differ in their categories"):
        command("merge", "a.model", "b.model", "--save=c.model")


def test_keys_that_are_values_match_however_a_library_writes_them(table):
    table = table.assign(open=table["x"] > 0, day=table["day"].dt.floor("1000h")).dropna(subset=["y", "store", "day"])
    model = mb.GroupedRegression(by=["store", "open", "day"], target="y").fit(table)
    model.save("a.model")
    table.to_csv("pandas.csv")
    pl.from_pandas(table).cast({"store": pl.Int32}).write_csv("polars.csv")
    for path in "pandas.csv", "polars.csv":
        assert_same(model.predict(table), command("predict", "a.model", path)[0], keys=3)
        assert set(model.predict(pd.read_csv(path, dtype=str))["status"]) == {"ok"}
    loaded = mb.GroupedRegression.load("a.model").describe(library="polars")
    assert loaded.dtypes[:3] == [pl.Int64, pl.Boolean, pl.Datetime("us")]


def test_fractions_match_however_they_are_written(table):
    Path("doses.csv").write_text("dose,y\n1.50,1\n+.15e1,3\n0.00001,4\n1E-5,6\n1e3,7\n1000.0,9\n-0.250,1\n-.25,0\n")
    model = mb.GroupedRegression(by="dose", target="y", prior="flat").fit(pd.read_csv("doses.csv"))
    model.save("a.model")
    assert model.keys.texts() == ["1.5", "1e-05", "1000", "-0.25"]
    for found in model.predict(pd.read_csv("doses.csv", dtype=str)), command("predict", "a.model", "doses.csv")[0]:
        assert list(found["mean"]) == pytest.approx([2, 2, 5, 5, 8, 8, 0.5, 0.5])


def test_numbers_do_not_guess_between_keys_that_the_command_kept_apart(table):
    Path("codes.csv").write_text("code,y\n07,1\n7,2\n08,3\n08,5\n")
    command("fit", "codes.csv", "--by=code", "--target=y", "--prior=flat", "--save=a.model")
    model = mb.GroupedRegression.load("a.model")
    assert list(model.predict(pd.DataFrame({"code": [8]}))["mean"]) == pytest.approx([4])
    with pytest.raises(ValueError, match=r'the key 7 could be the models. "07" or their "7"; give it as text'):
        model.predict(pd.read_csv("codes.csv"))
    mb.GroupedRegression(by="code", target="y", prior="flat").fit(pd.read_csv("codes.csv")).save("b.model")
    with pytest.raises(RuntimeError, match='the texts "07" and "7" of the others would be one value'):
        command("merge", "b.model", "a.model", "--save=c.model")
    with pytest.raises(RuntimeError, match="7 could be the models"):
        command("merge", "a.model", "b.model", "--save=c.model")
    with pytest.raises(mb.FileError, match=r"GroupedRegression\.load"):
        mb.GroupedClassifier.load("a.model")


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"categories": {"x": ["a", "b", "c"]}}, "make 3 features, but the models have 2"),
        ({"categories": {"x": ["a", "a"]}}, "distinct texts"),
        ({"categories": {"x": []}}, "distinct texts"),
        ({"categories": {"z": ["a", "b"]}}, "which is not a feature"),
        ({"by_value": ["x"]}, "neither keys nor categories"),
    ],
)
def test_a_file_takes_no_roles_that_contradict_its_models(tmp_path, roles, message):
    columns = mb.ColumnRoles(features=["x"], intercept=True, **roles)
    with pytest.raises(ValueError, match=message):
        mb.Summary(1, 2).save(tmp_path / "a.model", mb.Attachments(columns=columns))


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_the_flights_give_the_commands_results(read):
    path = Path(os.environ.get("MANYBAYES_SHARED_DIR", ""), "data/nycflights.csv")
    if not path.exists():
        pytest.skip("MANYBAYES_SHARED_DIR does not hold the public tables")
    printed, _ = command("fit", path, "--by=tailnum", "--target=arr_delay", "--features=dep_delay,distance")
    model = mb.GroupedRegression(by="tailnum", target="arr_delay", features=["dep_delay", "distance"]).fit(read(path))
    assert_same(model.describe(library="pandas"), printed, tolerance=1e-6)


def test_a_variance_floor_lasts_through_files_and_pickles(tmp_path, monkeypatch):
    # The groups look alike, so the variance between them falls to the floor, which is worth two rows.
    monkeypatch.chdir(tmp_path)
    alike = pd.DataFrame({"k": list("aabbcc"), "y": [-1, 1] * 3})
    alike.to_csv("alike.csv", index=False)
    model = mb.GroupedRegression(by="k", target="y", method="ml", variance_floor=0.5).fit(alike)
    model.save("m")
    np.testing.assert_allclose(command("update", "m", "alike.csv")[0]["se_intercept"], 6**-0.5, rtol=1e-4)
    model = pickle.loads(pickle.dumps(mb.GroupedRegression.load("m")))
    np.testing.assert_allclose(model.partial_fit(alike).describe()["se_intercept"], 8**-0.5, rtol=1e-4)
    np.testing.assert_allclose(model.fit(alike).describe()["se_intercept"], 0.5, rtol=1e-4)

    clicks = mb.GroupedClassifier(by="k", target="y", method="laplace", variance_floor=0.5).fit(
        alike.assign(y=alike["y"] > 0)
    )
    np.testing.assert_allclose(clicks.describe()["se_intercept"], 2.5**-0.5, rtol=1e-4)
    with pytest.raises(ValueError, match="needs the pooled `prior`"):
        mb.GroupedRegression(target="y", prior="flat", variance_floor=1)
    with pytest.raises(ValueError, match="from 1e-16 to 100"):
        mb.GroupedRegression(target="y", variance_floor=0)


def test_the_command_merges_mixed_states_only_into_float32(tmp_path):
    attachments = mb.Attachments(columns=mb.ColumnRoles(target="y", intercept=True), prior=mb.Prior.flat(1))
    wide, narrow = tmp_path / "wide", tmp_path / "narrow"
    for path, state, y in (wide, "float64", [1.0, 2]), (narrow, "float32", [4.0, 5]):
        mb.Summary(1, 1, state=state).update(np.ones((2, 1)), np.array(y)).save(path, attachments)
    with pytest.raises(RuntimeError, match=r"narrow: models with float32 state.*name them first"):
        command("merge", wide, narrow, "--save", tmp_path / "both")
    merged, _ = command("merge", narrow, wide, "--save", tmp_path / "both")
    np.testing.assert_allclose(merged["coef_intercept"], 3, rtol=1e-6)
