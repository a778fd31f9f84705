"""Results as tables of the caller's library."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.dtypes import DType
from numpy.typing import NDArray

from manybayes._tables.frames import Table

Column: TypeAlias = nw.Series[Any]
Result: TypeAlias = tuple[str, Any, NDArray[np.int64] | None, str]
"""From the native module: a name, numbers or texts, any codes among those texts, and what the texts spell."""


def table_of(
    results: Sequence[Result], library: Any, own: Mapping[int, Column | DType | None], index: Any = None
) -> Table:
    """`own` has the places of the columns that come from the caller's tables: with those, or with their types."""
    columns = {}
    for place, (name, values, codes, spelt) in enumerate(results):
        if isinstance(given := own.get(place), nw.Series):
            column = given
        elif not spelt and library == "polars":  # It spares a copy.
            column = nw.from_native(
                nw.dependencies.get_polars().Series(name, values, nan_to_null=True), series_only=True
            )
        elif not spelt:
            column = nw.new_series(name, values, backend=library)
            if library == "pyarrow" and np.isnan(values).any():
                column = column.fill_nan(None)
        elif place in own:
            column = _typed(name, values, spelt, given, library)
        else:
            column = nw.new_series(name, values, nw.String, backend=library)
            column = column.cast(nw.Categorical if library == "pyarrow" else nw.Enum(values))
        columns[name] = nw.maybe_reset_index(column if codes is None else column[codes]).to_native()
    table = nw.from_dict(columns, backend=library).to_native()
    if index is not None:
        table.index = index.copy()  # Or renaming one would rename the other.
    return table


def _typed(name: str, texts: list[str], spelt: str, dtype: DType | None, library: Any) -> Column:
    """The values that the texts spell, with the type that they had in the table where that is known."""
    if spelt == "text" or (values := _values(texts, spelt)) is None:
        column = nw.new_series(name, [text or None for text in texts], nw.String, backend=library)
        if dtype == nw.Categorical or (isinstance(dtype, nw.Enum) and set(texts) <= set(dtype.categories)):
            return column.cast(nw.Categorical if dtype is None or library == "pyarrow" else dtype)
        return column
    if "" in texts:
        cells = [value if text else None for text, value in zip(texts, values.tolist(), strict=True)]
        column = nw.new_series(name, values if values.dtype.kind == "M" else cells, backend=library)
    else:
        column = nw.new_series(name, values, backend=library)
    if values.dtype.kind == "M":
        if isinstance(dtype, nw.Datetime):
            if dtype.time_zone:
                column = column.dt.replace_time_zone("UTC").dt.convert_time_zone(dtype.time_zone)
            return column.cast(dtype)
        if spelt == "zoned":
            return column.dt.replace_time_zone("UTC")
        return column.cast(nw.Date) if spelt == "date" and library != "pandas" else column
    # Only the latest table's type is known, and earlier keys may not fit in it.
    if dtype is not None and dtype.is_integer() and spelt == "integer":
        kind = type(dtype).__name__.lower()
        if kind in np.sctypeDict and np.array_equal(values.astype(kind), values):
            return column.cast(dtype)
    return column


def _values(texts: list[str], spelt: str) -> NDArray[Any] | None:
    """None for integers that no type holds."""
    if spelt == "truth":
        return np.isin(texts, "true")
    if spelt == "real":
        return np.array([text or "nan" for text in texts], dtype=np.float64)
    if spelt != "integer":
        finer = any(len(text) > len("2020-03-04T10:30:00.123456Z") for text in texts)
        return np.array([text.removesuffix("Z") for text in texts], dtype=f"datetime64[{'ns' if finer else 'us'}]")
    integers = [int(text or 0) for text in texts]
    for kind in np.int64, np.uint64:
        if np.iinfo(kind).min <= min(integers, default=0) and max(integers, default=0) <= np.iinfo(kind).max:
            return np.array(integers, dtype=kind)
    return None
