"""The caller's tables, as the native module reads them."""

import importlib.util
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import narwhals as nw
import numpy as np

from manybayes import _native
from manybayes._columns import Arrow, Buffers, Given, Texts, arrow_in_pandas, speaks_arrow
from manybayes._tables.objects import coded_objects

Table: TypeAlias = Any
"""A table of pandas, Polars or PyArrow, or any other that gives an Arrow stream."""
Use: TypeAlias = Literal["numbers", "labels", "hint"]
"""A hint is looked at only for a word such as "Total", and need not be given."""

LIBRARIES = ("pandas", "polars", "pyarrow")
_HINT_ROWS = 100


class Frame:
    """A table in memory. Only the columns that are used are converted, so the others may hold anything."""

    def __init__(self, table: Table, library: str | None) -> None:
        """With no library, `table` maps names to columns or lists."""
        self.table, self.library = table, library
        names = table.column_names if library == "pyarrow" else table.columns if library else table
        self.names = list(map(str, names))

    def __len__(self) -> int:
        return len(self.table) if self.library else len(self.at(0))

    def at(self, place: int) -> Any:
        if self.library == "pandas":
            return self.table.iloc[:, place]
        if self.library == "polars":
            return self.table.to_series(place)
        return self.table.column(place) if self.library else list(self.table.values())[place]

    def place_of(self, name: str) -> int:
        if (place := _native.find_column(self.header([name]), name)) is None:
            raise ValueError(f'there is no column "{name}"; the columns are {shortened(self.names)}')
        return place

    def column(self, name: str) -> nw.Series[Any]:
        found: nw.Series[Any] = nw.from_native(self.at(self.place_of(name)), series_only=True)
        return found

    def header(self, required: list[str]) -> list[str]:
        for name in required if self.library == "pandas" else ():
            if name in self.table.index.names and _native.find_column(self.names, name) is None:
                raise ValueError(f'there is no column "{name}"; it is in the index, so call reset_index first')
        return self.names

    def given(self, place: int, use: Use) -> Given | None:
        column, name = self.at(place), self.names[place]
        if nw.dependencies.is_pandas_series(column):
            return _from_pandas(column, name, use)
        if nw.dependencies.is_polars_series(column):
            return _from_polars(column, name, use)
        if speaks_arrow(column):
            return Arrow.of(column)
        if isinstance(column, np.ndarray) and column.dtype.kind in "biufmM":
            return Buffers.of(column)
        codes: dict[object, int] = {}
        rows = [codes.setdefault(value, len(codes)) for value in column]
        return coded_objects(name, list(codes), np.array(rows), labels=use == "labels")


def frame_of(table: Table, names: Iterable[str] = ()) -> Frame | None:
    """None for a table that comes as a stream. Of a lazy table, only the columns with these names are collected."""
    if nw.dependencies.is_polars_lazyframe(table):
        columns = table.collect_schema().names()
        used = {_native.find_column(columns, name) for name in names}
        blank = nw.dependencies.get_polars().lit(False)  # Messages list their names.
        table = table.with_columns(blank.alias(name) for place, name in enumerate(columns) if place not in used)
        table = table.collect()
    tests = nw.dependencies.is_pandas_dataframe, nw.dependencies.is_polars_dataframe, nw.dependencies.is_pyarrow_table
    for library, is_of_it in zip(LIBRARIES, tests, strict=True):
        if is_of_it(table):
            return Frame(table, library)
    if isinstance(table, Frame):
        return table
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"expected a table of pandas, Polars or PyArrow or an Arrow stream, not {type(table).__name__}")
    return None


def frame_of_columns(columns: Mapping[str, Any]) -> Frame:
    return Frame(columns, None)


def installed_library() -> str:
    for library in LIBRARIES:
        if importlib.util.find_spec(library):
            return library
    raise ImportError("a table needs pandas, Polars or PyArrow, and none of them is installed")


def shortened(names: Iterable[object], most: int = 30) -> str:
    shown = [f'"{name}"' for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def _from_pandas(column: Any, name: str, use: Use) -> Given | None:
    pandas, dtype = nw.dependencies.get_pandas(), column.dtype
    if (held := arrow_in_pandas(column)) is not None:
        return held
    if use == "hint":
        if dtype.kind != "O":
            return None
        last = [text if isinstance(text, str) else None for text in column.iloc[-_HINT_ROWS:]]
        return Texts(last, np.arange(len(last) - len(column), len(last)))
    if isinstance(dtype, pandas.CategoricalDtype):
        categories = dtype.categories.to_numpy() if dtype.categories.dtype.kind == "f" else dtype.categories
        return coded_objects(name, list(categories), column.cat.codes, labels=True, categories=True)
    if isinstance(dtype, pandas.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(dtype, pandas.PeriodDtype) and use == "numbers":
        column = column.dt.start_time
    elif isinstance(dtype, pandas.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "biufmM":
        if isinstance(column.dtype, np.dtype):
            return Buffers.of(column.to_numpy())
        return Buffers.of(column.to_numpy(dtype.numpy_dtype, na_value=0), column.isna().to_numpy())
    try:
        codes, distinct = column.factorize()
    except TypeError:  # Lists and the like.
        codes, distinct = np.arange(len(column)), column
    return coded_objects(name, list(distinct), codes, labels=use == "labels")


def _from_polars(column: Any, name: str, use: Use) -> Given | None:
    polars, dtype = nw.dependencies.get_polars(), column.dtype
    if use == "hint":
        return Arrow.of(column) if dtype == polars.String else None
    if dtype == polars.Object:
        return coded_objects(name, column.to_list(), np.arange(len(column)), labels=use == "labels")
    if dtype == polars.Categorical and use == "labels":
        # Polars 1.33 cannot export categories.
        return Arrow.of(column.cast(polars.String) if polars.__version__.startswith("1.") else column)
    if dtype == polars.Categorical:
        column = column.cast(polars.String)
        column = column.cast(polars.Enum(column.drop_nulls().unique().sort()))
    if column.dtype == polars.Enum:
        codes = column.to_physical().cast(polars.Int64).fill_null(-1).to_numpy()
        return Texts(column.dtype.categories.to_list(), codes, are_categories=True)
    return Arrow.of(column.cast(polars.String) if str(dtype) == "UInt128" else column)
