"""Columns of keys or categories, as one code for each row and one text for each code."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from itertools import repeat
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from manybayes._keys import KeyColumn, KeyIndex
from manybayes._tables.frames import Column, bad_cell, named_like, type_name
from manybayes._tables.spelling import (
    exact_below,
    flaw_as_key,
    replaced,
    spell_each,
    spell_floats,
    spell_instants,
    tidied,
)

Speller: TypeAlias = Callable[[list[str]], list[str]]


@dataclass(frozen=True)
class Labels:
    codes: NDArray[np.int64]
    """For each row. They count from 0 in order of first appearance."""
    texts: list[list[str]]
    """For each column, each code's text, which is empty for a null. Several codes may have the same texts."""

    def first_row_of(self, text: str) -> int:
        return int(np.argmax(self.codes == self.texts[0].index(text)))


def read_labels(*columns: Column, as_keys: bool = False) -> Labels:
    """Each row is hashed once, as it stands. Only the distinct ones are then spelt out.

    With `as_keys`, values that could be confused with others are refused.
    """
    readable, spellers = zip(*(_hashable(column, as_keys) for column in columns), strict=True)
    distinct = KeyIndex(len(columns))
    codes = distinct.insert(*readable)
    return Labels(codes, [speller(distinct.texts(place)) for place, speller in enumerate(spellers)])


def holds_values(column: Column) -> bool:
    """Whether it holds numbers, truth values or dates, as opposed to texts. One text among them makes it texts."""
    native, dtype = column.to_native(), column.dtype
    if _is_pandas(column, "category") or _is_pandas(column, "object"):
        values = native if _is_pandas(column, "object") else native.cat.categories
        return not any(map(isinstance, values, repeat((str, bytes)))) and bool(values.notna().any())
    dtype = _decoded(column[:0]).dtype if dtype == nw.Categorical else dtype
    return dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean


def as_floats(column: Column) -> NDArray[np.float64]:
    """With NaN for a null. Where the column's memory is such an array already, it is not copied."""
    if column.implementation.is_pyarrow():  # Its usual cast refuses integers that would be rounded.
        return np.asarray(column.to_native().cast("float64", safe=False).to_numpy())
    return np.asarray((column if column.dtype == nw.Float64 else column.cast(nw.Float64)).to_numpy(), dtype=np.float64)


def as_instants(column: Column) -> NDArray[np.datetime64]:
    """In UTC and in the column's own unit, with NaT for a null."""
    if column.dtype == nw.Date:
        column = column.cast(nw.Datetime("us"))
    elif getattr(column.dtype, "time_zone", None):
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if column.implementation.is_pandas_like():
        return np.asarray(column.to_native().astype(f"datetime64[{getattr(column.dtype, 'time_unit', 'us')}]"))
    return column.to_numpy()


def _is_pandas(column: Column, dtype: str) -> bool:
    return column.implementation.is_pandas_like() and column.to_native().dtype.name == dtype


def _decoded(column: Column) -> Column:
    """The values in place of an Arrow dictionary, which pandas can hold too."""
    native = column.to_native()
    if column.implementation.is_pyarrow():
        native = native.cast(native.type.value_type)
    elif column.implementation.is_pandas_like():
        native = native.astype(type(native.dtype)(native.dtype.pyarrow_dtype.value_type))
    return named_like(column, native)


def _hashable(column: Column, as_keys: bool) -> tuple[KeyColumn, Speller]:
    """What a `KeyIndex` can read in place of the column, and what turns that index's texts into the column's."""
    native, dtype = column.to_native(), column.dtype
    if _is_pandas(column, "category"):
        return _coded(column, native.cat.codes.to_numpy(), native.cat.categories, as_keys)
    if _is_pandas(column, "object") or (column.implementation.is_pandas_like() and dtype == nw.Unknown):
        try:
            codes, values = native.factorize()
        except TypeError:
            raise _not_labels(column) from None
        return _coded(column, codes, values, as_keys)
    if dtype == nw.Categorical and holds_values(column):
        return _hashable(_decoded(column), as_keys)
    if dtype in (nw.Int128, nw.UInt128):
        return column.cast(nw.String).to_native(), list
    if dtype.is_integer():
        return native, list
    if dtype in (nw.Categorical, nw.Enum) and column.implementation.is_polars():
        return column.cast(nw.String).to_native(), tidied  # Polars 1.33 cannot export categories by Arrow's stream.
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return native, tidied
    if dtype == nw.Binary:
        return native, lambda texts: _spelt(column, [text.encode(errors="surrogateescape") for text in texts], as_keys)
    if dtype == nw.Decimal:
        digits = column.cast(nw.String).to_native()
        return digits, lambda texts: _spelt(column, [Decimal(text) if text else None for text in texts], as_keys)
    if dtype == nw.Boolean:
        return as_floats(column).view(np.int64), _spell_truths
    if dtype.is_numeric():
        return _float_bits(column, as_keys)
    if dtype in (nw.Date, nw.Datetime):
        return _instant_bits(column, as_keys)
    if column.null_count() == len(column):
        return _coded(column, np.full(len(column), -1), [], as_keys)
    raise _not_labels(column)


def _not_labels(column: Column) -> TypeError:
    return TypeError(
        f"column {column.name!r} has type {type_name(column)}, but must hold texts, numbers, truth values or dates"
    )


def _integers(digits: list[str]) -> NDArray[np.int64]:
    return np.fromiter(map(int, digits), dtype=np.int64, count=len(digits))


def _spelt(column: Column, values: list[Any], as_keys: bool) -> list[str]:
    return spell_each(values, f"column {column.name!r}" if as_keys else None)


def _coded(column: Column, codes: NDArray[Any], values: Any, as_keys: bool) -> tuple[KeyColumn, Speller]:
    """Code -1 is a null."""

    def spell_codes(digits: list[str]) -> list[str]:
        used = _integers(digits)
        texts = np.full(len(used), "", dtype=object)
        texts[used >= 0] = _spelt(column, list(np.asarray(values)[used[used >= 0]]), as_keys)
        return list(texts)

    return codes, spell_codes


def _spell_truths(bits: list[str]) -> list[str]:
    return replaced(spell_floats(_integers(bits).view(np.float64)), {"0": "false", "1": "true"})


def _float_bits(column: Column, as_keys: bool) -> tuple[KeyColumn, Speller]:
    precision = np.float32 if column.dtype == nw.Float32 else np.float64
    values = as_floats(column)
    if as_keys and (large := np.abs(values) >= exact_below(precision)).any():
        raise bad_cell(column, int(large.argmax()), flaw_as_key(precision(values[large][0])))
    return values.view(np.int64), lambda bits: spell_floats(_integers(bits).view(np.float64).astype(precision))


def _instant_bits(column: Column, as_keys: bool) -> tuple[KeyColumn, Speller]:
    exact = as_instants(column)
    instants = exact.astype("datetime64[us]", copy=False)
    if as_keys and (finer := exact > instants).any():
        raise bad_cell(column, int(finer.argmax()), flaw_as_key(exact[finer][0]))
    return instants.view(np.int64), lambda bits: spell_instants(_integers(bits).view("datetime64[us]"))
