"""The caller's tables and columns, seen through Narwhals."""

import importlib.util
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

Table: TypeAlias = Any
"""A table of pandas, Polars or PyArrow."""
Frame: TypeAlias = nw.DataFrame[Any]
Column: TypeAlias = nw.Series[Any]

LIBRARIES = ("pandas", "polars", "pyarrow")


def installed_library() -> str:
    for library in LIBRARIES:
        if importlib.util.find_spec(library):
            return library
    raise ImportError("a table needs pandas, Polars or PyArrow, and none of them is installed")


def frame_of(table: Table, names: Iterable[str]) -> Frame:
    """Of a lazy table, only the columns with these names are collected."""
    wanted = set(map(_folded, names))
    if nw.dependencies.is_pandas_dataframe(table) and table.columns.has_duplicates:
        # Narwhals refuses any name that comes twice, but those that are not used do no harm.
        used = np.array([_folded(str(name)) in wanted for name in table.columns])
        table = table.loc[:, used | ~table.columns.duplicated()]
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame) and frame.implementation.is_polars():
        unused = [name for name in frame.collect_schema().names() if _folded(name) not in wanted]
        frame = frame.with_columns(nw.lit(False).alias(name) for name in unused).collect()  # Messages list their names.
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"expected a table of pandas, Polars or PyArrow, not {type(table).__name__}")
    return frame


def find_column(frame: Frame, name: str) -> Column | None:
    """A name matches exactly, or else in another letter case."""
    if name in frame.columns:
        return frame.get_column(name)
    alike = [other for other in frame.columns if _folded(str(other)) == _folded(name)] if name else []
    if len(alike) > 1:
        raise ValueError(f"{name!r} could be any of the columns {alike}")
    return frame.get_column(alike[0]) if alike else None


def get_column(frame: Frame, name: str) -> Column:
    column = find_column(frame, name)
    if column is None:
        index = nw.maybe_get_index(frame)
        advice = "; it is in the index, so call reset_index first" if index is not None and name in index.names else ""
        raise ValueError(f"there is no column {name!r}; the table has {shortened(frame.columns)}{advice}")
    return column


def bad_cell(column: Column, row: int, complaint: str) -> ValueError:
    (value,) = column[int(row) : int(row) + 1].to_list()
    return ValueError(f"column {column.name!r} holds {value!r:.70} in row {row}, {complaint}")


def shortened(names: Iterable[object], most: int = 30) -> str:
    shown = list(map(repr, names))
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())
