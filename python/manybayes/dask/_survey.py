"""Settles the features once for all partitions, from a few rows that stand for the whole table."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from manybayes._context import Context
from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import Frame
from manybayes._tables.hearing import Hearing
from manybayes._tables.settings import Settings, column_names
from manybayes.dask._exchange import DaskTable, Partition

_ENOUGH_VALUES = 4096  # A column with more either holds numbers, or makes too many terms.


def survey(table: DaskTable, settings: Settings, options: dict[str, Any]) -> Fitted:
    """Models with no keys, and the roles that one machine would settle on.

    The rows are read only if the columns' types leave something open.
    """
    sample, frame, declared = table._meta, Frame(table._meta, "pandas"), settings.categories
    reading = {"decimal": options.get("decimal"), "time_format": options.get("time_format"), "keep_last_row": True}
    settings = dataclasses.replace(settings, context=None)

    def is_plain(name: str) -> bool:
        return frame.at(frame.place_of(name)).dtype.kind in "biufmM"

    roles = settings.roles
    unsettled = [name for name in roles.features if not declared.get(name) and (name in declared or not is_plain(name))]
    numbers = column_names(dataclasses.replace(roles, keys=(), features=()))
    if (
        unsettled
        or not all(map(is_plain, numbers))
        or any(dtype.name in ("object", "category") for dtype in sample.dtypes)
    ):
        places = list(map(frame.place_of, unsettled))
        sample = table.reduction(functools.partial(_sample, settings, reading, places), meta=sample).compute()

    found = Fitted.start(settings, Context.reference())
    found.update(sample, reading | {"trust_times": True, "keep_prior": settings.prior == "pooled"}, Hearing())
    # Nothing that the sample says of a prior is kept.
    leader = Fitted.start(dataclasses.replace(found.settings(None), prior=settings.prior, settled=True), found.context)
    leader.update(table._meta, reading, Hearing())
    # Categories would differ from shard to shard, so such keys come back as their values.
    coded = {name for name in roles.keys if frame.at(frame.place_of(name)).dtype.name == "category"}
    leader.key_dtypes = {name: dtype for name, dtype in leader.key_dtypes.items() if name not in coded}
    return leader


def _sample(settings: Settings, reading: dict[str, Any], unsettled: Sequence[int], partition: Partition) -> Partition:
    """A row that is used, and one for each value of the unsettled features."""
    try:
        used = Fitted.start(settings, Context.reference()).design(partition, "rows", reading, Hearing()).used
    except ValueError as error:
        error.add_note("Rows are counted within one partition, or in a sample of all.")
        raise
    firsts = [used[~partition.iloc[used, place].duplicated().to_numpy()][:_ENOUGH_VALUES] for place in unsettled]
    return partition.iloc[np.unique(np.concatenate([used[:1], *firsts]))]
