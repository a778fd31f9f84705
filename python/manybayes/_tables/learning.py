"""The pooled prior, and the flat one that stands in where there is too little to pool."""

import inspect
import os
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from manybayes._errors import NothingToPool
from manybayes._pooling import PooledPrior
from manybayes._posterior import Posterior
from manybayes._prior import Prior
from manybayes._results import Status
from manybayes._summary import Summary

FEWEST_GROUPS = 3


class FitWarning(UserWarning):
    """The job ran, but perhaps not as was meant."""


def warn(message: str) -> None:
    """Names the first line outside this package."""
    package, level, frame = f"{Path(__file__).parents[1]}{os.sep}", 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, FitWarning, stacklevel=level)


def warn_of_rejected(rows: int) -> None:
    if rows:
        warn(f"the models have rejected {rows} row(s), with numbers so large that their squares overflow")


def warn_of_lost(posterior: Posterior) -> None:
    """Only a logistic prior with a flat direction can leave rows without a mode."""
    if posterior.default_prior.precision_factor.diagonal().all():
        return
    found = posterior.describe(outputs=["rejected_rows", "status"])
    if rows := int(found.rejected_rows[found.status == Status.ok].sum()):
        warn(f"the models leave out {rows} earlier row(s), which had no mode by themselves; fit all the rows at once")


def warn_if_forgotten(groups: int) -> None:
    """Takes how many count for a whole row. With too few the search still converges, but to tiny standard errors."""
    if groups < FEWEST_GROUPS:
        warn(
            f"the rows have aged until fewer than {FEWEST_GROUPS} groups have a whole one, so the pooled prior cannot "
            "be trusted; give a longer half_life, an earlier as_of or a prior"
        )


def rejected_rows(models: Summary | Posterior) -> int:
    return int(_under_any_prior(models).describe(outputs=["rejected_rows"]).rejected_rows.sum())


def groups_with_a_row(models: Summary | Posterior, time: float | None) -> int:
    return int(np.sum(_under_any_prior(models).describe(outputs=["rows"], as_of=time).rows >= 1))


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
                if pooled.idle_features:
                    warn(
                        f"the terms at {list(pooled.idle_features)} are constant or follow from earlier ones, so the "
                        "rows say nothing of their effects"
                    )
                return pooled
            obstacle = (
                f"pooling needs {FEWEST_GROUPS} groups with rows that are not exact fits, and has {pooled.models}"
            )
    if keyed:
        warn(f"the prior is {instead}: {obstacle}")
    return None


def _under_any_prior(models: Summary | Posterior) -> Posterior:
    """For the counts of rows, which need not wait for a pooled one."""
    return models.condition(Prior.flat(models.features)) if isinstance(models, Summary) else models
