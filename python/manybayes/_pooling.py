"""Priors that are learned from the models themselves."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manybayes import _native
from manybayes._arrays import Array
from manybayes._attachments import PooledNoise, PoolMethod
from manybayes._call import Call, Groups
from manybayes._context import Context, context_or_default
from manybayes._prior import Prior, PriorTable, handle_of
from manybayes._reprs import counted, record_text


class PoolOptions(TypedDict, total=False):
    """The keywords that all pooling takes."""

    noise: PooledNoise
    """Each model has its "own" noise variance, which is the default, or all have a "common" one."""
    variance_floor: float | None
    """The least variance of the prior in any direction, in whitened columns and units of the noise variance."""
    max_steps: int
    as_of: float | None
    """As in `Posterior.describe`, for "ml" and "reml"."""
    progress: Callable[[int, float], object] | None
    """Called after each step with its number, and the log evidence plus penalties. It may raise, to stop the call."""
    method: PoolMethod | None
    """The default is "bayes". "ml" and "reml" are the plain estimators of a mixed model, whose noise is common.
    "laplace" is the plain estimator of the families that iterate."""
    intercept: int | None
    """The feature that is 1 in every row, or -1 for none. Left out, it is the first whose squares say so."""
    start: Prior | None
    """An earlier result for much the same rows, which shortens the search. For shards of a family that iterates, it
    must be their present prior."""
    only_dispersion: bool
    """Keeps the prior of the coefficients as it is, for a family that has a dispersion to learn."""


@dataclass(frozen=True, kw_only=True)
class PooledPrior:
    """What was learned from the models, and how the search for it went."""

    prior: Prior
    """`Summary.condition` gives each model its share of its `population()`. In any other use it is a new model's."""
    log_evidence: float
    steps: int
    converged: bool
    models: int
    """The models that it was learned from, which are those that have rows and are not far."""
    exact_fits: int
    """Those among them whose rows leave no residual."""
    variance_floor: float
    """As used."""
    unbounded: bool
    """Only for "laplace". The plain evidence has no maximum, so the weak priors of "bayes" were added to it."""
    borrowed: bool
    """Of a segment with fewer than three models to learn from: `prior` is that of all models together."""
    collapsed: bool = False
    """Not for "bayes". All the models share some combination of the coefficients, whose error is then far too small."""
    idle_features: tuple[int, ...] = ()
    """Features that are zero, or a combination of earlier ones, in all the rows, which say nothing of them."""
    far_models: tuple[int, ...] = ()
    """As `Summary.far_models`. `pool_shards` leaves it empty: ask each shard."""

    def __repr__(self) -> str:
        return record_text(self)

    @classmethod
    def _wrap(cls, found: dict[str, Any]) -> Self:
        changed: dict[str, Any] = {name: tuple(found[name].tolist()) for name in ("idle_features", "far_models")}
        changed["prior"] = Prior._wrap(found["prior"])
        return cls(**found | changed)


@dataclass(frozen=True, kw_only=True)
class SegmentPriors:
    """One pooled prior for each segment of similar models."""

    table: PriorTable
    """To condition the summary on. New models get the prior of all models together."""
    segments: list[PooledPrior]

    def __repr__(self) -> str:
        borrowed = sum(segment.borrowed for segment in self.segments)
        unsettled = sum(not segment.converged for segment in self.segments)
        segments = counted(len(self.segments), "segment")
        return f"<SegmentPriors of {segments}: {borrowed:,} borrowed, {unsettled:,} not converged>"


def pool_shards(
    features: int, ask: Callable[[NDArray[np.float64]], Iterable[ArrayLike]], **options: Unpack[PoolOptions]
) -> PooledPrior:
    """`Summary.pool` for models that are spread over several summaries, which may be on other machines.

    `ask` puts a question to every shard's `answer_pooling`, and returns the answers in any fixed order. Shards of a
    family that iterates are posteriors: give their prior as `start`, and then `condition` and `update` each.
    """

    def answers(question: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        return [np.asarray(answer, dtype=np.float64).ravel() for answer in ask(question)]

    return PooledPrior._wrap(_native.pool_shards(operator.index(features), answers, checked(options)))


def pool_logistic(
    x: Array,
    y: Array,
    *,
    models: int,
    counts: Array | None = None,
    logit_offsets: Array | None = None,
    context: Context | None = None,
    method: PoolMethod = "bayes",
    variance_floor: float | None = None,
    max_steps: int | None = None,
    progress: Callable[[int, float], object] | None = None,
    **groups: Unpack[Groups],
) -> PooledPrior:
    """The prior that `Posterior.update_pooled` would learn for new logistic models."""
    context = context_or_default(context)
    search = {"method": method, "variance_floor": variance_floor, "max_steps": max_steps, "progress": progress}
    with Call(context) as call:
        call.take(x=x, y=y, counts=counts, logit_offsets=logit_offsets, **call.known(groups, Groups))
        return PooledPrior._wrap(_native.pool_logistic(context._handle, operator.index(models), call.arguments, search))


def checked(options: PoolOptions) -> dict[str, Any]:
    start = options.get("start")
    return Call.known(options, PoolOptions) | {"start": None if start is None else handle_of(start)}
