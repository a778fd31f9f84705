"""Every task of one stage sends parcels to those of the next, through Dask's own shuffle.

A task for each parcel would make senders x receivers of them. On a cluster the shuffle needs only senders + receivers,
spills to disk, and starts again if a worker is lost.
"""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

Task: TypeAlias = Any
"""A `dask.delayed` value."""
Partition: TypeAlias = Any
"""A pandas table."""
DaskTable: TypeAlias = Any
Mail: TypeAlias = Any
"""A pandas table with a row for each parcel."""


def pack(sender: int, parcels: Iterable[tuple[int, object]]) -> Mail:
    """Takes each parcel with the number of its receiver."""
    pickled = {receiver: pickle.dumps(parcel, pickle.HIGHEST_PROTOCOL) for receiver, parcel in parcels}
    return pd.DataFrame(
        {
            "receiver": pd.array(list(pickled), dtype="int64"),
            "sender": pd.array([sender] * len(pickled), dtype="int64"),
            "parcel": pd.array(list(pickled.values()), dtype=pd.ArrowDtype(pa.large_binary())),
        }
    )


def unpack(mail: Mail) -> Iterator[tuple[int, Any]]:
    """In the order of the senders, so that no result depends on which came first."""
    for place in mail["sender"].to_numpy().argsort():
        yield int(mail["sender"].iloc[place]), pickle.loads(mail["parcel"].iloc[place])


def exchange(sent: Sequence[Task], receivers: int) -> list[Task]:
    """From each sender's mail to each receiver's."""
    delivered = table_of(sent, pack(0, ())).set_index("receiver", divisions=[*range(receivers), receivers - 1])
    return list(delivered.to_delayed())


def table_of(partitions: Sequence[Task], empty: Partition, divisions: tuple[Any, ...] | None = None) -> DaskTable:
    with dask.config.set({"dataframe.convert-string": False}):  # That would turn a caller's objects into texts.
        return dd.from_delayed(partitions, meta=empty, divisions=divisions, verify_meta=False)
