"""The table classes, with pandas, Polars and PyArrow."""

import copy
import datetime as dt
import pickle
import re

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import manybayes as mb

MAKERS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}
DAYS = [dt.date(2020, 3, 4), dt.date(1969, 1, 1)]
NOON = [dt.datetime(2020, 3, 4, 12, 0, 0, 500_000), dt.datetime(2020, 3, 5)]


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def cells(table, name):
    return nw.from_native(table)[name].to_list()


def lines(keys, **more):
    """y is 1 + 2x for the first key and 5 - x for the second, with residuals of 1, -2 and 1."""
    return {"key": [*keys] * 3, "x": [0, 0, 1, 1, 2, 2], "y": [2.0, 6, 1, 2, 6, 4], **more}


def flat(**settings):
    return mb.GroupedRegression(**{"by": "key", "target": "y", "features": "x", "prior": "flat"} | settings)


def random_columns(rows=600, keys=12):
    random = np.random.default_rng(1)
    key, x = random.integers(0, keys, rows), random.normal(size=rows)
    return {"key": key, "x": x, "y": random.normal(size=keys)[key] * (1 + x) + random.normal(size=rows)}


def test_coefficients_are_tidy_and_in_the_callers_type(make):
    table = make(lines("ba"))
    tidy = flat().fit(table).coefficients()
    assert type(tidy) is type(table)
    assert nw.from_native(tidy).columns == ["key", "term", "mean", "standard_error", "status"]
    assert cells(tidy, "key") == ["b", "b", "a", "a"]
    assert cells(tidy, "term") == ["intercept", "x"] * 2
    assert cells(tidy, "mean") == pytest.approx([1, 2, 5, -1])
    assert cells(tidy, "standard_error") == pytest.approx(np.sqrt([5, 3, 5, 3]))
    assert cells(tidy, "status") == ["ok"] * 4


def test_predictions_keep_the_row_order_and_say_what_was_wrong(make):
    model = flat().fit(make(lines("ba")))
    found = model.predict(make({"x": [10, 10, None, 1, 1], "key": ["a", "b", "a", None, " "]}))
    assert cells(found, "mean")[:2] == pytest.approx([-5, 21])
    assert nw.from_native(found)["mean"].null_count() == 3
    assert cells(found, "status") == ["ok", "ok", *["invalid_data"] * 3]


def test_predictions_keep_a_pandas_index_with_repeats():
    table = pd.DataFrame(lines("ba"), index=pd.Index([9, 9, 3, 2, 7, 0], name="day"))
    found = flat().fit(table).predict(table)
    pd.testing.assert_index_equal(found.index, table.index)
    assert list(found["key"]) == list(table["key"])
    assert list(found["mean"]) == pytest.approx([1, 5, 3, 4, 5, 3])
    found.index.name = "other"
    assert table.index.name == "day"


@pytest.mark.parametrize("keys", [[7, -3], [2**62 + 1, 2**62], [True, False], [0.1, 2.5], DAYS, NOON, ["7", "07"]])
def test_keys_keep_their_values_and_match_across_libraries(make, keys):
    model = flat().fit(make(lines(keys)))
    found = cells(model.describe(), "key")
    assert found == keys or (make is pd.DataFrame and [time.date() for time in found] == keys)
    for other in MAKERS.values():
        assert cells(model.predict(other({"key": keys[::-1], "x": [0, 0]})), "mean") == pytest.approx([5, 1])


@pytest.mark.parametrize("keys", [["b", "a"], [7, 3]])
def test_keys_may_be_categories(keys):
    table = pd.DataFrame(lines(keys)).astype({"key": "category"})
    polars = [
        pl.DataFrame(lines(keys)).cast({"key": kind}) for kind in (pl.Categorical, pl.Enum(["a", "b"])) if "a" in keys
    ]
    for given in table, pa.table(table), *polars:
        model = flat().fit(given)
        assert cells(model.describe(), "key") == keys
        assert cells(model.predict(pl.DataFrame({"key": keys, "x": [0, 0]})), "mean") == pytest.approx([1, 5])


def test_integers_that_a_null_turned_into_floats_are_the_same_keys():
    table = pd.DataFrame(lines([7, 3]))
    with_null = pd.concat([table, pd.DataFrame({"key": [np.nan], "x": [1], "y": [1]})])
    model = flat().fit(with_null).partial_fit(table)
    assert model.keys.texts() == ["7", "3"]
    assert list(model.describe()["rows"]) == [6, 6]
    with pytest.raises(ValueError, match="too large for a float"):
        model.predict(pd.DataFrame({"key": [2.0**60], "x": [1]}))


def test_keys_of_several_columns_are_trimmed_and_composed(make):
    table = make(lines([1, 1], part=["\u00e9", "f", " e\u0301", "f ", "\u00e9", "f"]))
    described = flat(by=["key", "part"]).fit(table).describe()
    assert (cells(described, "key"), cells(described, "part")) == ([1, 1], ["\u00e9", "f"])
    assert cells(described, "coef_x") == pytest.approx([2, -1])


def test_rows_with_a_gap_are_skipped_and_counted(make):
    gaps = {"key": ["c", "a", None, ""], "x": [None, 1, None, 1], "y": [1, float("nan"), 1, 1]}
    model = flat().fit(make({name: values + gaps[name] for name, values in lines("ba").items()}))
    assert model.row_counts == mb.RowCounts(used=6, missing_cell=2, empty_key=2)
    assert cells(model.describe(), "rows") == [3, 3, 0]
    assert cells(model.describe(), "status") == ["ok", "ok", "unidentified"]


def test_numbers_that_were_read_as_text_are_numbers(make):
    model = flat(by=()).fit(make({"x": ["0", " 1", "NA", "2e0", None], "y": [1, 3, 0, 5, 0]}))
    assert cells(model.coefficients(), "mean") == pytest.approx([1, 2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": ["1", "2", "3", "12 kg", "4", "5"]}, 'row 3: column "x" holds "12 kg", which is not a number'),
        ({"y": [1.0, 2, np.inf, 4, 5, 6]}, 'row 2: column "y" holds "inf", which is not finite'),
        (
            {"w": [1, -1, 1, 1, 1, 1]},
            'row 1: column "w" holds "-1", but a weight, a count or an exposure cannot be negative',
        ),
    ],
)
def test_a_bad_cell_is_named_and_changes_nothing(make, changes, message):
    model = flat(weights="w").fit(make(lines("ba", w=[1] * 6)))
    for method in model.fit, model.partial_fit:
        with pytest.raises(ValueError, match=re.escape(message)):
            method(make(lines("ac", w=[1] * 6) | changes))
    assert cells(model.describe(), "rows") == [3, 3]


def test_a_row_that_overflows_spares_the_other_rows(make):
    with pytest.warns(mb.FitWarning, match="rejected 1 row"):
        model = flat().fit(
            make(
                {
                    name: [*values, "a" if name == "key" else 1e200]
                    for name, values in lines("ba", x=[0.0, 0, 1, 1, 2, 2]).items()
                }
            )
        )
    assert cells(model.describe(), "status") == ["ok", "invalid_data"]
    assert cells(model.describe(), "coef_x") == pytest.approx([2, -1])


def test_categories_are_encoded_and_remembered(make):
    table = make({"size": ["s", "l", "m", "s", "l", "m", "xl"], "y": [1, 10, 5, 3, 12, 7, None]})
    model = flat(by=(), features="size").fit(table)
    assert model.terms == ["intercept", "size[m]", "size[s]"]
    found = model.predict(make({"size": ["s", "xl", None, "l"]}))
    assert cells(found, "mean")[::3] == pytest.approx([2, 11])
    assert cells(found, "status") == ["ok", "invalid_data", "invalid_data", "ok"]
    with pytest.raises(ValueError, match=r'row 1: .* "xl", which is not among its categories, "l", "m", "s"'):
        model.partial_fit(make({"size": ["s", "xl"], "y": [1, 1]}))

    declared = flat(by=(), features="size", intercept=False, categories={"size": ["s", "m", "l", "xl"]}).fit(table)
    declared.partial_fit(make({"size": ["xl"], "y": [20]}))
    assert cells(declared.coefficients(), "mean") == pytest.approx([2, 6, 11, 20])


def test_categories_keep_their_own_order():
    table = pd.DataFrame({"a": pd.Categorical([*"sl"] * 3, [*"sml"]), "b": [10, 9, 2] * 2, "y": range(6)})
    model = flat(by=(), features=["a", "b"], categories={"b": None}).fit(table)
    assert model.terms == ["intercept", "a[l]", "b[9]", "b[10]"]


@pytest.mark.filterwarnings("ignore:the prior is flat")
def test_any_split_gives_the_result_of_one_fit_and_survives_pickling(make):
    table = nw.from_native(make(random_columns())).sort("key")
    whole, parts = flat(prior="pooled").fit(table.to_native()), flat(prior="pooled")
    for first in range(0, 600, 70):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(table[first : first + 70].to_native())))
    assert cells(parts.coefficients(), "mean") == pytest.approx(cells(whole.coefficients(), "mean"), abs=1e-5)
    stranger = parts.predict(make({"key": [99], "x": [0]}))
    assert (cells(stranger, "status"), cells(stranger, "mean")) == (["new_key"], [pytest.approx(parts.prior.mean[0])])


@pytest.mark.parametrize("duplicate", [copy.copy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_duplicate_reports_the_same_and_has_a_life_of_its_own(duplicate):
    table = pl.DataFrame(random_columns()).cast({"key": pl.Int16})
    day = pl.lit(NOON[0]).dt.replace_time_zone("Asia/Tokyo")
    table = table.with_columns(day=day, size=pl.lit("s", pl.Enum(["s", "l"])), kind=pl.lit("a", pl.Categorical))
    model = flat(by=["key", "day", "size", "kind"], prior="pooled").fit(table)
    model.note = "a user's own"
    twin, before = duplicate(model), model.describe()
    assert (twin.pooled, twin.row_counts, twin.note) == (model.pooled, model.row_counts, model.note)
    assert (twin.describe().schema, twin.describe().rows()) == (before.schema, before.rows())
    twin.partial_fit(table, again=True)
    assert model.describe().equals(before)


def test_a_table_of_many_chunks_gives_what_the_array_call_does():
    columns = random_columns(3_000_000, 50)
    columns["x"][::1000] = np.nan
    x = np.column_stack([np.ones(3_000_000), columns["x"]])
    expected = mb.Posterior(50, mb.Prior.flat(2)).fit(x, columns["y"], ids=columns["key"], skip_nan_rows=True)
    model = flat().fit(pl.LazyFrame(columns))
    found = model.predict(pl.DataFrame(columns))["mean"].to_numpy()
    np.testing.assert_allclose(found, expected.predict(x, ids=columns["key"], outputs=["mean"]).mean, atol=1e-10)


def test_too_few_groups_get_the_flat_prior_and_a_warning(make):
    with pytest.warns(mb.FitWarning, match="the prior is flat: pooling needs 2 groups, and has 1") as caught:
        model = flat(prior="pooled").fit(make(lines("aa")))
    assert (model.pooled, model.prior, caught[0].filename) == (None, mb.Prior.flat(2), __file__)


def test_an_empty_table_gives_empty_results(make):
    empty = nw.from_native(make(lines("ba"))).head(0).to_native()
    model = flat().fit(empty)
    assert len(model.coefficients()) == len(model.describe()) == len(model.predict(empty)) == 0
    assert cells(model.partial_fit(make(lines("ba"))).describe(), "coef_x") == pytest.approx([2, -1])


@pytest.mark.parametrize(
    "times",
    [
        [dt.date(2020, 3, 1), dt.date(2020, 3, 3)],
        [dt.datetime(2020, 3, day, 1, tzinfo=dt.timezone(dt.timedelta(hours=1))) for day in (1, 3)],
        ["2020/03/01", "2020-03-03T02:00:00+02:00"],
        [20200301, 20200303],
    ],
)
def test_a_row_counts_half_after_a_half_life(make, times):
    model = flat(by=(), features=(), half_life="48h", time="t").fit(make({"t": times, "y": [3, 6]}))
    assert cells(model.describe(), "coef_intercept") == pytest.approx([5])
    assert cells(model.describe(as_of="2020-03-05"), "rows") == pytest.approx([0.75])


@pytest.mark.parametrize("outcomes", [[1, 0, 0, 0], [True, False, False, False], ["Yes", "f", "FALSE", "no"]])
def test_a_classifier_reads_outcomes_as_the_command_does(make, outcomes):
    model = mb.GroupedClassifier(target="y", prior="flat", method="laplace").fit(make({"y": [*outcomes, None]}))
    assert cells(model.coefficients(), "mean") == pytest.approx([np.log(1 / 3)])
    with pytest.raises(ValueError, match="a share needs `counts`"):
        model.partial_fit(make({"y": [0.5]}))


def test_rows_that_had_no_mode_get_a_warning_once_the_model_has_one():
    model = mb.GroupedClassifier(target="y", prior="flat").fit(pd.DataFrame({"y": [0, 0, 0]}))
    with pytest.warns(mb.FitWarning, match="leave out 3 earlier"):
        model.partial_fit(pd.DataFrame({"y": [0, 1]}))


def test_a_collapsed_variance_and_an_idle_feature_are_reported():
    alike = pd.DataFrame({"k": list("aabbcc"), "y": [-1, 1] * 3, "z": 7})
    with pytest.warns(mb.FitWarning, match='"z" is constant'):
        pooled = mb.GroupedRegression(by="k", target="y", features="z", method="ml").fit(alike).pooled
    assert (pooled.collapsed, pooled.idle_features) == (True, (1,))


def test_the_population_is_a_table_in_the_callers_type(make):
    table = make(random_columns())
    model = flat(prior="pooled").fit(table)
    found, expected = model.population(level=0.8), model.prior.population(level=0.8)
    assert (type(found), cells(found, "term")) == (type(table), ["intercept", "x"])
    for name in "mean", "standard_error", "lower", "upper", "spread":
        assert cells(found, name) == list(getattr(expected, name))
    with pytest.raises(ValueError, match="population"):
        flat().fit(table).population()


def test_a_far_group_is_named():
    table = pd.DataFrame(random_columns())
    table.loc[0, "y"] = 1e9
    with pytest.warns(mb.FitWarning, match=f'sets aside 1 group .*"{table["key"][0]}"'):
        flat(prior="pooled").fit(table)


def test_dates_that_would_be_read_as_numbers_get_a_warning(make):
    with pytest.warns(mb.FitWarning, match="give `half_life` a unit"):
        flat(half_life=30, time="t").fit(make(lines("ba", t=[20200131, 20200201] * 3)))


def test_pandas_may_have_periods_as_keys_and_unused_names_twice():
    table = pd.DataFrame(lines(["2020-01", "2020-02"], note=0)).astype({"key": "period[M]"})
    assert list(flat().fit(table[["key", "x", "y", "note", "note"]]).describe()["key"]) == ["2020-01", "2020-02"]
    with pytest.raises(ValueError, match="call reset_index first"):
        flat().fit(table.set_index("key"))


def test_a_lazy_table_computes_only_the_used_columns():
    table = pl.LazyFrame(lines("ba")).with_columns(unreadable=pl.col("key").cast(pl.Int64))
    assert cells(flat().fit(table).describe(), "coef_x") == pytest.approx([2, -1])
    with pytest.raises(ValueError, match='the columns are "key", "x", "y", "unreadable"'):
        flat(features="z").fit(table)


def test_names_match_in_another_case_and_never_clash_with_results(make):
    table = make({"Status": lines("ba")["key"], "intercept": lines("ba")["x"], "y": lines("ba")["y"]})
    model = flat(by="status", features="intercept").fit(table)
    assert cells(model.describe(), "coef_intercept_") == pytest.approx([2, -1])
    assert cells(model.predict(table), "status_") == [*"bababa"]
    with pytest.raises(ValueError, match='there is no column "key"; the columns are "Status", "intercept", "y"'):
        flat(features=()).fit(table)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": "y"}, "both the target and a feature"),
        ({"features": ["x", "x"]}, "is named twice"),
        ({"common_noise": True}, "needs the pooled `prior`"),
        ({"half_life": 3}, "`half_life` needs `time`"),
        ({"half_life": "3m", "time": "x"}, "one of the units"),
        ({"prior": "ridge"}, "must be 'pooled', 'flat' or a Prior"),
        ({"prior": mb.Prior.flat(3)}, "the prior has 3 features, but the terms are"),
        ({"features": (), "intercept": False}, "nothing to fit"),
        ({"categories": {"z": None}}, "`categories` names"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        flat(**settings).fit(pd.DataFrame(lines("ba")))


def test_a_long_table_has_the_same_models_however_its_keys_are_stored():
    """Each chunk of the Arrow column has a dictionary of its own, whose codes mean other keys."""
    random = np.random.default_rng(0)
    names = np.array([f"{'k' * length}{digit}" for length in range(20) for digit in range(10)] + [None], dtype=object)
    numbers = random.integers(len(names), size=150_000)
    keys, y = names[numbers], random.normal(size=len(numbers))
    order = [name for name in dict.fromkeys(keys) if name]
    means = dict(zip(names, np.bincount(numbers, y) / np.bincount(numbers), strict=True))
    chunks = [pa.array(part).dictionary_encode() for part in np.array_split(keys, 5)]
    texts = pl.Series(keys.tolist())
    tables = [
        *(pl.DataFrame({"key": texts.cast(kind), "y": y}) for kind in (pl.String, pl.Categorical, pl.Enum(order))),
        *(pd.DataFrame({"key": pd.Series(keys, dtype=kind), "y": y}) for kind in (object, "string", "category")),
        *(pa.table({"key": key, "y": y}) for key in (pa.array(keys), pa.chunked_array(chunks))),
    ]
    for table in tables:
        models = flat(features=[], context=mb.Context.cpu(threads=3)).fit(table)
        found = models.coefficients()
        assert cells(found, "key") == order
        np.testing.assert_allclose(cells(found, "mean"), [means[name] for name in order], atol=1e-13)
        assert models.row_counts.empty_key == np.count_nonzero(numbers == len(names) - 1)
        with pytest.raises(ValueError, match="these very rows"):
            models.partial_fit(tables[0])
