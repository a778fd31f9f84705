"""A mixed model of a Dask DataFrame. The workers read and sum the rows, and the client solves."""

from typing import Any, Unpack

import pandas as pd
from dask.delayed import delayed

from manybayes import _native
from manybayes._context import Context, context_or_default
from manybayes._errors import expect
from manybayes._tables.fitted import RowCounts
from manybayes._tables.frames import Frame
from manybayes._tables.hearing import Hearing, hearing
from manybayes._tables.mixed import MixedModel
from manybayes._tables.options import ReadOptions, native_options
from manybayes._tables.settings import column_names
from manybayes.dask._exchange import DaskTable
from manybayes.dask._sharded import select_columns
from manybayes.dask._tasks import computed

_MERGED_AT_ONCE = 8

Part = tuple[bytes, RowCounts, list[str]]
"""A model file with no variances yet, what became of its rows, and the warnings about them."""


def fit_mixed(settings: MixedModel, table: DaskTable, **options: Unpack[ReadOptions]) -> MixedModel:
    """A new model with the settings of the given one, and the table's rows. It lives on the client.

    Rows of a linear model that agree in all their keys and categories travel as a few sums. Any others travel whole,
    so they must fit in the client's memory.
    """
    expect(settings, MixedModel, "settings")
    asked = native_options(options, ReadOptions) | {"keep_last_row": True}
    empty = settings._without_rows(Context.reference()).to_bytes()
    partitions = select_columns(table, column_names(settings._roles)).to_delayed()
    parts = [delayed(_summed)(empty, partition, asked) for partition in partitions]
    while len(parts) > 1:
        parts = [delayed(_merged)(*parts[at : at + _MERGED_AT_ONCE]) for at in range(0, len(parts), _MERGED_AT_ONCE)]
    ((content, counts, warnings),) = computed(parts)
    model = type(settings).__new__(type(settings))
    model._take(
        _native.MixedModel.from_bytes(context_or_default(settings._context)._handle, content), settings._context
    )
    model._row_counts, model._library = counts, "pandas"
    with hearing() as heard:
        heard.warnings += warnings
        model._handle.learn(heard)
    return model


def _opened(content: bytes) -> _native.MixedModel:
    return _native.MixedModel.from_bytes(Context.cpu(threads=1)._handle, content)


def _summed(empty: bytes, rows: pd.DataFrame, options: dict[str, Any]) -> Part:
    model, heard = _opened(empty), Hearing()
    digest = model.update(Frame(rows, "pandas"), options, heard)
    return model.to_bytes(), RowCounts._of(digest), heard.warnings


def _merged(first: Part, *others: Part) -> Part:
    """Two partitions of one table may well be alike."""
    model, counts, warnings = _opened(first[0]), first[1], first[2]
    for content, more_counts, more_warnings in others:
        model.merge(_opened(content), {"again": True}, Hearing())
        counts, warnings = counts + more_counts, warnings + more_warnings
    return model.to_bytes(), counts, warnings
