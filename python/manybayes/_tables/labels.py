"""Columns of keys or categories, as one code for each row and one text for each code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from manybayes._keys import KeyColumn, KeyIndex
from manybayes._tables.frames import Column, bad_cell
from manybayes._tables.spelling import replaced, spell, spell_floats, spell_instants, tidied

Speller: TypeAlias = Callable[[list[str]], list[str]]


@dataclass(frozen=True)
class Labels:
    codes: NDArray[np.int64]
    """For each row. They count from 0 in order of first appearance."""
    texts: list[list[str]]
    """For each column, each code's text, which is empty for a null. Several codes may have the same texts."""

    def first_row_of(self, text: str) -> int:
        return int(np.argmax(self.codes == self.texts[0].index(text)))


def read_labels(*columns: Column) -> Labels:
    """Each row is hashed once, as it stands. Only the distinct ones are then spelt out."""
    readable, spellers = zip(*map(_hashable, columns), strict=True)
    distinct = KeyIndex(len(columns))
    codes = distinct.insert(*readable)
    return Labels(codes, [speller(distinct.texts(place)) for place, speller in enumerate(spellers)])


def holds_values(column: Column) -> bool:
    """Whether it holds numbers, truth values or dates, as opposed to texts."""
    native, dtype = column.to_native(), column.dtype
    if _is_pandas(column, "category"):
        return not all(isinstance(value, str) for value in native.cat.categories[:1])
    if _is_pandas(column, "object"):
        return not all(isinstance(value, str | bytes) for value in native.dropna().iloc[:1])
    if dtype == nw.Categorical and column.implementation.is_pyarrow():
        dtype = nw.from_native(native[:0].cast(native.type.value_type), series_only=True).dtype
    return dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean


def as_floats(column: Column) -> NDArray[np.float64]:
    """With NaN for a null. Where the column's memory is such an array already, it is not copied."""
    return np.asarray((column if column.dtype == nw.Float64 else column.cast(nw.Float64)).to_numpy(), dtype=np.float64)


def as_instants(column: Column) -> NDArray[np.datetime64]:
    """In UTC, with NaT for a null."""
    if column.dtype == nw.Date:
        column = column.cast(nw.Datetime("us"))
    elif getattr(column.dtype, "time_zone", None):
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if column.implementation.is_pandas_like():
        return np.asarray(column.to_native().astype("datetime64[us]"))
    return column.to_numpy().astype("datetime64[us]", copy=False)


def _is_pandas(column: Column, dtype: str) -> bool:
    return column.implementation.is_pandas_like() and column.to_native().dtype.name == dtype


def _hashable(column: Column) -> tuple[KeyColumn, Speller]:
    """What a `KeyIndex` can read in place of the column, and what turns that index's texts into the column's."""
    native, dtype = column.to_native(), column.dtype
    if _is_pandas(column, "category"):
        return _coded(native.cat.codes.to_numpy(), native.cat.categories)
    if _is_pandas(column, "object") or (column.implementation.is_pandas_like() and dtype == nw.Unknown):
        return _coded(*native.factorize())
    if dtype == nw.Categorical and column.implementation.is_pyarrow() and holds_values(column):
        return _hashable(nw.from_native(native.cast(native.type.value_type), series_only=True).alias(column.name))
    if dtype.is_integer():
        return native, list
    if dtype in (nw.String, nw.Binary, nw.Categorical, nw.Enum):
        return native, tidied
    if dtype == nw.Boolean:
        return as_floats(column).view(np.int64), _spell_truths
    if dtype.is_numeric():
        return _float_bits(column)
    if dtype in (nw.Date, nw.Datetime):
        return as_instants(column).view(np.int64), lambda bits: spell_instants(_integers(bits).view("datetime64[us]"))
    if column.null_count() == len(column):
        return _coded(np.full(len(column), -1), [])
    raise TypeError(f"column {column.name!r} has type {dtype}, but must hold texts, numbers, truth values or dates")


def _integers(digits: list[str]) -> NDArray[np.int64]:
    return np.fromiter(map(int, digits), dtype=np.int64, count=len(digits))


def _coded(codes: NDArray[Any], values: Any) -> tuple[KeyColumn, Speller]:
    """Code -1 is a null."""

    def spell_codes(digits: list[str]) -> list[str]:
        used = _integers(digits)
        present = list(np.asarray(values)[used[used >= 0]])
        texts = np.full(len(used), "", dtype=object)
        texts[used >= 0] = tidied(present) if set(map(type, present)) <= {str} else list(map(spell, present))
        return list(texts)

    return codes, spell_codes


def _spell_truths(bits: list[str]) -> list[str]:
    return replaced(spell_floats(_integers(bits).view(np.float64)), {"0": "false", "1": "true"})


def _float_bits(column: Column) -> tuple[KeyColumn, Speller]:
    values = as_floats(column)
    precision = np.float32 if column.dtype == nw.Float32 else np.float64
    exact_below = 2.0 ** (np.finfo(precision).nmant + 1)

    def spell_bits(bits: list[str]) -> list[str]:
        distinct = _integers(bits).view(np.float64)
        if (np.abs(distinct) >= exact_below).any():
            complaint = "which is too large for a float to tell from its neighbours; read it as integers or as text"
            raise bad_cell(column, int(np.argmax(np.abs(values) >= exact_below)), complaint)
        return spell_floats(distinct.astype(precision))

    return values.view(np.int64), spell_bits
