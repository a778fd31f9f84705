"""Settles the features once for all partitions, from a few rows that stand for the whole table."""

import functools
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manybayes._attachments import ColumnRoles
from manybayes._tables.frames import Column, find_column, frame_of, get_column, plainly_stored
from manybayes._tables.labels import read_labels
from manybayes._tables.roles import MAX_FEATURES
from manybayes._tables.settings import Settings
from manybayes._tables.spelling import MISSING
from manybayes.dask._exchange import DaskTable, Partition

Unused: TypeAlias = Mapping[str, set[str]]
"""For each feature, the categories that only skipped rows have."""

_ENOUGH_VALUES = 4 * MAX_FEATURES  # A column with more either holds numbers, or makes too many features.


def survey(table: DaskTable, settings: Settings) -> tuple[ColumnRoles, Unused]:
    """The roles that one machine would settle on. The rows are read only if the columns' types leave something open."""
    sample, roles, declared = table._meta, settings.roles, settings.categories
    frame = frame_of(sample)
    unsettled = [
        column.name
        for name, column in ((name, get_column(frame, name)) for name in roles.features)
        if declared.get(name) is None and (name in declared or not _is_plain(column))
    ]
    time = find_column(frame, roles.time)
    vague = any(dtype.name in ("object", "category") for dtype in sample.dtypes)
    # Texts may be dates, and so may whole numbers.
    if (
        unsettled
        or vague
        or (time is not None and (not _is_plain(time) or (time.dtype.is_integer() and not roles.dates)))
    ):
        sample = table.reduction(functools.partial(_sample, unsettled=unsettled), meta=sample).compute()
    try:
        rows, found = settings.read_first(frame_of(sample))
    except ValueError as error:
        error.add_note("Rows are counted in a sample of the table.")
        raise
    settled = rows.roles
    return settled, {name: set(texts) - set(settled.categories[name]) for name, texts in found.categories.items()}


def without(partition: Partition, unused: Unused) -> Partition:
    """With nulls for the unused categories, which would otherwise be refused as unknown."""
    frame, blanked = frame_of(partition), {}
    for name in filter(unused.get, unused):
        column = get_column(frame, name)
        labels = read_labels(column)
        marks = np.array([text in unused[name] for text in labels.texts[0]], dtype=np.bool_)
        blanked[column.name] = partition[column.name].mask(marks[labels.codes]).array
    return partition.assign(**blanked) if blanked else partition


def _is_plain(column: Column) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == nw.Boolean


def _sample(partition: Partition, unsettled: Sequence[str]) -> Partition:
    """A row with a value for each column, and for each category a row that is used, if there is one."""
    frame = frame_of(partition)
    gaps = [_gaps(plainly_stored(column)) for column in frame.iter_columns()]
    worst = np.max(gaps, axis=0)
    chosen = [np.unique(gap, return_index=True)[1] for gap in gaps]
    for name in unsettled:
        kinds = pd.Index(3 * read_labels(plainly_stored(frame.get_column(name))).codes + worst)
        chosen.append(np.flatnonzero(~kinds.duplicated())[:_ENOUGH_VALUES])
    return partition.iloc[np.unique(np.concatenate(chosen))]


def _gaps(column: Column) -> NDArray[np.int8]:
    """0 for a value, 1 for a word such as "NA", which is missing only among numbers, and 2 for nothing."""
    if _is_plain(column):
        return np.where(column.is_null().to_numpy(), 2, 0).astype(np.int8)
    labels = read_labels(column)
    return np.array([(text.lower() in MISSING) + (not text) for text in labels.texts[0]], dtype=np.int8)[labels.codes]
