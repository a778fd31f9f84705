"""The Python package's targets and times."""

from __future__ import annotations

from collections.abc import Iterator

from cpu_targets import Target, ratios
from page import milliseconds, paragraphs, table
from results import Results

WAYS = {
    "ours": "Ours",
    "ours_pandas": "From pandas",
    "pooled": "Pooled prior",
    "polars": "Polars",
    "duckdb": "DuckDB",
    "command": "Command, CSV",
    "duckdb_csv": "DuckDB, CSV",
}


def targets(results: Results) -> Iterator[Target]:
    peers = ("polars", "duckdb")
    leads = [min(run.ratio(peer, "ours") for peer in peers) for run in results.of("table", "ours", *peers)]
    yield Target("Table to coefficients: speed over the better of Polars and DuckDB", leads, 4, at_least=1.5)
    yield Target("The same from CSV, over DuckDB", ratios(results, "table", "duckdb_csv", "command"), 4, at_least=1.2)
    pooled = [run.ratio("pooled", "ours") for run in results.of("table", "pooled", "ours") if run.shape.rows == 100]
    yield Target("Time with the pooled prior over that without, at 100 rows a key", pooled, 2, at_most=2)
    rolling = ratios(results, "table_rolling", "polars_ols", "ours")
    yield Target("Rolling window of 60 rows: speed over polars-ols", rolling, 1, at_least=3)
    yield Target("Ten times that window: time", ratios(results, "table_rolling", "long", "ours"), 1, at_most=1.3)
    steps = [1e3 * run.seconds(way) for run in results.of("table_step") for way in run.figures]
    name = "`partial_fit` and `predict` of one row: 100 to a million keys of six types, in Polars and pandas"
    yield Target(name, steps, 36, at_most=10, unit=" ms")
    calls = ratios(results, "array_call", "python", "cpu")
    yield Target("`fit_and_describe`: time from Python over that from C++", calls, 2, at_most=1.1)


def python_tables(results: Results) -> str:
    """Empty if no Python workload ran."""
    judged = table(["Workload", "Target", "Measured", "Result"], (t.row() for t in targets(results) if t.figures))
    tables = results.of("table", *WAYS)
    ways = table(
        ["Keys x rows x features", *WAYS.values()],
        ([str(w.shape), *(milliseconds(w.seconds(way)) for way in WAYS)] for w in tables),
        "Milliseconds from a Polars table with text keys in random order to coefficients, with an intercept and a flat "
        f"prior. The peers sum each key's products, and then solve in NumPy ({results.context.get('python_peers')}).",
    )
    windows = {"ours": "Path, 60 rows", "long": "Path, 600 rows", "polars_ols": "polars-ols, 60 rows"}
    paths = table(
        ["Keys x rows x features", *windows.values()],
        (
            [str(w.shape), *(milliseconds(w.seconds(way)) for way in windows)]
            for w in results.of("table_rolling", *windows)
        ),
        "Milliseconds from table to table. Only our path has standard errors, and the table's order.",
    )
    callers = ("cpu", "python", "new_results")
    calls = table(
        ["Models x rows x features", "C++, ms", "Python, ms", "Python, allocating its results, ms"],
        ([str(w.shape), *(milliseconds(w.seconds(c)) for c in callers)] for w in results.of("array_call", *callers)),
    )
    return paragraphs(judged, ways, paths, calls)
