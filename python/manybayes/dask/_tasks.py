"""Running Dask's tasks, with or without a cluster."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

import dask
from dask.delayed import delayed
from distributed import futures_of, wait

from manybayes._progress import progress_bar
from manybayes.dask._exchange import Task


def constant(value: object) -> Task:
    """Is in the graph once, however many tasks take it."""
    return delayed(value, traverse=False)


def computed(tasks: Iterable[Task]) -> list[Any]:
    return list(dask.compute(*tasks))


def persisted(tasks: Sequence[Task], work: str) -> list[Task]:
    """Waits until all are done or have failed. Without a cluster they are, as soon as `persist` returns."""
    kept = list(dask.persist(*tasks))
    pending = futures_of(kept)
    with progress_bar(work, "shards", len(pending)) as advance:
        while pending:
            with pending[0].client.as_current(), contextlib.suppress(TimeoutError):
                wait(pending, timeout=1)
            unfinished = [future for future in pending if not future.done()]
            advance(len(pending) - len(unfinished))
            pending = unfinished
    return kept
