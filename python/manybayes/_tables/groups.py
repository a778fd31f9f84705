"""Keys that come apart from any table, as scikit-learn's `groups` do."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from manybayes._attachments import ColumnRoles
from manybayes._context import Context
from manybayes._tables.fitted import Fitted
from manybayes._tables.frames import frame_of, frame_of_columns
from manybayes._tables.hearing import Hearing
from manybayes._tables.settings import Settings


def read_groups(groups: Any, rows: int) -> tuple[list[list[str]], NDArray[np.int64]]:
    """The distinct keys' texts, column by column, and each row's place among them.

    `groups` is a column, a table of key columns, or an array with one or two axes. It needs no table library.
    """
    given = nw.from_native(groups, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(given, nw.DataFrame) and (frame := frame_of(groups)) is not None:
        columns = [frame.at(place) for place in range(len(frame.names))]
    elif isinstance(given, nw.Series):
        columns = [groups]
    else:
        # Left to choose a type, NumPy would make "nan" of a null among texts, and floats of large integers.
        values = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
        if values.ndim not in (1, 2):
            raise ValueError(f"groups must have a key for each row, but has shape {values.shape}")
        columns = [values] if values.ndim == 1 else list(values.T)
    if len(columns[0]) != rows:
        raise ValueError(f"groups has {len(columns[0])} rows, but X has {rows}")

    names = ["groups", *(f"groups {place}" for place in range(1, len(columns)))]
    roles = ColumnRoles(target="y", intercept=True, keys=names)
    settings = Settings.checked("gaussian", roles, None, "flat", {}, None, None)
    table = frame_of_columns(dict(zip(names, columns, strict=True)))
    found = Fitted.start(settings, Context.reference()).design(table, "keys", {}, Hearing())
    if (found.ids < 0).any():
        raise ValueError(f"groups has a null or an empty text in row {found.ids.argmin()}")
    return [found.new_keys.texts(place) for place in range(len(names))], found.ids
