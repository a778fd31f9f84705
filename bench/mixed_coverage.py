"""Prints how often a mixed model's intervals hold the truth, for the figures in docs/mixed.md.

python bench/mixed_coverage.py PATH/TO/manybayes [TABLES] [SCENARIO...]
"""

import csv
import io
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

WEEKS, NEW_WEEKS = 20, 20
TERMS = "x + (x | store) + (1 | week)"
SCENARIOS = {
    "linear": ["--formula", f"y ~ {TERMS}", "--common-noise"],
    "unequal noise": ["--formula", f"y ~ {TERMS}"],
    "log": ["--formula", f"log(y) ~ {TERMS}"],
    "student-t": ["--formula", f"y ~ {TERMS}", "--family", "student-t"],
    "poisson": ["--formula", f"y ~ {TERMS}", "--family", "poisson"],
    "negative-binomial": ["--formula", f"y ~ {TERMS}", "--family", "negative-binomial"],
    "logistic": ["--formula", f"y ~ {TERMS}", "--family", "logistic"],
}
SLOPE = -0.5


def simulated(random: Generator, scenario: str, stores: int) -> np.ndarray:
    """Rows of store, week, x and y. Each week's shock is common to all the stores."""
    shape = (WEEKS + NEW_WEEKS, stores)
    week, store = np.indices(shape)
    x = random.normal(size=shape)
    levels, slopes, shocks = (random.normal(0, sd, n) for sd, n in ((0.6, stores), (0.25, stores), (0.3, shape[0])))
    mean = 0.5 + levels[store] + (SLOPE + slopes[store]) * x + shocks[week]
    noise = 0.4 * random.normal(size=shape)
    draws: dict[str, Callable[[], np.ndarray]] = {
        "linear": lambda: mean + noise,
        "unequal noise": lambda: mean + noise * random.lognormal(0, 0.6, stores)[store],
        "log": lambda: np.exp(mean + noise),
        "student-t": lambda: mean + 0.4 * random.standard_t(4, shape),
        "poisson": lambda: random.poisson(np.exp(mean)),
        "negative-binomial": lambda: random.poisson(np.exp(mean) * random.gamma(3, 1 / 3, shape)),
        "logistic": lambda: random.random(shape) < 1 / (1 + np.exp(-mean)),
    }
    return np.stack([store, week, x, draws[scenario]()], axis=2)


def covered(command: str, folder: Path, scenario: str, rows: np.ndarray) -> dict[str, float]:
    def run(*words: str) -> list[dict[str, str]]:
        done = subprocess.run([command, *words], cwd=folder, capture_output=True, text=True, check=True)
        assert "converged" not in done.stderr, done.stderr
        return list(csv.DictReader(io.StringIO(done.stdout)))

    def share(lines: list[dict[str, str]], truth: np.ndarray) -> float:
        lower, upper = (np.array([float(line[name]) for line in lines]) for name in ("lower", "upper"))
        return float(np.mean((lower <= truth) & (truth <= upper)))

    for name, part in ("past.csv", rows[:WEEKS]), ("future.csv", rows[WEEKS:]):
        np.savetxt(folder / name, part.reshape(-1, 4), "%.9g", ",", header="store,week,x,y", comments="")
    run("fit", "past.csv", *SCENARIOS[scenario], "--save", "model")
    predict = "predict", "model", "future.csv", "--level", "0.9", "--total-by"
    return {
        "week": share(run(*predict, "week"), rows[WEEKS:, :, 3].sum(axis=1)),
        "store": share(run(*predict, "store"), rows[WEEKS:, :, 3].sum(axis=0)),
        "slope": share(run("population", "model")[1:], np.array(SLOPE)),
    }


def main(command: str, tables: str = "400", *scenarios: str) -> None:
    print("| Rows | Stores | A week's total, 90% | A store's total, 90% | The mean slope, 95% |\n|---|---|---|---|---|")
    for scenario in scenarios or SCENARIOS:
        for stores in 30, 400:
            random, shares = np.random.default_rng(stores), defaultdict(list)
            with tempfile.TemporaryDirectory() as folder:
                for _ in range(int(tables)):
                    rows = simulated(random, scenario, stores)
                    for name, share in covered(str(Path(command).resolve()), Path(folder), scenario, rows).items():
                        shares[name].append(100 * share)
            cells = (f"{np.mean(one):.1f} ± {np.std(one) / len(one) ** 0.5:.1f} |" for one in shares.values())
            print(f"| {scenario} | {stores} |", *cells, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
