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


def frame_of(table: Table, names: Iterable[str] = ()) -> Frame:
    """Takes the names of the used columns. Of a lazy table, only those are collected."""
    names = list(dict.fromkeys(names))
    wanted = set(map(_folded, names))
    frame = nw.from_native(_without_repeated_names(table, wanted), pass_through=True)
    if isinstance(frame, nw.LazyFrame) and frame.implementation.is_polars():
        unused = [name for name in frame.collect_schema().names() if _folded(name) not in wanted]
        frame = frame.with_columns(nw.lit(False).alias(name) for name in unused).collect()  # Messages list their names.
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"expected a table of pandas, Polars or PyArrow, not {type(table).__name__}")
    if len(wanted) < len(names):
        asked_as: dict[str, str] = {}
        for name in names:
            if (found := _name_in(frame, name)) is not None and asked_as.setdefault(found, name) != name:
                raise ValueError(f"the table has only the column {found!r} for both {asked_as[found]!r} and {name!r}")
    return frame


def find_column(frame: Frame, name: str) -> Column | None:
    found = _name_in(frame, name)
    return None if found is None else plainly_stored(frame.get_column(found))


def plainly_stored(column: Column) -> Column:
    """Converts a column whose values are ordinary, but are stored in a way that Narwhals does not know."""
    if column.dtype != nw.Unknown:
        return column
    native, library = column.to_native(), nw.get_native_namespace(column)
    if column.implementation.is_pyarrow():
        native = native.cast(
            {library.date64(): "date32", library.large_binary(): "binary"}.get(native.type, native.type)
        )
    elif isinstance(native.dtype, np.dtype):
        native = native.astype(native.dtype.newbyteorder("="))
    elif hasattr(native, "sparse"):
        native = native.sparse.to_dense()
    return named_like(column, native)


def named_like(column: Column, native: Any) -> Column:
    converted: Column = nw.from_native(native, series_only=True)
    return converted.alias(column.name)


def type_name(column: Column) -> str:
    """In the words of the column's own library."""
    native = column.to_native()
    return str(native.type if column.implementation.is_pyarrow() else native.dtype)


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


def _name_in(frame: Frame, name: str) -> str | None:
    """A name matches exactly, or else in another letter case."""
    if name in frame.columns:
        return name
    alike = [other for other in frame.columns if _folded(str(other)) == _folded(name)] if name else []
    if len(alike) > 1:
        raise ValueError(f"{name!r} could be any of the columns {alike}")
    return alike[0] if alike else None


def _without_repeated_names(table: Table, wanted: set[str]) -> Table:
    """Narwhals refuses any name that comes twice, but those that are not used do no harm."""
    is_pandas = nw.dependencies.is_pandas_dataframe(table)
    if not is_pandas and not nw.dependencies.is_pyarrow_table(table):
        return table
    names = list(table.columns if is_pandas else table.column_names)
    places = {name: place for place, name in enumerate(names)}
    if len(places) == len(names):
        return table
    for place, name in enumerate(names):
        if places[name] != place and _folded(str(name)) in wanted:
            raise ValueError(f"the table has more than one column {name!r}")
    return table.iloc[:, list(places.values())] if is_pandas else table.select(list(places.values()))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())
