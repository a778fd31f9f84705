"""Prints how often the 90% intervals of `tune_ridge` hold the truth, for the figures in docs/arrays.md.

python bench/ridge_coverage.py [SEED]
"""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

import manybayes as mb
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MODELS, QUERIES = 2000, 4
FEATURES = (1, 2, 4, 10, 25)
TRUTHS = (0, 0.15, 0.4, 1, 3, 20, "sparse", "equal", "heavy")
DESIGNS = ("independent", "correlated")


def simulated(random: Generator, rows: int, features: int, truth: Any, design: str) -> tuple[Floats, Floats, Floats]:
    x = random.normal(size=(MODELS, rows, features))
    if design == "correlated":  # And in different units.
        x = (0.45 * x + 0.9 * random.normal(size=(MODELS, rows, 1))) * random.lognormal(0, 0.7, (MODELS, 1, features))
    if truth == "sparse":
        w = np.tile(3 * np.eye(features)[0], (MODELS, 1))
    elif truth == "equal":
        w = np.ones((MODELS, features))
    elif truth == "heavy":
        w = random.standard_t(2, (MODELS, features))
    else:
        w = truth * random.normal(size=(MODELS, features))
    return x, np.einsum("mrf,mf->mr", x, w) + random.normal(size=(MODELS, rows)), w


def share_inside(posterior: mb.Posterior, x: Floats, truth: Floats, **options: Any) -> float:
    found = posterior.predict(x.reshape(-1, x.shape[2]), level=0.9, outputs=["lower", "upper"], **options)
    return float(np.mean((found.lower < truth.ravel()) & (truth.ravel() < found.upper)))


def coverage(random: Generator, rows: int, features: int, truth: Any, design: str, intercept: bool) -> Iterator[float]:
    """Of outcomes and of coefficients, by default and then under `plug_in`."""
    x, y, w = simulated(random, rows + QUERIES, features, truth, design)
    if intercept:
        x, y = np.concatenate([x, np.ones((MODELS, rows + QUERIES, 1))], axis=2), y + 10
    width = x.shape[2]
    summary = mb.Summary(MODELS, width).update(x[:, :rows].reshape(-1, width), y[:, :rows].ravel())
    units = np.tile(np.eye(width)[:features], (MODELS, 1, 1))
    for plug_in in False, True:
        posterior, _ = summary.tune_ridge(unpenalised=range(features, width), plug_in=plug_in)
        yield share_inside(posterior, x[:, rows:], y[:, rows:])
        yield share_inside(posterior, units, w, weights=np.full(w.size, 1e100))


def main() -> None:
    random = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 1)
    print("| Rows | Outcomes | Coefficients | Outcomes, `plug_in` | Coefficients, `plug_in` |\n|---|---|---|---|---|")
    for rows in 5, 8, 12, 20, 50:
        scenarios = itertools.product(FEATURES, TRUTHS, DESIGNS, (False, True))
        shares = 100 * np.array([list(coverage(random, rows, *scenario)) for scenario in scenarios])
        print(f"| {rows} |", *(f"{one.min():.1f} to {one.max():.1f}, mean {one.mean():.1f} |" for one in shares.T))


if __name__ == "__main__":
    main()
