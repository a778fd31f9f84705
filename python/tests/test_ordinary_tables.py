"""Tables as they really come give one result in every library and in the command, and saved models are safe."""

import io
import multiprocessing
import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import manybayes as mb

Model = partial(mb.GroupedRegression, by="store", target="units", features="price")
Flat = partial(Model, prior="flat")
DAYS = pd.date_range("2024-01-01", periods=15)


@pytest.fixture
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    price = np.round(np.random.default_rng(0).uniform(1, 4, 15), 2)
    units = np.round(np.tile([40, 49, 60], 5) - 3 * price + np.sin(np.arange(15)), 1)
    return pd.DataFrame({"store": list("abc") * 5, "price": price, "units": units})


def command(*words):
    done = subprocess.run(["manybayes", *" ".join(words).split()], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def printed(*words):
    return pd.read_csv(io.StringIO(command(*words).stdout))


def test_the_views_refuse_changes_that_would_vanish(sales):
    model = Model().fit(sales)
    view, keys = model.posterior, model.keys
    for change in (
        lambda: view.update(np.array([[1, 2.0]]), np.array([35.0]), ids=[0]),
        lambda: view.forget(0.5),
        lambda: keys.insert(["z"]),
    ):
        with pytest.raises(TypeError, match="partial_fit"):
            change()
    assert view.select([0]).forget(0.5).describe().rows == 2.5
    model.partial_fit(sales[:1].assign(store="z")).forget(0.5).save("m")
    assert (view.models, len(keys), model.posterior.models) == (3, 3, 4)
    assert list(mb.GroupedRegression.load("m").describe()["rows"]) == [2.5, 2.5, 2.5, 0.5]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["\u22121", "\u22122", "3", "\u22122", "3"], [-1, -2, 3, -2, 3]),
        (["1", "2", "..", "-", "N/A"], [1, 2, None, None, None]),
        (["1", ".", "\\N", "#N/A", "2"], [1, None, None, None, 2]),
        (["(1.05)", "2.5-", "3", "(4)", "5"], [-1.05, -2.5, 3, -4, 5]),
        (["$2.91", "$1,200", "-$3", "$4.5", "5"], [2.91, 1200, -3, 4.5, 5]),
        (["CHF 1.05", "CHF 2", "CHF 1'300.5", "CHF 4", "CHF 5"], [1.05, 2, 1300.5, 4, 5]),
        (["2.91%", "5 %", "0", "40%", "7%"], [0.0291, 0.05, 0, 0.4, 0.07]),
    ],
)
def test_texts_that_are_numbers_are_no_categories(sales, cells, numbers):
    found, expected = (Flat().fit(sales.assign(price=column * 3)) for column in (cells, numbers))
    assert found.terms == ["intercept", "price"]
    pd.testing.assert_frame_equal(found.describe(), expected.describe())


@pytest.mark.parametrize("form", ["{} kg", "<{}", "SKU {}", "{}kg"])
def test_numbers_with_something_about_them_are_refused(sales, form):
    with pytest.raises(ValueError, match="name the column in `categories`"):
        Model().fit(sales.assign(price=sales["price"].map(form.format)))


def test_a_date_is_one_trend(sales):
    expected = Flat().fit(sales.assign(price=19_723 + np.arange(15))).describe()
    for column in DAYS.astype(str), DAYS, DAYS.date, DAYS.tz_localize("UTC"), [f"2024/1/{day}" for day in DAYS.day]:
        model = Flat().fit(sales.assign(price=column))
        pd.testing.assert_frame_equal(model.describe(), expected)
        assert model.predict(sales.assign(price=DAYS.astype(str))).equals(model.predict(sales.assign(price=DAYS)))


def test_a_prediction_without_the_weights_has_no_interval(sales):
    model = Model(weights="visits").fit(sales.assign(visits=400))
    with pytest.warns(mb.FitWarning, match='no column "visits"'):
        absent = model.predict(sales)
    assert absent["upper"].isna().all()
    assert absent["mean"].equals(model.predict(sales.assign(visits=400))["mean"])


def test_the_warnings_are_those_of_the_command(sales):
    table = sales.assign(month=np.repeat([202310, 202311, 202312, 202401, 202402], 3))
    table.to_csv("t.csv", index=False)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        Flat(half_life=6, time="month").fit(table)
    (ours,) = (str(warning.message) for warning in seen)
    said = command("fit t.csv --by store --target units --prior flat --half-life 6 --time month").stderr
    assert "if it is a month" in ours
    assert ours.replace("`half_life`", "--half-life").replace("`time_format`", "--time-format") in said


def test_one_key_in_two_forms_gets_one_model(sales):
    mixed = sales.assign(store=pd.Series([7, 8, 9] * 3 + ["007", "008", "009"] * 2, dtype=object))
    assert Model().fit(mixed).keys.texts() == ["007", "008", "009"]
    with pytest.raises(ValueError, match='could be its "007" or its "07"'):
        Model().fit(sales.assign(store=pd.Series([7, "07", "007"] * 5, dtype=object)))
    model = Model().fit(sales.assign(store=["101", "102", "103\u200b"] * 5))
    assert set(model.predict(sales.assign(store=["101.0", "102.0", "103"] * 5))["status"]) == {"ok"}
    assert list(mb.KeyIndex().insert(pd.Series(["a", 101, "a", "101"], dtype=object))) == [0, 1, 0, 1]


def test_the_command_finds_keys_with_microseconds(sales):
    table = sales.assign(store=pd.to_datetime([f"2024-03-04 10:30:00.12345{i}" for i in range(3)] * 5))
    Model().fit(table).save("runs.model")
    table.to_csv("runs.csv", index=False)
    assert set(printed("predict", "runs.model", "runs.csv")["status"]) == {"ok"}


@pytest.mark.parametrize("unit", ["Q", "W", "M"])
def test_a_period_is_its_first_day(sales, unit):
    periods = pd.period_range("2020-01-06", periods=15, freq=unit)
    times = periods.start_time, periods, periods.astype(str)
    first, *others = (Model(half_life="2y", time="t").fit(sales.assign(t=t)).describe() for t in times)
    assert all(map(first.equals, others))


def test_what_read_csv_made_rows_of_is_no_data(sales):
    header, *rows = sales.to_csv(index=False).splitlines()
    lines = [header, ",EUR,pieces", *rows[:7], header, *rows[7:], ",,", "Source: our tills,,", "Confidential,,"]
    table = pd.read_csv(io.StringIO("\n".join(lines)))
    model = Flat().fit(table)
    pd.testing.assert_frame_equal(model.describe(), Flat().fit(sales).describe())
    assert model.row_counts == mb.RowCounts(used=15, empty_key=1, ignored=4)
    assert (model.predict(table)["status"] == "ok").sum() == len(table) - 5 == 15


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table, lambda table: table.astype(object)])
def test_a_row_of_totals_is_refused(sales, convert):
    table = convert(
        pd.concat([sales, pd.DataFrame({"store": ["Total"], "price": 2.5, "units": 630})], ignore_index=True)
    )
    for by in "store", ():
        with pytest.raises(ValueError, match="row 15: the last row looks like totals"):
            Flat(by=by).fit(table)
    assert Flat().fit(table, keep_last_row=True).row_counts.used == 16


def test_a_far_time_changes_nothing(sales):
    model = Flat(half_life="30d", time="t").fit(sales.assign(t=DAYS))
    before = model.describe()
    with pytest.raises(ValueError, match="row 3: the time 9999-12-31 is far beyond"):
        model.partial_fit(sales.assign(t=[*DAYS.astype(str)[:3], "9999-12-31", *DAYS.astype(str)[4:]]))
    assert model.describe().equals(before)


def test_successes_out_of_trials(sales):
    table = sales.assign(bought=np.arange(15) % 4, visits=4)
    settings = {"by": "store", "target": "bought", "prior": "flat"}
    shares = mb.GroupedClassifier(**settings, counts="visits").fit(table.assign(bought=table["bought"] / 4))
    assert mb.GroupedClassifier(**settings, trials="visits").fit(table).describe().equals(shares.describe())


def test_marks_and_formats_are_keywords(sales):
    table = sales.assign(price=sales["price"].mask(sales.index == 3, -999), t=DAYS.strftime("%d.%m.%Y"))
    model = Flat(missing=-999, half_life="9d", time="t").fit(table, time_format="%d.%m.%Y")
    assert model.describe().equals(Flat(half_life="9d", time="t").fit(sales.assign(t=DAYS).drop(3)).describe())
    with pytest.raises(TypeError, match="unexpected keyword argument 'again'"):
        model.fit(table, again=True)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.from_pandas, pa.table, lambda table: pl.from_pandas(table).lazy()]
)
def test_kept_columns_quantiles_and_intervals(sales, convert):
    model, table = Flat().fit(sales), convert(sales.assign(mean=range(15), day=DAYS))
    found = pl.DataFrame(model.predict(table, level=0.8, quantile=[0.1, 0.9], keep=["store", "day", "mean"]))
    assert found.columns[-5:] == ["status", "quantile_0.1", "quantile_0.9", "day", "mean_"]
    np.testing.assert_allclose(found["quantile_0.1", "quantile_0.9"], found["lower", "upper"])
    assert (found["mean_"].to_list(), found["day"].to_list()) == (list(range(15)), list(DAYS))
    tidy = model.coefficients(level=0.95)
    np.testing.assert_allclose(
        tidy["upper"] - tidy["mean"], 3.182446305284263 * tidy["standard_error"]
    )  # t, with 3 dof.


def test_a_stream_is_read_a_batch_at_a_time(sales):
    def stream(repeats, held):
        def batches():
            for _ in range(repeats):
                held.append(pa.total_allocated_bytes())
                yield pa.table(sales.assign(day=DAYS)).take(np.arange(15_000) % 15).to_batches()[0]

        return pa.RecordBatchReader.from_batches(pa.table(sales.assign(day=DAYS)).schema, batches())

    held = []
    model = Flat().fit(stream(40, held))
    assert max(held) - held[0] < 2e6
    np.testing.assert_allclose(model.describe()["coef_price"], Flat().fit(sales).describe()["coef_price"])
    found = model.predict(stream(5, []), keep="day")
    assert (len(found), found["store"][-1].as_py(), found["day"][-1].as_py()) == (75_000, "c", DAYS[-1])


def test_a_repeat_is_refused_and_keys_can_be_replaced_or_dropped(sales):
    model, week = Flat().fit(sales), sales[:6].assign(units=np.arange(6) + 0.5)
    for repeat in sales, pl.from_pandas(sales[::-1]):
        with pytest.raises(ValueError, match="give `again`"):
            model.partial_fit(repeat)
    model.partial_fit(week, batch_id=1).partial_fit(week, batch_id=1).merge(Flat().fit(sales[:1]))
    assert list(model.describe()["rows"]) == [8, 7, 7]
    with pytest.raises(ValueError, match="both have had the same table"):
        model.merge(Flat().fit(week))
    model.partial_fit(sales[sales["store"] == "b"], replace=True).drop(pd.DataFrame({"store": ["a"]}))
    pd.testing.assert_frame_equal(model.describe()[:1], Flat().fit(sales[sales["store"] == "b"]).describe(), rtol=1e-12)
    assert model.keys.texts() == ["b", "c"]


def test_save_does_not_overwrite_another_writer_or_another_file(sales):
    Flat().fit(sales).save("m")
    first, second = (mb.GroupedRegression.load("m").partial_fit(sales[:1]) for _ in range(2))
    for _ in range(2):
        first.save("m")
    with pytest.raises(mb.FileError, match="saved by another writer"):
        second.save("./m")
    Path("notes.txt").write_text("mine")
    with pytest.raises(mb.FileError, match="is not replaced"):
        second.save("notes.txt")
    with pytest.raises(mb.FileError, match="no usable rows"):
        Flat().fit(sales.assign(units=np.nan)).save("m")
    assert (Path("notes.txt").read_text(), list(printed("show", "m")["rows"])) == ("mine", [6, 5, 5])


def add_rows(writer):
    for row in range(15):
        with mb.GroupedRegression.updating("m") as model:
            model.partial_fit(pd.DataFrame({"store": ["a"], "price": [row], "units": [writer]}))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_writers_that_take_turns_lose_no_row(sales):
    Flat().fit(sales).save("m")
    writers = [multiprocessing.get_context("fork").Process(target=add_rows, args=[writer]) for writer in range(3)]
    for writer in writers:
        writer.start()
    add_rows(3)
    for writer in writers:
        writer.join()
    with pytest.raises(KeyError), mb.GroupedRegression.updating("m") as model:
        raise KeyError(model.partial_fit(sales[:1]))
    assert list(printed("show", "m")["rows"]) == [65, 5, 5]


def test_a_small_update_keeps_the_prior_until_it_could_have_moved():
    random = np.random.default_rng(2)
    store = np.arange(8000) % 2000
    table = pd.DataFrame({"store": store, "units": random.normal(size=2000)[store] + random.normal(size=8000)})
    model = Model(features=()).fit(table[:-100])
    before = model.prior
    assert model.partial_fit(table[-100:-98]).prior == before
    whole = Model(features=()).fit(table[:-98])
    assert abs(whole.prior.mean[0] - before.mean[0]) < 0.1 / np.sqrt(2000)
    assert model.partial_fit(table[-98:]).prior != before


def test_parquet_results_keep_their_types(sales):
    sales.assign(store=[7, 8, 9] * 5, day=DAYS, id=["=A1", None, "007"] * 5, lists=[[1]] * 15).to_parquet("t.parquet")
    command("fit t.parquet --by store --target units --features price --save m --output models.parquet")
    assert command("predict m t.parquet --keep day,id --output out.parquet").stdout == ""
    found, model = pq.read_table("out.parquet"), mb.GroupedRegression.load("m")
    assert found["store"].to_pylist()[:3] == pq.read_table("models.parquet")["store"].to_pylist() == [7, 8, 9]
    assert (found["day"].to_pylist(), found["id"].to_pylist()[:3]) == (list(DAYS), ["=A1", None, "007"])
    assert found["upper"].equals(model.predict(pq.read_table("t.parquet"))["upper"])

    Path("bad.parquet").write_text("store,units\n")
    done = subprocess.run(
        ["manybayes", "predict", "m", "bad.parquet", "--output=out.parquet"], capture_output=True, check=False
    )
    assert (done.returncode, b"bad.parquet: PyArrow cannot read it" in done.stderr) == (1, True)
    assert pq.read_table("out.parquet").equals(found)


def random_table(random):
    """With keys, features and times of random kinds, and with gaps."""
    rows = int(random.integers(40, 400))
    group, days = random.integers(7, size=rows), DAYS[0] + pd.to_timedelta(random.integers(5000, size=rows), "h")
    keys = [np.array(["Zoë", "a,b", 'c "d"', "007", "7", "x y", "=1"])[group], 100 + group, DAYS[group], group / 4]
    features = {
        "number": random.normal(size=rows) * 10.0 ** random.integers(-3, 6),
        "count": random.integers(-5, 5, size=rows),
        "flag": random.random(rows) < 0.5,
        "shelf": random.choice(["top", "low", "émigré"], rows),
        "opened": days.floor("D"),
    }
    chosen = [str(name) for name in random.permutation(list(features))[: random.integers(1, 4)]]
    table = pd.DataFrame({"key": keys[random.integers(4)], "y": group + random.normal(size=rows), "t": days} | features)
    settings = {"by": "key", "target": "y", "features": chosen, "prior": "flat"}
    return table.mask(random.random(table.shape) < 0.02), settings | [{}, {"half_life": "90d", "time": "t"}][rows % 2]


@pytest.mark.parametrize("seed", range(12))
def test_csv_parquet_pandas_and_polars_give_the_same_results(sales, seed):
    table, settings = random_table(np.random.default_rng(seed))
    table.to_csv("t.csv", index=False)
    table.to_parquet("t.parquet", row_group_size=50)
    flags = [f"--{name.replace('_', '-')}={','.join(np.atleast_1d(value))}" for name, value in settings.items()]
    results = [
        (printed("fit", path, *flags, "--save=m", "--level=0.9"), printed("predict", "m", path))
        for path in ("t.csv", "t.parquet")
    ]
    for given in table, pl.read_parquet("t.parquet"), pq.ParquetFile("t.parquet").read(), pl.read_csv("t.csv"):
        model = mb.GroupedRegression(**settings).fit(given)
        predictions = model.predict(given)
        results.append(
            (model.describe(level=0.9, library="pandas"), predictions if given is table else predictions.to_pandas())
        )
    assert (results[0][1]["status"] == "ok").mean() > 0.5
    for found in results[1:]:
        for ours, theirs in zip(found, results[0], strict=True):
            assert (list(ours.columns), list(ours["status"])) == (list(theirs.columns), list(theirs["status"]))
            numbers = theirs.columns.drop(["key", "status"])
            np.testing.assert_allclose(ours[numbers].astype(float), theirs[numbers].astype(float), rtol=1e-9)


def test_every_table_from_public_bug_reports_comes_out_right():
    cases = Path(os.environ.get("MANYBAYES_SHARED_DIR", ""), "cases").resolve()
    if not (cases / "tables.json").exists():
        pytest.skip("MANYBAYES_SHARED_DIR does not hold the cases")
    check = [sys.executable, cases / "tables.py", "manybayes", cases / "tables.json"]
    done = subprocess.run(check, capture_output=True, text=True, check=False)
    assert (done.returncode, "skipped" in done.stdout) == (0, False), done.stdout + done.stderr
