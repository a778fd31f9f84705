"""Ways from a table with text keys in no order, in memory or in a CSV file, to each key's coefficients."""

import subprocess
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul
from pathlib import Path
from typing import Any, Literal

import duckdb
import manybayes as mb
import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass
class Contender:
    name: str
    run: Callable[[], Any]
    coefficients: Callable[[Any], pl.DataFrame] = pl.DataFrame
    """From what `run` gave: "key", and a column for the intercept and each feature."""
    tolerance: float = 1e-9
    """How far they may be from those of the first contender."""


def unsorted_table(keys: int, rows: int, features: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    group = random.permutation(np.repeat(np.arange(keys), rows))
    columns: dict[str, NDArray[np.float64]] = {"y": random.normal(size=keys)[group] + random.normal(size=len(group))}
    for feature in range(features):
        columns[f"x{feature}"] = x = random.uniform(-2, 2, len(group))
        columns["y"] += random.normal(size=keys)[group] * x
    return pl.DataFrame({"key": pl.Series([f"store-{key:06d}" for key in range(keys)])[group], **columns})


def ours(name: str, table: Any, features: list[str], prior: Literal["flat", "pooled"] = "flat") -> Contender:
    def run() -> Any:
        return mb.GroupedRegression(by="key", target="y", features=features, prior=prior).fit(table).coefficients()

    def widened(tidy: Any) -> pl.DataFrame:
        return pl.DataFrame(tidy).pivot("term", index="key", values="mean")

    return Contender(name, run, widened, 1e-9 if prior == "flat" else 0.2)


def our_command(csv: Path, features: list[str]) -> Contender:
    """Unlike its peers, it pays for starting a process and for writing its results as text."""
    program, results = Path(sysconfig.get_path("scripts"), "manybayes"), csv.with_name("results.csv")
    options = ["--by=key", "--target=y", f"--features={','.join(features)}", "--prior=flat", "--backend=cpu"]

    def run() -> None:
        with results.open("wb") as output:
            subprocess.run([program, "fit", csv, *options], stdout=output, stderr=subprocess.DEVNULL, check=True)

    def read(_: None) -> pl.DataFrame:
        return pl.read_csv(results).select("key", pl.col("^coef_.*$").name.map(lambda name: name.removeprefix("coef_")))

    return Contender("command", run, read)


def products(features: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Each sum that least squares needs, once: its place in X'[X y], and its factors other than the intercept."""
    columns = [[], *([name] for name in features), ["y"]]
    for i, j in combinations_with_replacement(range(len(columns)), 2):
        if i <= len(features):
            yield i, j, columns[i] + columns[j]


def solved(sums: pl.DataFrame, features: list[str]) -> pl.DataFrame:
    """`sums` has the key, and then the `products`."""
    size = len(features) + 1
    gram = np.empty((size + 1, size + 1, len(sums)))
    for (i, j, _), column in zip(products(features), sums.get_columns()[1:], strict=True):
        gram[i, j] = gram[j, i] = column.to_numpy()
    coefficients = np.linalg.solve(gram[:size, :size].T, gram[size:, :size].T)[:, :, 0]
    return pl.DataFrame(coefficients, ["intercept", *features], orient="row").with_columns(sums["key"])


def polars_sums(name: str, table: pl.LazyFrame, features: list[str]) -> Contender:
    """By the streaming engine, which never stores a column of products, and is several times the faster."""
    sums = {
        f"{i},{j}": reduce(mul, map(pl.col, factors)).sum() if factors else pl.len()
        for i, j, factors in products(features)
    }
    query = table.group_by("key").agg(**sums)
    return Contender(name, lambda: solved(query.collect(engine="streaming"), features))


def duckdb_sums(name: str, source: str, features: list[str], table: pl.DataFrame | None = None) -> Contender:
    connection = duckdb.connect(config={"preserve_insertion_order": False})
    connection.execute("SET enable_progress_bar = false")
    if table is not None:
        connection.register(source, table.to_arrow())
    sums = ", ".join(f"sum({' * '.join(factors)})" if factors else "count(*)" for _, _, factors in products(features))
    query = f"SELECT key, {sums} FROM {source} GROUP BY key"
    return Contender(name, lambda: solved(connection.sql(query).pl(), features))


def contenders(table: pl.DataFrame, folder: Path) -> list[Contender]:
    """The file is in the page cache, and DuckDB is told its dialect and types. It reads one faster than Polars does."""
    features, csv = table.columns[2:], folder / "table.csv"
    table.write_csv(csv)
    types = {name: "VARCHAR" if name == "key" else "DOUBLE" for name in table.columns}
    return [
        ours("ours", table, features),
        ours("ours_pandas", table.to_pandas(), features),
        ours("pooled", table, features, "pooled"),
        polars_sums("polars", table.lazy(), features),
        duckdb_sums("duckdb", "given", features, table),
        our_command(csv, features),
        duckdb_sums("duckdb_csv", f"read_csv('{csv}', columns={types}, header=true, auto_detect=false)", features),
    ]
