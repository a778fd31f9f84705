"""Ways from an unsorted table with string keys to each key's coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from timeit import repeat
from typing import Any, Literal

import manybayes as mb
import numpy as np
import pandas as pd
import polars as pl
import polars_ols
from numpy.typing import NDArray
from sklearn.linear_model import BayesianRidge

SAMPLED_KEYS = 1000


@dataclass
class Contender:
    name: str
    run: Callable[[], Any]
    coefficients: Callable[[Any], pl.DataFrame]
    """From what `run` gave: "key", and a column for the intercept and each feature."""
    tolerance: float = 1e-9
    """How far they may be from those of the first contender."""
    scale: float = 1
    """The whole job over what `run` does of it."""


def unsorted_table(keys: int, rows: int, features: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    group = random.permutation(np.repeat(np.arange(keys), rows))
    columns: dict[str, NDArray[np.float64]] = {"y": random.normal(size=keys)[group] + random.normal(size=len(group))}
    for feature in range(features):
        columns[f"x{feature}"] = x = random.uniform(-2, 2, len(group))
        columns["y"] += random.normal(size=keys)[group] * x
    return pl.DataFrame({"key": pl.Series([f"store-{key:06d}" for key in range(keys)])[group], **columns})


def features_of(table: pl.DataFrame) -> list[str]:
    return table.columns[2:]


def ours(name: str, table: Any, features: list[str], prior: Literal["flat", "pooled"]) -> Contender:
    def run() -> Any:
        return mb.GroupedRegression(by="key", target="y", features=features, prior=prior).fit(table).coefficients()

    def widened(tidy: Any) -> pl.DataFrame:
        return pl.DataFrame(tidy).pivot("term", index="key", values="mean")

    return Contender(name, run, widened, 1e-9 if prior == "flat" else 0.2)


def sample_of(table: pl.DataFrame, keys: int) -> pl.DataFrame:
    return table.filter(pl.col("key").is_in(table["key"].unique(maintain_order=True).head(keys).implode()))


def polars_ols_query(table: pl.DataFrame, mode: str) -> Callable[[], pl.DataFrame]:
    """By Cholesky, its fastest method, with no search for nulls, and given its column of ones for nothing."""
    given = table.with_columns(intercept=np.ones(len(table))).rechunk()
    options = polars_ols.OLSKwargs(solve_method="chol", null_policy="ignore")
    fit = polars_ols.compute_least_squares("y", "intercept", *features_of(table), mode=mode, ols_kwargs=options)
    return lambda: given.lazy().group_by("key").agg(found=fit).collect(engine="in-memory")


def polars_ols_coefficients(table: pl.DataFrame) -> Contender:
    """Two of its modes give coefficients. A sample shows which is the faster."""
    sample, terms = sample_of(table, SAMPLED_KEYS), ["intercept", *features_of(table)]
    mode = min(
        "coefficients", "statistics", key=lambda mode: min(repeat(polars_ols_query(sample, mode), number=1, repeat=2))
    )

    def widened(result: pl.DataFrame) -> pl.DataFrame:
        if mode == "statistics":
            result = result.with_columns(found=pl.col("found").struct["coefficients"].list.to_struct(fields=terms))
        return result.unnest("found")

    return Contender("polars_ols", polars_ols_query(table, mode), widened)


def polars_ols_fitted(table: pl.DataFrame) -> Contender:
    """Most of its time above goes into packing each key's result. This mode solves as much, and is spared that."""
    terms, rows = ["intercept", *features_of(table)], 20

    def recovered(result: pl.DataFrame) -> pl.DataFrame:
        first = table.group_by("key").head(rows).sort("key", maintain_order=True).with_columns(intercept=1.0)
        result = result.sort("key")
        x = first[terms].to_numpy().reshape(-1, rows, len(terms))
        fitted = result["found"].list.head(rows).list.to_array(rows).to_numpy()[:, :, np.newaxis]
        coefficients = np.linalg.solve(x.mT @ x, x.mT @ fitted)[:, :, 0]
        return pl.DataFrame(coefficients, terms, orient="row").with_columns(result["key"])

    return Contender("polars_ols_fitted", polars_ols_query(table, "predictions"), recovered)


def bayesian_ridge(table: pl.DataFrame) -> Contender:
    """Only some keys' rows are grouped and fitted, which flatters it a little."""
    features, sample = features_of(table), sample_of(table, SAMPLED_KEYS).to_pandas()

    def fit(group: pd.DataFrame) -> NDArray[np.float64]:
        values = group.to_numpy()
        model = BayesianRidge().fit(values[:, 1:], values[:, 0])
        return np.append(model.intercept_, model.coef_)

    def widened(found: Any) -> pl.DataFrame:
        coefficients = pl.DataFrame(np.stack(found.tolist()), ["intercept", *features], orient="row")
        return coefficients.with_columns(key=pl.Series(found.index.tolist()))

    def run() -> Any:
        return sample.groupby("key", sort=False)[["y", *features]].apply(fit)

    # Its prior shrinks each coefficient a little, as the pooled one does.
    return Contender("bayesian_ridge", run, widened, 0.2, len(table) / len(sample))


def contenders(table: pl.DataFrame) -> list[Contender]:
    features = features_of(table)
    return [
        ours("polars", table, features, "flat"),
        ours("pandas", table.to_pandas(), features, "flat"),
        ours("pooled", table, features, "pooled"),
        polars_ols_coefficients(table),
        polars_ols_fitted(table),
        bayesian_ridge(table),
    ]
