"""The pooled prior, and the flat one that stands in where there is too little to pool."""

import inspect
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from manybayes._context import Context
from manybayes._errors import NothingToPool
from manybayes._pooling import PooledPrior, pool_logistic
from manybayes._prior import Prior
from manybayes._tables.design import Arrays

FEWEST_GROUPS = 3


class FitWarning(UserWarning):
    """The job ran, but perhaps not as was meant."""


def warn(message: str) -> None:
    """Names the first line outside this package."""
    package, level, frame = f"{Path(__file__).parents[1]}{os.sep}", 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, FitWarning, stacklevel=level)


def flat_prior(features: int, *, logistic: bool) -> Prior:
    return Prior.logistic(np.zeros(features), precision=0) if logistic else Prior.flat(features)


def learn_prior(
    models: int, pool: Callable[[], PooledPrior], *, keyed: bool = True, instead: str = "flat"
) -> PooledPrior | None:
    """What `pool` finds, or None if the prior is to be flat. Models with no keys are one, which is no surprise."""
    obstacle = f"pooling needs {FEWEST_GROUPS} groups, and has {models}"
    if models >= FEWEST_GROUPS:
        try:
            pooled = pool()
        except NothingToPool as error:
            obstacle = str(error).partition(" ")[2]  # "call: cause"
        else:
            if pooled.models >= FEWEST_GROUPS:
                if pooled.unbounded:
                    warn("the evidence has no true maximum, so the prior is only a stand-in; better give one")
                elif not pooled.converged:
                    warn(f"the pooled prior has not converged after {pooled.steps} steps")
                return pooled
            obstacle = (
                f"pooling needs {FEWEST_GROUPS} groups with rows that are not exact fits, and has {pooled.models}"
            )
    if keyed:
        warn(f"the prior is {instead}: {obstacle}")
    return None


def pool_aged_rows(
    arrays: Arrays, models: int, context: Context, half_life: float | None, time: float | None, **options: Any
) -> PooledPrior:
    """`pool_logistic` as of a time, or else as of the latest row."""
    aged = dict(arrays)
    if half_life is not None:
        times, counts = aged.pop("times"), aged.get("counts", 1)
        now = np.max(times, where=np.greater(counts, 0), initial=-np.inf) if time is None else time
        aged["counts"] = counts * np.exp2(-np.maximum(now - times, 0) / half_life)
    return pool_logistic(**aged, models=models, context=context, **options)
