"""The batched NumPy peer, and the same code as the PyTorch peer on a GPU, for the prior N(0, I) and unit noise.

The harness leaves raw float64 arrays in a folder. This writes the answers beside them, and prints its best time.
"""

import argparse
import importlib
import math
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Array = Any  # A NumPy array or a PyTorch tensor, neither of which need be installed.
Work = Callable[[slice], None]


class NumPy:
    """Works through the models in pieces that stay in cache, on all cores: NumPy's batched calls use only one."""

    PIECE_BYTES = 1 << 21

    def __init__(self) -> None:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        self.xp: Any = importlib.import_module("numpy")
        self.pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))

    def load(self, values: Array) -> Array:
        return values

    def to_host(self, values: Array) -> Array:
        return values

    def solve(self, precision: Array, _lower: Array, right: Array) -> Array:
        return self.xp.linalg.solve(precision, right)  # NumPy cannot solve with a triangle.

    def whiten(self, lower: Array, rows: Array) -> Array:
        if rows.shape[1] < rows.shape[2]:
            return self.xp.linalg.solve(lower, rows.swapaxes(1, 2)).swapaxes(1, 2)
        return rows @ self.xp.linalg.inv(lower).swapaxes(1, 2)

    def run(self, work: Work, models: int, model_bytes: int) -> None:
        step = max(1, self.PIECE_BYTES // model_bytes)
        list(self.pool.map(work, (slice(first, first + step) for first in range(0, models, step))))


class Torch:
    """Works on all the models at once, with the data already on the GPU."""

    def __init__(self) -> None:
        self.xp: Any = importlib.import_module("torch")

    def load(self, values: Array) -> Array:
        return self.xp.from_numpy(values).cuda()

    def to_host(self, values: Array) -> Array:
        return values.cpu().numpy()

    def solve(self, _precision: Array, lower: Array, right: Array) -> Array:
        return self.xp.cholesky_solve(right, lower)

    def whiten(self, lower: Array, rows: Array) -> Array:
        return self.xp.linalg.solve_triangular(lower.swapaxes(1, 2), rows, upper=True, left=False)

    def run(self, work: Work, models: int, _model_bytes: int) -> None:
        work(slice(0, models))
        self.xp.cuda.synchronize()


class Models:
    """Each model's mean, Cholesky factor and evidence, and its predictions at the queries."""

    def __init__(self, library: NumPy | Torch, folder: Path, models: int, features: int) -> None:
        numpy = importlib.import_module("numpy")
        self.library = library
        self.x = library.load(numpy.fromfile(folder / "x").reshape(models, -1, features))
        self.y = library.load(numpy.fromfile(folder / "y").reshape(models, -1, 1))
        self.queries = library.load(numpy.fromfile(folder / "queries").reshape(models, -1, features))
        self.identity = library.load(numpy.eye(features))
        self.mean = library.load(numpy.empty((models, features, 1)))
        self.lower = library.load(numpy.empty((models, features, features)))
        self.log_evidence = library.load(numpy.empty(models))
        self.predicted = library.load(numpy.empty((*self.queries.shape[:2], 1)))
        self.variance = library.load(numpy.empty(self.queries.shape[:2]))

    def fit(self, some: slice) -> None:
        xp, x, y = self.library.xp, self.x[some], self.y[some]
        precision = x.swapaxes(1, 2) @ x
        precision += self.identity
        moment = x.swapaxes(1, 2) @ y
        lower = self.lower[some] = xp.linalg.cholesky(precision)
        mean = self.mean[some] = self.library.solve(precision, lower, moment)
        residual = xp.einsum("mij,mij->m", y, y) - xp.einsum("mij,mij->m", mean, moment)
        log_determinant = xp.log(lower.diagonal(0, 1, 2)).sum(1)
        self.log_evidence[some] = -0.5 * (x.shape[1] * math.log(2 * math.pi) + residual) - log_determinant

    def predict(self, some: slice) -> None:
        whitened = self.library.whiten(self.lower[some], self.queries[some])
        self.predicted[some] = self.queries[some] @ self.mean[some]
        self.variance[some] = 1 + self.library.xp.einsum("mij,mij->mi", whitened, whitened)

    def seconds(self, work: Work) -> float:
        models, rows, features = self.x.shape
        start = time.perf_counter()
        self.library.run(work, models, 8 * features * (rows + self.queries.shape[1] + features))
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["numpy", "torch"])
    parser.add_argument("job", choices=["fit", "predict"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=int)
    parser.add_argument("features", type=int)
    arguments = parser.parse_args()

    library = NumPy() if arguments.library == "numpy" else Torch()
    models = Models(library, arguments.folder, arguments.models, arguments.features)
    if arguments.job == "fit":
        work, answers = models.fit, {"mean": models.mean, "log_evidence": models.log_evidence}
    else:
        models.seconds(models.fit)
        work, answers = models.predict, {"mean": models.predicted, "variance": models.variance}
    print(min(models.seconds(work) for _ in range(3)))
    for name, values in answers.items():
        library.to_host(values).tofile(arguments.folder / name)


if __name__ == "__main__":
    main()
