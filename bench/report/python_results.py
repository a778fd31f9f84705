"""The Python package's targets and times."""

from __future__ import annotations

from collections.abc import Iterator

from cpu_targets import Target, ratios
from page import milliseconds, paragraphs, table
from results import Results

WAYS = {
    "polars": '`GroupedRegression(prior="flat")` on a Polars table',
    "pandas": "The same on a pandas table",
    "pooled": "With the pooled prior, which no peer learns",
    "polars_ols": "polars-ols by Cholesky, in the faster of its two modes that give coefficients",
    "polars_ols_fitted": "The same for fitted values only, which spares it packing each key's coefficients",
    "bayesian_ridge": "A pandas group-by over `BayesianRidge`, scaled up from the rows of 1,000 keys",
}


def targets(results: Results) -> Iterator[Target]:
    yield Target("Table to coefficients: speed over polars-ols", ratios(results, "table", "polars_ols", "polars"), 1, 3)
    fitted = ratios(results, "table", "polars_ols_fitted", "polars")
    yield Target("The same over polars-ols giving no coefficients", fitted, 1, at_least=3)
    ridge = ratios(results, "table", "bayesian_ridge", "pandas")
    yield Target("The same over a pandas group-by with `BayesianRidge`", ridge, 1, at_least=100)
    steps = [1e3 * run.seconds(way) for run in results.of("table_step") for way in run.figures]
    name = "`partial_fit` and `predict` of one row: 100 to a million keys of six types, in Polars and pandas"
    yield Target(name, steps, 36, at_most=10, unit=" ms")
    calls = ratios(results, "array_call", "python", "cpu")
    yield Target("`fit_and_describe`: time from Python over that from C++", calls, 2, at_most=1.1)


def python_tables(results: Results) -> str:
    """Empty if no Python workload ran."""
    judged = table(["Workload", "Target", "Measured", "Result"], (t.row() for t in targets(results) if t.figures))
    ways = [
        table(
            ["Way", "ms"],
            ([way, milliseconds(workload.seconds(name))] for name, way in WAYS.items()),
            f"From an unsorted table with string keys to coefficients, for {workload.shape} (keys x rows x features) "
            f"and an intercept. The peers are {results.context['python_peers']}.",
        )
        for workload in results.of("table", *WAYS)
    ]
    callers = ("cpu", "python", "new_results")
    calls = table(
        ["Models x rows x features", "C++, ms", "Python, ms", "Python, allocating its results, ms"],
        ([str(w.shape), *(milliseconds(w.seconds(c)) for c in callers)] for w in results.of("array_call", *callers)),
    )
    return paragraphs(judged, *ways, calls)
