"""Rolling regressions for each key, from a table in the order of time to a table of coefficients."""

from collections.abc import Callable
from typing import Any

import manybayes as mb
import numpy as np
import polars as pl
import polars_ols

WINDOW = 60


def table_in_time(keys: int, rows: int, features: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(features, keys * rows))
    names = pl.Series([f"ticker-{key:05d}" for key in range(keys)])
    columns = {"key": names[np.tile(np.arange(keys), rows)], "y": x.sum(axis=0) + random.normal(size=keys * rows)}
    return pl.DataFrame(columns | {f"x{j}": values for j, values in enumerate(x)})


def ways(table: pl.DataFrame) -> dict[str, Callable[[], Any]]:
    """The peer is given its column of ones, looks for no nulls, and need not restore the order of the rows."""
    features = table.columns[2:]
    models = mb.GroupedRegression(by="key", target="y", features=features, prior="flat")
    options = polars_ols.RollingKwargs(
        window_size=WINDOW, min_periods=len(features) + 2, use_woodbury=False, null_policy="ignore"
    )
    fit = polars_ols.compute_rolling_least_squares(
        "y", "intercept", *features, mode="coefficients", rolling_kwargs=options
    )
    query = table.with_columns(intercept=np.ones(len(table))).rechunk().lazy().group_by("key").agg(found=fit)
    return {
        "ours": lambda: models.path(table, window_rows=WINDOW),
        "long": lambda: models.path(table, window_rows=10 * WINDOW),
        "polars_ols": lambda: query.collect(engine="in-memory"),
    }


def require_same_paths(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """In the full windows. The peer subtracts rows from a Gram matrix, and so drifts a little."""
    ours = ours.sort("key", maintain_order=True)
    theirs = theirs.sort("key").explode("found").unnest("found").drop("key")
    full = ours["rows"] == WINDOW
    np.testing.assert_allclose(theirs.filter(full), ours.select("^coef_.*$").filter(full), atol=1e-8)
