"""From keys to model ids."""

import operator
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manybayes import _native
from manybayes._columns import Arrow, Buffers, Given, Texts, arrow_in_pandas, speaks_arrow
from manybayes._reprs import counted

KeyColumn: TypeAlias = Any
"""An Arrow, Polars or pandas column of strings, integers or categories of them; a NumPy array; or a list."""


class KeyIndex:
    """Turns keys into model ids: 0 for the first key inserted, 1 for the next new one, and so on.

    A key is one text for each column, and texts are compared exactly. An integer stands for its decimal digits, and a
    null for the empty text. Columns that speak Arrow's PyCapsule interface are read in place.
    """

    def __init__(self, columns: int = 1) -> None:
        self._handle = _native.KeyIndex(operator.index(columns))

    def insert(self, *columns: KeyColumn) -> NDArray[np.int64]:
        """Returns the id of the key in each row of the columns, which is the next free one if the key is new."""
        return self._handle.insert([_readable(column) for column in columns])

    def find(self, *columns: KeyColumn) -> NDArray[np.int64]:
        """Returns the id of each row's key, or -1, which `Posterior.predict` answers from the default prior."""
        return self._handle.find([_readable(column) for column in columns])

    def key(self, id: int) -> tuple[str, ...]:
        """The texts of one key."""
        return tuple(self._handle.texts(column, id, id + 1)[0] for column in range(self.columns))

    def texts(self, column: int = 0) -> list[str]:
        """One column of all the keys, in the order of their ids."""
        return self._handle.texts(column, 0, len(self))

    @property
    def columns(self) -> int:
        return self._handle.columns()

    def __len__(self) -> int:
        return self._handle.size()

    @classmethod
    def _wrap(cls, handle: _native.KeyIndex) -> Self:
        keys = cls.__new__(cls)
        keys._handle = handle
        return keys

    def __repr__(self) -> str:
        return f"<KeyIndex of {counted(len(self), 'key')} with {counted(self.columns, 'column')}>"

    def __getstate__(self) -> list[list[str]]:
        count = len(self)
        return [self._handle.texts(column, 0, count) for column in range(self.columns)]

    def __setstate__(self, columns: list[list[str]]) -> None:
        self._handle = _native.KeyIndex(len(columns))
        self.insert(*columns)


def _readable(column: KeyColumn) -> Given:
    if isinstance(column, str | bytes):
        raise TypeError("give a column of keys, such as a list, and not one key")
    if hasattr(column, "isna"):
        if (held := arrow_in_pandas(column)) is not None:
            return held
        if np.asarray(column[:0]).dtype.kind not in "iumM" or column.isna().any():
            codes, distinct = column.factorize()  # Arrow would refuse texts beside numbers.
            return Texts(distinct.tolist(), np.asarray(codes, dtype=np.int64))
    elif speaks_arrow(column):
        return Arrow.of(column)
    if not hasattr(column, "__array__"):
        return Texts(list(column))
    values = np.asarray(column)
    if values.ndim != 1:
        raise ValueError(f"a column of keys must have one axis, but has shape {values.shape}")
    if values.dtype.kind in "mM":
        raise TypeError(f"keys must be strings or integers, not {values.dtype}")
    if np.ma.is_masked(column):
        return Texts(column.tolist())
    return Buffers.of(values) if values.dtype.kind in "iu" else Texts(values.tolist())
