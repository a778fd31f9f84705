"""Keys that come apart from any table, as scikit-learn's `groups` do."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from manybayes._keys import KeyIndex
from manybayes._tables.labels import Labels, read_labels
from manybayes._tables.rows import TableKeys
from manybayes._tables.spelling import spell, spell_floats, spell_instants, tidied


def read_groups(groups: Any, rows: int) -> TableKeys:
    """`groups` is a column, a table of key columns, or an array with one or two axes. It needs no table library."""
    given = nw.from_native(groups, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(given, nw.DataFrame):
        labels = read_labels(*given.iter_columns())
    elif isinstance(given, nw.Series):
        labels = read_labels(given)
    else:
        values = np.asarray(groups)
        if values.ndim not in (1, 2):
            raise ValueError(f"groups must have a key for each row, but has shape {values.shape}")
        columns = [values] if values.ndim == 1 else list(values.T)
        distinct = KeyIndex(len(columns))
        codes = distinct.insert(*map(_readable, columns))
        labels = Labels(codes, [tidied(distinct.texts(place)) for place in range(len(columns))])
    if len(labels.codes) != rows:
        raise ValueError(f"groups has {len(labels.codes)} rows, but X has {rows}")
    return TableKeys.of(labels.codes, labels.texts)


def _readable(values: NDArray[Any]) -> NDArray[Any] | list[str]:
    if values.dtype.kind in "iuUT" or (values.dtype == object and set(map(type, values)) <= {str}):
        return values
    if values.dtype.kind == "f":
        return spell_floats(values)
    if values.dtype.kind == "M":
        return spell_instants(values)
    return list(map(spell, values))
