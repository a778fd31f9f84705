"""A table's used columns, checked and as numbers, and its keys."""

import dataclasses
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress, repeat
from typing import Self

import numpy as np
from numpy.typing import NDArray

from manybayes._attachments import ColumnRoles
from manybayes._keys import KeyIndex
from manybayes._tables.cells import read_amounts, read_numbers, read_outcomes, refuse
from manybayes._tables.frames import Column, Frame, bad_cell, find_column, get_column, shortened
from manybayes._tables.labels import holds_values, read_labels
from manybayes._tables.spelling import replaced, spelt_like, usual_spellings
from manybayes._tables.times import read_times

# With all numbers below the first, no weighted square reaches the second, and no table's sum of those overflows.
_LARGE = 1e70
_LARGE_SQUARE = 1e290
# A smaller table is read faster than a thread starts.
_ROWS_FOR_A_THREAD = 1 << 16


@dataclass(frozen=True, kw_only=True)
class RowCounts:
    """What became of a table's rows."""

    used: int = 0
    missing_cell: int = 0
    """Skipped for a null or a NaN in a used column. Their keys still get models."""
    empty_key: int = 0
    """Skipped for a null or an empty text in a key column."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in vars(self).items()})


@dataclass(frozen=True)
class TableKeys:
    """The keys of a table's rows."""

    codes: NDArray[np.int64]
    """For each row."""
    present: NDArray[np.bool_]
    """For each code, whether its key is not empty."""
    texts: list[list[str]]
    """For each key column, the texts of the codes that are present. A key may come more than once."""

    @classmethod
    def of(cls, codes: NDArray[np.int64], texts: list[list[str]]) -> Self:
        """From the texts of all the codes."""
        present = np.all([np.fromiter(map(bool, column), dtype=np.bool_) for column in texts], axis=0)
        return cls(codes, present, texts if present.all() else [list(compress(column, present)) for column in texts])

    def ids_in(self, index: KeyIndex, *, insert: bool) -> NDArray[np.int64]:
        """Each row's id, or -1 for a key that is empty, or is unknown and not to be inserted."""
        ids = np.full(len(self.present), -1)
        ids[self.present] = index.insert(*self.texts) if insert else index.find(*self.texts)
        return self.codes if np.array_equal(ids, np.arange(len(ids))) else ids[self.codes]


@dataclass(frozen=True)
class TableRows:
    """Columns of numbers, with NaN for what is missing. They may be the table's own memory."""

    roles: ColumnRoles
    count: int
    features: dict[str, NDArray[np.float64]]
    """By column. A categorical one holds places among its categories."""
    others: dict[str, NDArray[np.float64]]
    """By the keywords of `update`: "y", "weights", "counts", "times" and "logit_offsets"."""
    keys: TableKeys | None
    missing_cell: NDArray[np.bool_] | None
    """The rows that lack a number. Like the next two, None if there are none."""
    empty_key: NDArray[np.bool_] | None
    extreme: NDArray[np.bool_] | None
    """The rows whose squares may overflow."""

    @property
    def skipped(self) -> NDArray[np.bool_] | None:
        return either(self.missing_cell, self.empty_key)

    @property
    def row_counts(self) -> RowCounts:
        skipped, empty_key = (0 if marks is None else int(marks.sum()) for marks in (self.skipped, self.empty_key))
        return RowCounts(used=self.count - skipped, missing_cell=skipped - empty_key, empty_key=empty_key)

    def without_unused_categories(self, columns: Iterable[str]) -> Self:
        """Drops the categories that only skipped rows have, since nothing could be learned of them."""
        skipped = self.skipped
        if skipped is None or skipped.all():
            return self
        categories, features = dict(self.roles.categories), dict(self.features)
        for name in columns:
            texts = categories[name]
            places = np.nan_to_num(features[name]).astype(np.int64)
            used = np.bincount(places[~skipped], minlength=len(texts)) > 0
            categories[name] = tuple(compress(texts, used))
            features[name] = (np.cumsum(used, dtype=np.float64) - 1)[places]
        roles = dataclasses.replace(self.roles, categories=categories)
        return dataclasses.replace(self, roles=roles, features=features)


def either(first: NDArray[np.bool_] | None, second: NDArray[np.bool_] | None) -> NDArray[np.bool_] | None:
    return second if first is None else first if second is None else first | second


def read_rows(frame: Frame, roles: ColumnRoles, *, logistic: bool, known: KeyIndex | None = None) -> TableRows:
    """Raises at a bad cell. With no target in `roles` the table holds queries, and may lack the weights and times.

    `known` holds the models' keys so far, whose spelling a column of numbers or dates takes over.
    """
    key_columns = [get_column(frame, name) for name in roles.keys]
    if not key_columns or len(frame) < _ROWS_FOR_A_THREAD:
        rows = _read_numbers(frame, roles, logistic)
        keys = _read_keys(key_columns, roles, known) if key_columns else None
    else:
        with ThreadPoolExecutor(1) as thread:
            reading = thread.submit(_read_keys, key_columns, roles, known)
            rows, keys = _read_numbers(frame, roles, logistic), reading.result()
    empty_key = None if keys is None or keys.present.all() else ~keys.present[keys.codes]
    return dataclasses.replace(rows, keys=keys, empty_key=empty_key)


def _read_numbers(frame: Frame, roles: ColumnRoles, logistic: bool) -> TableRows:
    missing, large = None, False

    def checked(column: Column, values: NDArray[np.float64]) -> NDArray[np.float64]:
        nonlocal missing, large
        if not np.einsum("i,i", values, values) < _LARGE**2:  # One pass clears an ordinary column.
            if np.fmax.reduce(values) > _LARGE or np.fmin.reduce(values) < -_LARGE:
                refuse(column, np.isinf(values), "which is not finite")
                large = True
            absent = np.isnan(values)
            missing = either(missing, absent if absent.any() else None)
        return values

    features = {}
    for name in roles.features:
        column = get_column(frame, name)
        values = _read_categories(column, roles, name) if name in roles.categories else read_numbers(column)
        features[name] = checked(column, values)

    def read_target(column: Column) -> NDArray[np.float64]:
        return read_outcomes(column, shares=bool(roles.counts)) if logistic else read_numbers(column)

    others = {}
    for role, name, read in (
        ("y", roles.target, read_target),
        ("weights", roles.weights, read_amounts),
        ("counts", roles.counts, read_amounts),
        ("times", roles.time, lambda column: read_times(column, dates=roles.dates)),
        ("logit_offsets", roles.logit_offsets, read_numbers),
    ):
        if name and (roles.target or role == "logit_offsets" or find_column(frame, name) is not None):
            column = get_column(frame, name)
            others[role] = checked(column, read(column))
    extreme = _extreme_rows(features, others) if large and roles.target else None
    return TableRows(roles, len(frame), features, others, None, missing, None, extreme)


def _extreme_rows(
    features: dict[str, NDArray[np.float64]], others: dict[str, NDArray[np.float64]]
) -> NDArray[np.bool_]:
    largest = np.abs(others["y"])
    for values in features.values():
        np.maximum(largest, np.abs(values), out=largest)
    with np.errstate(over="ignore", invalid="ignore"):
        return ~(others.get("weights", 1) * others.get("counts", 1) * largest * largest < _LARGE_SQUARE)


def _read_categories(column: Column, roles: ColumnRoles, name: str) -> NDArray[np.float64]:
    """An unknown category is missing in a query, and an error in a row to learn from."""
    labels, known = read_labels(column, as_keys=True), roles.categories[name]
    texts = _respelt(labels.texts[0], column, by_value=name in roles.by_value, known=known)
    place_of = {text: place for place, text in enumerate(known)}
    places = np.fromiter(map(place_of.get, texts, repeat(np.nan)), dtype=np.float64, count=len(texts))
    unknown = np.isnan(places) & (np.array(texts, dtype=object) != "")
    if roles.target and unknown.any():
        complaint = f"which is not among its categories, {shortened(known)}; give `categories` all of them at the start"
        raise bad_cell(column, int(unknown[labels.codes].argmax()), complaint)
    return places[labels.codes]


def _read_keys(columns: Sequence[Column], roles: ColumnRoles, known: KeyIndex | None) -> TableKeys:
    labels = read_labels(*columns, as_keys=True)
    texts = []
    for place, (name, column) in enumerate(zip(roles.keys, columns, strict=True)):
        by_value = name in roles.by_value
        spellings = known.texts(place) if known and not by_value and holds_values(column) else ()
        texts.append(_respelt(labels.texts[place], column, by_value=by_value, known=spellings))
    return TableKeys.of(labels.codes, texts)


def _respelt(texts: list[str], column: Column, *, by_value: bool, known: Sequence[str]) -> list[str]:
    """Brings a table's texts and the models' together where one side has values, and the other has spellings."""
    if by_value:
        return texts if column.dtype.is_numeric() else replaced(texts, usual_spellings(texts))
    if not known or not holds_values(column):
        return texts
    return spelt_like(known, texts, f"column {column.name!r}")
