"""Priors that are learned from the models themselves."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manybayes import _native
from manybayes._arrays import Array
from manybayes._attachments import PooledNoise
from manybayes._call import Call, Groups
from manybayes._context import Context, context_or_default
from manybayes._prior import Prior, PriorTable


class PoolOptions(TypedDict, total=False):
    """The keywords that all pooling takes."""

    noise: PooledNoise
    """Each model has its "own" noise variance, which is the default, or all have a "common" one."""
    variance_floor: float | None
    """The least variance of the prior in any direction, in whitened columns and units of the noise variance."""
    max_steps: int
    as_of: float | None
    """As in `Posterior.describe`."""
    progress: Callable[[int, float], object] | None
    """Called with the step and the log evidence after each step. It may raise, to stop the call."""


@dataclass(frozen=True, kw_only=True)
class PooledPrior:
    """The prior that makes the models' rows most probable, and how the search for it went."""

    prior: Prior
    log_evidence: float
    steps: int
    converged: bool
    models: int
    """The models that it was learned from, which are those with rows, but for the exact fits."""
    exact_fits: int
    """Models whose rows leave no residual. They are left out, as they would make the evidence unbounded."""
    variance_floor: float
    """As used."""
    unbounded: bool
    """The evidence has no maximum, as with separated classes, or only a false one. Then `prior` is a stand-in."""
    borrowed: bool
    """Of a segment with fewer than three models to learn from: `prior` is that of all models together."""
    collapsed: bool = False
    """All the models share some combination of the coefficients, whose standard error is then far too small. A higher
    `variance_floor` prevents that."""
    idle_features: tuple[int, ...] = ()
    """Features that are zero, or a combination of earlier ones, in all the rows, which say nothing of them."""

    @classmethod
    def _wrap(cls, found: dict[str, Any]) -> Self:
        return cls(prior=Prior._wrap(found.pop("prior")), idle_features=tuple(found.pop("idle_features")), **found)


@dataclass(frozen=True, kw_only=True)
class SegmentPriors:
    """One pooled prior for each segment of similar models."""

    table: PriorTable
    """To condition the summary on. New models get the prior of all models together."""
    segments: list[PooledPrior]


def pool_shards(
    features: int, ask: Callable[[NDArray[np.float64]], Iterable[ArrayLike]], **options: Unpack[PoolOptions]
) -> PooledPrior:
    """`Summary.pool` for models that are spread over several summaries, which may be on other machines.

    `ask` puts a question to every shard's `Summary.answer_pooling`, and returns the answers in any fixed order.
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
    variance_floor: float | None = None,
    max_steps: int | None = None,
    progress: Callable[[int, float], object] | None = None,
    **groups: Unpack[Groups],
) -> PooledPrior:
    """The logistic prior that maximises the summed Laplace evidence. A model with an invalid row is left out."""
    context = context_or_default(context)
    with Call(context, variance_floor=variance_floor, max_steps=max_steps, progress=progress) as call:
        call.take(x=x, y=y, counts=counts, logit_offsets=logit_offsets, **call.known(groups, Groups))
        return PooledPrior._wrap(_native.pool_logistic(context._handle, operator.index(models), call.arguments))


def checked(options: PoolOptions) -> dict[str, Any]:
    return Call.known(options, PoolOptions)
