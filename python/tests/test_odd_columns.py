"""However a library stores a column, it is read as its values or is refused. Different keys never become one."""

import datetime as dt
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import manybayes as mb
from manybayes.sklearn import ManyBayesRegressor

ALL = (pd.DataFrame, pl.DataFrame, pa.table)
X = [0, 0, 1, 1, 2, 2]
LINES = {"key": [*"ab"] * 3, "x": X, "y": [2.0, 6, 1, 2, 6, 4]}
FITTED = [1, 5, 3, 4, 5, 3]
LONG = [Decimal(12345678901234567890), Decimal(12345678901234567891)]
FINE = ["0.1000000000000000001", "0.1"]


def fitted(table, **settings):
    return mb.GroupedRegression(**{"by": "key", "target": "y", "features": "x", "prior": "flat"} | settings).fit(table)


def assert_finds_the_lines(model, table):
    assert nw.from_native(model.predict(table))["mean"].to_list() == pytest.approx(FITTED)


@pytest.mark.parametrize(
    ("make", "keys", "texts"),
    [
        *((make, LONG * 3, list(map(str, LONG))) for make in ALL),
        *((make, [Decimal("1.50"), Decimal("2.00")] * 3, ["1.5", "2"]) for make in ALL),
        *((make, np.array([1e-4, 0.1] * 3, np.float32), ["0.0001", "0.1"]) for make in ALL),
        *((make, np.array([0, 1000] * 3, "M8[ns]"), ["1970-01-01", "1970-01-01T00:00:00.000001Z"]) for make in ALL),
        (pd.DataFrame, [7, "08"] * 3, ["7", "08"]),
        *((make, np.array([1, 2] * 3, "M8[ns]"), [f"1970-01-01T00:00:00.00000000{i}Z" for i in "12"]) for make in ALL),
        *((make, list(map(Decimal, FINE)) * 3, FINE) for make in ALL),
        (pd.DataFrame, np.array([1, 2] * 3, ">i4"), ["1", "2"]),
        (pd.DataFrame, pd.arrays.ArrowExtensionArray(pa.array([7, 3] * 3).dictionary_encode()), ["7", "3"]),
        (pl.DataFrame, pl.Series([2**70, 2**70 + 1] * 3, dtype=pl.Int128), [str(2**70), str(2**70 + 1)]),
        (pa.table, pa.array([0, 86_400_000] * 3, pa.date64()), ["1970-01-01", "1970-01-02"]),
        (pa.table, pa.array([b"a", b"b"] * 3, pa.large_binary()), ["a", "b"]),
        (pa.table, pa.chunked_array([pa.array([*part]).dictionary_encode()[1:] for part in ("baba", "xbab")]), [*"ab"]),
    ],
)
def test_keys_stay_apart(make, keys, texts):
    table = make(LINES | {"key": keys})
    model = fitted(table)
    assert (model.keys.texts(), len(model.describe())) == (texts, 2)
    assert_finds_the_lines(model, table)


@pytest.mark.parametrize(
    ("make", "keys", "message"),
    [
        *((make, [b"\xff", b"a"] * 3, "not UTF-8") for make in ALL),
        (pd.DataFrame, pd.Categorical([2.0**60, 1] * 3), "too large for a float"),
        (pd.DataFrame, [2.0**60, "a"] * 3, "too large for a float"),
    ],
)
def test_keys_that_could_be_confused_are_refused(make, keys, message):
    with pytest.raises(ValueError, match=f'column "key" holds .*{message}'):
        fitted(make(LINES | {"key": keys}))


def test_an_empty_first_table_settles_nothing():
    model = fitted(pd.DataFrame({name: [] for name in LINES}))
    assert model.partial_fit(pd.DataFrame(LINES | {"key": ["7", "07"] * 3})).keys.texts() == ["7", "07"]


@pytest.mark.parametrize(
    ("make", "x"),
    [
        *((make, np.array(X) * 2**60) for make in ALL),
        *((make, list(map(Decimal, X))) for make in ALL),
        *((make, [dt.date(2020, 1, 1 + day) for day in X]) for make in ALL),
        *((make, [dt.timedelta(hours=hours) for hours in X]) for make in ALL),
        *((make, [f"${number},000" if number else "$0" for number in X]) for make in ALL),
        (pd.DataFrame, pd.period_range("2020-07", periods=3, freq="M")[X]),
        (pd.DataFrame, pd.array(X, "Int8")),
        (pd.DataFrame, [f"{number},5" for number in X]),
        (pd.DataFrame, [f"{number} %" for number in X]),
        (pd.DataFrame, np.array(X, ">f8")),
        (pd.DataFrame, pd.arrays.SparseArray(X)),
        (pd.DataFrame, np.array(X, object) * 1e20),
        (pa.table, pa.chunked_array([pa.array([9.0, 0, 0, 1])[1:], [], [1.0, 2, 2]], pa.float64())),
    ],
)
def test_numbers_are_numbers(make, x):
    table = make(LINES | {"x": x})
    assert_finds_the_lines(fitted(table), table)


@pytest.mark.parametrize(
    "x",
    [
        [f"{number},5 kg" for number in X],
        [f"<{number}" for number in X],
        [f"0{number + 1}/04/2020" for number in X],
    ],
)
def test_only_words_become_categories_unasked(x):
    table = pd.DataFrame(LINES | {"x": x})
    with pytest.raises(ValueError, match="name the column in `categories`"):
        fitted(table)
    assert len(fitted(table, categories={"x": None}).terms) == 3


def test_ranges_are_words():
    assert fitted(pd.DataFrame(LINES | {"x": ["<18", "18-64", "65+"] * 2})).terms[1:] == ["x[65+]", "x[<18]"]


def test_cells_that_are_lists_are_refused():
    for make in ALL:
        with pytest.raises(TypeError, match=r'column "x" has .*, but must hold texts, numbers'):
            fitted(make(LINES | {"x": [[number] for number in X]}))


def test_one_column_does_not_stand_in_for_another_of_a_like_name():
    table = pd.DataFrame(LINES)
    with pytest.raises(ValueError, match='"x" and "X" are both column 2'):
        fitted(table.assign(X=range(6)), features=["x", "X"]).predict(table)
    with pytest.raises(ValueError, match='"Y" and "y" are both column 3'):
        fitted(table, features="Y")


def test_only_a_used_name_may_not_come_twice():
    table = pa.table(LINES).append_column("note", [X]).append_column("note", [X])
    assert_finds_the_lines(fitted(table), table)
    with pytest.raises(ValueError, match='columns 4 and 5 are both called "note"'):
        fitted(table, features="note")


@pytest.mark.parametrize("null", [None, np.nan, pd.NA, pd.NaT])
def test_no_kind_of_null_is_a_group(null):
    x, y, groups = np.c_[X], LINES["y"], [*"ababa", null]
    estimator = ManyBayesRegressor(prior=mb.Prior.flat(2))
    with pytest.raises(ValueError, match="null or an empty text in row 5"):
        estimator.fit(x, y, groups=LINES["key"]).predict(x, groups=groups)
    with pytest.raises(ValueError, match="null or an empty text in row 5"):
        estimator.fit(x, y, groups=groups)
    with pytest.raises(ValueError, match="not fitted"):
        estimator.predict(x)


def test_groups_keep_all_their_digits():
    estimator = ManyBayesRegressor(prior=mb.Prior.flat(2))
    assert len(estimator.fit(np.c_[X], X, groups=[2**63 + 1, 2**63 + 2, -1] * 2).keys_) == 3
    with pytest.raises(ValueError, match="too large for a float"):
        estimator.fit(np.c_[X], X, groups=np.array([2.0**60, 1] * 3))


def test_nulls_and_masks_in_arrays_are_not_values():
    x = pd.DataFrame({"a": pd.array([1, None, 2]), "b": [1.0, 2, 3]})
    assert mb.Posterior(1, mb.Prior.flat(2)).fit_and_describe(x, [1, 2, 3], skip_nan_rows=True).rejected_rows == 1
    keys = mb.KeyIndex()
    keys.insert(np.ma.array([1, 2, 1], mask=[False, False, True]))
    assert keys.texts() == ["1", "2", ""]
