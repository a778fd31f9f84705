"""One worker's share of the models. A shard never changes, so a task that is run again gives the same result."""

import dataclasses
import functools
import os
import pickle
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manybayes import _native
from manybayes._attachments import Path
from manybayes._context import Context
from manybayes._posterior import Posterior
from manybayes._tables.fitted import Fitted
from manybayes._tables.hearing import Hearing
from manybayes._tables.summaries import Tally, tally_of
from manybayes.dask._exchange import Partition

_KEY_BYTES = 64  # With the counts.


@functools.cache
def worker_context(recipe: bytes | None) -> Context:
    """This process's own, from a pickled context. By default it has one thread, as Dask runs a task on each core."""
    context: Context = Context.automatic(threads=1) if recipe is None else pickle.loads(recipe)
    context._recipe = functools.partial(worker_context, recipe)  # Models that move join their new worker's context.
    return context


os.register_at_fork(after_in_child=worker_context.cache_clear)


def model_bytes(terms: int) -> int:
    return 4 * (terms + 1) * (terms + 2) + _KEY_BYTES


@dataclass(frozen=True)
class Findings:
    """What the tasks of one table have to tell the client."""

    digests: list[dict[str, Any]] = field(default_factory=list)
    """One for each partition."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Census:
    """All that the client knows of a shard."""

    models: int
    latest_time: float | None
    findings: Findings
    key_types: Partition
    """The key columns of its tables, with no rows."""


@dataclass(frozen=True, eq=False)
class Shard:
    models: Fitted
    findings: Findings = field(default_factory=Findings)

    def __sizeof__(self) -> int:
        """Tells Dask to bring tasks to the shard, and when to spill it."""
        return self.models.handle.models() * model_bytes(len(self.models.handle.terms()))

    def following(self, leader: Fitted) -> Fitted:
        """The same models with the leader's prior and time. They are not copied until they change."""
        handle = self.models.handle.copy()
        handle.follow(leader.handle)
        return dataclasses.replace(self.models, handle=handle, key_dtypes=leader.key_dtypes)


@dataclass(frozen=True, eq=False)
class Pending:
    """A shard's models with the rows that they are about to be given, while a prior is learned from both."""

    posterior: Posterior
    rows: dict[str, Any]
    findings: Findings

    def __sizeof__(self) -> int:
        arrays = sum(getattr(array, "nbytes", 0) for array in self.rows.values())
        return self.posterior.models * model_bytes(self.posterior.features) + arrays


def take_census(shard: Shard) -> Census:
    handle, keys = shard.models.handle, len(shard.models.columns.keys)
    # With no models asked for, the keys still have the types of all of them. No prior is learned for that.
    none = shard.models.report({"models": np.empty(0, np.int64)}, "pandas", Hearing(), tidy=False)
    return Census(handle.models(), handle.latest_time(), shard.findings, none.iloc[:, :keys])


def has_rows(shard: Shard, leader: Fitted) -> bool:
    models, ids = shard.following(leader), np.arange(shard.models.handle.models())
    pieces = ({"models": ids[first : first + 1024]} for first in ids[::1024])
    return any(
        models.report(piece, "pandas", Hearing(), tidy=False).iloc[:, len(models.columns.keys)].any()
        for piece in pieces
    )


def answer_pooling(shard: Shard | Pending, question: NDArray[np.float64]) -> NDArray[np.float64]:
    if isinstance(shard, Pending):
        return shard.posterior.answer_pooling(question, **shard.rows)
    summary = shard.models.handle.summary()
    assert summary is not None
    return summary.answer_pooling(question)


def far_groups(shard: Shard, leader: Fitted) -> list[str]:
    """The warning that names them, if there are any."""
    heard = Hearing()
    shard.following(leader).handle.warn_of_far_groups(heard)
    return heard.warnings


def report(shard: Shard, leader: Fitted, options: dict[str, Any], *, tidy: bool, key_types: Partition) -> Partition:
    """The keys get the types of all shards together: one shard's floats may all be whole, or it may have no keys."""
    table = shard.following(leader).report(options, "pandas", Hearing(), tidy=tidy)
    return table.astype(dict(zip(table.columns, key_types.dtypes, strict=False)))


def tally(shard: Shard, leader: Fitted, step: int) -> Tally:
    return tally_of(shard.following(leader), Hearing(), step)


def save_shard(shard: Shard, path: Path, leader: Fitted) -> None:
    shard.following(leader).handle.save(os.fsencode(path), Hearing())


def load_shard(path: Path, recipe: bytes | None) -> Shard:
    context = worker_context(recipe)
    return Shard(Fitted(_native.TableModels.load(context._handle, os.fsencode(path)), context))


def leader_of(shard: Shard) -> bytes:
    """All but its keys, as bytes, since the client must not take on a worker's context."""
    return shard.models.handle.select(np.empty(0, np.int64)).to_bytes()
