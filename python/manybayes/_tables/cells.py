"""How a column of each kind becomes numbers, with NaN for what is missing, and what is said of a bad cell."""

from collections.abc import Mapping
from itertools import filterfalse

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from manybayes._tables.frames import Column, bad_cell
from manybayes._tables.labels import as_floats, read_labels
from manybayes._tables.spelling import MISSING, NUMBER, replaced

_TRUTHS = {"true": "1", "false": "0"}


def read_numbers(column: Column, words: Mapping[str, str] = _TRUTHS, complaint: str = "") -> NDArray[np.float64]:
    """Texts are read too, as one "NA" makes Polars and PyArrow keep a whole column of numbers as text."""
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return as_floats(column)
    labels = read_labels(column)
    (texts,) = labels.texts
    numbers = {}
    for text in filterfalse(NUMBER.fullmatch, texts):
        numbers[text] = "nan" if text.lower() in MISSING else words.get(text.lower(), "")
        if not numbers[text]:
            raise bad_cell(column, labels.first_row_of(text), complaint or "which is not a number")
    return np.array(replaced(texts, numbers), dtype=np.float64)[labels.codes]


def read_amounts(column: Column) -> NDArray[np.float64]:
    values = read_numbers(column)
    refuse(column, values < 0, "but a weight or a count cannot be negative")
    return values


def read_outcomes(column: Column, *, shares: bool) -> NDArray[np.float64]:
    complaint = "but a logistic target is 0 or 1, true or false, or yes or no"
    complaint += ", or else the share of ones among the row's count" if shares else "; a share needs `counts`"
    values = read_numbers(column, _TRUTHS | {"t": "1", "f": "0", "yes": "1", "no": "0"}, complaint)
    outside = (values < 0) | (values > 1)
    refuse(column, outside if shares else outside | ((values > 0) & (values < 1)), complaint)
    return values


def refuse(column: Column, bad: NDArray[np.bool_], complaint: str) -> None:
    if bad.any():
        raise bad_cell(column, int(bad.argmax()), complaint)
