"""Times the Python package, and writes the JSON that the C++ benchmarks do.

Contenders take turns, and each keeps its best time.
"""

import argparse
import importlib.metadata
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import manybayes as mb
import numpy as np
import polars as pl
from numpy.typing import NDArray

import rolling
from table_contenders import Contender, contenders, unsorted_table

SHRINK = int(os.environ.get("MANYBAYES_BENCH_SHRINK") or 1)
ROUNDS = 3 if SHRINK == 1 else 1
# A contender that has had this long gets no further turn.
SECONDS_EACH = 5
STEPS = 100

Entry = dict[str, Any]


def entry(name: str, seconds: float) -> Entry:
    print(f"{name:<45}{1e3 * seconds:12,.1f} ms", file=sys.stderr)
    return {"name": name, "run_type": "iteration", "real_time": 1e3 * seconds}


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def require_agreement(contender: Contender, found: pl.DataFrame, expected: pl.DataFrame) -> None:
    both = found.join(expected, on="key", suffix="_expected")
    terms = expected.drop("key").columns
    error = np.abs(both[terms].to_numpy() - both[[f"{term}_expected" for term in terms]].to_numpy()).max()
    if len(both) != len(expected) or not error <= contender.tolerance:
        sys.exit(f"{contender.name} disagrees: it has {len(both)} of the keys, and is off by {error:.1e}")


def time_tables(name: str, keys: int, rows: int, features: int) -> Iterator[Entry]:
    with tempfile.TemporaryDirectory() as folder:
        entrants = contenders(unsorted_table(keys, rows, features), Path(folder))
        times: dict[str, list[float]] = {entrant.name: [] for entrant in entrants}
        expected = entrants[0].coefficients(entrants[0].run())
        for _ in range(ROUNDS):
            for entrant in entrants:
                if sum(times[entrant.name]) < SECONDS_EACH:
                    seconds, result = timed(entrant.run)
                    if not times[entrant.name]:
                        require_agreement(entrant, entrant.coefficients(result), expected)
                    times[entrant.name].append(seconds)
    for entrant in entrants:
        yield entry(f"{name}/{entrant.name}", min(times[entrant.name]))


def time_rolling(name: str, keys: int, rows: int, features: int) -> Iterator[Entry]:
    ways = rolling.ways(rolling.table_in_time(keys, rows, features))
    rolling.require_same_paths(ways["ours"](), ways["polars_ols"]())
    times = [[timed(run)[0] for run in ways.values()] for _ in range(ROUNDS)]
    for way, seconds in zip(ways, np.min(times, axis=0), strict=True):
        yield entry(f"{name}/{way}", seconds)


def time_steps(name: str, keys: int, rows: int, features: int) -> Iterator[Entry]:
    """The mean of `partial_fit` and then `predict` on one row, with any searches for the prior that those bring."""
    table = unsorted_table(keys, rows, features)
    number = pl.col("key").str.slice(6).cast(pl.Int64)
    kinds = {
        "text": [pl.col("key")],
        "integer": [number],
        "float": [number / 4],
        "time": [(number * 1000).cast(pl.Datetime("ms"))],
        "category": [pl.col("key").cast(pl.Categorical)],
        "pair": [number // 100, (number % 100).cast(pl.String).alias("other")],
    }
    for kind, columns in kinds.items():
        keyed = table.with_columns(columns)
        by = [column.meta.output_name() for column in columns]
        models = mb.GroupedRegression(by=by, target="y", features=table.columns[2:]).fit(keyed)
        for library, frame in ("polars", keyed[:STEPS]), ("pandas", keyed[:STEPS].to_pandas()):
            steps = [frame[step : step + 1] for step in range(len(frame))]
            seconds = [timed(partial(learn_and_predict, models, row))[0] for row in steps]
            yield entry(f"{name}/{library}_{kind}", sum(seconds) / len(seconds))


def learn_and_predict(models: mb.GroupedRegression, row: Any) -> None:
    if list(models.partial_fit(row).predict(row)["status"]) != ["ok"]:
        sys.exit("a known key was not predicted")


def from_malloc(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """NumPy would ask for huge pages, which the C++ benchmark's vectors do not have."""
    return np.frombuffer(bytearray(values)).reshape(values.shape)


def time_arrays(program: Path, name: str, models: int, rows: int, features: int) -> Iterator[Entry]:
    """The call of the C++ workload `fit`, which writes into arrays that it is given."""
    random = np.random.default_rng(0)
    x = from_malloc(random.uniform(-1, 1, (models * rows, features)))
    y = from_malloc(x.sum(axis=1) + random.normal(size=len(x)))
    prior = mb.Prior.normal(np.zeros(features), covariance=1, noise_variance=1)
    outputs = {"mean": from_malloc(np.zeros((models, features))), "log_evidence": from_malloc(np.zeros(models))}
    fit = partial(mb.Posterior(models, prior, context=mb.Context.cpu()).fit_and_describe, x, y)
    calls = {"python": partial(fit, outputs=outputs), "new_results": partial(fit, outputs=list(outputs))}
    command = [str(program), f"--benchmark_filter=^fit/{models}x{rows}x{features}/cpu/", "--benchmark_format=json"]

    best = dict.fromkeys(["cpu", *calls], math.inf)
    for _ in range(ROUNDS):
        (native,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["benchmarks"]
        best["cpu"] = min(best["cpu"], native["real_time"] / 1e3)
        for caller, call in calls.items():
            end = time.perf_counter() + 0.35 / SHRINK
            while best[caller] == math.inf or time.perf_counter() < end:
                best[caller] = min(best[caller], timed(call)[0])
    first = x[:rows]
    expected = np.linalg.solve(first.T @ first + np.eye(features), first.T @ y[:rows])
    np.testing.assert_allclose(outputs["mean"][0], expected, rtol=1e-9)
    for caller, seconds in best.items():
        yield entry(f"{name}/{caller}", seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="manybayes_bench")
    parser.add_argument("output", type=Path)
    parser.add_argument("--filter", default="")
    arguments = parser.parse_args()

    arrays = partial(time_arrays, arguments.program)
    workloads: list[tuple[str, Callable[..., Iterator[Entry]], int, int, int]] = [
        ("array_call", arrays, 65_536, 64, 8),
        ("array_call", arrays, 8_192, 256, 32),
        *(("table", time_tables, keys, 10**7 // keys, width) for keys in (1_000, 100_000) for width in (2, 8)),
        ("table_rolling", time_rolling, 2_000, 750, 4),
        *(("table_step", time_steps, keys, 4, 2) for keys in (100, 10_000, 1_000_000)),
    ]
    entries: list[Entry] = []
    for kind, measure, all_models, rows, features in workloads:
        models = max(1, all_models // SHRINK)
        name = f"{kind}/{models}x{rows}x{features}"
        if re.search(arguments.filter, name + "/"):
            entries += measure(name, models, rows, features)
    packages = ("polars", "duckdb", "numpy", "polars-ols")
    versions = ", ".join(f"{package} {importlib.metadata.version(package)}" for package in packages)
    arguments.output.write_text(json.dumps({"context": {"python_peers": versions}, "benchmarks": entries}))


if __name__ == "__main__":
    main()
