"""The caller's tables and columns, seen through Narwhals."""

import importlib.util
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeAlias

import narwhals as nw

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
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame) and frame.implementation.is_polars():
        present, wanted = frame.collect_schema().names(), set(map(_folded, names))
        frame = frame.select([name for name in present if _folded(name) in wanted] or present).collect()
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
        raise ValueError(f"there is no column {name!r}; the table has {shortened(frame.columns)}")
    return column


def bad_cell(column: Column, row: int, complaint: str) -> ValueError:
    (value,) = column[int(row) : int(row) + 1].to_list()
    return ValueError(f"column {column.name!r} holds {value!r:.70} in row {row}, {complaint}")


def shortened(names: Iterable[object], most: int = 30) -> str:
    shown = list(map(repr, names))
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())
