"""Keys that come apart from any table, as scikit-learn's `groups` do."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from manybayes._keys import KeyIndex
from manybayes._tables.frames import plainly_stored
from manybayes._tables.labels import Labels, read_labels
from manybayes._tables.rows import TableKeys
from manybayes._tables.spelling import spell_each, tidied


def read_groups(groups: Any, rows: int) -> TableKeys:
    """`groups` is a column, a table of key columns, or an array with one or two axes. It needs no table library."""
    given = nw.from_native(groups, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(given, nw.DataFrame):
        labels = read_labels(*map(plainly_stored, given.iter_columns()), as_keys=True)
    elif isinstance(given, nw.Series):
        labels = read_labels(plainly_stored(given), as_keys=True)
    else:
        # Left to choose a type, NumPy would make "nan" of a null among texts, and floats of large integers.
        values = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
        if values.ndim not in (1, 2):
            raise ValueError(f"groups must have a key for each row, but has shape {values.shape}")
        columns = [values] if values.ndim == 1 else list(values.T)
        distinct = KeyIndex(len(columns))
        codes = distinct.insert(*map(_readable, columns))
        labels = Labels(codes, [tidied(distinct.texts(place)) for place in range(len(columns))])
    if len(labels.codes) != rows:
        raise ValueError(f"groups has {len(labels.codes)} rows, but X has {rows}")
    keys = TableKeys.of(labels.codes, labels.texts)
    if not keys.present.all():
        raise ValueError(f"groups has a null or an empty text in row {keys.present[keys.codes].argmin()}")
    return keys


def _readable(values: NDArray[Any]) -> NDArray[Any] | list[str]:
    if values.dtype.kind in "iuU":
        return values
    if values.dtype.kind in "bfM":  # Only the distinct ones need spelling.
        distinct, codes = np.unique(values, return_inverse=True)
        return np.array(spell_each(list(distinct), "groups"), dtype=object)[codes]
    return spell_each(list(values), "groups")
